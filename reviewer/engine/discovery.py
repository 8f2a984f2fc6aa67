"""Turns the paths on the command line into the Python files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.gitignore import Ignores
from reviewer.findings import FileError
from reviewer.settings import Settings
from reviewer.trees import CommitTree, DiskTree, is_foreign


class Skipped(NamedTuple):
    """A named path that gave no file. `excluded_by` is the settings' file, if that is why."""

    path: Path
    excluded_by: Path | None


def absolute(path: str | Path) -> Path:
    """`path` with `..` and symlinked folders resolved. A symlink to a file is not resolved."""
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises in an unreadable folder
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent)) / path.name


def find_files(
    paths: Sequence[Path], settings: Settings, *, into_repositories: bool = True
) -> tuple[list[Path], list[FileError]]:
    """The files, each once, and the folders that could not be listed. `paths` are `absolute`.

    A path that is named is checked even if git ignores it, but not if the settings exclude it.
    `into_repositories` says whether to search the submodules and clones inside a named folder.
    """
    found: list[Path] = []
    errors: list[FileError] = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112
            found += _walk(path, settings, into_repositories, errors)
        elif not settings.excludes(path):
            found.append(path)
    links = {link: Path(os.path.realpath(link)) for link in filter(os.path.islink, found)}
    return _each_once(found, links, settings), errors


def find_committed(paths: Sequence[Path], tree: CommitTree, settings: Settings) -> list[Path]:
    """Like `find_files`, in a commit. A path that the commit lacks gives no file."""
    found = [
        file
        for path in paths
        for file in ([path] if tree.is_file(path) else tree.python_files(tree.resolve(path)))
        if not settings.excludes(file)
    ]
    return _each_once(found, {file: tree.resolve(file) for file in found}, settings)


def find_skipped(
    paths: Sequence[Path], found: Sequence[Path], settings: Settings
) -> Iterator[Skipped]:
    """Those of `paths` that are or hold Python files, none of which is among those `found`."""

    def is_excluded(file: Path) -> bool:
        return settings.excludes(file) or settings.excludes(Path(os.path.realpath(file)))

    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112
        if is_folder and any(file.is_relative_to(path) for file in found):
            continue
        files = DiskTree().python_files(path) if is_folder else [path]
        if any(map(is_excluded, files)):
            yield Skipped(path, settings.origin)
        elif is_folder and files:
            yield Skipped(path, None)


def _each_once(
    found: Sequence[Path], targets: Mapping[Path, Path], settings: Settings
) -> list[Path]:
    """A file goes by its own path if that was found, and otherwise by its first link."""
    by_target = {path: path for path in found if targets.get(path, path) == path}
    for link in sorted(targets):
        by_target.setdefault(targets[link], link)
    # `fix` must not edit an excluded file through a link.
    return sorted(path for target, path in by_target.items() if not settings.excludes(target))


def _walk(
    top: Path, settings: Settings, into_repositories: bool, errors: list[FileError]
) -> Iterator[Path]:
    pending = [(top, Ignores.at(top, settings.root))]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            errors.append(FileError(folder, f"it cannot be listed: {error.strerror}"))
            continue
        if folder != top:
            if not any(entry.name == ".git" for entry in entries):
                ignores = ignores.inside(folder)
            elif into_repositories:
                ignores = Ignores.at(folder, folder)
            else:
                continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or not (is_folder or entry.name.endswith(".py")):
                continue
            path = folder / entry.name
            if settings.excludes(path, is_folder=is_folder) or ignores.hide(path, is_folder):
                continue
            if not is_folder:
                yield path
            elif not is_foreign(path):
                pending.append((path, ignores))
