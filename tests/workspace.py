"""A project on disk, and the real command run inside it."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

from reviewer.cli import main

REPOSITORY = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "reviewer"]
GIT_IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


class Workspace:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        """Text is dedented; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(dedent(content).lstrip("\n").encode() if is_text else content)

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def snapshot(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes()
            for path in files
            if ".git" not in path.parts
        }

    def run(self, *arguments, cwd="."):
        """The command, in this process. The result has exit_code, stdout and stderr."""
        with _working_directory(self.root / cwd):
            return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def spawn(self, *arguments, **options):
        """The command, in a process of its own."""
        options = {"cwd": self.root, "capture_output": True, "text": True, **options}
        return subprocess.run([*COMMAND, *arguments], **options)

    def findings(self, *arguments):
        """What `check` reports, as JSON objects. No file may have an error."""
        report = json.loads(self.run("check", "--output-format", "json", *arguments).stdout)
        assert report["errors"] == []
        return report["findings"]

    def fix(self, *arguments):
        """Run `fix`, and prove that it met no error and that a second run changes nothing."""
        result = self.run("fix", *arguments)
        assert result.exit_code in (0, 1), result.output
        fixed = self.snapshot()
        self.run("fix", *arguments)
        assert self.snapshot() == fixed
        return result

    def git(self, *arguments):
        environment = {**os.environ, **GIT_IDENTITY}
        return subprocess.run(
            ["git", *arguments],
            cwd=self.root,
            env=environment,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout.strip()

    def commit(self, files=None):
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch", "main")
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "change")
        return self.git("rev-parse", "HEAD")


@contextlib.contextmanager
def _working_directory(folder):
    before = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)
