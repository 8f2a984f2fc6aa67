"""The lines of a file on which GitHub takes a comment."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_HEADER = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    """Added and context lines, numbered as at the head. `seams` come just after a deleted line."""

    lines: range
    seams: frozenset[int] = frozenset()
    context: frozenset[int] = frozenset()

    def holds(self, lines: range) -> bool:
        return lines[0] in self.lines and lines[-1] in self.lines

    def takes_suggestion(self, lines: range) -> bool:
        """GitHub does not apply a suggestion whose range takes in deleted lines."""
        return self.holds(lines) and self.seams.isdisjoint(lines[1:])


def parse_hunks(patch: str) -> list[Hunk]:
    """The hunks of one file's unified diff."""
    found: list[tuple[range, set[int], set[int]]] = []
    number = 0
    for line in patch.split("\n"):
        if header := _HEADER.match(line):
            number = int(header[1])
            found.append((range(number, number + int(header[2] or 1)), set(), set()))
        elif found and line.startswith("-"):
            found[-1][1].add(number)
        elif not line.startswith("\\"):
            if found and not line.startswith("+"):
                found[-1][2].add(number)
            number += 1
    return [Hunk(lines, frozenset(seams), frozenset(context)) for lines, seams, context in found]


def visible_part(lines: range, hunks: Iterable[Hunk]) -> range | None:
    """The part of `lines` in the first hunk that has any."""
    parts = (range(max(lines.start, h.lines.start), min(lines.stop, h.lines.stop)) for h in hunks)
    return next(filter(None, parts), None)
