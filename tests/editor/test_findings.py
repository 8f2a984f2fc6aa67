import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

CONVERTER = "import tvm\n\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"
CLEAN = CONVERTER.replace("    print(x)\n", "")
TEST = "def test_abs(device):\n    assert device\n"
CONFTEST = "import pytest\n\n@pytest.fixture\ndef device():\n    return 1\n"


async def test_findings_follow_the_buffer_and_not_the_disk(workspace, editor):
    workspace.write({"a.py": CONVERTER})
    [reported] = workspace.findings()
    [shown] = await editor.check("a.py")
    assert (shown.code, shown.message) == (reported["rule"], reported["message"])
    assert (shown.source, shown.severity) == ("reviewer", types.DiagnosticSeverity.Warning)
    assert await editor.check("a.py", CLEAN) == []
    assert await editor.check("not yet/é.py", CONVERTER) == [shown]

    editor.close("not yet/é.py")

    assert not (await editor.next_published("not yet/é.py")).diagnostics
    assert workspace.snapshot() == {"a.py": CONVERTER.encode()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_columns_are_right_however_the_file_is_saved(start, encoding):
    editor = await start(encoding=encoding)
    assert editor.encoding == encoding
    code = (
        'import tvm\ndef convert(x):\n    y = "😀é"; print("😀", x)\n    return tvm.relay.abs(y)\n'
    )
    forms = [
        code,
        code.replace("\n", "\r\n"),
        code.replace("\n", "\r"),
        "\f\n# \f \u2028 \x1c\n" + code,
        "\ufeff" + code,
        "# coding: gb18030\n" + code,
        "# coding: latin-1\n" + code,
    ]
    for text in forms:
        [finding] = await editor.check("a.py", text)
        assert editor.underlined("a.py", finding) == 'print("😀", x)', ascii(text)
    [finding] = await editor.check("a.py", '\ufeffy = "😀"  # reviewer: ignore')
    assert editor.underlined("a.py", finding) == "# reviewer: ignore"


async def test_hover_explains_the_rule(workspace, editor):
    [finding] = await editor.check("a.py", CONVERTER)
    hover = await editor.hover("a.py", finding.range.start)
    assert hover.contents.value.strip() == workspace.run("rule", "debug-print").stdout.strip()
    assert await editor.hover("a.py", finding.range.end) is None


async def test_an_unsaved_buffer_counts_for_the_files_that_read_it(workspace, editor):
    workspace.write({"pytest.ini": "", "conftest.py": CONFTEST, "test_a.py": TEST})
    assert await editor.check("test_a.py") == []
    editor.type("conftest.py", CONFTEST.replace("device", "target"))
    assert await editor.rules("test_a.py") == ["test-arguments"]
    editor.type("conftest.py", CONFTEST + "def half(")
    assert await editor.rules("test_a.py") == []
    editor.type("conftest.py", "")
    assert await editor.rules("test_a.py") == ["test-arguments"]
    editor.close("conftest.py")
    assert await editor.rules("test_a.py") == []


async def test_a_file_is_not_checked_again_for_one_that_it_does_not_read(editor):
    await editor.check("one/a.py", CONVERTER)
    for text in (CONVERTER, CLEAN, CONVERTER):
        await editor.check("two/b.py", text)
    assert editor.published[editor.uri("one/a.py")].empty()


async def test_changes_on_disk_are_noticed_without_a_word_from_the_editor(workspace, editor):
    workspace.write({"pytest.ini": "", "test_a.py": TEST, "a.py": CONVERTER})
    assert await editor.check("test_a.py") and await editor.check("a.py")
    workspace.write({"conftest.py": CONFTEST, "reviewer.toml": 'ignore = ["debug-print"]'})
    assert (await editor.rules("test_a.py"), await editor.rules("a.py")) == ([], [])


async def test_the_baseline_excuses_only_what_it_holds(workspace, editor):
    workspace.write({"reviewer.toml": "", "a.py": CONVERTER})
    assert await editor.check("a.py")
    assert workspace.run("baseline").exit_code == 0
    assert await editor.findings("a.py") == []

    [new] = await editor.check("a.py", CONVERTER.replace("print(x)", "print(x)\n    print(1, x)"))

    assert editor.underlined("a.py", new) == "print(1, x)"
    await editor.apply(*await editor.actions("a.py", 0, only=["source.fixAll"]))
    assert editor.texts["a.py"] == CONVERTER


async def test_half_typed_code_has_no_findings_and_no_pop_up(editor):
    for text in ("def half(", "x = '\0'", "x = '\ud83d", "# coding: ut\n", "# coding: hex\n"):
        assert await editor.check("a.py", text + "\n" + CONVERTER) == []
        assert await editor.actions("a.py", 4) == []
    assert "syntax error on line" in editor.log[0]
    assert await editor.check("a.py", CONVERTER)


async def test_broken_settings_are_a_note_that_names_the_cause(workspace, editor):
    workspace.write({"reviewer.toml": "", "a.py": CONVERTER})
    await editor.check("a.py")
    for text, cause in [("ignore = [", "is not valid TOML"), ('ignore = ["debug"]', "no rule")]:
        editor.type("reviewer.toml", text)
        [note] = await editor.findings("a.py")
        assert note.message.startswith(f"Not checked: {workspace.root / 'reviewer.toml'}")
        assert cause in note.message
    editor.close("reviewer.toml")
    assert await editor.rules("a.py") == ["debug-print"]

    (workspace.root / "reviewer.toml").unlink()
    (workspace.root / "reviewer.toml").symlink_to("missing.toml")

    assert "cannot be read" in (await editor.check("a.py", CONVERTER))[0].message


async def test_each_file_has_the_settings_of_its_own_project(workspace, editor):
    workspace.write({"one/reviewer.toml": 'exclude = ["gen/"]', "two/reviewer.toml": ""})
    workspace.write({"one/gen/a.py": CONVERTER})
    (workspace.root / "one/link.py").symlink_to("gen/a.py")
    (workspace.root / "linked").symlink_to("one/gen")
    for name in ("one/gen/a.py", "one/link.py", "linked/a.py"):
        assert await editor.check(name) == []
    assert await editor.check("two/gen/a.py", CONVERTER)


async def test_a_buffer_opened_through_a_link_stands_for_its_file(workspace, editor):
    workspace.write({"src/pytest.ini": "", "common.py": CONFTEST, "src/test_a.py": TEST})
    (workspace.root / "src/conftest.py").symlink_to("../common.py")
    (workspace.root / "link.py").symlink_to("common.py")
    assert await editor.check("src/test_a.py") == []
    editor.type("link.py", "")
    assert await editor.rules("src/test_a.py") == ["test-arguments"]


async def test_other_buffers_are_left_alone(workspace, editor):
    workspace.write({"pytest.ini": "", "conftest.py": CONFTEST})
    names = ["untitled:1", f"git:{workspace.root}/conftest.py", "a.txt", "lib/site-packages/a.py"]
    for name in names:
        editor.type(name, "")
        editor.type(name, CONVERTER)
        assert await editor.actions(name, 3) == []
        assert await editor.hover(name, types.Position(3, 5)) is None
    assert await editor.check("test_a.py", TEST) == []
    assert (list(editor.published), editor.log) == ([editor.uri("test_a.py")], [])
