import json

import pytest

CODE = """
    import tvm
    def convert(x):
    \ty = '日本'; print(x)
    \treturn tvm.relay.abs(y)
"""
SPAN = {"line": 3, "column": 12, "end_line": 3, "end_column": 20}


@pytest.fixture
def finding(workspace):
    workspace.write({"src/a.py": CODE})
    [only] = workspace.findings()
    return only


def show(workspace, form, *arguments):
    return workspace.run("check", "--output-format", form, *arguments)


def test_json(finding):
    expected = {"rule": "debug-print", "severity": "warning", "path": "src/a.py", **SPAN}
    assert finding.items() >= expected.items()
    assert finding["fix"]["safety"] == "safe"
    assert finding["fix"]["edits"] == [{"path": "src/a.py", **SPAN, "column": 10, "text": ""}]


def test_full_lines_up_under_tabs_and_wide_characters(workspace, finding):
    output = workspace.run("check").stdout
    assert output.splitlines()[:3] == [
        "src/a.py:3:12: warning[debug-print]",
        "  3 |     y = '日本'; print(x)",
        "    |                 ^^^^^^^^",
    ]
    assert f"help: {finding['message']} fix: {finding['fix']['title']}." in " ".join(output.split())
    assert output.endswith("\n\n1 finding in 1 file. 1 fixable with `reviewer fix`.\n")


def test_full_cuts_a_long_frame_and_hides_control_characters(workspace):
    workspace.write({"a.py": CODE.replace("print(x)", "print(  # \x1b[2J" + "\n    x," * 10 + ")")})
    output = workspace.run("check").stdout
    assert "# \N{REPLACEMENT CHARACTER}[2J" in output
    assert "  10 | x,\n     | ... 3 more\n" in output


def test_concise(workspace, finding):
    result = show(workspace, "concise")
    assert result.stdout == f"src/a.py:3:12: debug-print {finding['message']}\n"
    assert result.stderr == "1 finding in 1 file.\n"


def test_github(workspace, finding):
    workspace.write({"a,b%.py": b"\0"})
    assert show(workspace, "github").stdout.splitlines() == [
        "::error title=reviewer,file=a%2Cb%25.py::it is a binary file: it holds a NUL byte",
        "::warning title=debug-print,file=src/a.py,line=3,endLine=3,col=12,endColumn=20"
        f"::src/a.py:3:12: debug-print {finding['message']}",
    ]


def test_sarif(workspace, finding):
    workspace.write({"a b.py": b"\0"})
    [run] = json.loads(show(workspace, "sarif").stdout)["runs"]
    [result], [rule], [invocation] = (
        run["results"],
        run["tool"]["driver"]["rules"],
        run["invocations"],
    )
    assert result["ruleId"] == rule["id"] == "debug-print"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a.py"},
        "region": {"startLine": 3, "startColumn": 12, "endLine": 3, "endColumn": 20},
    }
    assert result["partialFingerprints"] == {"reviewer/v1": finding["fingerprint"]}
    assert result["fixes"][0]["description"]["text"] == finding["fix"]["title"]
    assert invocation["executionSuccessful"] is False
    [problem] = invocation["toolExecutionNotifications"]
    assert problem["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b.py"}


def test_statistics_put_the_commonest_first(workspace, finding):
    workspace.write({"b.py": "x = 1  # reviewer: ignore\n" * 2})
    result = workspace.run("check", "--statistics")
    assert result.stdout == "    2  unused-suppression\n    1  debug-print\n"


@pytest.mark.parametrize("form", ["full", "concise", "json", "github", "sarif", "junit"])
@pytest.mark.parametrize(("code", "status"), [("x = 1", 0), (CODE, 1), (b"\0", 2)], ids="012")
def test_every_format_has_the_same_exit_status(workspace, form, code, status):
    workspace.write({"a.py": code})
    assert show(workspace, form).exit_code == status
