"""Carries out a plan, and plans again when GitHub's answer calls for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from reviewer.pulls.client import RejectedError, UnclearError
from reviewer.pulls.hunks import Hunk
from reviewer.pulls.model import Assessment, Conversation, SummaryComment, Topic
from reviewer.pulls.plan import Plan, make_plan
from reviewer.pulls.remote import PullRequest

Warn = Callable[[str], None]

_ATTEMPTS = 2


def publish(pull: PullRequest, assessment: Assessment, warn: Warn) -> None:
    """Post the review and then the summary, which lists whatever did not get a comment.

    Obsolete comments are deleted last. One that went while the ledger still listed it would look as
    if a person had deleted it.
    """
    conversation = pull.conversation()
    pull.require_current()
    for id_, body in make_plan(assessment, conversation).amend.items():
        pull.edit_inline(id_, body)
    plan = _post_review(pull, assessment, conversation, warn)
    if plan.summary:
        _post_summary(pull, plan.summary, conversation.summaries)
    if plan.retire:
        pull.delete_inline(plan.retire)


def _post_review(
    pull: PullRequest, assessment: Assessment, conversation: Conversation, warn: Warn
) -> Plan:
    """Post the review, planning again after each failure. Returns the final plan."""
    for _ in range(_ATTEMPTS):
        plan = make_plan(assessment, conversation)
        try:
            if plan.review:
                pull.create_review(plan.review)
            return plan
        except UnclearError as error:
            warn(str(error))
            pull.client.let_settle()
            # Some or all of the review may have been posted. Keep the old ledger's entries, so that
            # comments which were never posted do not look deleted.
            now = pull.conversation()
            ledger = now.ledger._replace(entries=conversation.ledger.entries)
            conversation = now._replace(ledger=ledger)
        except RejectedError as error:
            warn(str(error))
            # The answer does not say which comment is at fault, or whether any is.
            pull.discard_own_draft()
            assessment = _confined_to(pull.hunks(), assessment)
        pull.require_current()
    return make_plan(_confined_to({}, assessment), conversation)


def _confined_to(hunks: Mapping[str, Sequence[Hunk]], assessment: Assessment) -> Assessment:
    def fits(topic: Topic) -> bool:
        return any(topic.lines and e.holds(topic.lines) for e in hunks.get(topic.path or "", ()))

    remarks = [e if fits(e) else replace(e, lines=None, remedy=None) for e in assessment.remarks]
    regressions = [e if fits(e) else replace(e, lines=None) for e in assessment.regressions]
    return replace(assessment, remarks=remarks, regressions=regressions)


def _post_summary(pull: PullRequest, body: str, posted: Sequence[SummaryComment]) -> None:
    if not posted:
        try:
            return pull.create_summary(body)
        except UnclearError:
            pull.client.let_settle()
            if not (posted := pull.summaries()):
                return pull.create_summary(body)
    if posted[0].body.strip() != body.strip() and not pull.edit_summary(posted[0], body):
        return _post_summary(pull, body, posted[1:])
    for extra in posted[1:]:
        pull.delete_summary(extra)
    return None
