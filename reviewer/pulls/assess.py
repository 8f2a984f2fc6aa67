"""Finds what a change introduces. It reads git's objects, and never the checkout."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reviewer.engine.registry import find_rule
from reviewer.findings import Diagnostic
from reviewer.git import Repository
from reviewer.pulls.hunks import Hunk, parse_hunks, visible_part
from reviewer.pulls.model import Assessment, Remark
from reviewer.pulls.regressions import locate
from reviewer.pulls.remedies import Remedies
from reviewer.pulls.scope import Commits, Scope, review_of
from reviewer.source import sharing_syntax_trees
from reviewer.trees import real_path

if TYPE_CHECKING:
    from reviewer.validation.report import Validation

_MAX_QUOTED_LINES = 10
# Building a suggestion or a patch costs a few parses of its file, and far fewer are ever shown.
_MAX_REMEDIES = 100
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")


@sharing_syntax_trees()
def assess(
    repository: Repository, commits: Commits, scope: Scope, validation: Validation | None = None
) -> Assessment:
    review = review_of(repository, commits, scope)
    report = review.check()
    changes = repository.changed_files(commits.merge_base, commits.head)

    # A file may have been checked by the name of a link, but its lines are in the real one.
    real = partial(real_path, report.tree)

    def hunks_of(path: Path) -> list[Hunk]:
        # Python ends a line at a lone CR and git does not, so their numbers would differ.
        if path not in changes or _LONE_CARRIAGE_RETURN.search(report.tree.read(path)):
            return []
        return parse_hunks(repository.patch(changes[path]))

    def name(path: Path) -> str:
        return real(path).relative_to(repository.root).as_posix()

    hunks = {path: hunks_of(real(path)) for path in {each.path for each in report.diagnostics}}
    remarks = [_remark(each, name(each.path), hunks[each.path]) for each in report.diagnostics]
    remarks.sort(key=lambda remark: not remark.is_error)
    remedies = Remedies(review.job, repository.root)
    for index in [i for i, remark in enumerate(remarks) if remark.lines][:_MAX_REMEDIES]:
        remarks[index] = remedies.add_to(remarks[index], hunks[remarks[index].diagnostic.path])
    errors = [(real(path), cause) for path, cause in report.errors if real(path) in changes]
    arguments = scope.arguments(repository.root)
    regressions = locate(validation.failures if validation else (), repository, changes)
    return Assessment(
        commits.merge_base,
        commits.head,
        remarks,
        [(name(path), cause) for path, cause in errors],
        arguments,
        validation=validation,
        regressions=regressions,
        already_broken=frozenset(map(name, report.excused)),
    )


def _remark(diagnostic: Diagnostic, path: str, hunks: Sequence[Hunk]) -> Remark:
    start, end = diagnostic.span
    remark = Remark(diagnostic, path, find_rule(diagnostic.rule).why_it_matters)
    lines = visible_part(range(start.line, end.line + 1), hunks)
    return replace(remark, lines=lines[:_MAX_QUOTED_LINES]) if lines else remark
