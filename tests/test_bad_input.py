"""Input that is too large, too deep, too new or tangled works, or gets one clear line."""

import os
import sys

import pytest

from reviewer.git import Repository
from reviewer.trees import MAX_FILE_BYTES, CommitTree, DiskTree

CODE = b"import tvm\ndef convert(x):\n    print(x)\n    return tvm.relay.abs(x)\n"
TOO_LARGE = "Larger than the limit of 6 MB"


def padded(size):
    return CODE.ljust(size, b"#")


def test_the_size_limit_is_the_same_on_disk_and_in_a_commit(workspace):
    commit = workspace.commit({"a.py": padded(MAX_FILE_BYTES + 1), "b.py": padded(MAX_FILE_BYTES)})
    for tree in (DiskTree(), CommitTree(Repository(workspace.root), commit)):
        with pytest.raises(OSError, match=TOO_LARGE):
            tree.read(workspace.root / "a.py")
        assert tree.read(workspace.root / "b.py") == padded(MAX_FILE_BYTES)


@pytest.mark.parametrize("name", ["a.py", "reviewer.toml", "pyproject.toml"])
def test_a_file_larger_than_memory_is_refused_unread(workspace, name):
    resource = pytest.importorskip("resource")
    workspace.write({name: b""})
    os.truncate(workspace.root / name, 2**32)
    result = workspace.spawn(
        "check", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert name in result.stderr
    assert TOO_LARGE in result.stderr


def test_a_conftest_that_is_too_large_may_supply_anything(workspace):
    workspace.write({"test_a.py": "def test_a(board):\n    assert board\n"})
    assert len(workspace.findings("test_a.py")) == 1
    workspace.write({"conftest.py": padded(MAX_FILE_BYTES + 1)})
    assert workspace.findings("test_a.py") == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = a" + "+a" * 150_000, "it is nested too deeply"),
        ("x = a" + ".a" * 150_000, "it is nested too deeply"),
        ("if x: pass\n" + "elif x: pass\n" * 20_000, "it is nested too deeply"),
        ("x = " + "(" * 1000 + ")" * 1000, "too many nested parentheses"),
        ("".join(" " * n + "if x:\n" for n in range(200)), "too many levels of indentation"),
        ("class A[T] = 1\nx = a" + "+a" * 50_000, "syntax error on line 1"),
        ("# coding: unicode_escape\nx = '\\ud800'", "Python cannot parse it"),
    ],
    ids=["sum", "attributes", "elif", "brackets", "blocks", "broken and deep", "surrogate"],
)
def test_what_the_parser_cannot_take_gets_one_line(workspace, code, cause):
    workspace.write({"a.py": code.encode()})
    result = workspace.spawn("check")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_the_last_of_a_thousand_branches_is_fixed(workspace):
    branches = "".join(
        f"    elif x == {n}:\n        return tvm.relay.abs(x)\n" for n in range(1000)
    )
    head = f"import tvm\ndef convert(x):\n    if not x:\n        return x\n{branches}    else:\n"
    workspace.write({"a.py": f"{head}        print(x)\n        return x\n"})
    assert workspace.run("fix").exit_code == 0
    assert workspace.read("a.py") == f"{head}        return x\n"


@pytest.mark.parametrize(
    ("code", "since"),
    [
        ("try: pass\nexcept* OSError: pass", (3, 11)),
        ("def f(*shape: *Dims): pass", (3, 11)),
        ("type Shape = list[int]", (3, 12)),
        ("def first[T](items: list[T]): pass", (3, 12)),
        ("class Box[T]: pass", (3, 12)),
        ('x = f"{y["k"]}"', (3, 12)),
        ("x = t'{y}'", (3, 14)),
        ("try: pass\nexcept OSError, KeyError: pass", (3, 14)),
    ],
)
def test_newer_syntax_is_named_as_such(workspace, code, since):
    workspace.write({"a.py": code})
    result = workspace.run("check")
    is_newer = sys.version_info < since
    assert ("on a newer Python" in result.stderr, result.exit_code) == (is_newer, 2 * is_newer)


@pytest.mark.parametrize("code", ["print 'x'", "def f(:", "x = [1,\n", "if x = 'left': pass"])
def test_a_mistake_is_not_taken_for_newer_syntax(workspace, code):
    workspace.write({"a.py": code})
    complaint = workspace.run("check").stderr
    assert "syntax error on line 1" in complaint
    assert "newer" not in complaint


def test_empty_files_and_import_cycles_are_no_trouble(workspace):
    cycle = "from {0} import *\nfrom {0} import board, Test{1}\nclass Test{2}(Test{1}): pass\n"
    workspace.write(
        {
            "empty.py": b"",
            "conftest.py": "from test_a import *\npytest_plugins = ['conftest']\n",
            "test_a.py": cycle.format("test_b", "B", "A") + "def test_a(board): assert board\n",
            "test_b.py": cycle.format("test_a", "A", "B"),
            "first.py": "from second import *\nfrom second import infer_value\n",
            "second.py": "from first import *\nfrom first import infer_value\n",
            "convert.py": """
                from first import infer_value
                def convert(x, params):
                    try:
                        return infer_value(x, params)
                    except Exception:
                        return x
            """,
        }
    )
    assert "convert.py" in [each["path"] for each in workspace.findings("--select", "ALL")]


def test_a_shallow_clone_is_told_how_to_get_its_base(workspace):
    workspace.commit({"a.py": CODE})
    workspace.commit()
    workspace.git("clone", "--quiet", "--depth=1", workspace.root.as_uri(), "../shallow")
    assert workspace.run("check", "--since", "HEAD", cwd="../shallow").exit_code == 0
    result = workspace.run("check", "--since", "HEAD~1", cwd="../shallow")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "git fetch --unshallow" in result.stderr


def test_only_since_needs_git(workspace, monkeypatch):
    workspace.commit({"a.py": CODE})
    monkeypatch.setenv("PATH", str(workspace.root))
    result = workspace.run("check", "--since", "HEAD")
    assert (result.exit_code, result.stderr) == (2, "error: this needs git, which is not on PATH\n")
    assert workspace.run("fix").stdout.startswith("Fixed 1 finding")
