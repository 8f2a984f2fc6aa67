"""The bot's record of the comments that it has posted and not retired.

GitHub keeps no trace of a deleted comment, so one that is in the ledger and not on the pull request
was deleted by a person. The ledger is the hidden second and third line of the summary. Each review
has a copy too, since a review is posted in one request with its comments and cannot be deleted.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, repeat
from typing import NamedTuple

from reviewer.pulls.markers import MAX_FAILURES, Subject, digest

_MAX_BYTES = 20_000
# The lines are Markdown link definitions, which render as nothing.
_LINES = re.compile(
    r"[^\n]*\n\[tvm-reviewer:1 ledger\]: # \(([0-9]{1,9})([^\n]*)\)"
    r"(?:\n\[tvm-reviewer:1 sites\]: # \(([^\n]*)\))?"
)
_SITE = re.compile(r"([0-9a-f]*):([0-9a-f]*)")
_ENTRY = re.compile(r" ([fr]):([0-9a-f]+):([0-9a-f]+):([0-9]{1,9}):([0-9a-f]+(?:,[0-9a-f]+)*)")


@dataclass(frozen=True)
class Site:
    """Digests of a finding's enclosing function and of its code.

    `scopes` has the digests of all the functions in the file, and is not stored in the ledger.
    """

    scope: str
    code: str
    scopes: frozenset[str] = field(default=frozenset(), compare=False)

    def may_be_renamed(self, earlier: Site) -> bool:
        """Whether `earlier` had the same code, in a function that the file no longer has."""
        return self.code == earlier.code and earlier.scope not in self.scopes


class Entry(NamedTuple):
    """One comment. `origin` never changes; the rest follows what the comment is about.

    `file` is a digest of the path and the rule. `line` is 0 if it is not known.
    """

    origin: str
    is_regression: bool
    file: str
    line: int
    fingerprints: frozenset[str]
    site: Site | None = None

    @classmethod
    def of(
        cls, origin: str, subject: Subject, path: str | None, line: int, site: Site | None
    ) -> Entry:
        file = digest(f"{subject.rule} {path}")[:8]
        return cls(origin, subject.rule is None, file, line, subject.fingerprints, site)

    def __str__(self) -> str:
        fingerprints = ",".join(sorted(self.fingerprints)[:MAX_FAILURES])
        kind = "r" if self.is_regression else "f"
        return f"{kind}:{self.origin}:{self.file}:{self.line}:{fingerprints}"


class Ledger(NamedTuple):
    """`reviews` counts the reviews posted so far, which tells the newer of two copies."""

    reviews: int = 0
    entries: Sequence[Entry] = ()

    @classmethod
    def latest(cls, bodies: Iterable[str]) -> Ledger:
        """The newest ledger in these comment bodies; on a tie, the first."""
        line = max(filter(None, map(_LINES.match, bodies)), key=lambda m: int(m[1]), default=None)
        if line is None:
            return cls()
        listed = (Site(*each) if all(each) else None for each in _SITE.findall(line[3] or ""))
        sites = chain(listed, repeat(None))  # Earlier releases wrote none.
        entries = [
            Entry(origin, kind == "r", file, int(number), frozenset(prints.split(",")), next(sites))
            for kind, origin, file, number, prints in _ENTRY.findall(line[2])
        ]
        return cls(int(line[1]), entries)

    def below(self, marker: str) -> str:
        """`marker`, followed by the ledger's hidden lines. Entries that do not fit are dropped."""
        if not (self.reviews or self.entries):
            return marker
        sizes = accumulate(len(f" {each}") for each in self.entries)
        kept = [each for each, size in zip(self.entries, sizes, strict=True) if size <= _MAX_BYTES]
        words = " ".join(map(str, [self.reviews, *kept]))
        sites = " ".join(f"{e.site.scope}:{e.site.code}" if e.site else ":" for e in kept)
        third = f"\n[tvm-reviewer:1 sites]: # ({sites})" if any(e.site for e in kept) else ""
        return f"{marker}\n[tvm-reviewer:1 ledger]: # ({words}){third}"

    def look_up(self, present: Iterable[Entry]) -> tuple[list[Site | None], list[Entry]]:
        """The site of each comment that is present, and the entries of those that are not.

        Comments on one line may share an origin, and are then told apart by fingerprint.
        """
        sites, missing = [], list(self.entries)
        for entry in present:
            alike = [each for each in missing if each.origin == entry.origin]
            own = max(alike, key=lambda e: len(e.fingerprints & entry.fingerprints), default=None)
            sites.append(own.site if own else None)
            if own:
                missing.remove(own)
        return sites, missing


def origin_of(subject: Subject, commit: str, path: str | None, line: int) -> str:
    """Identify a comment by where it is posted. Unlike its id, that is known before posting."""
    return digest(f"{subject.rule} {commit} {line} {path}")[:8]
