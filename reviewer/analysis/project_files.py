"""A project's files as text, folders and packages. They are read, and never imported."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from reviewer.analysis.inputs import Files, Inputs, Recorder
from reviewer.errors import UnreadableSourceError
from reviewer.settings import Settings
from reviewer.source import Source, with_plain_breaks
from reviewer.trees import INSTALL_FOLDERS, DiskTree, Tree

K = TypeVar("K", bound=Hashable)
P = TypeVar("P", bound="ProjectFiles")
T = TypeVar("T")

_SOURCE_FOLDERS = ("", "python", "src")


class ProjectFiles:
    """The files around the ones under review, at one revision. Every read is recorded."""

    def __init__(self, settings: Settings, tree: Tree) -> None:
        self.settings = settings
        self.root = settings.root
        self._recorder = Recorder()
        self._files = Files(tree, self._recorder)
        self._facts: dict[Hashable, tuple[Any, Inputs]] = {}

    def on_disk(self: P) -> P:
        """A view of the disk, for files that no revision holds, such as an installed package's."""
        view = type(self)(self.settings, DiskTree())
        view._recorder, view._files = self._recorder, self._files.on_disk()
        return view

    def installed(self, package: str) -> Path | None:
        """The folder of an installed top-level package. Read its files through `on_disk()`."""
        return self._files.installed(Path(package))

    def is_file(self, path: Path) -> bool:
        return self._files.is_file(path)

    def children(self, folder: Path) -> list[Path]:
        """The files and folders directly in `folder`."""
        return list(_children(self, folder))

    def text(self, path: Path) -> str | None:
        """Any file as text with "\\n" for each line break, or None if it cannot be read."""
        return _text(self, path)

    def files_naming(self, folder: Path, word: str, within: str = r"\w+") -> list[Path]:
        """The Python files in `folder` that have `word` inside a match of the pattern `within`."""
        return _files_by_word(self, (folder, within)).get(word, [])

    def owns(self, path: Path) -> bool:
        """Whether a fix may edit `path`: it is in the project, not excluded, and not installed."""
        return (
            path.is_relative_to(self.root)
            and not self.settings.excludes(path)
            and INSTALL_FOLDERS.isdisjoint(path.relative_to(self.root).parts)
        )

    def package_name(self, folder: Path) -> str:
        """The dotted name of `folder`, or "" if it has no __init__.py."""
        return _package_name(self, folder)

    def imported_file(self, dotted: str, folder: Path) -> Path | None:
        """The file that code in `folder` would import by that name, if it is in reach."""
        return _module_path(self, (dotted, folder))


def per_project(compute: Callable[[P, K], T]) -> Callable[[P, K], T]:
    """Remember a function's result for each key.

    Keep syntax trees out of the result, and let it remember nothing that it reads later: the result
    cache would not know that the next file depends on that too.
    """

    @wraps(compute)
    def remembered(project: P, key: K) -> T:
        if (fact := project._facts.get((compute, key))) is None:
            with project._recorder.computation() as inputs:
                fact = project._facts[compute, key] = compute(project, key), inputs
        project._recorder.inputs.shared.add(fact[1])
        result: T = fact[0]
        return result

    return remembered


@per_project
def _text(project: ProjectFiles, path: Path) -> str | None:
    try:
        data = project._files.read(path)
    except OSError:
        return None
    if path.suffix == ".py" and not data.isascii():
        with suppress(UnreadableSourceError):
            return Source(path, data).text  # It may declare an encoding.
    return with_plain_breaks(data.decode("utf-8-sig", errors="replace"))


@per_project
def _children(project: ProjectFiles, folder: Path) -> list[Path]:
    return project._files.children(folder)


@per_project
def _package_name(project: ProjectFiles, folder: Path) -> str:
    if folder == folder.parent or not project.is_file(folder / "__init__.py"):
        return ""
    return f"{project.package_name(folder.parent)}.{folder.name}".lstrip(".")


@per_project
def _files_by_word(project: ProjectFiles, request: tuple[Path, str]) -> dict[str, list[Path]]:
    """One pass over a folder, or each of its files would search all the others."""
    folder, pattern = request
    files: dict[str, list[Path]] = {}
    for path in project.children(folder):
        if path.suffix == ".py":
            matches = set(re.findall(pattern, project.text(path) or ""))
            for word in set(re.findall(r"\w+", " ".join(matches))):
                files.setdefault(word, []).append(path)
    return files


@per_project
def _module_path(project: ProjectFiles, request: tuple[str, Path]) -> Path | None:
    dotted, folder = request
    name = dotted.lstrip(".")
    for root in _import_roots(project, folder, level=len(dotted) - len(name)):
        stem = root.joinpath(*name.split("."))
        candidates = [stem / "__init__.py", *([stem.with_name(stem.name + ".py")] if name else [])]
        if found := next(filter(project.is_file, candidates), None):
            return found
    return None


def _import_roots(project: ProjectFiles, folder: Path, level: int) -> Iterator[Path]:
    if level:
        yield from [folder, *folder.parents][level - 1 : level]
        return
    while project.package_name(folder):
        folder = folder.parent
    yield folder
    yield from (project.root / name for name in _SOURCE_FOLDERS)
