import shutil

import pytest
from lsp_editor import edited
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import client_capabilities
from workspace import REPOSITORY

pytestmark = pytest.mark.asyncio

CONVERTER = "import tvm\n\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"
FRONTEND, COMMON = "src/frontend/pytorch.py", "src/frontend/common.py"
TRY, CAST = 8, 17


@pytest.fixture
def demo(workspace):
    shutil.copytree(REPOSITORY / "fixtures/demo", workspace.root, dirs_exist_ok=True)
    return workspace


def fixed_by_the_command(workspace, *arguments):
    before = workspace.snapshot()
    workspace.fix(*arguments)
    return {n: data for n, data in workspace.snapshot().items() if data != before.get(n)}


def as_saved(editor):
    return {name: text.encode() for name, text in editor.texts.items()}


@pytest.mark.parametrize("client", ["neovim@v0.11", "visual-studio-code"])
async def test_a_fix_of_two_files_is_the_commands(demo, start, client):
    editor = await start(client_capabilities(client))
    editor.type(FRONTEND)
    fix, *others = await editor.actions(FRONTEND, TRY)
    assert (fix.kind, fix.is_preferred) == ("quickfix", True)
    assert list(fix.diagnostics) == (await editor.findings(FRONTEND))[:1]
    assert not any(each.is_preferred for each in others)

    await editor.apply(fix)

    assert as_saved(editor) == fixed_by_the_command(demo, "--select", "infer-value-try")
    assert list(editor.texts) == [FRONTEND, COMMON]


async def test_a_fix_builds_on_the_other_files_buffer(demo, editor):
    editor.type(FRONTEND)
    fix, *_ = await editor.actions(FRONTEND, TRY)
    editor.type(COMMON, unsaved := "# Not saved.\n\n" + demo.read(COMMON))

    await editor.apply(fix)

    demo.write({COMMON: unsaved})
    assert as_saved(editor) == fixed_by_the_command(demo, "--select", "infer-value-try")


async def test_a_fix_is_not_offered_where_the_command_would_refuse_it(demo, editor):
    (demo.root / COMMON).chmod(0o444)
    editor.type(FRONTEND)
    assert [each.title[:6] for each in await editor.actions(FRONTEND, TRY)] == ["Ignore"]


async def test_a_fix_creates_a_file_if_the_editor_can(demo, start):
    demo.write({"reviewer.toml": 'exclude = ["common.py"]'})
    plain, editor = await start(types.ClientCapabilities()), await start()
    plain.type(FRONTEND)
    assert [each.title[:6] for each in await plain.actions(FRONTEND, TRY)] == ["Ignore"]
    editor.type(FRONTEND)

    await editor.apply((await editor.actions(FRONTEND, TRY))[0])

    (demo.root / "src/frontend/infer_utils.py").unlink()
    assert as_saved(editor) == fixed_by_the_command(demo, "--select", "infer-value-try")


async def test_an_unsafe_fix_says_its_risk_and_is_no_part_of_fix_all(demo, editor):
    [reported] = demo.findings("--select", "int32-index")
    editor.type(FRONTEND)
    fix, _ = await editor.actions(FRONTEND, CAST)
    assert (fix.title, fix.is_preferred) == (
        f"Use int64 (unsafe: {reported['fix']['risk']})",
        False,
    )

    [fix_all] = await editor.actions(FRONTEND, CAST, only=["source.fixAll"])
    await editor.apply(fix_all)

    assert as_saved(editor) == fixed_by_the_command(demo, FRONTEND)
    assert await editor.rules(FRONTEND) == ["int32-index"]
    assert await editor.actions(FRONTEND, 0, only=["source"]) == []


async def test_one_copy_is_fixed_or_ignored_and_the_menu_can_fix_the_rest(editor):
    line = "    print(x)\n"
    editor.type("a.py", CONVERTER.replace(line, f"{line}    x += 1\n{line}    x += 2\n{line}"))
    await editor.apply((await editor.actions("a.py", 5))[0])
    assert editor.texts["a.py"] == CONVERTER.replace(line, f"{line}    x += 1\n    x += 2\n{line}")
    _, ignore = await editor.actions("a.py", 6, only=["quickfix"])
    await editor.apply(ignore)
    assert [each.range.start.line for each in await editor.findings("a.py")] == [3]
    await editor.apply((await editor.actions("a.py", 3))[-1])
    rest = f"    x += 1\n    x += 2\n    # reviewer: ignore[debug-print]\n{line}"
    assert editor.texts["a.py"] == CONVERTER.replace(line, rest)


async def test_no_action_is_applied_to_a_buffer_that_has_changed(editor):
    editor.type("a.py", CONVERTER)
    actions = await editor.actions("a.py", 3)
    editor.type("a.py", CONVERTER + "\n")
    assert len(actions) == 3
    for action in actions:
        with pytest.raises(JsonRpcException, match="has changed"):
            await editor.apply(action)


async def test_a_plain_client_gets_its_edits_at_once(start):
    editor = await start(types.ClientCapabilities())
    editor.type("a.py", CONVERTER)
    fix, _ = await editor.actions("a.py", 3)
    text = edited(CONVERTER, fix.edit.changes[editor.uri("a.py")])
    assert text == CONVERTER.replace("    print(x)\n", "")


async def test_a_fix_keeps_the_form_in_which_files_are_saved(demo, editor):
    def saved(text, head):
        return head + text.replace("\n", "\r\n").removesuffix("\r\n") + "  # é"

    frontend = saved(demo.read(FRONTEND), "# coding: latin-1\r\n\f\r\n")
    demo.write({FRONTEND: frontend.encode("latin-1")})
    demo.write({COMMON: saved(demo.read(COMMON), "\ufeff").encode()})
    editor.type(FRONTEND, frontend + "😀")
    assert await editor.actions(FRONTEND, TRY + 2) == [], "latin-1 would lose the emoji"
    editor.type(FRONTEND, frontend)

    await editor.apply((await editor.actions(FRONTEND, TRY + 2))[0])

    assert fixed_by_the_command(demo, "--select", "infer-value-try") == {
        FRONTEND: editor.texts[FRONTEND].encode("latin-1"),
        COMMON: editor.texts[COMMON].encode("utf-8-sig"),
    }
