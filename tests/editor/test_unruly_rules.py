import asyncio
from pathlib import Path

import pytest
from lsp_editor import PATIENCE_SECONDS
from lsprotocol import types

pytestmark = pytest.mark.asyncio

CONVERTER = "import tvm\n\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"


@pytest.fixture(autouse=True)
def unruly_pack(install_pack):
    install_pack(Path(__file__).with_name("unruly_pack.py").read_text(encoding="utf-8"))


async def begin(editor, name, text):
    """Returns once the rule that `text` sets off is running."""

    async def begun():
        while not (editor.root / "begun").exists():
            await asyncio.sleep(0.01)

    editor.type(name, text)
    await asyncio.wait_for(begun(), PATIENCE_SECONDS)


async def test_a_rule_that_prints_reads_or_crashes_does_no_harm(editor):
    [finding] = await editor.check("a.py", "chatter()\ncrash()\n")
    assert finding.message == "It read ''."
    assert "the rule `crash` crashed" in editor.log[0]


async def test_a_pack_that_exits_as_it_loads_is_a_note(editor, tmp_path):
    (tmp_path / "site/vendor_rules.py").write_text("raise SystemExit(3)\n")
    [note] = await editor.check("a.py", CONVERTER)
    assert note.message == "Not checked: reviewer crashed: SystemExit(3)"


async def test_a_slow_check_holds_up_no_request_and_is_not_shown_once_stale(workspace, editor):
    [finding] = await editor.check("other/a.py", CONVERTER)
    await begin(editor, "b.py", "dawdle()\n")
    waiting = asyncio.ensure_future(editor.actions("b.py", 0))
    assert await editor.hover("other/a.py", finding.range.start)
    assert await editor.actions("other/a.py", 0) == []
    for count in range(20):
        editor.type("b.py", CONVERTER + "\n" * count)
    assert await editor.hover("b.py", types.Position(0, 0)) is None
    assert await waiting == []

    workspace.write({"go": ""})

    assert (await editor.next_published("b.py")).version == editor.versions["b.py"]


async def test_an_edit_ends_the_check_of_the_old_text(editor):
    await begin(editor, "a.py", "browse()\n")
    assert await editor.check("a.py", CONVERTER)


async def test_neither_a_fix_nor_the_exit_waits_for_the_check_of_another_file(editor):
    await editor.check("other/a.py", CONVERTER)
    await begin(editor, "b.py", "browse()\n")
    assert await editor.actions("other/a.py", 3)
    (editor.root / "begun").unlink()
    await begin(editor, "b.py", "browse()\n")
    assert await editor.stop() == 0
