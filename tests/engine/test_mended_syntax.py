"""A file that the base cannot parse is compared with its last version that parsed."""

import pytest
from hooked import MORE, OLD, converter

BROKEN = OLD + "def (\n"


def new_findings(workspace):
    return [f"{each['path']}:{each['line']}" for each in workspace.findings("--since", "HEAD")]


def test_only_what_the_mending_adds_is_new(workspace):
    for text in (converter("print(y)"), OLD, BROKEN, BROKEN * 2):
        workspace.commit({"a.py": text})
    workspace.write({"a.py": OLD})
    assert new_findings(workspace) == []
    workspace.write({"a.py": MORE})
    assert new_findings(workspace) == ["a.py:4"]
    workspace.fix("--since", "HEAD")
    assert workspace.read("a.py") == OLD


@pytest.mark.parametrize("hook", ["reviewer-check-new", "reviewer-fix-new"])
def test_mending_stops_no_commit(repository, hook):
    repository.commit({"a.py": OLD})
    repository.commit({"a.py": BROKEN})
    repository.install(hook)
    repository.stage({"a.py": OLD})
    assert repository.committing() is None


@pytest.mark.parametrize("when", [1, 2, 3], ids=["breaking", "broken", "mending"])
def test_a_rename_is_followed(workspace, when):
    for step, text in enumerate([OLD, BROKEN, BROKEN, MORE]):
        if step == when:
            workspace.git("mv", "a.py", "b.py")
        save = workspace.commit if step < 3 else workspace.write
        save({"a.py" if step < when else "b.py": text})
    assert new_findings(workspace) == ["b.py:4"]


def test_after_committed_conflict_markers_both_sides_are_old(repository):
    repository.commit({"a.py": converter()})
    repository.git("branch", "side")
    repository.commit({"a.py": OLD})
    repository.git("switch", "--quiet", "side")
    repository.commit({"a.py": converter("print(y)")})
    repository.stops("git", "merge", "main")
    repository.commit()
    repository.write({"a.py": converter("print(x)", "print(y)", "print(x, y)")})
    assert new_findings(repository) == ["a.py:5"]


def test_a_mended_conftest_makes_no_old_finding_of_a_test_new(workspace):
    workspace.commit({"conftest.py": "", "test_a.py": "def test_it(size):\n    assert size\n"})
    workspace.commit({"conftest.py": "def (\n"})
    workspace.write({"conftest.py": ""})
    assert [each["path"] for each in workspace.findings()] == ["test_a.py"]
    assert new_findings(workspace) == []


@pytest.mark.parametrize(
    "history",
    [[BROKEN], [OLD, None, BROKEN], [OLD, *(BROKEN + "#" * n for n in range(25))]],
    ids=["never parsed", "deleted in between", "too long ago"],
)
def test_with_no_version_in_reach_all_is_new(workspace, history):
    for text in history:
        (workspace.root / "a.py").unlink(missing_ok=True)
        workspace.commit(text and {"a.py": text})
    workspace.write({"a.py": OLD})
    assert new_findings(workspace) == ["a.py:3"]


def test_a_shallow_clone_has_no_earlier_version(workspace):
    workspace.commit({"a.py": OLD})
    workspace.commit({"a.py": BROKEN})
    workspace.git("clone", "--quiet", "--depth=1", workspace.root.as_uri(), "../shallow")
    workspace.root = workspace.root.with_name("shallow")
    workspace.write({"a.py": OLD})
    assert new_findings(workspace) == ["a.py:3"]
