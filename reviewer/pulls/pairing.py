"""Matches what there is to say with the comments that already say it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from reviewer.pulls.model import InlineComment, Regression, Remark, Topic


class Pairing(NamedTuple):
    """Topics without a comment, topics with theirs, and comments without a topic."""

    unsaid: list[Topic]
    said: list[tuple[Topic, InlineComment]]
    unpaired: list[InlineComment]


def pair_up(topics: Sequence[Topic], comments: Sequence[InlineComment]) -> Pairing:
    """Regressions that share a comment, or would be posted on one line, become one topic."""
    comments = sorted(comments, key=lambda each: not each.is_answered)
    paired = _comments_by_topic(topics, comments)
    groups: dict[tuple[InlineComment | None, Hashable], list[Topic]] = {}
    for index, topic in enumerate(topics):
        place = (topic.path, topic.lines) if isinstance(topic, Regression) else index
        key = (paired[index], None) if index in paired else (None, place)
        groups.setdefault(key, []).append(topic)
    return Pairing(
        [_joined(group) for (posted, _), group in groups.items() if not posted],
        [(_joined(group), posted) for (posted, _), group in groups.items() if posted],
        [each for each in comments if (each, None) not in groups],
    )


def _comments_by_topic(
    topics: Sequence[Topic], comments: Sequence[InlineComment]
) -> dict[int, InlineComment]:
    """By the topic's index. A comment stands for one finding, or for any number of regressions."""
    paired: dict[int, InlineComment] = {}
    for tests in _LIKENESSES:
        for posted in comments:
            if not posted.is_regression and posted in paired.values():
                continue
            alike = (
                index
                for index, topic in enumerate(topics)
                if index not in paired and all(test(topic, posted) for test in (_same_kind, *tests))
            )
            paired |= dict.fromkeys(islice(alike, None if posted.is_regression else 1), posted)
    return paired


def _joined(group: Sequence[Topic]) -> Topic:
    if isinstance(group[0], Remark):
        return group[0]
    regressions = (each for each in group if isinstance(each, Regression))
    return replace(group[0], failures=[one for each in regressions for one in each.failures])


def _same_kind(topic: Topic, posted: InlineComment) -> bool:
    return isinstance(topic, Regression) == posted.is_regression


def _same_code(topic: Topic, posted: InlineComment) -> bool:
    return not topic.subject.fingerprints.isdisjoint(posted.subject.fingerprints)


def _same_file(topic: Topic, posted: InlineComment) -> bool:
    return topic.path == posted.path


def _same_spot(topic: Topic, posted: InlineComment) -> bool:
    lines = [*(topic.lines or ())]
    if isinstance(topic, Remark):
        start, end = topic.diagnostic.span
        lines += range(start.line, end.line + 1)
    is_there = posted.lines is not None and posted.lines[-1] in lines
    return is_there and topic.subject.rule == posted.subject.rule


# The surest first. The last two survive renaming the file, and renaming the function.
_LIKENESSES: Sequence[Sequence[Callable[[Topic, InlineComment], bool]]] = (
    (_same_code, _same_file, _same_spot),
    (_same_code, _same_file),
    (_same_code,),
    (_same_file, _same_spot),
)
