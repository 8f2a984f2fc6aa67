"""The conftest.py files above a test, and what they tell pytest to leave out."""

from __future__ import annotations

import ast
from pathlib import Path

from reviewer.analysis.module import Project
from reviewer.analysis.project_files import per_project
from reviewer.analysis.pytest_model.config import matches_any
from reviewer.analysis.pytest_model.reading import assigned, strings

_COLLECTION_HOOKS = ("pytest_ignore_collect", "pytest_pycollect_makeitem", "pytest_collect_file")


@per_project
def conftests(project: Project, folder: Path) -> tuple[Path, ...]:
    """Nearest first. How far up pytest looks depends on where it is run, so this takes all."""
    above = conftests(project, folder.parent) if folder != folder.parent else ()
    path = folder / "conftest.py"
    return (path, *above) if project.is_file(path) else above


def is_left_to_conftest(project: Project, path: Path) -> bool:
    """Whether a conftest.py always ignores the file, or decides in code what is collected."""
    for conftest in conftests(project, path.parent):
        ignored = _ignored_by(project, conftest)
        if ignored is None or (ignored and matches_any([path, *path.parents], ignored)):
            return True
    return False


@per_project
def _ignored_by(project: Project, conftest: Path) -> list[Path] | None:
    """None if only running the file would tell."""
    if "collect" not in (project.text(conftest) or ""):
        return []
    module = project.module(conftest)
    if module is None or any(map(module.names.bindings, _COLLECTION_HOOKS)):
        return None
    ignored: list[Path] = []
    for name in ("collect_ignore", "collect_ignore_glob"):
        for value in assigned(module.tree, name):
            if (listed := strings(value, module)) is None:
                return None
            # A file that is left out only on Windows, say, is collected everywhere else.
            if not module.syntax.enclosing(value, ast.If, ast.ExceptHandler):
                ignored += (conftest.parent / each for each in listed)
    return ignored
