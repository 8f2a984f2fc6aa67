"""Actions and their edits, without the protocol's delays."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsp_editor import edited
from lsprotocol import types
from pygls.workspace import PositionCodec

from reviewer.editor.actions import quick_fixes
from reviewer.editor.buffers import Buffer
from reviewer.editor.edits import EditBuilder
from reviewer.editor.files import BufferTree
from reviewer.editor.findings import check
from reviewer.engine.registry import all_rules
from reviewer.fixing.writer import Change

EXAMPLES = [
    pytest.param(rule, example, id=f"{rule.name}-{number}")
    for rule in all_rules().values()
    for number, example in enumerate(rule.bad, 1)
]
TEXTS = st.lists(st.sampled_from(["a", "😀", "é", "\n", "\r\n", "\r", "\f", "\ufeff"])).map("".join)


def offers(workspace, name):
    buffer = Buffer("file", workspace.root / name, 1, workspace.read(name))
    findings = check(buffer, BufferTree([buffer]))
    assert not findings.errors
    if not findings.diagnostics:
        return []
    return quick_fixes(buffer, findings.diagnostics, BufferTree([buffer]))


def apply_each(workspace, name, *, ignoring):
    for _ in range(10):
        wanted = (a for a in offers(workspace, name) if a.title.startswith("Ignore `") == ignoring)
        if not (action := next(wanted, None)):
            return
        for change in action.changes:
            change.path.write_bytes(change.new)
    pytest.fail("the actions never end")


@pytest.mark.parametrize(("rule", "example"), EXAMPLES)
def test_each_rules_examples_can_be_fixed_and_ignored(workspace, rule, example):
    files = {
        **example.files,
        example.path: example.code,
        "reviewer.toml": f"select=['{rule.name}']",
    }
    workspace.write(files)
    apply_each(workspace, example.path, ignoring=False)
    assert workspace.read(example.path) == (example.fixed or example.code)

    workspace.write(files)
    apply_each(workspace, example.path, ignoring=True)
    left = workspace.findings("--select", f"{rule.name},unused-suppression", example.path)
    assert bool(left) == (rule.name == "unused-suppression")


@pytest.mark.parametrize(
    "body",
    [
        "@print(x)  # noqa\n",
        '@print(x, """a\nb""")\n',
        "@print(x, \\\n      x)\n",
        "# A backslash: \\\n@print(x)\n",
        '@y = """\n"""; print(x)\n',
        "if x.a:\n    x = 1\n@else: print(x)\n",
        "for y in x:\n    @print(y)\n",
    ],
)
def test_where_a_suppression_goes(workspace, body):
    """`@` marks the line above which it belongs."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    code = f"import tvm\ndef convert(x):\n{lines}    return tvm.relay.abs(x)\n"
    workspace.write({"a.py": code.replace("@", "")})

    apply_each(workspace, "a.py", ignoring=True)

    indent = code.partition("@")[0].rpartition("\n")[2]
    assert workspace.read("a.py") == code.replace("@", f"# reviewer: ignore[debug-print]\n{indent}")
    assert workspace.findings() == []


def test_no_suppression_is_offered_that_would_miss_its_statement(workspace):
    code = "import tvm\ndef convert(x):\n    y = 1; \\\nprint(x)\n    return tvm.relay.abs(y)\n"
    workspace.write({"a.py": code})
    apply_each(workspace, "a.py", ignoring=True)
    assert (workspace.read("a.py"), len(workspace.findings())) == (code, 1)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_edits_turn_the_old_text_into_the_new(old, new, encoding):
    buffer = Buffer("file:///a.py", Path("/a.py"), 1, old)
    builder = EditBuilder(types.ClientCapabilities(), PositionCodec(encoding))
    edit = builder.build([Change(buffer.path, old.encode(), new.encode())], BufferTree([buffer]))
    assert edited(old, edit.changes[buffer.uri], encoding) == new
