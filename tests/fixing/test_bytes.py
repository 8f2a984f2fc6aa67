"""`fix` changes no byte outside its edits, and `fix --diff` is the same change as a patch."""

import codecs
import stat

import pytest

DUMP = b"    print(x)\n"
CODE = b"import tvm\n\ndef convert(x):\n" + DUMP + b"    return tvm.relay.abs(x)\n"
FIXED = CODE.replace(DUMP, b"")

# Each is applied both to the code and to what it should become.
STYLES = {
    "lf": lambda code: code,
    "crlf": lambda code: code.replace(b"\n", b"\r\n"),
    "cr": lambda code: code.replace(b"\n", b"\r"),
    "mixed endings": lambda code: code.replace(b":\n", b":\r\n").replace(b"tvm\n", b"tvm\r\n"),
    "bom": lambda code: codecs.BOM_UTF8 + code,
    "latin-1": lambda code: b"# coding: latin-1\n# caf\xe9 \x85\n" + code,
    "cp932 with a second spelling": lambda code: b"# coding: cp932\n# \x87\x90\n" + code,
    "tabs": lambda code: code.replace(b"    ", b"\t"),
    "form feed": lambda code: code.replace(b"\n\n", b"\n\x0c\n\x0c"),
    "line separator": lambda code: "text = '\u2028'\n".encode() + code,
    "trailing spaces": lambda code: code.replace(b":\n", b" :  \n") + b"\n  \n",
    "no final newline": lambda code: code.rstrip(),
}
each_style = pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)


def apply_diff(workspace, *arguments):
    before = workspace.snapshot()
    result = workspace.run("fix", "--diff", *arguments)
    assert (result.exit_code, workspace.snapshot()) == (1, before)
    patch = workspace.root.parent / "fix.patch"
    patch.write_bytes(result.stdout_bytes)
    workspace.git("apply", str(patch))


@each_style
def test_other_bytes_stay(workspace, style):
    workspace.write({"a.py": style(CODE)})
    assert workspace.fix().exit_code == 0
    assert workspace.snapshot() == {"a.py": style(FIXED)}


@each_style
def test_git_applies_the_diff(workspace, style):
    workspace.commit({"a.py": style(CODE)})
    apply_diff(workspace)
    assert workspace.snapshot() == {"a.py": style(FIXED)}


@pytest.mark.parametrize("folder", ["src", "a b", "é", 'a"b', "a\\b", "a\tb", "a\nb"])
def test_git_applies_the_diff_whatever_the_name(workspace, folder):
    name = f"{folder}/a.py"
    workspace.commit({name: CODE, "z.py": CODE})
    apply_diff(workspace)
    assert workspace.snapshot() == {name: FIXED, "z.py": FIXED}


def test_columns_count_characters(workspace):
    workspace.write({"a.py": CODE.replace(DUMP, "    é = '日本'; print(x); y = 1\n".encode())})
    workspace.fix()
    assert workspace.snapshot() == {"a.py": CODE.replace(DUMP, "    é = '日本'; y = 1\n".encode())}


@pytest.mark.parametrize("mode", [0o600, 0o755])
def test_the_mode_stays(workspace, mode):
    workspace.write({"a.py": CODE})
    (workspace.root / "a.py").chmod(mode)
    workspace.fix()
    assert workspace.snapshot() == {"a.py": FIXED}
    assert stat.S_IMODE((workspace.root / "a.py").stat().st_mode) == mode


@pytest.mark.parametrize("paths", [["link.py"], ["."]])
@pytest.mark.parametrize("as_patch", [False, True])
def test_a_link_stays_a_link(workspace, paths, as_patch):
    workspace.commit({"real.py": CODE})
    (workspace.root / "link.py").symlink_to("real.py")
    if as_patch:
        apply_diff(workspace, *paths)
    else:
        workspace.fix(*paths)
    assert (workspace.root / "link.py").is_symlink()
    assert workspace.snapshot() == {"link.py": FIXED, "real.py": FIXED}


def test_a_read_only_file_is_left_alone_but_has_a_diff(workspace):
    workspace.write({"a.py": CODE, "b.py": CODE})
    (workspace.root / "a.py").chmod(0o444)
    result = workspace.run("fix")
    assert (result.exit_code, workspace.snapshot()) == (2, {"a.py": CODE, "b.py": FIXED})
    assert "a.py: it is read-only" in result.stderr
    assert "-    print(x)" in workspace.run("fix", "--diff").stdout


def test_a_clean_file_is_not_rewritten(workspace):
    workspace.write({"a.py": FIXED})
    inode = (workspace.root / "a.py").stat().st_ino
    assert workspace.run("fix").exit_code == 0
    assert (workspace.root / "a.py").stat().st_ino == inode
    result = workspace.run("fix", "--diff")
    assert (result.exit_code, result.stdout) == (0, "")
