"""Which change is validated, in the checkouts that CI systems make."""

import os
import subprocess

import pytest
import yaml
from act import documented_workflows
from workspace import Workspace

FILE = "python/tvm/relax/frontend/__init__.py"
OTHER = "python/tvm/relax/frontend/other.py"
NO_CHANGE = "No frontend differs"


@pytest.fixture
def origin(tmp_path):
    """`topic` leaves the frontend alone, and `main` has changed it since."""
    origin = Workspace(tmp_path / "origin")
    origin.root.mkdir()
    origin.commit({FILE: "", OTHER: ""})
    origin.git("switch", "--quiet", "--create", "topic")
    origin.commit({"notes.txt": "One.\n"})
    origin.commit({"notes.txt": "Two.\n"})
    origin.git("switch", "--quiet", "main")
    origin.commit({OTHER: "x = 1\n"})
    origin.git("switch", "--quiet", "topic")
    return origin


def clone(origin, *options):
    folder = origin.root.with_name("clone")
    origin.git("clone", "--quiet", *options, origin.root.as_uri(), str(folder))
    return Workspace(folder)


def merge(origin, first, second):
    origin.git("switch", "--quiet", "--create", "merged", first)
    origin.git("merge", "--quiet", "--no-ff", "--no-edit", second)


def advance_main(origin):
    origin.git("switch", "--quiet", "main")
    origin.commit({OTHER: "x = 2\n"})
    origin.git("switch", "--quiet", "-")


def report(tree, base):
    """Any change gets as far as the interpreter, which does not exist."""
    result = tree.run("validate", f"--base={base}", "--python=/no/python")
    return " ".join((result.stdout + result.stderr).split())


def test_what_a_branch_gained_is_no_part_of_the_change(origin):
    said = report(origin, "main")
    assert NO_CHANGE in said and origin.git("rev-parse", "--short=12", "main~") in said


@pytest.mark.parametrize("base", ["main^0", "v1"])
def test_a_commit_or_a_tag_is_taken_as_it_is(origin, base):
    origin.git("tag", "v1", "main")
    assert "/no/python cannot be run" in report(origin, base)


@pytest.mark.parametrize("parents", [("topic", "main"), ("main", "topic")])
@pytest.mark.parametrize("moves_on", [False, True])
def test_a_merge_in_either_order_is_compared_with_what_it_merged(origin, parents, moves_on):
    merge(origin, *parents)
    if moves_on:
        advance_main(origin)
    said = report(clone(origin), "origin/main")
    assert NO_CHANGE in said and ("has moved on" in said) == moves_on


def test_a_shallow_merge_needs_only_the_tip_that_it_merged(origin):
    merge(origin, "topic", "main")
    said = report(clone(origin, "--depth=1", "--no-single-branch"), "origin/main")
    assert NO_CHANGE in said and "merge base" not in said


def test_without_a_merge_base_the_report_says_so(origin):
    origin.commit({OTHER: "x = 1\n"})
    said = report(clone(origin, "--depth=1", "--no-single-branch"), "origin/main")
    assert "has no merge base with `origin/main`" in said


def documented_gate():
    jobs = (
        j
        for e in documented_workflows("docs/validation.md")
        for j in yaml.safe_load(e)["jobs"].values()
    )
    (gate,) = {e["run"] for job in jobs for e in job["steps"] if e.get("id") == "frontend"}
    return gate


def run_gate(checkout):
    outputs = checkout.root.with_name("outputs")
    outputs.touch()
    variables = {"GITHUB_BASE_REF": "main", "GITHUB_OUTPUT": str(outputs)}
    done = subprocess.run(
        ["bash", "-ec", documented_gate()],
        cwd=checkout.root,
        env=os.environ | variables,
        capture_output=True,
    )
    return done.returncode, outputs.read_text()


@pytest.mark.parametrize("options", [(), ("--depth=1",)], ids=["whole", "depth-1"])
@pytest.mark.parametrize("changed", ["", "yes"])
def test_the_documented_gate_sees_only_the_pull_requests_change(origin, options, changed):
    origin.commit({FILE: f"# {changed}\n"} if changed else {})
    merge(origin, "main", "topic")
    advance_main(origin)
    origin.git("tag", "main", "topic~2")  # As a release branch has.
    assert run_gate(clone(origin, *options)) == (0, f"changed={changed}\n")


def test_the_documented_gate_fails_if_it_cannot_fetch(origin):
    checkout = clone(origin, "--depth=1")
    checkout.git("remote", "set-url", "origin", str(origin.root / "gone"))
    assert run_gate(checkout) == (128, "")
