import json
import random

import pytest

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
    names = workspace.git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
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

    for _ in range(60):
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


def test_gitignore_applies_without_git_or_a_repository(workspace, monkeypatch):
    workspace.write(dict.fromkeys(["x.py", "build/x.py", "src/x.py", "src/y.py"], b"\0"))
    workspace.write({".gitignore": "build/\n", "src/.gitignore": "y.py\n"})
    monkeypatch.setenv("PATH", str(workspace.root))
    assert checked(workspace) == ["src/x.py", "x.py"]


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
