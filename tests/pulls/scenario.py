"""A pull request that a test can push to, and the jobs that GitHub would start for it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from fake_github import REPOSITORY, TOKEN, FakeGitHub
from workspace import Workspace

INSTALLED_COMMAND = Path(sys.executable).with_name("reviewer")


def converter(*names, noisy=(), above=""):
    """A frontend with a function for each name. The `noisy` ones have a leftover print."""
    functions = (
        f"\n\ndef convert_{name}(inputs, params):\n    data = inputs[0]\n"
        + "    print(data)\n" * (name in noisy)
        + f"    return relay.{name}(data)\n"
        for name in names
    )
    return "from tvm import relay\n" + above + "".join(functions)


def suggestion(comment):
    match = re.search(r"(?ms)^(```+)suggestion\n(.*?)^\1$", comment["body"])
    return match and match[2]


def apply_suggestions(files, comments):
    """As GitHub does: each replaces its comment's lines, and no two may overlap."""
    files, limit = dict(files), {}
    for each in sorted(comments, key=lambda comment: -comment["line"]):
        path, first = each["path"], each.get("start_line") or each["line"]
        assert each["line"] < limit.get(path, float("inf"))
        lines = files[path].splitlines(keepends=True)
        lines[first - 1 : each["line"]] = [suggestion(each).encode()]
        files[path], limit[path] = b"".join(lines), first
    return files


class Scenario:
    """Jobs run in this process, which is much faster, unless `spawns_jobs` is set."""

    def __init__(self, folder):
        self.spawns_jobs = False
        self._folder = folder
        self.origin = Workspace(folder / "origin")
        self.origin.root.mkdir()
        self.github = FakeGitHub(self.origin)

    def open(self, base, change):
        self.origin.commit({"README": "Frontends.\n", **base})
        self.origin.git("switch", "--quiet", "--create", "topic")
        self.push(change)

    def push(self, files=None):
        self.origin.git("update-ref", "refs/pull/1/head", self.origin.commit(files))

    def advance_base(self, files):
        self.origin.git("switch", "--quiet", "main")
        self.origin.commit(files)
        self.origin.git("switch", "--quiet", "topic")

    def event(self, name="pull_request"):
        head = self.github.head
        if name != "workflow_run":
            ends = {"head": {"sha": head}, "base": {"ref": "main"}}
            return {"number": 1, "pull_request": {"number": 1, **ends}}
        run = {"event": "pull_request", "head_sha": head, "head_branch": "topic"}
        source = {"full_name": self.github.head_repository}
        return {"workflow_run": {**run, "head_repository": source, "pull_requests": []}}

    def checkout(self, *, of_pull=True, shallow=True):
        """As actions/checkout leaves it: at the merge commit, or else at the default branch."""
        self.origin.git("switch", "--quiet", "--detach", "main")
        if of_pull:
            self.origin.git("merge", "--quiet", "--no-ff", "--no-edit", "refs/pull/1/head")
        clone = Workspace(Path(tempfile.mkdtemp(dir=self._folder)))
        clone.git("init", "--quiet")
        wanted = ["--depth=1"] if shallow else ["main:refs/remotes/origin/main"]
        clone.git("fetch", "--quiet", self.origin.root.as_uri(), "HEAD", *wanted)
        clone.git("checkout", "--quiet", "FETCH_HEAD")
        clone.git("remote", "add", "origin", f"{self.github.url}/{REPOSITORY}")
        self.origin.git("switch", "--quiet", "topic")
        return clone

    def environment(self, on="pull_request", event=None):
        """The variables that GitHub gives a job."""
        files = Path(tempfile.mkdtemp(dir=self._folder))
        (files / "event").write_text(json.dumps(event or self.event(on)))
        (files / "outputs").touch()
        (files / "summary").touch()
        return {
            "GITHUB_API_URL": self.github.url + self.github.prefix,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_EVENT_NAME": on,
            "GITHUB_EVENT_PATH": str(files / "event"),
            "GITHUB_OUTPUT": str(files / "outputs"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
        }

    def run(self, *arguments, on="pull_request", event=None, checkout=None, folder="", **variables):
        """One job. The result also has `outputs` and `step_summary`."""
        checkout = checkout or self.checkout(of_pull=on != "workflow_run")
        inherited = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        environment = inherited | self.environment(on, event) | variables
        self.github.requests.clear()
        # The fake GitHub runs git too, and must not see a job's own variables.
        start = _spawn if self.spawns_jobs or variables else _run_here
        job = start(["pr", *arguments], checkout.root / folder, environment)
        outputs = Path(environment["GITHUB_OUTPUT"]).read_text()
        job.outputs = dict(line.split("=") for line in outputs.split())
        job.step_summary = Path(environment["GITHUB_STEP_SUMMARY"]).read_text(encoding="utf-8")
        assert "Traceback" not in job.stderr, job.stderr
        assert TOKEN not in job.stdout + job.stderr + job.step_summary
        return job

    @property
    def places(self):
        """The path and original line of each comment that starts a thread."""
        roots = (each for each in self.github.comments if "in_reply_to_id" not in each)
        return [(each["path"], each["original_line"]) for each in roots]

    @property
    def clickable(self):
        """The comments whose suggestion can be applied now."""
        listed = map(self.github.as_listed, self.github.comments)
        return [each for each in listed if each["line"] and suggestion(each) is not None]

    @property
    def summary(self):
        (only,) = self.github.issue_comments
        return only["body"]


def _spawn(arguments, folder, environment):
    command = [INSTALLED_COMMAND, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


def _run_here(arguments, folder, environment):
    with patch.dict(os.environ, environment, clear=True):
        result = Workspace(folder).run(*arguments)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)
