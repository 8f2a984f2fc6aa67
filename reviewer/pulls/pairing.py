"""Matches what there is to say with the comments that say it, or did until they were deleted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from reviewer.pulls.ledger import Entry
from reviewer.pulls.model import Conversation, InlineComment, Regression, Remark, Topic, entry_of


class Pairing(NamedTuple):
    """The result of matching topics with the bot's comments.

    `unsaid` has the topics without a comment, `said` the pairs, and `unpaired` the comments without
    a topic. Of the comments that a person deleted, `dismissed` has those with a topic and `dormant`
    those without.
    """

    unsaid: list[Topic]
    said: list[tuple[Topic, InlineComment]]
    unpaired: list[InlineComment]
    dismissed: list[tuple[Topic, Entry]]
    dormant: list[Entry]


def pair_up(topics: Sequence[Topic], conversation: Conversation) -> Pairing:
    """Regressions that share a comment, or would be posted on one line, become one topic."""
    comments = sorted(conversation.inline, key=lambda each: not each.is_answered)
    sites, deleted = conversation.ledger.look_up(each.entry for each in comments)
    comments = [each._replace(site=site) for each, site in zip(comments, sites, strict=True)]
    findings = [each for each in topics if isinstance(each, Remark)]
    symptoms = {one for e in topics if isinstance(e, Regression) for one in e.subject.fingerprints}
    candidates = []
    for posted in comments:
        # GitHub may move a comment to a line that looks like its own, and has another finding.
        is_pinned = any(map(posted.is_beside, findings)) and not posted.is_answered
        takes_more = posted.is_regression and not symptoms.isdisjoint(posted.subject.fingerprints)
        candidates.append(_Candidate(posted.entry, {posted.entry.line}, is_pinned, takes_more))
    candidates += [_Candidate(each, {each.line}) for each in deleted]
    paired = _matches([_Candidate(entry_of(each, ""), each.extent) for each in topics], candidates)
    groups: dict[tuple[int | None, Hashable], list[Topic]] = {}
    for index, topic in enumerate(topics):
        place = (topic.path, topic.lines) if isinstance(topic, Regression) else index
        key = (paired[index], None) if index in paired else (None, place)
        groups.setdefault(key, []).append(topic)
    topic_of = {n: _joined(group) for (n, _), group in groups.items() if n is not None}
    standing, gone = list(enumerate(comments)), list(enumerate(deleted, len(comments)))
    return Pairing(
        [_joined(group) for (number, _), group in groups.items() if number is None],
        [(topic_of[number], each) for number, each in standing if number in topic_of],
        [each for number, each in standing if number not in topic_of],
        [(topic_of[number], each) for number, each in gone if number in topic_of],
        [each for number, each in gone if number not in topic_of],
    )


def _matches(topics: Sequence[_Candidate], comments: Sequence[_Candidate]) -> dict[int, int]:
    """Map each topic's index to its comment's. Only regressions can share a comment."""
    paired: dict[int, int] = {}
    for tests in _MATCH_CRITERIA:
        for number, posted in enumerate(comments):
            is_shared = posted.entry.is_regression
            if not is_shared and number in paired.values():
                continue
            alike = (
                index
                for index, topic in enumerate(topics)
                if index not in paired and all(test(topic, posted) for test in (_same_kind, *tests))
            )
            paired |= dict.fromkeys(islice(alike, None if is_shared else 1), number)
    return paired


def _joined(group: Sequence[Topic]) -> Topic:
    if isinstance(group[0], Remark):
        return group[0]
    regressions = (each for each in group if isinstance(each, Regression))
    return replace(group[0], failures=[one for each in regressions for one in each.failures])


class _Candidate(NamedTuple):
    """What `_matches` needs of a topic or a comment.

    `lines` is where it is, or where a deleted comment last was. A comment that `is_pinned` matches
    no finding on another line. One that `takes_more` is about a regression that still fails, and
    also matches other regressions on its line.
    """

    entry: Entry
    lines: Set[int]
    is_pinned: bool = False
    takes_more: bool = False


def _same_kind(topic: _Candidate, posted: _Candidate) -> bool:
    return topic.entry.is_regression == posted.entry.is_regression


def _same_code(topic: _Candidate, posted: _Candidate) -> bool:
    return not topic.entry.fingerprints.isdisjoint(posted.entry.fingerprints)


def _same_file(topic: _Candidate, posted: _Candidate) -> bool:
    return topic.entry.file == posted.entry.file


def _same_spot(topic: _Candidate, posted: _Candidate) -> bool:
    return not topic.lines.isdisjoint(posted.lines)


def _is_renamed(topic: _Candidate, posted: _Candidate) -> bool:
    """Assume a rename if either site is unknown, since a repeated comment is the worse mistake."""
    now, then = topic.entry.site, posted.entry.site
    return now is None or then is None or now.may_be_renamed(then)


def _takes_more(topic: _Candidate, posted: _Candidate) -> bool:
    return posted.takes_more


def _is_loose(topic: _Candidate, posted: _Candidate) -> bool:
    return not posted.is_pinned


# Ways to match, the most reliable first. The third survives renaming the file, and the fourth
# renaming the function.
_MATCH_CRITERIA: Sequence[Sequence[Callable[[_Candidate, _Candidate], bool]]] = (
    (_same_code, _same_file, _same_spot),
    (_is_loose, _same_code, _same_file),
    (_is_loose, _same_code),
    (_same_file, _same_spot, _is_renamed),
    (_same_file, _same_spot, _takes_more),
)
