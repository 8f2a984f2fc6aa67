"""What the installed release does, as data. The recorder stores it, and the tests compare it."""

import json
import re


def report(workspace, *arguments):
    result = workspace.run("check", "--output-format", "json", *arguments)
    assert result.stdout, result.stderr
    return {"status": result.exit_code, "report": json.loads(result.stdout)}


def effects_of_settings(workspace):
    """The findings, and as much of a resolver fix as the settings decide."""
    effects = {}
    for each in report(workspace)["report"]["findings"]:
        effect = effects[f"{each['path']}:{each['line']} {each['rule']}"] = {}
        if each["rule"] == "infer-value-try" and each["fix"]:
            edits = each["fix"]["edits"]
            block = next(edit["text"] for edit in edits if edit["line"] == each["line"])
            effect["edited"] = sorted({edit["path"] for edit in edits})
            effect["calls"] = re.findall(r"try_\w+", block)
            effect["is_wrapped"] = "\n" in block
    return effects


def fingerprints(workspace, rule):
    found = workspace.findings("--select", rule)
    return sorted(each["fingerprint"] for each in found)
