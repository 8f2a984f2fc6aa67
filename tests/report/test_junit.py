"""JUnit files, as an independent reader takes them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import JUnitXml

from reviewer.report import junit

NOISY = 'from tvm import relay\ndef convert(x):\n    print(x, "{}")\n    return relay.abs(x)\n'
AWKWARD = '\0\x1b[2J\r\ufffe <b a="1">&amp;]]></failure> 日本\n::error::x ##[error]'
AS_READ = r'\x00\x1b[2J\r\ufffe <b a="1">&amp;]]></failure> 日本' + "\n::error::x ##[error]"
FAILURE = {
    "operator": "Abs",
    "route": "onnx",
    "kind": "wrong-values",
    "stage": "compare",
    "cases": 2,
    "detail": "2 of 2 values differ.",
    "symptom": "abcdef123",
    "model": "y = Abs(x)",
    "right": "{1}",
    "wrong": "{-1}",
    "reproducer": "def test():\n    assert 1 < 0\n",
}
COUNTS = {"route": "onnx", "cases": 2, "agree": 0, "refused": 0, "failed": 0}


def model(name, verdict, **more):
    return {
        "model": name,
        "ir": "relax",
        "route": "onnx",
        "verdict": verdict,
        "detail": "So.",
    } | more


def read(text):
    """Each test's result and the result's element, by its class and name."""
    assert text.isascii() and "::" not in text and "##[" not in text
    (suite,) = JUnitXml.fromstring(text.encode())
    stated = suite.tests, suite.failures, suite.errors, suite.skipped
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped) and suite.tests
    return {f"{e.classname}: {e.name}": e.result[0] if e.result else None for e in suite}


def kinds(tests):
    return {name: "Passed" if each is None else type(each).__name__ for name, each in tests.items()}


def run(workspace, *arguments):
    result = workspace.run(*arguments, "--output-format=junit")
    tests = read(result.stdout)
    assert bool(result.exit_code) == bool({"Failure", "Error"} & {*kinds(tests).values()})
    return tests


def merged(workspace, command, **report):
    workspace.write({"report.json": json.dumps({"version": 1, **report})})
    return run(workspace, command, "--merge=report.json")


def test_each_finding_and_each_unreadable_file_is_a_test(workspace):
    workspace.write({"<b>/a.py": NOISY.format("<i>&\x1b"), "b.py": b"\0", "c.py": ""})
    tests = run(workspace, "check")
    finding = "reviewer.check.debug-print: <b>/a.py:3:5"
    assert kinds(tests) == {"reviewer.check.files: b.py": "Error", finding: "Failure"}
    assert '3 |     print(x, "<i>&' in tests[finding].text and "fix: " in tests[finding].text


def test_a_clean_check_has_a_test_too(workspace):
    assert list(kinds(run(workspace, "check")).values()) == ["Skipped"]
    workspace.write({"a.py": ""})
    assert list(kinds(run(workspace, "check")).values()) == ["Passed"]


def test_a_validation(workspace):
    tests = merged(
        workspace,
        "validate",
        models=[
            model("Abs", "regressed", cases=2),
            model("Neg", "equivalent", cases=2),
            model("nms", "regressed"),
            model("topk", "not-covered"),
            model("slice", None),
        ],
        failures=[FAILURE | {"changed_line": "a.py:3", "changed_code": "return -x"}],
        old_failures=[FAILURE | {"operator": "Neg", "symptom": "123456789"}],
        not_run=[{"path": "a.py", "line": 9, "end_line": 9, "what": "never ran"}],
        problems=["A shard is missing."],
    )
    assert {name.removeprefix("reviewer.validate."): e for name, e in kinds(tests).items()} == {
        "onnx: Abs wrong-values abcdef": "Failure",
        "onnx: Neg wrong-values 123456": "Skipped",
        "onnx: Neg": "Passed",
        "onnx: nms": "Failure",
        "onnx: topk": "Skipped",
        "onnx: slice": "Skipped",
        "summary: coverage": "Skipped",
        "summary: problem 1": "Error",
    }
    text = next(iter(tests.values())).text
    assert all(each in text for each in ("a.py:3", "y = Abs(x)", "{-1}", FAILURE["reproducer"]))


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ({"models": [model("nms", None)]}, ["Skipped", "Error"]),
        ({"models": [model("nms", "unchanged", is_wrong=True)]}, ["Skipped"]),
        ({"models": [model("m", "unchanged", is_wrong=True)], "has_no_change": True}, ["Failure"]),
    ],
    ids=["nothing-compared", "wrong-as-before", "wrong-without-a-change"],
)
def test_a_validation_fails_as_the_command_does(workspace, report, expected):
    assert list(kinds(merged(workspace, "validate", **report)).values()) == expected


@pytest.mark.parametrize(
    "command", ["validate --frontend=missing", "probe --frontend=missing", "check --select=missing"]
)
def test_a_run_that_cannot_start_is_an_error(workspace, command):
    (error,) = run(workspace, *command.split()).values()
    assert "It could not run" in error.message


def test_scripts_that_cannot_be_written_are_an_error(workspace):
    merged(workspace, "validate", models=[model("m", "unchanged")], old_failures=[FAILURE])
    tests = run(workspace, "validate", "--merge=report.json", "--reproducers=report.json/bugs")
    assert "could not be written" in tests["reviewer.validate.summary: problem 1"].message


def test_an_audit(workspace):
    tests = merged(
        workspace,
        "probe",
        operators=[
            COUNTS | {"operator": "Abs", "failed": 2},
            COUNTS | {"operator": "Neg", "agree": 2},
            COUNTS | {"operator": "Pad", "refused": 2, "refusals": ["No pads."]},
        ],
        failures=[FAILURE],
    )
    assert list(kinds(tests).values()) == ["Failure", "Passed", "Skipped"]
    failure, _, refused = tests.values()
    assert FAILURE["reproducer"] in failure.text and "No pads." in refused.text


def test_control_characters_and_markup_stay_text(workspace):
    awkward = dict.fromkeys(["operator", "detail", "wrong", "reproducer"], AWKWARD)
    tests = merged(
        workspace, "validate", models=[model("m", "regressed")], failures=[FAILURE | awkward]
    )
    name, failure = next(iter(tests.items()))
    assert AS_READ in name and AS_READ in failure.message and failure.text.endswith(AS_READ)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(), max_size=20), st.sampled_from(["passed", "failure"]))
def test_any_text_gives_a_file_that_can_be_read(text, result):
    (name,) = read(junit.document("suite", [junit.Test(text, text, result, text, text)], text))
    assert not text.isprintable() or name == f"suite.{text}: {text}"
