"""action.yml and every workflow, those in the docs too, under GitHub's linters and under act."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_github import REPOSITORY as NAME
from fake_github import TOKEN
from workspace import REPOSITORY

PINNED = "acme/tvm-reviewer@" + "1" * 40


def tool(name):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=folders) or pytest.skip(f"{name} is not on PATH")


def accepts(workspace, *command):
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def workflows(workspace):
    """Their names, in a repository that also holds the action."""
    files = [REPOSITORY / "action.yml", *REPOSITORY.glob(".github/workflows/*.yml")]
    workspace.commit({each.relative_to(REPOSITORY): each.read_bytes() for each in files})
    pages = "".join(page.read_text(encoding="utf-8") for page in REPOSITORY.glob("docs/*.md"))
    documented = re.findall(r"(?ms)^```yaml\n(# \.github/workflows/.*?)^```$", pages)
    assert len(documented) >= 4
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


@pytest.mark.slow
@pytest.mark.parametrize("python", ["", sys.executable], ids=["set-up", "given"])
def test_the_steps_run_under_act(noisy_pull, tmp_path, python):
    act, github = tool("act"), noisy_pull.github
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    noisy_pull.push({"pip.py": trap, "venv.py": trap, "reviewer.py": trap})
    checkout = noisy_pull.checkout()
    action, setup_python = tmp_path / "action", tmp_path / "setup-python"
    shutil.copytree(REPOSITORY, action, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    setup_python.mkdir()
    stand_in = {  # The real one downloads a Python.
        "outputs": {"python-path": {"value": "/missing" if python else sys.executable}},
        "runs": {"using": "composite", "steps": [{"run": "true", "shell": "bash"}]},
    }
    (setup_python / "action.yml").write_text(json.dumps(stand_in))
    pin = re.search(r"actions/setup-python@\w+", (action / "action.yml").read_text())[0]
    (tmp_path / "event.json").write_text(json.dumps(noisy_pull.event()))
    (tmp_path / "workflow.yml").write_text(f"""
        on: pull_request
        jobs:
          review:
            runs-on: ubuntu-latest
            steps:
              - run: cp -a {checkout.root}/. . && echo "$PATH" > {tmp_path}/path
              - id: bot
                uses: {PINNED}
                with:
                  python: "{python}"
                  paths: "a.py\\n\\nb.py"
              - run: test "$PATH" = "$(cat {tmp_path}/path)"
              - run: echo '${{{{ toJSON(steps.bot.outputs) }}}}' > {tmp_path}/outputs
        """)
    variables = {"API_URL": github.url, "SERVER_URL": github.url, "REPOSITORY": NAME}

    accepts(
        checkout,
        *("env", f"XDG_CACHE_HOME={tmp_path}", "ACT_DISABLE_VERSION_CHECK=1", act, "pull_request"),
        *("--workflows", tmp_path / "workflow.yml", "--eventpath", tmp_path / "event.json"),
        *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
        *("--action-offline-mode", "--no-cache-server", "--secret", f"GITHUB_TOKEN={TOKEN}"),
        *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
        *(f"--local-repository={PINNED}={action}", f"--local-repository={pin}={setup_python}"),
        *(f"--env=GITHUB_{name}={value}" for name, value in variables.items()),
    )

    assert noisy_pull.places == [("a.py", 6), ("b.py", 6)]
    outputs = json.loads((tmp_path / "outputs").read_text())
    assert outputs == {"outcome": "reviewed", "findings": "2", "errors": "0"}
    assert not (tmp_path / "ran").exists()
