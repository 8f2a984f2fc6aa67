"""Applies .gitignore files during a walk that never enters an ignored folder.

pathspec does the matching, so this needs neither git nor a repository.
"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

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


def is_ignored(path: Path, is_folder: bool, rules: Sequence[IgnoreRules]) -> bool:
    """`rules` go from the outermost folder inwards, and the innermost match decides."""
    verdicts = (each.ignores(path, is_folder) for each in reversed(rules))
    return next((each for each in verdicts if each is not None), False)


def inherited_rules(folder: Path, root: Path) -> list[IgnoreRules]:
    """The rules above `folder`, up to the top of its repository, or to `root` if it has none."""
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), root)
    above = [each for each in reversed(folder.parents) if each.is_relative_to(top)]
    rules: list[IgnoreRules] = []
    for parent, child in zip(above, [*above[1:], folder], strict=False):
        rules.append(IgnoreRules(parent))
        if is_ignored(child, True, rules):  # The user named an ignored folder, so search it.
            rules = []
    return rules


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
