"""The bot's record of the comments that it has posted and not retired.

GitHub keeps no trace of a deleted comment, so one that is in the ledger and not on the pull request
was deleted by a person. The ledger is the hidden second line of the summary. Each review has a copy
too, since a review is posted in one request with its comments and cannot be deleted.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from reviewer.pulls.markers import MAX_FAILURES, Subject, digest

_MAX_BYTES = 20_000
# Markdown shows nothing for the definition of a link.
_LINE = re.compile(r"[^\n]*\n\[tvm-reviewer:1 ledger\]: # \(([0-9]{1,9})([^\n]*)\)")
_ENTRY = re.compile(r" ([fr]):([0-9a-f]+):([0-9a-f]+):([0-9]{1,9}):([0-9a-f]+(?:,[0-9a-f]+)*)")


class Entry(NamedTuple):
    """One comment. `origin` never changes; the rest follows what the comment is about.

    `file` is a digest of the path and the rule. `line` is 0 if it is not known.
    """

    origin: str
    is_regression: bool
    file: str
    line: int
    fingerprints: frozenset[str]

    @classmethod
    def of(cls, origin: str, subject: Subject, path: str | None, line: int) -> Entry:
        file = digest(f"{subject.rule} {path}")[:8]
        return cls(origin, subject.rule is None, file, line, subject.fingerprints)

    def __str__(self) -> str:
        fingerprints = ",".join(sorted(self.fingerprints)[:MAX_FAILURES])
        kind = "r" if self.is_regression else "f"
        return f"{kind}:{self.origin}:{self.file}:{self.line}:{fingerprints}"


class Ledger(NamedTuple):
    """`reviews` counts the reviews that it covers, which tells the later of two copies."""

    reviews: int = 0
    entries: Sequence[Entry] = ()

    @classmethod
    def latest(cls, bodies: Iterable[str]) -> Ledger:
        """Of copies that cover the same reviews, the first."""
        line = max(filter(None, map(_LINE.match, bodies)), key=lambda m: int(m[1]), default=None)
        if line is None:
            return cls()
        entries = [
            Entry(origin, kind == "r", file, int(number), frozenset(fingerprints.split(",")))
            for kind, origin, file, number, fingerprints in _ENTRY.findall(line[2])
        ]
        return cls(int(line[1]), entries)

    def below(self, marker: str) -> str:
        """The hidden start of a body. If the ledger is too long, its last entries are dropped."""
        if not (self.reviews or self.entries):
            return marker
        words = [f" {each}" for each in self.entries]
        sizes = accumulate(map(len, words))
        kept = "".join(word for word, size in zip(words, sizes, strict=True) if size <= _MAX_BYTES)
        return f"{marker}\n[tvm-reviewer:1 ledger]: # ({self.reviews}{kept})"

    def without(self, present: Iterable[Entry]) -> list[Entry]:
        """Comments on one line may share an origin, and are then told apart by fingerprint."""
        missing = list(self.entries)
        for entry in present:
            if alike := [each for each in missing if each.origin == entry.origin]:
                missing.remove(max(alike, key=lambda e: len(e.fingerprints & entry.fingerprints)))
        return missing


def origin_of(subject: Subject, commit: str, path: str | None, line: int) -> str:
    """Where a comment was posted. Unlike its id, that is known before it is."""
    return digest(f"{subject.rule} {commit} {line} {path}")[:8]
