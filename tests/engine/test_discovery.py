import json
import os
import random

import pytest
from workspace import Workspace

NAMES = ["a", "b", "a b"]
FILES = [
    f"{folder}{name}"
    for folder in ["", *(f"{a}/" for a in NAMES), *(f"{a}/{b}/" for a in NAMES for b in NAMES)]
    for name in ["x.py", "y.py"]
]


def checked(workspace, *paths):
    """Every file here is broken, so the errors list the files that were read."""
    report = json.loads(workspace.run("check", "--output-format", "json", *paths).stdout)
    return sorted(error["path"] for error in report["errors"])


def seen_by_git(workspace):
    listing = workspace.git("ls-files", "--cached", "--others", "--exclude-standard", "-z")
    names = listing.split("\0")
    return sorted(name for name in names if name.endswith(".py"))


@pytest.fixture
def repository(workspace):
    workspace.commit()
    workspace.write(dict.fromkeys(FILES, b"\0"))
    return workspace


@pytest.mark.parametrize(
    "ignores",
    [
        {".gitignore": b"**/a\n!a\n"},
        {".gitignore": b"a/**/\n"},
        {".gitignore": b"*\n!*/\n!x.py\n"},
        {".gitignore": b"a/\n!a/x.py\n"},
        {".gitignore": b"a/**\n!a/x.py\n"},
        {".gitignore": b"\xef\xbb\xbfx.py  \r\n#y.py\r\n[\r\n\\\r\n"},
        {".gitignore": b"a\\ b\n b\n[!x].py\n"},
        {".gitignore": b"x.py\n", "a/.gitignore": b"!/x.py\n"},
        {".git/info/exclude": b"*.py\n", ".gitignore": b"!y.py\n"},
    ],
    ids=str,
)
def test_gitignore_is_read_as_git_reads_it(repository, ignores):
    repository.write(ignores)
    assert checked(repository) == seen_by_git(repository)


def test_generated_gitignores_are_read_as_git_reads_them(repository):
    dice = random.Random(0)

    def line():
        parts = dice.choices([*NAMES, "*", "**", "?", "x.py", "*.py"], k=dice.randint(1, 3))
        return dice.choice(["", "", "/", "!", "!/"]) + "/".join(parts) + dice.choice(["", "", "/"])

    for turn in range(60):
        if turn >= 30:
            repository.git("read-tree", "--empty")
            repository.git("add", "--force", *dice.sample(FILES, 4))
        ignores = {
            name: "\n".join(line() for _ in range(4)) for name in [".gitignore", "a/.gitignore"]
        }
        repository.write(ignores)
        assert checked(repository) == seen_by_git(repository), ignores


@pytest.mark.parametrize(
    ("path", "expected"),
    [("x.py", ["x.py"]), ("a/a", ["a/a/y.py"]), ("b/a", ["b/a/x.py", "b/a/y.py"])],
)
def test_a_named_path_is_checked_even_if_git_ignores_it(repository, path, expected):
    repository.write({".gitignore": "x.py\n/b\n"})
    assert checked(repository, path) == expected


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_named_folder_that_is_ignored_is_searched_whole(workspace, is_tracked):
    workspace.commit({"gen/a/x.py": b"\0"} if is_tracked else {})
    workspace.write({".gitignore": "gen/\n", "gen/a/x.py": b"\0", "gen/a/y.py": b"\0"})
    assert checked(workspace, "gen") == checked(workspace, "gen/a") == ["gen/a/x.py", "gen/a/y.py"]


def test_a_named_folder_with_only_ignored_files_gives_none(repository):
    repository.write({".gitignore": "*.py\n"})
    assert checked(repository, "a", "b/a") == []


def test_the_global_excludes_file_counts(repository, tmp_path, monkeypatch):
    Workspace(tmp_path).write({"git/ignore": "y.py\n*/\n"})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    assert checked(repository) == ["x.py"]


@pytest.mark.parametrize("is_repository", [False, True])
def test_gitignore_applies_without_git(workspace, monkeypatch, is_repository):
    if is_repository:
        workspace.commit()
    names = ["x.py", "z.py", "build/x.py", "src/x.py", "src/y.py", "src/z.py", "src/w.py"]
    workspace.write({**dict.fromkeys(names, b"\0"), "reviewer.toml": ""})
    workspace.write({".gitignore": b"\xef\xbb\xbfbuild/\r\n\\\r\n[[]\r\n[z-a]\r\nz.py\r\nw.py"})
    workspace.write({"src/.gitignore": "y.py\n!z.py\n"})
    monkeypatch.setenv("PATH", str(workspace.root))
    assert checked(workspace) == ["src/x.py", "src/z.py", "x.py"]
    assert checked(workspace, "build", "src") == ["build/x.py", "src/x.py", "src/z.py"]


def test_a_nested_clone_is_searched_unless_it_is_ignored(workspace):
    workspace.commit({".gitignore": "x.py\nskipped\n"})
    for name in ("deps/kept", "deps/skipped"):
        clone = Workspace(workspace.root / name)
        clone.write({"x.py": b"\0", "y.py": b"\0", ".gitignore": "y.py\n"})
        clone.commit()
    assert checked(workspace) == ["deps/kept/x.py"]


def test_each_of_our_own_files_is_checked_once(workspace):
    foreign = [".tox/x.py", "env/x.py", "env/pyvenv.cfg", "lib/site-packages/x.py", "notes.txt"]
    workspace.write(dict.fromkeys(["src/x.py", *foreign], b"\0"))
    (workspace.root / "link.py").symlink_to("src/x.py")
    (workspace.root / "src/loop").symlink_to("..")
    assert checked(workspace, ".", "src", "src/../src/x.py") == ["src/x.py"]


def test_a_link_to_an_excluded_file_is_excluded(workspace):
    workspace.write({"vendor/x.py": b"\0", "reviewer.toml": "exclude = ['vendor']"})
    (workspace.root / "link.py").symlink_to("vendor/x.py")
    assert checked(workspace) == []


def test_git_ignores_no_tracked_file(workspace):
    workspace.commit(dict.fromkeys(["x.py", "gen/a/x.py", "gen/gone.py", "gen/no/x.py"], b"\0"))
    workspace.write({".gitignore": "x.py\ngen/\n", "reviewer.toml": "exclude = ['no']"})
    workspace.write(dict.fromkeys(["gen/y.py", "gen/a/y.py", "src/x.py"], b"\0"))
    (workspace.root / "gen/gone.py").unlink()
    assert checked(workspace) == ["gen/a/x.py", "x.py"]


def test_a_submodule_has_its_own_ignores_and_its_own_tracked_files(workspace):
    inner = Workspace(workspace.root / "vendor")
    inner.write(dict.fromkeys(["x.py", "y.py"], b"\0"))
    inner.commit()
    inner.write({".gitignore": "y.py\nz.py\n", "z.py": b"\0"})
    workspace.commit()
    workspace.write({".gitignore": "x.py\nvendor\n"})
    assert checked(workspace) == ["vendor/x.py", "vendor/y.py"]


@pytest.mark.parametrize("command", ["check", "fix", "baseline", "check --output-format json"])
@pytest.mark.parametrize("named", ["src", "src/x.py", "tests", "link.py", "a.py src"])
def test_the_setting_that_leaves_a_named_path_out_is_named(workspace, command, named):
    workspace.write({"pyproject.toml": "[tool.reviewer]\nexclude = ['src', 'test_*']"})
    workspace.write({"src/x.py": "", "tests/test_x.py": "", "a.py": ""})
    (workspace.root / "link.py").symlink_to("src/x.py")
    result = workspace.run(*command.split(), *named.split())
    note = f"`exclude` in pyproject.toml leaves nothing to check in `{named.split()[-1]}`.\n"
    assert result.exit_code == 0
    assert result.output.endswith(note)


def test_a_folder_that_gives_no_file_says_whether_it_has_any(workspace):
    workspace.write({".gitignore": "*_pb2.py", "gen/x_pb2.py": "", "docs/x.md": ""})
    assert workspace.run("check", "docs").stdout == "No Python files to check.\n"
    assert "The Python files in `gen` are ignored by git" in workspace.run("check", "gen").stdout
