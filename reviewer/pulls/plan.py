"""Decides what to post and what to retire. Pure: it reads and writes nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from reviewer.pulls import comment, markers, summary
from reviewer.pulls.model import Assessment, Conversation, InlineComment, Remark, Suggestion

MAX_INLINE_COMMENTS = 30


class Plan(NamedTuple):
    """`review` is the body of the request that creates one. An empty `summary` is not posted.

    `amend` holds the new body of each comment that needs one, by id.
    """

    review: dict[str, Any] | None
    amend: Mapping[int, str]
    retire: Sequence[InlineComment]
    summary: str


def make_plan(assessment: Assessment, conversation: Conversation) -> Plan:
    unsaid, said, obsolete = _pair_up(assessment.remarks, conversation.inline)
    # The cap is on the pull request, or each rerun would post the next thirty.
    room = max(MAX_INLINE_COMMENTS - len(said), 0)
    new = [(remark, remark.lines) for remark in unsaid if remark.lines][:room]
    review = {
        "commit_id": assessment.head,
        "event": "COMMENT",
        "body": f"{markers.REVIEW}\n\ntvm-reviewer's comments on `{assessment.head[:12]}`.",
        "comments": [_request(remark, lines, assessment.merge_base) for remark, lines in new],
    }
    # Nothing is known about the findings of a file that could not be checked.
    unchecked = {path for path, _ in assessment.unchecked}
    obsolete = [each for each in obsolete if each.path not in unchecked]
    retire = [each for each in obsolete if not each.is_answered]
    bodies = [(posted, _kept_true(posted, each, assessment.merge_base)) for each, posted in said]
    bodies += [(old, comment.without_suggestion(old.body)) for old in obsolete if old.is_answered]
    amend = {posted.id: body for posted, body in bodies if posted.lines and body != posted.body}

    # GitHub hides an outdated comment, so the summary spells its finding out.
    inline = {id(remark) for remark, posted in said if posted.lines}
    inline |= {id(remark) for remark, _ in new}
    text = summary.render(assessment, [each for each in assessment.remarks if id(each) in inline])
    is_news = assessment.remarks or unchecked or assessment.validation or any(conversation)
    return Plan(review if new else None, amend, retire, text if is_news else "")


def _request(remark: Remark, lines: range, merge_base: str) -> dict[str, Any]:
    start = {"start_line": lines[0], "start_side": "RIGHT"} if len(lines) > 1 else {}
    body = comment.render(remark, merge_base)
    return {"path": remark.path, **start, "line": lines[-1], "side": "RIGHT", "body": body}


def _kept_true(posted: InlineComment, remark: Remark, merge_base: str) -> str:
    """A suggestion can be clicked while its own lines last, whatever has changed around them."""
    if isinstance(remark.remedy, Suggestion) and not (
        _same_file(remark, posted) and remark.lines == posted.lines
    ):
        remark = replace(remark, remedy=None)
    body = comment.render(remark, merge_base)
    is_sound = comment.suggestion_in(posted.body) in (None, comment.suggestion_in(body))
    return posted.body if is_sound and comment.headline(remark) in posted.body else body


def _pair_up(
    remarks: Sequence[Remark], comments: Sequence[InlineComment]
) -> tuple[list[Remark], list[tuple[Remark, InlineComment]], list[InlineComment]]:
    """Remarks without a comment, remarks with theirs, and comments without a remark."""
    unsaid, said = list(remarks), []
    unpaired = sorted(comments, key=lambda each: not each.is_answered)
    for tests in _LIKENESSES:
        for posted in list(unpaired):
            alike = (i for i, each in enumerate(unsaid) if all(t(each, posted) for t in tests))
            if (index := next(alike, None)) is not None:
                said.append((unsaid.pop(index), posted))
                unpaired.remove(posted)
    return unsaid, said, unpaired


def _same_code(remark: Remark, posted: InlineComment) -> bool:
    return remark.diagnostic.fingerprint == posted.fingerprint


def _same_file(remark: Remark, posted: InlineComment) -> bool:
    return remark.path == posted.path


def _same_spot(remark: Remark, posted: InlineComment) -> bool:
    start, end = remark.diagnostic.span
    lines = (*range(start.line, end.line + 1), *(remark.lines or ()))
    is_there = posted.lines is not None and posted.lines[-1] in lines
    return is_there and remark.diagnostic.rule == posted.rule


# The surest first. The last two survive renaming the file, and renaming the function.
_LIKENESSES: Sequence[Sequence[Callable[[Remark, InlineComment], bool]]] = (
    (_same_code, _same_file, _same_spot),
    (_same_code, _same_file),
    (_same_code,),
    (_same_file, _same_spot),
)
