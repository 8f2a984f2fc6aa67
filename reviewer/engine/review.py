"""One run of `check`, from command-line arguments to a report."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.base_revision import BaseRevision
from reviewer.engine.baseline import Baseline
from reviewer.engine.checker import FileResult, Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.discovery import absolute, find_files
from reviewer.engine.registry import choose_rules
from reviewer.engine.runner import Progress, check_files
from reviewer.engine.suppressions import UNUSED_SUPPRESSION
from reviewer.findings import Diagnostic, FileError
from reviewer.git import Repository
from reviewer.trees import DiskTree, Tree


class Report(NamedTuple):
    """The result of a check. `tree` holds the version of the files that was checked."""

    diagnostics: Sequence[Diagnostic]
    errors: Sequence[FileError]
    files: int
    tree: Tree
    accepted: int = 0

    @property
    def exit_status(self) -> int:
        return 2 if self.errors else 1 if self.diagnostics else 0


class Review(NamedTuple):
    """The files to check, the rules to run, and the revision to compare with, if any."""

    job: Job
    files: Sequence[Path]
    base: BaseRevision | None = None
    discovery_errors: Sequence[FileError] = ()
    baseline: Baseline | None = None

    @classmethod
    def of_working_tree(
        cls,
        paths: Sequence[str],
        *,
        select: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        since: str | None = None,
        with_fixes: bool = False,
    ) -> Review:
        tree = DiskTree()
        named = [absolute(path) for path in paths or ["."]]
        settings = load_settings(find_root(named, tree), tree)
        rules = choose_rules(settings, select, ignore)
        files, errors = find_files(named, settings)
        base = None
        if since is not None:
            repository = Repository.around(settings.root)
            base = BaseRevision(repository, repository.merge_base(since, "HEAD"))
        return cls(Job(settings, tree, rules, with_fixes), files, base, errors)

    def check(self, progress: Progress | None = None) -> Report:
        # A base revision or a baseline drops most findings, so fixes are built only for the rest.
        drops_some = self.base or (self.baseline and self.baseline.entries)
        job = replace(self.job, with_fixes=False) if drops_some else self.job
        report = self.report(check_files(job, self.files, progress), job)
        return report if job == self.job else self._with_fixes(report)

    def report(self, results: Collection[FileResult], job: Job) -> Report:
        """What is to be reported of `job`'s results."""
        found = [diagnostic for result in results for diagnostic in result.diagnostics]
        new = self.base.new_among(results, job) if self.base else None
        candidates = found if new is None else new
        left = self.baseline.unaccepted(found, job, new) if self.baseline else candidates
        errors = [*self.discovery_errors, *(e for result in results for e in result.errors)]
        return Report(left, errors, len(self.files), job.tree, len(candidates) - len(left))

    def _with_fixes(self, report: Report) -> Report:
        # An unused suppression has no fix, and looking for one would run other rules again.
        wanted = [each for each in report.diagnostics if each.rule != UNUSED_SUPPRESSION.name]
        if not wanted:
            return report
        job = replace(self.job, rules=tuple(sorted({each.rule for each in wanted})))
        results = check_files(job, sorted({each.path for each in wanted}))
        found = (diagnostic for result in results for diagnostic in result.diagnostics)
        with_fix = {each._replace(fix=None, why_no_fix=None): each for each in found}
        errors = [*report.errors, *(error for result in results for error in result.errors)]
        return report._replace(
            diagnostics=[with_fix.get(each, each) for each in report.diagnostics],
            errors=list(dict.fromkeys(errors)),
        )
