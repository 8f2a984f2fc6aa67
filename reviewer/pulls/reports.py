"""Keeps the saved validations that were made for this change, and names the others as stale."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from reviewer.pulls.scope import Commits
from reviewer.validation.merge import merge
from reviewer.validation.report import Validation
from reviewer.validation.saved import read_reports

# Where the pull request branches off from a commit; None if that commit is unknown or unrelated.
MergeBase = Callable[[str], str | None]


def validation_of(commits: Commits, names: Sequence[str], merge_base_with: MergeBase) -> Validation:
    """A stale report is a problem: what its job would say of this change is missing."""
    merge_base_with = cache(merge_base_with)
    return merge([_judged(each, commits, merge_base_with) for each in read_reports(names)])


def _judged(report: Validation, commits: Commits, merge_base_with: MergeBase) -> Validation:
    compared = report.commits
    if compared is None:
        note = "A report does not name its commits, so it may be for another change."
        return replace(report, notes=[*report.notes, *[note] * bool(report.models)])
    # GitHub's merge commit has the target branch and the pull request as its parents.
    if not compared.is_dirty and commits.head in (compared.head, *compared.head_parents[1:]):
        if compared.base in (commits.base, commits.merge_base):
            return report
        if merge_base_with(compared.base) == commits.merge_base:
            note = f"It was validated against `{compared.base[:12]}`, not the target branch's tip."
            return replace(report, notes=[*report.notes, note])
    problem = f"A report is stale, and is left out: it is for another change, {compared}."
    return Validation([], problems=[problem])
