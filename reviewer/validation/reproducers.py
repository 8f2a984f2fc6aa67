"""Writes the scripts of a report's failures, and runs one on the working tree's frontend."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from reviewer.engine.caches import cache_folder
from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.trees import DiskTree
from reviewer.validation.change.frontends import FrontendPackage, find_frontends
from reviewer.validation.execution.workspace import open_workspace
from reviewer.validation.options import Options
from reviewer.validation.report import CaseFailure
from reviewer.validation.style import tidy_scripts
from reviewer.worker.protocol import TEST_NAME

_MAX_STEM = 60


def with_final_scripts(failures: Sequence[CaseFailure]) -> list[CaseFailure]:
    """Give each script's test a unique name, so that they can share a file, and format it."""
    named = [
        (each.reproducer or "").replace(f"{TEST_NAME}()", f"{_test_name(each)}()")
        for each in failures
    ]
    scripts = zip(failures, tidy_scripts(named), strict=True)
    return [replace(each, reproducer=script or None) for each, script in scripts]


def write_reproducers(failures: Iterable[CaseFailure], folder: Path | None) -> dict[str, Path]:
    """Write the scripts, by default in the cache, and return their files by symptom."""
    files = {}
    for each in failures:
        if each.reproducer:
            name = f"{_test_name(each)}.py"
            files[each.symptom] = file = (folder or cache_folder() / "reproducers") / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(each.reproducer, encoding="utf-8", errors="replace")
    return files


def _test_name(failure: CaseFailure) -> str:
    text = f"{failure.route} {failure.operator} {failure.symptom[:6]}"
    return f"test_{'_'.join(re.findall('[a-z0-9]+', text.lower()))[-_MAX_STEM:]}"


def run_reproducer(script: Path, python: str, named: Path | None) -> bool:
    """Run a script on the working tree's frontend, and return whether it passes."""
    disk = DiskTree()
    root = Path.cwd() if named else Repository.around(Path.cwd()).root
    folders, text = find_frontends(root, disk, named), script.read_bytes()
    # A tree may have both of TVM's frontends, and a script imports one.
    folder = max(folders, key=lambda each: f"tvm.{each.parent.name}.frontend".encode() in text)
    frontend = FrontendPackage.read(folder, disk, helper="")
    with open_workspace(Options(python), lambda _: None) as workspace:
        served = frontend.copy_to(workspace.new_folder(), watched=())
        launcher, frontend_arguments = str(workspace.launcher), served[:3]
        command = [python, launcher, "--reproduce", str(script), *frontend_arguments]
        try:
            done = subprocess.run(command, check=False)
        except OSError as error:
            raise ReviewerError(f"{python} cannot be run: {error.strerror}") from None
    return done.returncode == 0
