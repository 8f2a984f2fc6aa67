"""Finds what a change introduces. It reads git's objects, and never the checkout."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.baseline import Baseline
from reviewer.engine.checker import Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.registry import choose_rules, find_rule
from reviewer.engine.review import Review
from reviewer.errors import ReviewerError
from reviewer.findings import Diagnostic
from reviewer.git import Repository
from reviewer.pulls.hunks import Hunk, parse_hunks, visible_part
from reviewer.pulls.model import Assessment, Remark
from reviewer.pulls.regressions import locate
from reviewer.pulls.remedies import Remedies
from reviewer.trees import CommitTree
from reviewer.validation.results import Validation

_MAX_QUOTED_LINES = 10
# Each costs a few parses of its file, and far fewer than this are ever shown.
_MAX_REMEDIES = 100
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")


class Commits(NamedTuple):
    """Full hashes. `base` is the tip of the target branch, whose configuration is trusted."""

    base: str
    merge_base: str
    head: str


@dataclass(frozen=True)
class Scope:
    """The command line's choice of paths and rules."""

    paths: Sequence[str] = ()
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()

    def named(self) -> list[Path]:
        # Not resolved: the checkout may be the pull request's, and its links lead anywhere.
        return [Path(os.path.abspath(each)) for each in self.paths or ["."]]  # noqa: PTH100

    def arguments(self, root: Path) -> list[str]:
        """The same choice, for a command run in `root`."""
        options = {"--select": self.select, "--ignore": self.ignore}
        words = [f"{option}={','.join(rules)}" for option, rules in options.items() if rules]
        return words + [path.relative_to(root).as_posix() for path in self.named() if path != root]


def assess(
    repository: Repository, commits: Commits, scope: Scope, validation: Validation | None = None
) -> Assessment:
    review = _review_of(repository, commits, scope)
    report = review.check()
    changes = repository.changed_files(commits.merge_base, commits.head)

    def hunks_of(path: Path) -> list[Hunk]:
        # Python ends a line at a lone CR and git does not, so their numbers would differ.
        if path not in changes or _LONE_CARRIAGE_RETURN.search(report.tree.read(path)):
            return []
        return parse_hunks(repository.patch(changes[path]))

    def name(path: Path) -> str:
        return path.relative_to(repository.root).as_posix()

    hunks = {path: hunks_of(path) for path in {each.path for each in report.diagnostics}}
    remarks = [_remark(each, name(each.path), hunks[each.path]) for each in report.diagnostics]
    remarks.sort(key=lambda remark: not remark.is_error)
    remedies = Remedies(review.job, repository.root)
    for index in [i for i, remark in enumerate(remarks) if remark.lines][:_MAX_REMEDIES]:
        remarks[index] = remedies.add_to(remarks[index], hunks[remarks[index].diagnostic.path])
    unchecked = [(name(path), cause) for path, cause in report.errors if path in changes]
    arguments = scope.arguments(repository.root)
    regressions = locate(validation.failures if validation else (), repository, changes)
    return Assessment(
        commits.merge_base,
        commits.head,
        remarks,
        unchecked,
        arguments,
        validation=validation,
        regressions=regressions,
    )


def _review_of(repository: Repository, commits: Commits, scope: Scope) -> Review:
    """Of every file, since a change to a conftest.py or a header can break one it leaves alone."""
    base, head = CommitTree(repository, commits.base), CommitTree(repository, commits.head)
    named = scope.named()
    for path in named:
        if not any(tree.is_file(path) or tree.children(path) for tree in (base, head)):
            raise ReviewerError(f"{path} is in neither the base commit nor the head commit")
    settings = load_settings(find_root(named, base), base)
    rules = choose_rules(settings, scope.select, scope.ignore)
    found = {file for top in named for file in head.python_files(top)}
    files = [file for file in sorted(found) if not settings.excludes(file)]
    baseline = Baseline(repository, commits.merge_base, commits.head)
    return Review(Job(settings, head, rules, with_fixes=True), files, baseline)


def _remark(diagnostic: Diagnostic, path: str, hunks: Sequence[Hunk]) -> Remark:
    start, end = diagnostic.span
    remark = Remark(diagnostic, path, find_rule(diagnostic.rule).why_it_matters)
    lines = visible_part(range(start.line, end.line + 1), hunks)
    return replace(remark, lines=lines[:_MAX_QUOTED_LINES]) if lines else remark
