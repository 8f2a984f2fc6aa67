"""A repository that holds one frontend, in which `reviewer` is run as a user would run it."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from reviewer.validation.report import Validation

FRONTEND = Path("python/tvm/relax/frontend")


def installed_frontend() -> Path:
    spec = find_spec("tvm")
    assert spec and spec.origin, "install the extra `validate`"
    return Path(spec.origin).parent / "relax/frontend"


class Checkout:
    def __init__(self, root: Path, frontend: Path, *options: str) -> None:
        self.root = root
        self.frontend = root / FRONTEND
        self._options = options
        self.replace_frontend(frontend)
        identity = "-c user.name=benchmark -c user.email=benchmark@example.invalid"
        commit = f"git init -q && git add . && git {identity} commit -qm base"
        subprocess.run(commit, shell=True, cwd=root, check=True)

    def replace_frontend(self, frontend: Path) -> None:
        shutil.rmtree(self.frontend, ignore_errors=True)
        shutil.copytree(frontend, self.frontend, ignore=shutil.ignore_patterns("__pycache__"))

    def validate(self, *options: str) -> Validation:
        done = self._run("validate", "--model=changed", "--output-format=json", *options)
        return Validation.from_json(done.stdout)

    def regression_or_whole(self, *options: str) -> Validation:
        """A run regresses if any of its shards does, so the first is tried alone to save time."""
        first = self.validate("--shard=1/10", *options)
        return first if first.failures else self.validate(*options)

    def passes(self, script: str) -> bool:
        (self.root / "script.py").write_text(script)
        return self._run("reproduce", "script.py").returncode == 0

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-m", "reviewer", *arguments, *self._options]
        return subprocess.run(command, cwd=self.root, capture_output=True, check=False)
