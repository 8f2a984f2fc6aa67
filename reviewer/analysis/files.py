"""The text of every file in a project, for fixes that must know who else uses something."""

from __future__ import annotations

from pathlib import Path

from reviewer.analysis.module import Project
from reviewer.analysis.project_files import per_project

_MAX_ENTRIES = 200_000
_FOREIGN = frozenset({"__pycache__", "node_modules", "site-packages"})


class TooWideError(Exception):
    """Some of the code that would have to be read is broken, or there is too much of it."""


@per_project
def texts_with(project: Project, word: str) -> dict[Path, str]:
    """The Python files that have `word` in them. Raises TooWideError."""
    files = _files_below(project, project.root)
    if files is None:
        raise TooWideError
    python = (path for path in files if path.name.endswith(".py"))
    return {path: text for path in python if word in (text := project.text(path) or "")}


def import_stem(path: Path) -> str:
    """The last part of the name that imports a file."""
    return path.parent.name if path.stem == "__init__" else path.stem


@per_project
def _files_below(project: Project, top: Path) -> list[Path] | None:
    """None for a folder too large to be one project, such as a home folder."""
    files, pending, count = [], [top], 0
    while pending:
        folder = pending.pop()
        entries = project.children(folder)
        if (count := count + len(entries)) > _MAX_ENTRIES:
            return None
        if folder != top and any(each.name in ("pyvenv.cfg", "conda-meta") for each in entries):
            continue
        files += entries
        pending += (
            path
            for path in entries
            if path.suffix != ".py" and path.name[0] != "." and path.name not in _FOREIGN
        )
    return files
