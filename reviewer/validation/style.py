"""Formats and lints generated scripts and tests with ruff."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

# As in TVM's pyproject.toml.
_TVM_SETTINGS = [
    "--isolated",
    "--config=line-length = 100",
    "--config=target-version = 'py310'",
    "--config=lint.select = ['E', 'F', 'I', 'UP', 'RUF']",
    "--config=lint.ignore = ['UP028', 'UP030', 'UP031', 'RUF043', 'RUF059']",
    "--config=lint.isort.known-first-party = ['tvm']",
]
# An import that looks unused may register operators, as torchvision does.
_FIX = "check", "--fix-only", "--no-unsafe-fixes", "--unfixable=F401"
_ERROR_STATUS = 2


def tidy_scripts(scripts: Sequence[str]) -> list[str]:
    """Format scripts in TVM's style. What cannot be fixed, such as a long string, gets a `noqa`."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.py") for number in range(len(scripts))]
        for file, script in zip(files, scripts, strict=True):
            file.write_text(script, encoding="utf-8")
        for step in (_FIX, ["format"], ["check", "--add-noqa"]) if any(scripts) else ():
            _ruff([*step, *_TVM_SETTINGS], Path(folder))
        return [each.read_text(encoding="utf-8") for each in files]


class Style:
    """The ruff settings for one file: the repository's own, or else TVM's."""

    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._options = [f"--stdin-filename={name}", "--no-force-exclude"]
        if not _has_settings(root) or self._run(["format"], "").returncode == _ERROR_STATUS:
            self._options += _TVM_SETTINGS

    def tidy(self, code: str) -> str:
        for step in (_FIX, ["format"]):
            code = self._run(step, code).stdout or code
        return code

    def faulty_lines(self, code: str) -> set[int]:
        found = self._run(["check", "--no-fix", "--output-format=json"], code).stdout
        return {each["location"]["row"] for each in json.loads(found or "[]")}

    def _run(self, step: Sequence[str], code: str) -> subprocess.CompletedProcess[str]:
        return _ruff([*step, *self._options], self._root, code)


def _has_settings(root: Path) -> bool:
    project = root / "pyproject.toml"
    if project.is_file() and re.search(rb"(?m)^\[tool\.ruff", project.read_bytes()):
        return True
    return any((root / each).is_file() for each in ("ruff.toml", ".ruff.toml"))


def _ruff(
    arguments: Sequence[str], folder: Path, code: str = ""
) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "ruff", *arguments, "--no-cache", "--quiet"]
    return subprocess.run(command, cwd=folder, input=code, capture_output=True, encoding="utf-8")
