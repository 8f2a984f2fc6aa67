"""Finds the line of the diff that each of a validation's regressions belongs on."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reviewer.git import FileChange, Repository
from reviewer.pulls.hunks import parse_hunks
from reviewer.pulls.model import Regression
from reviewer.trees import MAX_FILE_BYTES

if TYPE_CHECKING:
    from reviewer.validation.report import CaseFailure

_PLACE = re.compile(r"(.+\.py):([0-9]{1,9})", re.S)


def locate(
    failures: Sequence[CaseFailure], repository: Repository, changes: Mapping[Path, FileChange]
) -> list[Regression]:
    """One regression for each symptom.

    An untrusted path is looked up in `changes`, never opened.
    """
    by_name = {path.relative_to(repository.root).as_posix(): each for path, each in changes.items()}

    @cache
    def diff_of(path: str) -> _Diff:
        return _Diff(repository, by_name[path])

    def located(failure: CaseFailure) -> Regression:
        place = _PLACE.fullmatch(failure.changed_line or "")
        if place and place[1] in by_name:
            line = diff_of(place[1]).find(failure.changed_code, near=int(place[2]))
            if line is not None:
                return Regression([failure], place[1], range(line, line + 1))
        return Regression([failure])

    found: dict[str, Regression] = {}
    for failure in failures:
        if failure.symptom not in found or not found[failure.symptom].lines:
            found[failure.symptom] = located(failure)
    return list(found.values())


class _Diff:
    """The lines of one file that can take a comment, by their text."""

    def __init__(self, repository: Repository, change: FileChange) -> None:
        self._numbers: dict[str | None, list[int]] = {}
        self._untouched: set[int] = set()
        try:
            rows = repository.read_blob(change.new, MAX_FILE_BYTES).splitlines(keepends=True)
        except OverflowError:
            return
        # git does not end a line at a lone CR, so its line numbers would differ.
        if any(row.endswith(b"\r") for row in rows):
            return
        for hunk in parse_hunks(repository.patch(change)):
            self._untouched |= hunk.context - hunk.seams
            for number, row in enumerate(rows[hunk.lines.start - 1 : hunk.lines.stop - 1]):
                text = row.decode(errors="replace").strip()
                self._numbers.setdefault(text, []).append(hunk.lines.start + number)

    def find(self, code: str | None, near: int) -> int | None:
        """The line with this text. `near` only breaks ties, as a merge commit has other numbers."""
        return min(
            self._numbers.get(code and code.strip(), ()),
            key=lambda number: (number in self._untouched, abs(number - near)),
            default=None,
        )
