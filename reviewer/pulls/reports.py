"""Keeps the saved validations that were made for this change, and names the others as stale."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from reviewer.pulls.scope import Commits
from reviewer.validation.merge import merge
from reviewer.validation.report import ComparedCommits, Validation
from reviewer.validation.saved import read_reports

# Of two commits. It gives None if one is unknown, or they are unrelated.
MergeBase = Callable[[str, str], str | None]


def validation_of(commits: Commits, names: Sequence[str], merge_base: MergeBase) -> Validation:
    """Merge the saved reports. A stale one becomes a problem, as its job's verdict is missing."""
    merge_base = cache(merge_base)
    return merge([_judged(each, commits, merge_base) for each in read_reports(names)])


def _judged(report: Validation, commits: Commits, merge_base: MergeBase) -> Validation:
    compared = report.commits
    if compared is None:
        note = "A report does not name its commits, so it may be for another change."
        return replace(report, notes=[*report.notes, note]) if report.models else report
    if not compared.is_dirty and _holds_the_change(compared, commits, merge_base):
        if compared.base in (commits.base, commits.merge_base):
            return report
        if merge_base(compared.base, commits.head) == commits.merge_base:
            note = f"It was validated against `{compared.base[:12]}`, not the target branch's tip."
            return replace(report, notes=[*report.notes, note])
    problem = f"A report is stale, and is left out: it is for another change, {compared}."
    return Validation([], problems=[problem])


def _holds_the_change(compared: ComparedCommits, commits: Commits, merge_base: MergeBase) -> bool:
    """Whether the report was made on the pull request's head, or on its merge with the target.

    The parents may be in either order: GitHub merges the pull request into the target branch, and
    Jenkins the other way round.
    """
    if compared.head == commits.head:
        return True
    others = set(compared.head_parents) - {commits.head}
    if len(compared.head_parents) != 2 or len(others) != 1:
        return False
    (other,) = others
    return other in (compared.base, commits.base) or merge_base(other, commits.base) == other
