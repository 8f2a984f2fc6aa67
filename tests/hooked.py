"""A repository whose hooks are run by real git and pre-commit."""

import os
import re
import shlex
import subprocess
import sys

import yaml
from workspace import COMMAND, GIT_IDENTITY, REPOSITORY, Workspace

PRE_COMMIT = [sys.executable, "-m", "pre_commit"]
MANIFEST = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))


def converter(*statements):
    body = "".join(f"    {each}\n" for each in statements)
    return f"import tvm\ndef convert(x, y):\n{body}    return tvm.relay.add(x, y)\n"


OLD = converter("print(x)")
MORE = converter("print(x)", "print(y)")


class Hooked(Workspace):
    def install(self, name, *options):
        """The manifest's hook, with this interpreter in place of an environment of its own."""
        (hook,) = (each for each in MANIFEST if each["id"] == name)
        entry = shlex.join(COMMAND) + hook["entry"].removeprefix("reviewer")
        local = {"repo": "local", "hooks": [{**hook, "entry": entry, "language": "system"}]}
        self.write({".pre-commit-config.yaml": yaml.safe_dump({"repos": [local]})})
        self.git("add", ".pre-commit-config.yaml")
        if self.git("branch"):
            self.commit()
        self.stops(*PRE_COMMIT, "install", *options)

    def stage(self, files):
        self.write(files)
        self.git("add", "--all")

    def stops(self, *command):
        """None if the command passes, and otherwise the places that it reported."""
        environment = {**os.environ, **GIT_IDENTITY, "GIT_EDITOR": "true"}
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True)
        self.output = (done.stdout + done.stderr).decode()
        return re.findall(r"(?m)^(\S+\.py:\d+):", self.output) if done.returncode else None

    def committing(self, *options):
        return self.stops("git", "commit", "--message", "change", *options)
