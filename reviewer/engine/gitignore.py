"""Reads .gitignore files as git does, for a walk that never enters an ignored folder."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from reviewer.source import with_plain_breaks
from reviewer.trees import DiskTree


class IgnorePattern:
    """One line. It is tried a name at a time: pathspec would also match the folders above."""

    def __init__(self, folder: Path, line: str) -> None:
        self.is_negated = line.startswith("!")
        glob = line.removeprefix("!")
        glob = glob if glob.endswith("\\ ") else glob.rstrip(" ")
        self._is_for_folders = glob.endswith("/")
        glob = glob.removesuffix("/")
        self._is_anchored = "/" in glob
        parts = glob.removeprefix("/").split("/")
        if parts[-1] == "**":  # At the end it stands for one name or more.
            parts.append("*")
        self._steps = [None if part == "**" else _name_matcher(part) for part in parts]
        self._top = len(folder.parts)
        self.may_end_in = self._steps[-1] or bool

    def matches(self, path: Path, is_folder: bool) -> bool:
        if self._is_for_folders and not is_folder:
            return False
        names = path.parts[self._top :] if self._is_anchored else (path.name,)
        reached = [0]  # Each number of names that the steps so far can account for.
        for step in self._steps:
            if step is None:
                reached = list(range(reached[0], len(names) + 1))
            else:
                reached = [n + 1 for n in reached if n < len(names) and step(names[n])]
            if not reached:
                return False
        return len(names) in reached


def _name_matcher(glob: str) -> Callable[[str], bool]:
    # Nearly every line is a name or has one star, and compiling hundreds would slow each start.
    head, star, tail = glob.partition("*")
    if not re.search(r"[*?\[\\]", head + tail):
        if not star:
            return glob.__eq__
        return lambda name: name.startswith(head) and name[len(head) :].endswith(tail)
    from pathspec import GitIgnoreSpec

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `re` has opinions on `[[`.
        return GitIgnoreSpec.from_lines([f"/{glob}"]).match_file


def is_ignored(path: Path, is_folder: bool, patterns: Sequence[IgnorePattern]) -> bool:
    name = path.name
    likely = [each for each in reversed(patterns) if each.may_end_in(name)]
    last = next((each for each in likely if each.matches(path, is_folder)), None)
    return last is not None and not last.is_negated


def patterns_in(folder: Path) -> list[IgnorePattern]:
    patterns = []
    for line in _lines(folder):
        with suppress(ValueError, re.error):  # git passes over a line that is no pattern.
            patterns.append(IgnorePattern(folder, line))
    return patterns


def patterns_above(folder: Path, root: Path) -> list[IgnorePattern]:
    """What `folder` inherits from its repository, or from `root` if it is in none."""
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), root)
    above = [each for each in reversed(folder.parents) if each.is_relative_to(top)]
    patterns: list[IgnorePattern] = []
    for parent, child in zip(above, [*above[1:], folder], strict=False):
        patterns += patterns_in(parent)
        if is_ignored(child, True, patterns):  # It was asked for by name, so it starts afresh.
            patterns = []
    return patterns


def _lines(folder: Path) -> Iterator[str]:
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            text = DiskTree().read(folder / name).decode("utf-8-sig", errors="surrogateescape")
            lines = with_plain_breaks(text).split("\n")
            yield from (line for line in lines if line.strip("!/ ") and line[0] != "#")
