"""Matches what there is to say with the comments that say it, or did until they were deleted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from reviewer.pulls.ledger import Entry
from reviewer.pulls.model import Conversation, InlineComment, Regression, Remark, Topic, entry_of


class Pairing(NamedTuple):
    """Topics without a comment, topics with theirs, and comments without a topic.

    `dismissed` and `dormant` are the same as the last two, for comments that a person deleted.
    """

    unsaid: list[Topic]
    said: list[tuple[Topic, InlineComment]]
    unpaired: list[InlineComment]
    dismissed: list[tuple[Topic, Entry]]
    dormant: list[Entry]


def pair_up(topics: Sequence[Topic], conversation: Conversation) -> Pairing:
    """Regressions that share a comment, or would be posted on one line, become one topic."""
    comments = sorted(conversation.inline, key=lambda each: not each.is_answered)
    entries = [each.entry for each in comments]
    deleted = conversation.ledger.without(entries)
    paired = _entries_by_topic(topics, entries + deleted)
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


def _entries_by_topic(topics: Sequence[Topic], entries: Sequence[Entry]) -> dict[int, int]:
    """As indexes. A comment stands for one finding, or for any number of regressions."""
    sought = [_Sought(entry_of(topic, ""), _lines_of(topic)) for topic in topics]
    paired: dict[int, int] = {}
    for tests in _LIKENESSES:
        for number, posted in enumerate(entries):
            if not posted.is_regression and number in paired.values():
                continue
            alike = (
                index
                for index, topic in enumerate(sought)
                if index not in paired and all(test(topic, posted) for test in (_same_kind, *tests))
            )
            paired |= dict.fromkeys(islice(alike, None if posted.is_regression else 1), number)
    return paired


def _joined(group: Sequence[Topic]) -> Topic:
    if isinstance(group[0], Remark):
        return group[0]
    regressions = (each for each in group if isinstance(each, Regression))
    return replace(group[0], failures=[one for each in regressions for one in each.failures])


def _lines_of(topic: Topic) -> set[int]:
    lines = {*(topic.lines or ())}
    if isinstance(topic, Remark):
        start, end = topic.diagnostic.span
        lines.update(range(start.line, end.line + 1))
    return lines


class _Sought(NamedTuple):
    entry: Entry
    lines: set[int]


def _same_kind(topic: _Sought, posted: Entry) -> bool:
    return topic.entry.is_regression == posted.is_regression


def _same_code(topic: _Sought, posted: Entry) -> bool:
    return not topic.entry.fingerprints.isdisjoint(posted.fingerprints)


def _same_file(topic: _Sought, posted: Entry) -> bool:
    return topic.entry.file == posted.file


def _same_spot(topic: _Sought, posted: Entry) -> bool:
    return posted.line in topic.lines


# The surest first. The last two survive renaming the file, and renaming the function.
_LIKENESSES: Sequence[Sequence[Callable[[_Sought, Entry], bool]]] = (
    (_same_code, _same_file, _same_spot),
    (_same_code, _same_file),
    (_same_code,),
    (_same_file, _same_spot),
)
