"""Runs a workflow under act, on this machine and against the fake GitHub.

GitHub's own actions have stand-ins, and `OWNER/tvm-reviewer@COMMIT` is a copy of this project.
"""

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
from workspace import REPOSITORY, Workspace

PINNED = "acme/tvm-reviewer@" + "1" * 40
_PROJECT = ("reviewer", "rules", "scripts", "action.yml", "pyproject.toml", "README.md", "LICENSE")


def tool(name):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=folders) or pytest.skip(f"{name} is not on PATH")


def documented_workflows(page):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(r"(?ms)^```yaml\n(# \.github/workflows/.*?)^```$", text)


def with_plain_step(workflow):
    """As docs/action.md says to."""
    page = (REPOSITORY / "docs/action.md").read_text(encoding="utf-8")
    (step,) = re.findall(r"(?ms)^```yaml\n( +- env:.*?)^```$", page)
    above, inputs = workflow.split("      - uses: OWNER/tvm-reviewer@COMMIT\n")
    for name, value in re.findall(r"([\w-]+): (.+)", inputs):
        variable = name.upper().replace("-", "_")
        step, found = re.subn(f"{variable}: .*", f"{variable}: {value}", step)
        assert found
    return above + step


def project_copy(folder):
    """A repository to install from, with what is not committed here yet."""
    folder.mkdir()
    subprocess.run(["cp", "-r", *_PROJECT, folder], cwd=REPOSITORY, check=True)
    project = Workspace(folder)
    project.commit({".gitignore": "__pycache__\n"})
    return project


class Act:
    """`python` is what the stand-in for setup-python gives. With None it fails."""

    def __init__(self, pull, folder):
        self._act, self._pull, self._folder = tool("act"), pull, folder
        self.python = sys.executable
        self.artifacts = folder / "artifacts"
        self.artifacts.mkdir(parents=True)
        self._project = project_copy(folder / "project")

    def run(self, workflow, on="pull_request"):
        """The result has `returncode`, and the log in `stdout`."""
        pull, folder = self._pull, self._folder
        checkout = pull.checkout(of_pull=on == "pull_request", shallow=False)
        source = f"git+file://localhost{self._project.root}"
        workflow = workflow.replace("git+https://github.com/OWNER/tvm-reviewer@COMMIT", source)
        workflow = workflow.replace("OWNER/tvm-reviewer@COMMIT", PINNED)
        (folder / "workflow.yml").write_text(workflow)
        (folder / "event.json").write_text(json.dumps(pull.event(on)))
        actions = {PINNED: self._project.root}
        used = workflow + self._project.read("action.yml")
        for pin, name in re.findall(r"uses: (actions/([\w-]+)@\w+)", used):
            actions[pin] = self._stand_in(name, checkout)
        github = {"API_URL": pull.github.url, "SERVER_URL": pull.github.url, "REPOSITORY": NAME}
        command = [
            *(self._act, on, "--no-skip-checkout"),
            *("--workflows", folder / "workflow.yml", "--eventpath", folder / "event.json"),
            *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--action-offline-mode", "--no-cache-server", "--secret", f"GITHUB_TOKEN={TOKEN}"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *("--action-cache-path", folder / "cache"),
            *(f"--local-repository={pin}={path}" for pin, path in actions.items()),
            *(f"--env=GITHUB_{name}={value}" for name, value in github.items()),
        ]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment |= {"ACT_DISABLE_VERSION_CHECK": "1", "PIP_NO_COMPILE": "1"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=checkout.root, env=environment, **streams)

    def _stand_in(self, name, checkout):
        script = {
            "checkout": f"cp -a {checkout.root}/. .",
            "setup-python": "true" if self.python else "false",
            "upload-artifact": f'cp -r "$PLACE" "$(mktemp -dp {self.artifacts})"',
            "download-artifact": f'rmdir {self.artifacts} || cp -r {self.artifacts} "$PLACE"',
        }[name]
        action = {
            "inputs": {"path": {}},
            "outputs": {"python-path": {"value": str(self.python or "")}},
            "runs": {
                "using": "composite",
                "steps": [{"run": script, "shell": "bash", "env": {"PLACE": "${{ inputs.path }}"}}],
            },
        }
        Workspace(self._folder / name).write({"action.yml": json.dumps(action)})
        return self._folder / name
