"""The text of every file in a project, for rules that must know who else uses something."""

from __future__ import annotations

from pathlib import Path

from reviewer.api import Project, per_project

_MAX_ENTRIES = 200_000
_FOREIGN = frozenset({"__pycache__", "node_modules", "site-packages"})


@per_project
def files_below(project: Project, top: Path) -> list[Path] | None:
    """None for a folder too large to be one project, such as a home folder."""
    files, pending, count = [], [top], 0
    while pending:
        entries = project.children(pending.pop())
        if (count := count + len(entries)) > _MAX_ENTRIES:
            return None
        if any(each.name in ("pyvenv.cfg", "conda-meta") for each in entries):
            continue
        files += entries
        pending += (
            path
            for path in entries
            if path.suffix != ".py" and path.name[0] != "." and path.name not in _FOREIGN
        )
    return files


@per_project
def python_texts(project: Project, top: Path) -> dict[Path, str] | None:
    files = files_below(project, top)
    if files is None:
        return None
    return {path: project.text(path) or "" for path in files if path.suffix == ".py"}


@per_project
def files_mentioning(project: Project, request: tuple[Path, str]) -> dict[Path, str] | None:
    """The Python files below a folder that have a word, each with its text."""
    folder, word = request
    texts = python_texts(project, folder)
    return None if texts is None else {path: text for path, text in texts.items() if word in text}


def import_stem(path: Path) -> str:
    """The last part of the name that imports a file."""
    return path.parent.name if path.stem == "__init__" else path.stem
