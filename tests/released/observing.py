"""What the installed release does, as data. The recorder stores it, and the tests compare it."""

import json
import re
import sys
from pathlib import Path

import click
import yaml
from released import python_api

import reviewer
from reviewer import api
from reviewer.cli import main
from reviewer.engine.registry import all_rules

CHECKOUT = Path(reviewer.__file__).resolve().parent.parent


def public_names():
    return python_api.describe({name: getattr(api, name) for name in api.__all__})


def commands():
    """Each spelling of an option has an entry, and so has each position of an argument."""
    described = {}
    for name, command in {"reviewer": main, **main.commands}.items():
        parameters = command.get_params(click.Context(command, **main.context_settings))
        arguments = [each for each in parameters if isinstance(each, click.Argument)]
        spelt = {f"argument {index}": each for index, each in enumerate(arguments, 1)}
        for option in (each for each in parameters if each not in arguments):
            spelt |= dict.fromkeys(sorted([*option.opts, *option.secondary_opts]), option)
        described[name] = {spelling: _parameter(each) for spelling, each in spelt.items()}
    return described


def _parameter(parameter):
    is_flag, default = getattr(parameter, "is_flag", False), parameter.default
    # What stands for "no default" differs between versions of click.
    if not isinstance(default, str | int | float):
        default = False if is_flag else None
    return {
        "type": parameter.type.name,
        "is_flag": is_flag,
        "repeats": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "default": "<this interpreter>" if default == sys.executable else default,
        "choices": dict.fromkeys(getattr(parameter.type, "choices", ()), True),
    }


def integrations():
    hooks, action = (
        yaml.safe_load((CHECKOUT / name).read_text(encoding="utf-8"))
        for name in (".pre-commit-hooks.yaml", "action.yml")
    )
    return {
        "rules": dict.fromkeys(all_rules(), True),
        "hooks": {each["id"]: {"entry": each["entry"], "types": each["types"]} for each in hooks},
        "inputs": {
            name: {"default": each.get("default"), "required": each.get("required", False)}
            for name, each in action["inputs"].items()
        },
        "outputs": dict.fromkeys(action["outputs"], True),
    }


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
