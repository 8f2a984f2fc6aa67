"""Saved audits: merging them, and showing what they say."""

import json

from reviewer.validation.audit_report import Audit, Counts
from reviewer.validation.report import CaseFailure, Shard
from reviewer.validation.saved import audit_to_json


def part(index, operator, kind=None, detail="it differs", cause="c"):
    failure = CaseFailure(operator, "onnx", kind, "compare", 2, detail, f"a{index}", cause=cause)
    counts = Counts(operator, "onnx", 5, 5 - 2 * bool(kind), 0, 2 * bool(kind))
    audit = Audit([counts], [failure] * bool(kind), "frontend", shard=Shard(index, 3, "run"))
    return audit_to_json(audit.as_validation())


def merged(workspace, *arguments):
    return workspace.run("probe", "--merge", "parts", *arguments)


def test_shards_join_with_wrong_results_first(workspace):
    parts = {"1": part(1, "Abs", "crash"), "2": part(2, "Neg", "wrong-values"), "3": part(3, "Cos")}
    workspace.write({f"parts/{name}.json": text for name, text in parts.items()})
    workspace.write({"parts/again.json": parts["1"]})
    result = merged(workspace, "--output-format=json")
    report = json.loads(result.stdout)
    assert [each["operator"] for each in report["operators"]] == ["Abs", "Cos", "Neg"]
    assert [each["operator"] for each in report["failures"]] == ["Neg", "Abs"]
    assert (result.exit_code, report["problems"], report["shard"]) == (1, [], None)
    assert "2 symptoms, with 1 likely cause." in " ".join(merged(workspace).stdout.split())
    page = merged(workspace, "--output-format=markdown").stdout
    assert "| `all 3` | onnx | 15 | 11 | 0 | 4 |" in page
    assert "| `Neg` | onnx | 5 | 3 | 0 | 2 |" in page


def test_a_missing_or_damaged_shard_is_no_pass(workspace):
    workspace.write({"parts/1.json": part(1, "Abs"), "parts/2.json": part(2, "Neg")[:-40]})
    result = merged(workspace)
    text = " ".join(result.stdout.split())
    assert result.exit_code == 2
    assert "`2.json` cannot be read: it is not the JSON report of `reviewer probe`" in text
    assert "No report came from shard 2, 3 of 3." in text


def test_text_from_a_report_stays_text(workspace):
    text = "@team <img src=x> \x1b[2J\n# heading"
    workspace.write({"parts/1.json": part(1, "A|b", "crash", text)})
    assert "\x1b" not in merged(workspace).stdout
    page = merged(workspace, "--output-format=markdown").stdout
    assert "| `A¦b` | onnx |" in page
    assert "  - error: `@team <img src=x> \ufffd[2J\ufffd# heading`\n" in page


def test_merge_takes_no_operators(workspace):
    result = merged(workspace, "Abs")
    assert result.exit_code == 2 and "'Abs' does not go with --merge" in result.stderr
