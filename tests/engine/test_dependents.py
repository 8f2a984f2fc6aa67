"""A review of the changed files and their dependents finds what one of every file does."""

from random import Random

import pytest
from entangled import BREAKAGES, FILES, apply, broken, random_change

from reviewer.git import Repository
from reviewer.pulls.scope import Commits, Scope, review_of

RENAMED_FIXTURE = "import pytest\nN = 'size'\nother = 1\n@pytest.fixture(name=N)\ndef made(): ...\n"


@pytest.fixture
def review(workspace, monkeypatch):
    """Commit a change, and return its review."""
    monkeypatch.chdir(workspace.root)
    files = dict(FILES)
    workspace.commit(files)

    def review(change):
        base = workspace.git("rev-parse", "HEAD")
        apply(change, files, workspace)
        commits = Commits(base, base, workspace.commit())
        return review_of(Repository(workspace.root), commits, Scope(select=["ALL"]))

    review.files = files
    return review


def of_every_file(review):
    return review._replace(files=sorted(review.job.tree.python_files(review.job.settings.root)))


@pytest.mark.parametrize(("name", "old", "new", "victim", "rule"), BREAKAGES)
def test_a_change_breaks_a_file_that_it_leaves_alone(review, name, old, new, victim, rule):
    narrow = review(broken(FILES, name, old, new))
    found = narrow.check().diagnostics
    assert (victim, rule) in {(each.path.name, each.rule) for each in found}
    assert found == of_every_file(narrow).check().diagnostics


@pytest.mark.parametrize(
    ("name", "old", "new", "checked"),
    [
        ("README.md", "", "Words.", []),
        ("python/tvm/relax/op/unary.py", "def sign", "# Odd.\ndef sign", ["unary"]),
        ("tests/web/test_plugins.py", "assert", "assert not", ["test_plugins"]),
        ("support/marks.py", "int8", "int16", ["marks", "test_inherited"]),
        ("src/relay/op/border.cc", "width", "size", ["aliased", "patterns", "plain"]),
    ],
)
def test_files_that_cannot_be_affected_are_not_checked(review, name, old, new, checked):
    assert sorted(each.stem for each in review(broken(FILES, name, old, new)).files) == checked


@pytest.mark.parametrize(
    "use",
    [
        "from support.marks import each_dtype\n@each_dtype",
        "from support.marks import (\n    # (slow)\n    each_dtype as every,\n)\n@every",
        "from support.marks import \\\n    each_dtype\n@each_dtype",
        "from support.marks import *\n@each_dtype",
        "import support.marks\n@support.marks.each_dtype",
        "import support.marks as m\n@m.each_dtype",
        "from support import marks\nm = marks\n@m.each_dtype",
        "from support import marks\nm = (\n    marks\n)\n@m.each_dtype",
        "from support import marks\nm = n = marks\n@m.each_dtype",
        "from support import marks\nif True: m: object = marks\n@m.each_dtype",
        "from support import marks\n@(marks  # Why.\n  .each_dtype)",
        "from ..support.marks import each_dtype\n@each_dtype",
        "from support import marks\n@(marks\n  .each_dtype)",
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_spelling_of_an_import_is_followed(review, use, ending):
    review({"tests/test_user.py": f"{use}\ndef test_it(dtype): ...\n".replace("\n", ending)})
    change = broken(FILES, "support/marks.py", '"dtype"', '"kind"')
    assert "test_user.py" in [each.name for each in review(change).files]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"support/__init__.py": None}, {"support/loaded.py": ""}),
        (
            {"python/tvm/__init__.py": "", "python/tvm/relax/op/unary.py": ""},
            {"python/tvm/__init__.py": "from . import relax\n"},
        ),
        (
            {
                "python/tvm/testing/__init__.py": "",
                "python/tvm/testing/plugin.py": "",
                "tests/test_it.py": "import tvm\ndef test_it(target):\n    assert target\n",
            },
            {"python/tvm/testing/plugin.py": None},
        ),
        (
            {
                "support/named.py": RENAMED_FIXTURE,
                "tests/test_it.py": "import tvm\nfrom support.named import other\n"
                "def test_it(size):\n    assert size\n",
            },
            {"support/named.py": RENAMED_FIXTURE.replace("size", "rank")},
        ),
        (
            {
                "python/tvm/__init__.py": None,
                "npu/__init__.py": "from . import ops\n",
                "npu/ops.py": "size = 1\n",
                "npu/tests/__init__.py": "",
                "npu/tests/test_it.py": "import npu\ndef test_it():\n"
                "    print(npu)\n    assert npu\n",
                "npu/pytest.ini": "[pytest]\naddopts = -ra\n",
            },
            {"npu/ops.py": "import tvm\nsize = 1\n"},
        ),
    ],
    ids=["namespace plugin", "tvm gains names", "tvm's plugin", "renamed fixture", "uses tvm"],
)
def test_a_file_depends_on_what_it_never_names(review, before, after):
    review(before)
    narrow = review(after)
    assert narrow.check().diagnostics == of_every_file(narrow).check().diagnostics != []


@pytest.mark.parametrize("seed", range(3))
def test_random_changes(review, seed):
    random, elsewhere = Random(seed), 0
    for _ in range(25):
        change = random_change(review.files, random)
        narrow = review(change)
        found = of_every_file(narrow).check().diagnostics
        assert narrow.check().diagnostics == found, change
        changed = {narrow.job.settings.root / name for name in change}
        elsewhere += any(each.path not in changed for each in found)
    assert elsewhere >= 3


def test_an_import_that_is_never_closed_ends_the_search(review):
    review({"tests/draft.py": "from support.marks import (\n" + "    # Which ones?\n" * 100})
    assert review(broken(FILES, "support/marks.py", '"dtype"', '"kind"')).check().diagnostics


def test_a_rule_of_a_pack_may_read_any_file(workspace, install_pack):
    install_pack(
        "import ast\n"
        "from reviewer.api import Finding, rule\n"
        "@rule('banned', on=ast.Name)\n"
        "def banned(node, module):\n"
        "    if node.id in module.project.text(module.project.root / 'banned.txt'):\n"
        "        yield Finding(node, 'This name is banned.')\n"
    )
    base = workspace.commit({"a.py": "old()\n", "banned.txt": ""})
    workspace.commit({"banned.txt": "old\n"})
    assert "This name is banned." in workspace.spawn("pr", "--dry-run", "--base", base).stdout
