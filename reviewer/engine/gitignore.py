"""Applies .gitignore files during a walk, which enters an ignored folder only for tracked files.

pathspec does the matching, so this needs neither git nor a repository.
"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from reviewer.git import GitError, Repository, repository_top
from reviewer.source import with_plain_breaks
from reviewer.trees import DiskTree

# pathspec lets a pattern for a folder match everything below it, which gets `!` lines wrong. Git
# matches each path on its own. Ending both pattern and path in a marker makes pathspec do so too.
_FILE, _FOLDER, _FILE_OR_FOLDER = "/.reviewer-file", "/.reviewer-folder", "/.reviewer-*"


class IgnoreRules:
    """The patterns in one folder's .gitignore and .git/info/exclude."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        lines = map(_with_marker, _lines(folder))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `re` warns about valid patterns such as `[[]`.
            self._spec = GitIgnoreSpec.from_lines(filter(_is_valid, lines))

    def ignores(self, path: Path, is_folder: bool) -> bool | None:
        """None if no pattern matches."""
        if not self._spec:
            return None
        name = path.relative_to(self._folder).as_posix()
        return self._spec.check_file(name + (_FOLDER if is_folder else _FILE)).include


class Ignores:
    """What git ignores in `folder`. Patterns are read only when something is not tracked."""

    def __init__(
        self, folder: Path, parent: Ignores | None, *, is_repository: bool, is_named: bool = False
    ) -> None:
        self._folder = folder
        self._parent = None if is_repository else parent  # No pattern reaches into a submodule.
        self._is_named = is_named
        inherited = parent._tracked if parent else frozenset()
        self._tracked: Set[str] = _tracked_in(folder) if is_repository else inherited

    @classmethod
    def above(cls, folder: Path, root: Path) -> Ignores | None:
        """For the parent of a named folder. The chain starts at its repository's top, or `root`."""
        top, ignores = repository_top(folder), None
        for each in reversed(folder.parents):
            if each.is_relative_to(top or root):
                ignores = cls(each, ignores, is_repository=each == top, is_named=True)
        return ignores

    def hide(self, path: Path, is_folder: bool) -> bool:
        """Git ignores no tracked file, so a folder that holds one must be entered."""
        return str(path) not in self._tracked and self._match(path, is_folder)

    def _match(self, path: Path, is_folder: bool) -> bool:
        if self._is_ignored and not self._is_named:
            return True
        verdicts = (each.ignores(path, is_folder) for each in self._rules)
        return next((each for each in verdicts if each is not None), False)

    @cached_property
    def _is_ignored(self) -> bool:
        return self._parent is not None and self._parent._match(self._folder, True)

    @cached_property
    def _rules(self) -> list[IgnoreRules]:
        """The innermost come first, and decide. A named folder sheds those that ignore it."""
        outer = self._parent._rules if self._parent and not self._is_ignored else []
        return [IgnoreRules(self._folder), *outer]


def _tracked_in(top: Path) -> set[str]:
    """The files in the index, and their folders. Making a Path of each would be slow."""
    paths = {str(top)}
    with suppress(GitError):
        for name in Repository(top).tracked():
            path = os.path.normpath(os.path.join(top, name))  # noqa: PTH118
            while path not in paths:
                paths.add(path)
                path = os.path.dirname(path)  # noqa: PTH120
    return paths


def _with_marker(line: str) -> str:
    negation = "!" if line.startswith("!") else ""
    glob = line.removeprefix("!")
    glob = glob if glob.endswith("\\ ") else glob.rstrip(" ")
    marker = _FOLDER if glob.endswith("/") else _FILE_OR_FOLDER
    glob = glob.removesuffix("/")
    if "/" not in glob:  # It matches at any depth, which the marker's slash would prevent.
        glob = f"**/{glob}"
    if glob.endswith("/**"):  # At the end, `**` stands for at least one name.
        glob += "/*"
    return negation + glob + marker


def _is_valid(line: str) -> bool:
    """Git skips an invalid pattern, where pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _lines(folder: Path) -> Iterator[str]:
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            text = DiskTree().read(folder / name).decode("utf-8-sig", errors="surrogateescape")
            lines = with_plain_breaks(text).split("\n")
            yield from (line for line in lines if line.strip("!/ ") and line[0] != "#")
