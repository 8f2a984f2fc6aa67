"""Turns the paths on the command line into the Python files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from reviewer.engine.gitignore import IgnoreRules, inherited_rules, is_ignored
from reviewer.findings import FileError
from reviewer.settings import Settings
from reviewer.trees import is_foreign


def absolute(path: str | Path) -> Path:
    """`path` with `..` and symlinked folders resolved. A symlink to a file is not resolved."""
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises in an unreadable folder
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent)) / path.name


def find_files(paths: Sequence[Path], settings: Settings) -> tuple[list[Path], list[FileError]]:
    """The files, each once, and the folders that could not be listed.

    A path that is named is checked even if git ignores it, but not if the settings exclude it.
    """
    found: list[Path] = []
    errors: list[FileError] = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112
            found += _walk(path, settings, errors)
        elif not settings.excludes(path):
            found.append(path)
    by_target: dict[str, Path] = {}
    for path in sorted(found, key=os.path.islink):
        by_target.setdefault(os.path.realpath(path), path)
    # `fix` must not edit an excluded file through a link.
    kept = (path for target, path in by_target.items() if not settings.excludes(Path(target)))
    return sorted(kept), errors


def _walk(top: Path, settings: Settings, errors: list[FileError]) -> Iterator[Path]:
    pending = [(top, inherited_rules(top, settings.root))]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            errors.append(FileError(folder, f"it cannot be listed: {error.strerror}"))
            continue
        ignores = [*ignores, IgnoreRules(folder)]
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or not (is_folder or entry.name.endswith(".py")):
                continue
            path = folder / entry.name
            if settings.excludes(path, is_folder=is_folder) or is_ignored(path, is_folder, ignores):
                continue
            if not is_folder:
                yield path
            elif not is_foreign(path):
                pending.append((path, ignores))
