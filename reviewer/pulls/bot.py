"""One run of `reviewer pr`, from the event to the posted review."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.git import GitError, Repository
from reviewer.pulls.assess import assess
from reviewer.pulls.model import Assessment, Conversation
from reviewer.pulls.plan import Plan, make_plan
from reviewer.pulls.scope import Commits, Scope
from reviewer.pulls.sites import with_sites


def rehearse(base: str, head: str, scope: Scope, reports: Sequence[str]) -> Assessment:
    """Print the plan for two local revisions, as if nothing had been posted yet."""
    repository = Repository.around(Path.cwd())
    merge_base = repository.merge_base(base, head)
    commits = Commits(repository.commit(base), merge_base, repository.commit(head))

    def merge_base_if_any(first: str, second: str) -> str | None:
        try:
            return repository.merge_base(first, second)
        except GitError:
            return None

    validation = None
    if reports:
        from reviewer.pulls.reports import validation_of

        validation = validation_of(commits, reports, merge_base_if_any)
    assessment = with_sites(assess(repository, commits, scope, validation), repository)
    _print(make_plan(assessment, Conversation()))
    return assessment


def review_event(
    scope: Scope, reports: Sequence[str], *, timeout: int, dry_run: bool
) -> Assessment | None:
    """Review the pull request that started this job. None if it has since moved on or closed."""
    # `rehearse` has no use for these, and PyGithub takes half a second to import.
    from reviewer.pulls import job
    from reviewer.pulls.client import Client, RefusedError
    from reviewer.pulls.event import Event
    from reviewer.pulls.fetching import fetch_commits, job_clone
    from reviewer.pulls.publish import publish
    from reviewer.pulls.remote import PullRequest, SupersededError
    from reviewer.pulls.reports import validation_of

    event, repository = Event.from_environment(), job_clone()
    try:
        pull = PullRequest(Client(event.api_url, event.token, timeout), event)
        commits = fetch_commits(repository, pull, event)
        validation = validation_of(commits, reports, pull.merge_base_if_any) if reports else None
        assessment = with_sites(assess(repository, commits, scope, validation), repository)
        url = f"{event.server_url}/{event.repository}"
        assessment = replace(assessment, repository_url=url)
        if dry_run:
            _print(make_plan(assessment, pull.conversation()))
            return assessment
        job.report(assessment)
        try:
            publish(pull, assessment, partial(job.say, "warning"))
        except RefusedError as error:
            job.say("notice", f"The findings are in this job's summary, not in a review. {error}.")
            job.annotate(assessment)
            job.set_outputs(outcome="read-only")
        except ReviewerError:
            job.annotate(assessment)
            raise
        else:
            job.set_outputs(outcome="reviewed")
    except SupersededError as reason:
        job.say("notice", f"Stopped: {reason}.")
        job.set_outputs(outcome="superseded")
        return None
    return assessment


def _print(plan: Plan) -> None:
    document: dict[str, object] = {"review": plan.review, "summary": plan.summary}
    if plan.amend:
        document["amend"] = plan.amend
    if plan.retire:
        document["retire"] = [each.id for each in plan.retire]
    # GitHub's runner would take `##[` in quoted code for a command. The escape is the same JSON.
    print(json.dumps(document, indent=2).replace("##[", "##\\u005b"))
