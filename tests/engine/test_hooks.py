"""The hooks for new findings, run by real git and pre-commit. test_installation installs them."""

import pytest
from hooked import MORE, OLD, PRE_COMMIT, Hooked, converter
from workspace import Workspace


def test_in_a_first_commit_all_is_new_but_the_baseline(repository):
    repository.install("reviewer-check-new")
    repository.stage({"a.py": OLD})
    assert repository.committing() == ["a.py:3"]
    repository.run("baseline")
    repository.stage({})
    assert repository.committing() is None


@pytest.mark.parametrize("options", [[], ["--all"], ["a.py"], ["--amend"]], ids=str)
def test_a_commit_is_stopped_only_for_what_it_adds(repository, options):
    repository.commit({"a.py": OLD})
    repository.install("reviewer-check-new")
    prepare = repository.write if {"--all", "a.py"} & set(options) else repository.stage
    prepare({"a.py": OLD + "# Harmless\n"})
    assert repository.committing(*options) is None
    prepare({"a.py": MORE})
    assert repository.committing(*options) == ["a.py:4"]


def test_a_renamed_file_in_a_linked_worktree_has_only_its_new_copy_fixed(repository):
    old = ["x += 1", "x += 2", "print(x)"]
    repository.commit({"a.py": converter(*old)})
    repository.install("reviewer-fix-new")
    repository.git("worktree", "add", "--quiet", "../linked")
    linked = Hooked(repository.root.with_name("linked"))
    linked.git("mv", "a.py", "b.py")
    linked.stage({"b.py": converter("print(x)", *old)})
    assert linked.committing() == []
    assert linked.read("b.py") == converter(*old)


def test_only_the_staged_part_of_a_file_counts(repository):
    padding = [f"x += {n}" for n in range(8)]
    repository.commit({"a.py": converter("print(x)", *padding)})
    repository.install("reviewer-fix-new")
    repository.stage({"a.py": converter("print(x)", "print(y)", *padding)})
    repository.write({"a.py": converter("print(x)", "print(y)", *padding, "print(x, y)")})
    assert repository.committing() == []
    assert repository.read("a.py") == converter("print(x)", *padding, "print(x, y)")
    repository.stage({"a.py": converter("print(x)", "y += 1", *padding)})
    repository.write({"a.py": converter("print(x)", "y += 1", *padding, "print(x, y)")})
    assert repository.committing() is None
    assert repository.read("a.py") == converter("print(x)", "y += 1", *padding, "print(x, y)")


def diverge(repository, ours, theirs):
    start = repository.git("rev-parse", "HEAD")
    for name, files in [("theirs", theirs), ("ours", ours)]:
        repository.git("switch", "--quiet", "--create", name, start)
        repository.stage(files)
        repository.committing("--no-verify")


def test_in_a_merge_what_either_parent_had_is_not_new(repository):
    repository.commit({"a.py": converter()})
    repository.install("reviewer-check-new")
    diverge(repository, {"a.py": OLD}, {"a.py": converter("print(y)"), "b.py": OLD})
    assert repository.stops("git", "merge", "theirs") == []
    repository.stage({"a.py": converter("print(x)", "print(y)", "print(x, y)")})
    assert repository.committing() == repository.stops(*PRE_COMMIT, "run") == ["a.py:5"]
    repository.stage({"a.py": MORE})
    assert repository.committing() is None


def test_a_merge_without_conflicts_passes_its_own_hook(repository):
    repository.commit({"a.py": ""})
    repository.install("reviewer-check-new", "--hook-type", "pre-merge-commit")
    diverge(repository, {"a.py": OLD}, {"b.py": MORE})
    assert repository.stops("git", "merge", "theirs") is None
    assert "Passed" in repository.output


def test_all_files_reports_all_that_the_baseline_does_not_accept(repository):
    repository.commit({"a.py": OLD, "b.py": ""})
    repository.install("reviewer-check-new")
    assert repository.stops(*PRE_COMMIT, "run", "--all-files") == ["a.py:3"]
    repository.run("baseline")
    repository.stage({"a.py": OLD + "# Harmless\n"})
    assert repository.stops(*PRE_COMMIT, "run", "--all-files") is None
    repository.stage({"a.py": MORE})
    repository.committing("--no-verify")
    repository.stage({"b.py": "# Harmless\n"})
    assert repository.stops(*PRE_COMMIT, "run", "--all-files") == ["a.py:4"]


def test_from_ref_reports_what_the_range_adds(repository):
    repository.commit({"a.py": OLD})
    repository.install("reviewer-check-new")
    diverge(repository, {"a.py": MORE}, {"a.py": converter("print(y)")})
    span = "--from-ref", "theirs", "--to-ref", "HEAD"
    assert repository.stops(*PRE_COMMIT, "run", *span) == ["a.py:4"]


def test_a_push_is_stopped_only_for_what_its_commits_add(repository):
    repository.commit({"a.py": OLD})
    repository.git("clone", "--quiet", "--bare", ".", "../remote")
    repository.install("reviewer-check-new", "--hook-type", "pre-push")
    repository.commit({"a.py": MORE})
    assert repository.stops("git", "push", "../remote", "main") == ["a.py:4"]


@pytest.mark.parametrize("hook", ["reviewer-check-new", "reviewer-fix-new"])
def test_a_file_that_never_parsed_stops_no_commit_but_one_that_is_broken_does(repository, hook):
    repository.commit({"template.py": "{{ name }} =\n", "a.py": OLD})
    repository.install(hook)
    repository.stage({"template.py": "# A remark.\n{{ name }} =\n"})
    assert repository.committing() is None
    repository.stage({"a.py": OLD + "def (\n"})
    assert repository.committing() is not None


@pytest.mark.parametrize(("name", "stops"), [("old.py", False), ("old.py.in", True)])
def test_a_file_that_never_parsed_is_followed_through_a_rename(repository, name, stops):
    repository.commit({name: "{{ name }} =\n"})
    repository.install("reviewer-check-new")
    repository.git("mv", name, "new.py")
    assert (repository.committing() is not None) == stops


def test_what_no_commit_holds_makes_no_old_finding_new(repository):
    user = "from tvm import relax\ndef convert(inputs, attrs):\n    return relax.op.sign(inputs)\n"
    vendored = Workspace(repository.root / "3rdparty/tvm")
    vendored.root.mkdir(parents=True)
    vendored.commit(
        {
            "tvm/__init__.py": "from . import relax\n",
            "tvm/relax/__init__.py": "from . import op\n",
            "tvm/relax/op.py": "def relu(x): ...\n",
        }
    )
    (repository.root / "tvm").symlink_to("3rdparty/tvm/tvm")
    repository.commit({"a.py": user, "checks/shapes.py": "def test_it():\n    assert len([])\n"})
    assert repository.findings("--since", "HEAD") == []
    repository.install("reviewer-check-new")
    repository.stage(
        {name: repository.read(name) + "# More.\n" for name in ("a.py", "checks/shapes.py")}
    )
    repository.write({"checks/test_scratch.py": ""})
    assert {each["rule"] for each in repository.findings()} == {"unknown-api", "uncollected-test"}
    assert repository.committing() is None
