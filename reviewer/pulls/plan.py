"""Decides what to post and what to retire. Pure: it reads and writes nothing."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from reviewer.pulls import comment, markers, summary
from reviewer.pulls.ledger import Entry, Ledger, origin_of
from reviewer.pulls.model import (
    Assessment,
    Conversation,
    InlineComment,
    Regression,
    Remark,
    Suggestion,
    Topic,
    entry_of,
)
from reviewer.pulls.pairing import Pairing, pair_up

MAX_INLINE_COMMENTS = 30
MAX_REGRESSION_COMMENTS = 5


class Plan(NamedTuple):
    """`review` is the body of the request that creates one. An empty `summary` is not posted.

    `amend` holds the new body of each comment that needs one, by id.
    """

    review: dict[str, Any] | None
    amend: Mapping[int, str]
    retire: Sequence[InlineComment]
    summary: str


def make_plan(assessment: Assessment, conversation: Conversation) -> Plan:
    topics: list[Topic] = [*assessment.remarks, *assessment.regressions]
    pairing = pair_up(topics, conversation)
    said, unpaired = pairing.said, pairing.unpaired
    obsolete = [each for each in unpaired if _was_rechecked(each, assessment)]
    retire = [each for each in obsolete if not each.is_answered]
    bodies = [(posted, _updated_body(posted, each, assessment)) for each, posted in said]
    bodies += [
        (old, comment.without_suggestion(old.body))
        for old in obsolete
        if old.is_answered and old.lines
    ]
    amend = {posted.id: body for posted, body in bodies if body != posted.body}

    # Deleted comments count towards the cap, or deleting one would make room for another.
    standing = [posted.entry for _, posted in said] + [entry for _, entry in pairing.dismissed]
    standing += [each.entry for each in unpaired if each.is_regression and each not in obsolete]
    new = _within_caps(pairing.unsaid, standing)
    entries = [entry_of(t, origin_of(t.subject, assessment.head, t.path, at[-1])) for t, at in new]
    ledger = Ledger(
        conversation.ledger.reviews + bool(new), _ledger_entries(entries, pairing, amend, retire)
    )
    title = f"tvm-reviewer's comments on `{assessment.head[:12]}`."
    review = {
        "commit_id": assessment.head,
        "event": "COMMENT",
        "body": f"{ledger.below(markers.REVIEW)}\n\n{title}",
        "comments": [_request(topic, lines, assessment.merge_base) for topic, lines in new],
    }

    # A finding whose comment is outdated or misplaced is given in full in the summary.
    inline = {id(topic) for topic, posted in said if posted.is_beside(topic)}
    inline |= {id(topic) for topic, _ in new}
    shown = [each for each in assessment.remarks if id(each) in inline]
    text = summary.render(assessment, shown, ledger)
    has_spoken = conversation.inline or conversation.summaries
    is_news = topics or assessment.unchecked or assessment.validation or has_spoken
    return Plan(review if new else None, amend, retire, text if is_news else "")


def _ledger_entries(
    new: Sequence[Entry], pairing: Pairing, amend: Container[int], retire: Container[InlineComment]
) -> list[Entry]:
    """The ledger's entries after the plan is carried out. Those without a topic come last."""
    current, idle = [*new], [each.entry for each in pairing.unpaired if each not in retire]
    for topic, posted in pairing.said:
        entry = entry_of(topic, posted.origin)
        kept = () if posted.id in amend else posted.subject.fingerprints
        fingerprints, site = entry.fingerprints.union(kept), entry.site or posted.site
        current.append(entry._replace(fingerprints=fingerprints, site=site))
    for topic, deleted in pairing.dismissed:
        current.append(entry_of(topic, deleted.origin))
        # Remember dismissed findings that are gone, as they may come back.
        if absent := deleted.fingerprints - topic.subject.fingerprints:
            idle.append(deleted._replace(fingerprints=absent))
    # Forget the lines of idle entries: they are no longer tracked, and a new finding may land
    # there.
    return sorted(current, key=str) + [each._replace(line=0) for each in idle + pairing.dormant]


def _was_rechecked(posted: InlineComment, assessment: Assessment) -> bool:
    """Whether this run would have found what the comment is about, were it still there."""
    if not posted.is_regression:
        return all(path != posted.path for path, _ in assessment.unchecked)
    validation = assessment.validation
    if validation is None or validation.problems or not validation.compared:
        return False
    # A probe that is not listed at all no longer runs any changed code.
    uncompared = (each for each in validation.models if each.verdict is None)
    return posted.subject.probes.isdisjoint(markers.probe(e.model, e.route) for e in uncompared)


def _within_caps(unsaid: Sequence[Topic], standing: Sequence[Entry]) -> list[tuple[Topic, range]]:
    """The topics that get a new comment, with their lines.

    The caps count existing comments too, or each rerun would post as many again. Findings go first,
    so that an untrusted report cannot crowd them out.
    """
    placed = [(topic, topic.lines) for topic in unsaid if topic.lines]
    findings = [each for each in placed if isinstance(each[0], Remark)]
    regressions = [each for each in placed if isinstance(each[0], Regression)]
    room = MAX_REGRESSION_COMMENTS - sum(each.is_regression for each in standing)
    return (findings + regressions[: max(room, 0)])[: max(MAX_INLINE_COMMENTS - len(standing), 0)]


def _request(topic: Topic, lines: range, merge_base: str) -> dict[str, Any]:
    start = {"start_line": lines[0], "start_side": "RIGHT"} if len(lines) > 1 else {}
    if isinstance(topic, Regression):
        body = _regression_body(topic)
    else:
        body = comment.render(topic, merge_base)
    return {"path": topic.path, **start, "line": lines[-1], "side": "RIGHT", "body": body}


def _updated_body(posted: InlineComment, topic: Topic, assessment: Assessment) -> str:
    if isinstance(topic, Remark):
        return _updated_finding_body(posted, topic, assessment.merge_base)
    # An incomplete validation may add a failure to a comment, but may not take one away.
    adds = topic.subject.fingerprints > posted.subject.fingerprints
    is_known = adds or _was_rechecked(posted, assessment)
    return _regression_body(topic) if is_known else posted.body


def _regression_body(regression: Regression) -> str:
    from reviewer.pulls.regression_comment import render

    return render(regression)


def _updated_finding_body(posted: InlineComment, remark: Remark, merge_base: str) -> str:
    """The comment's body, rewritten if it has become untrue or its suggestion unsound.

    GitHub lets a suggestion be applied while its own lines last, whatever changed around them.
    """
    if not posted.lines:
        return posted.body
    has_moved = (remark.path, remark.lines) != (posted.path, posted.lines)
    if isinstance(remark.remedy, Suggestion) and has_moved:
        remark = replace(remark, remedy=None)
    body = comment.render(remark, merge_base)
    is_sound = comment.suggestion_in(posted.body) in (None, comment.suggestion_in(body))
    is_true = posted.subject == remark.subject and comment.headline(remark) in posted.body
    return posted.body if is_sound and is_true else body
