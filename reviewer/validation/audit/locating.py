"""Finds the frontend to audit: the working tree's, or else the installed TVM's."""

from __future__ import annotations

from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.trees import DiskTree
from reviewer.validation.frontends import FrontendPackage, find_frontends, usual_frontends
from reviewer.validation.outcomes import Failure
from reviewer.validation.probes.runners import plain_worker
from reviewer.validation.toolchain import cannot_load
from reviewer.validation.workspace import Workspace


def locate(
    workspace: Workspace, named: Path | None, ir: str | None
) -> tuple[FrontendPackage, bool]:
    """The frontend, and whether it is the installed one."""
    disk, here = DiskTree(), Path.cwd()
    folders = find_frontends(here, disk, named) if named else _in_checkout(here)
    if is_installed := not folders:
        site = _installed_tvm(workspace).parent
        folders = [each for each in usual_frontends(site, disk) if each.parts[-3] == "tvm"]
    # Whoever still has Relay keeps it to use it, and the Relax beside it is too old to probe.
    for folder in reversed(folders):
        frontend = FrontendPackage.read(folder, disk, helper="")
        if ir in (None, frontend.ir):
            return frontend, is_installed
    where = f"the TVM in {workspace.python}" if is_installed else str(named or "this checkout")
    raise ReviewerError(f"{where} has no {f'{ir.title()} ' if ir else ''}frontend")


def _in_checkout(start: Path) -> list[Path]:
    for folder in (start, *start.parents):
        if (folder / ".git").exists():
            return usual_frontends(folder, DiskTree())
    return usual_frontends(start, DiskTree())


def _installed_tvm(workspace: Workspace) -> Path:
    with plain_worker(workspace, workspace.python) as worker:
        described = worker.call("describe_host")
    if described.failure or not described.facts["tvm"]:
        failure = described.failure or Failure("load", "", missing_module="tvm")
        raise cannot_load(failure, "relax", workspace.python)
    return Path(described.facts["tvm"])
