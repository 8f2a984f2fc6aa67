"""What a review is planned from: findings, regressions, and what the bot has already said."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from reviewer.findings import Diagnostic, Severity, is_failing
from reviewer.pulls.ledger import Entry, Ledger, Site
from reviewer.pulls.markers import Subject, fingerprint

if TYPE_CHECKING:
    from reviewer.validation.report import CaseFailure, Validation


class Suggestion(NamedTuple):
    """Replaces the lines that its comment is on. Each line of `text` ends with a line break."""

    text: str
    leaves_unused_import: bool


class Patch(NamedTuple):
    """A fix that takes more than one click: its diff of the finding's file, and of any others."""

    here: str
    elsewhere: str


@dataclass(frozen=True)
class Remark:
    """A new finding. `lines` is where in the diff its comment can go, if anywhere."""

    diagnostic: Diagnostic
    path: str
    why_it_matters: str
    lines: range | None = None
    remedy: Suggestion | Patch | None = None
    site: Site | None = None

    @property
    def is_error(self) -> bool:
        return self.diagnostic.severity is Severity.ERROR

    @property
    def extent(self) -> set[int]:
        """The lines on which a comment is about this finding."""
        start, end = self.diagnostic.span
        return {*(self.lines or ()), *range(start.line, end.line + 1)}

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.diagnostic.rule, frozenset([self.diagnostic.fingerprint]))


@dataclass(frozen=True)
class Regression:
    """Failures of probes that share a comment. `lines` is where in the diff it can go."""

    failures: Sequence[CaseFailure]
    path: str | None = None
    lines: range | None = None
    site: Site | None = None

    @property
    def extent(self) -> set[int]:
        return {*(self.lines or ())}

    @cached_property
    def subject(self) -> Subject:
        return Subject(None, frozenset(map(fingerprint, self.failures)))


Topic = Remark | Regression


def entry_of(topic: Topic, origin: str) -> Entry:
    return Entry.of(origin, topic.subject, topic.path, max(topic.extent, default=0), topic.site)


@dataclass(frozen=True)
class Assessment:
    """What `head` adds to `merge_base`, the most severe first. Paths start at the repository.

    `unchecked` holds the path and the cause for each changed file that could not be checked.
    `already_broken` names those of them that the merge base could not parse either.
    `scope` is the arguments with which `reviewer check` covers the same files and rules.
    `regressions` are the validation's failures, one for each symptom.
    """

    merge_base: str
    head: str
    remarks: Sequence[Remark]
    unchecked: Sequence[tuple[str, str]] = ()
    scope: Sequence[str] = ()
    repository_url: str | None = None
    validation: Validation | None = None
    regressions: Sequence[Regression] = ()
    already_broken: frozenset[str] = frozenset()

    def exit_status(self, fail_on: str) -> int:
        failing = (is_failing(each.diagnostic.severity, fail_on) for each in self.remarks)
        breaks_a_file = any(path not in self.already_broken for path, _ in self.unchecked)
        return 2 if breaks_a_file else int(any(failing))


class InlineComment(NamedTuple):
    """One of the bot's. `lines` is where it is now: None once GitHub calls it outdated."""

    id: int
    node_id: str
    subject: Subject
    path: str
    lines: range | None
    body: str
    is_answered: bool
    origin: str
    site: Site | None = None

    @property
    def entry(self) -> Entry:
        return Entry.of(self.origin, self.subject, self.path, max(self.lines or [0]), self.site)

    def is_beside(self, topic: Topic) -> bool:
        is_alike = (self.path, self.subject.rule) == (topic.path, topic.subject.rule)
        return is_alike and self.lines is not None and self.lines[-1] in topic.extent

    @property
    def is_regression(self) -> bool:
        return self.subject.rule is None


class SummaryComment(NamedTuple):
    id: int
    body: str


class Conversation(NamedTuple):
    """The bot's own comments on a pull request, oldest first."""

    inline: Sequence[InlineComment] = ()
    summaries: Sequence[SummaryComment] = ()
    ledger: Ledger = Ledger()
