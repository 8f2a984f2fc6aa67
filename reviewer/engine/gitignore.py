"""Applies .gitignore files during a walk, which enters an ignored folder only for tracked files.

pathspec does the matching, so this needs neither git nor a repository.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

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


class _Tracked:
    """The files in one repository's index, and their folders."""

    def __init__(self, top: Path) -> None:
        self._top = top

    def has(self, path: Path) -> bool:
        return path.relative_to(self._top).as_posix() in self._names

    @cached_property
    def _names(self) -> set[str]:
        names: set[str] = set()
        with suppress(GitError):
            for name in Repository(self._top).tracked():
                while name and name not in names:
                    names.add(name)
                    name = name.rpartition("/")[0]
        return names


class Ignores(NamedTuple):
    """What git ignores in one folder. `rules` go from the outermost folder inwards."""

    rules: tuple[IgnoreRules, ...] = ()
    tracked: _Tracked | None = None
    in_ignored_folder: bool = False

    @classmethod
    def above(cls, folder: Path, root: Path) -> Ignores:
        """From the top of `folder`'s repository down, or from `root` if it has none."""
        top = repository_top(folder)
        ignores = cls()
        for parent in reversed(folder.parents):
            if parent.is_relative_to(top or root):
                ignores = ignores._opening(parent).entering(parent, parent == top)
        return ignores._opening(folder)

    def entering(self, folder: Path, is_repository: bool) -> Ignores:
        if is_repository:  # No pattern reaches into a submodule.
            return Ignores((IgnoreRules(folder),), _Tracked(folder))
        return Ignores((*self.rules, IgnoreRules(folder)), self.tracked, self._match(folder, True))

    def hide(self, path: Path, is_folder: bool) -> bool:
        """Git ignores no tracked file, so a folder that holds one must be entered."""
        return self._match(path, is_folder) and not (self.tracked and self.tracked.has(path))

    def _opening(self, folder: Path) -> Ignores:
        """The user named an ignored folder, or one inside it, so search it."""
        return self._replace(rules=()) if self._match(folder, True) else self

    def _match(self, path: Path, is_folder: bool) -> bool:
        verdicts = (each.ignores(path, is_folder) for each in reversed(self.rules))
        return self.in_ignored_folder or next((v for v in verdicts if v is not None), False)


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
