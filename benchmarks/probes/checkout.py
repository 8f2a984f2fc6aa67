"""A whole checkout of TVM, in which `reviewer` is run as a user would run it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from reviewer.validation.report import REGRESSED, Validation
from reviewer.validation.saved import validation_from_json

FRONTEND = Path("python/tvm/relax/frontend")
_IDENTITY = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"


def installed_frontend() -> Path:
    spec = find_spec("tvm")
    assert spec and spec.origin, "install the extra `validate`"
    return Path(spec.origin).parent / "relax/frontend"


class Checkout:
    def __init__(self, root: Path, *options: str) -> None:
        self.root = root
        self.frontend = root / FRONTEND
        self.variables: Mapping[str, str] = {}
        self._options = options

    @classmethod
    def of_installed_tvm(cls, root: Path) -> "Checkout":
        """A new repository with all the Python source of the installed TVM."""
        others = shutil.ignore_patterns("__pycache__", "lib", "src", "include", "3rdparty")
        shutil.copytree(installed_frontend().parents[1], root / "python/tvm", ignore=others)
        checkout = cls(root)
        checkout.git("init", "--quiet")
        checkout.commit()
        return checkout

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *_IDENTITY, *arguments], cwd=self.root, check=True)

    def commit(self) -> None:
        self.git("add", ".")
        self.git("commit", "--quiet", "--message=base")

    @contextmanager
    def with_file(self, file: str, data: bytes) -> Iterator[None]:
        """The frontend's file is put back afterwards, so that one checkout serves many edits."""
        original = (self.frontend / file).read_bytes()
        (self.frontend / file).write_bytes(data)
        try:
            yield
        finally:
            (self.frontend / file).write_bytes(original)

    def validate(self, *options: str) -> Validation:
        return self.report("--model=changed", *options)

    def report(self, *options: str) -> Validation:
        return validation_from_json(self.run("validate", "--output-format=json", *options).stdout)

    def regression_or_whole(self, *options: str) -> Validation:
        """Validate the first shard, and the whole only if that finds no regression.

        This saves time.
        """
        first = self.first_shard(*options)
        return first if first.verdict == REGRESSED else self.validate(*options)

    def first_shard(self, *options: str) -> Validation:
        """A tenth of every kind of case. The whole run finds its results in the cache."""
        return self.validate("--shard=1/10", *options)

    def passes(self, script: str) -> bool:
        (self.root / "script.py").write_text(script)
        return self.run("reproduce", "script.py").returncode == 0

    def run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-m", "reviewer", *arguments, *self._options]
        variables = {**os.environ, **self.variables}
        return subprocess.run(command, cwd=self.root, env=variables, capture_output=True)
