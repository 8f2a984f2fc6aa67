"""action.yml and every workflow, those in the docs too, under GitHub's linters."""

import subprocess

import pytest
from act import PINNED, documented_workflows, tool, with_plain_step
from workspace import REPOSITORY


def accepts(workspace, *command):
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def workflows(workspace):
    """Their names, in a repository that also holds the action."""
    files = [REPOSITORY / "action.yml", *REPOSITORY.glob(".github/workflows/*.yml")]
    workspace.commit({each.relative_to(REPOSITORY): each.read_bytes() for each in files})
    documented = [
        each for page in REPOSITORY.glob("docs/*.md") for each in documented_workflows(page)
    ]
    assert len(documented) >= 4
    documented += [with_plain_step(each) for each in documented if "uses: OWNER" in each]
    for number, text in enumerate(documented):
        text = text.replace("OWNER/tvm-reviewer@COMMIT", PINNED)
        workspace.write({f".github/workflows/documented-{number}.yml": text})
    return sorted(workspace.root.glob(".github/workflows/*"))


def test_schemas_accept_them(workspace, workflows):
    check = tool("check-jsonschema"), "--builtin-schema"
    accepts(workspace, *check, "vendor.github-actions", "action.yml")
    accepts(workspace, *check, "vendor.github-workflows", *workflows)


def test_zizmor_accepts_them(workspace, workflows):
    accepts(workspace, tool("zizmor"), "--offline", "--strict-collection", "action.yml", *workflows)


def test_actionlint_accepts_them(workspace, workflows):
    for each in workflows:  # It checks the inputs only of an action that it can read.
        each.write_text(each.read_text().replace(f"uses: {PINNED}", "uses: ./"))
    accepts(workspace, tool("actionlint"), *workflows)
