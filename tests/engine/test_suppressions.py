import pytest

IGNORE = "# reviewer: ignore[debug-print]"
PRINT, UNUSED = "debug-print", "unused-suppression"


def write(workspace, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    workspace.write({"a.py": f"import tvm\ndef convert(x):\n{body}    return tvm.relay.abs(x)\n"})


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"print(x)  {IGNORE}", "print(x)"], [(PRINT, 4)]),
        ([IGNORE, "# A reason.", "print(x)", "print(x)"], [(PRINT, 6)]),
        (["print(", "    x", f")  {IGNORE}"], []),
        ([f"for y in x:  {IGNORE}", "    print(y)", "print(x)"], [(PRINT, 5)]),
        (["print(x)  # noqa #reviewer:ignore[debug-print] since it helps"], []),
        (["print(x)", "print(x)", "# reviewer: ignore-file[debug-print]"], []),
        ([f"y = '{IGNORE}'", "print(x)"], [(PRINT, 4)]),
        ([f"y = 1  {IGNORE}", "print(x)"], [(UNUSED, 3), (PRINT, 4)]),
        (["print(x)  # reviewer: ignore[int32-index, debug-print]"], [(UNUSED, 3)]),
        (["# reviewer: ignore-file[debug-print]"], [(UNUSED, 3)]),
        (["y = 1  # reviewer: ignore[debug-print, unused-suppression]"], []),
    ],
)
def test_what_a_comment_silences(workspace, lines, expected):
    write(workspace, *lines)
    assert [(each["rule"], each["line"]) for each in workspace.findings()] == expected


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("ignore", "Name a rule"),
        ("ignore[]", "Name a rule"),
        ("ignore[debug_print]", "did you mean `debug-print`?"),
        ("ignore[int32-index]", "`int32-index` finds nothing here"),
    ],
)
def test_a_wrong_comment_silences_nothing_and_is_explained(workspace, comment, advice):
    write(workspace, f"print(x)  # reviewer: {comment}")
    finding, unused = workspace.findings()
    assert (finding["rule"], unused["rule"], unused["column"]) == (PRINT, UNUSED, 15)
    assert advice in unused["message"]


def test_a_comment_is_not_unused_because_its_rule_is_left_out(workspace):
    write(workspace, f"print(x)  {IGNORE}")
    assert workspace.findings("--ignore", PRINT) == []


def test_a_silenced_finding_is_not_fixed(workspace):
    write(workspace, f"print(x)  {IGNORE}")
    before = workspace.snapshot()
    assert (workspace.fix().exit_code, workspace.snapshot()) == (0, before)
