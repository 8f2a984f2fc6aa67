"""One run of `check`, from command-line arguments to a report."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.base_revision import BaseRevision
from reviewer.engine.baseline import Baseline
from reviewer.engine.checker import FileResult, Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.discovery import Skipped, absolute, find_committed, find_files, find_skipped
from reviewer.engine.hook import Push, commit_bases
from reviewer.engine.registry import choose_rules
from reviewer.engine.runner import Progress, check_files
from reviewer.engine.suppressions import UNUSED_SUPPRESSION
from reviewer.findings import Diagnostic, FileError, is_failing
from reviewer.git import Repository
from reviewer.settings import Settings
from reviewer.trees import DiskTree, OverlayTree, Tree


class Report(NamedTuple):
    """The result of a check. `tree` holds the version of the files that was checked.

    `accepted` counts the findings that the baseline kept out of `diagnostics`. `excused` has the
    files whose errors are no reason to fail.
    """

    diagnostics: Sequence[Diagnostic]
    errors: Sequence[FileError]
    files: int
    tree: Tree
    accepted: int = 0
    skipped: Sequence[Skipped] = ()
    excused: Collection[Path] = ()

    def exit_status(self, fail_on: str = "warning") -> int:
        failing = (is_failing(each.severity, fail_on) for each in self.diagnostics)
        return (
            2 if any(each.path not in self.excused for each in self.errors) else int(any(failing))
        )


class Review(NamedTuple):
    """The files to check, the rules to run, and what makes a finding not worth reporting.

    `merged` has the other parents when `base` is the first parent of a merge. `named` has the
    paths that led to `files`, and `skipped` those of them that led to none. `is_on_disk` is false
    if `files` are a pushed commit's, and the disk has other versions. With `only_new`, a file that
    did not parse at the base either is no reason to fail.
    """

    job: Job
    files: Sequence[Path]
    base: BaseRevision | None = None
    discovery_errors: Sequence[FileError] = ()
    baseline: Baseline | None = None
    merged: Sequence[BaseRevision] = ()
    named: Sequence[Path] = ()
    skipped: Sequence[Skipped] = ()
    only_new: bool = False
    is_on_disk: bool = True

    @classmethod
    def of_working_tree(
        cls,
        paths: Sequence[str],
        *,
        select: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        since: str | None = None,
        only_new: bool = False,
        is_hook: bool = False,
        with_fixes: bool = False,
        use_cache: bool = False,
        use_baseline: bool = False,
        content: bytes | None = None,
    ) -> Review:
        """`content` stands in for what the paths hold. A hook on a push gets the pushed commit.

        `only_new` is `--pre-commit`. With `is_hook`, pre-commit chose the paths, perhaps none.
        """
        push = Push.from_environment() if (only_new or is_hook) and content is None else None
        named = _named(paths, push, is_hook)
        tree: Tree = push.tree if push else DiskTree()
        if not named:  # The hooks always run, and often have nothing to do.
            return cls(Job(Settings(Path.cwd()), tree, ()), [])
        settings = load_settings(find_root(named, tree), tree)
        rules = choose_rules(settings, select, ignore)
        head = push.head if push else None
        baseline = Baseline.load(settings, tree, head) if use_baseline else None
        if content is not None:
            tree = OverlayTree(tree, dict.fromkeys(named, content))
        bases = _bases(settings.root, named, since, only_new, push)
        job = Job(settings, tree, rules, with_fixes, use_cache)
        base = bases[0] if bases else None
        review = cls(job, [], base, (), baseline, bases[1:], named, only_new=only_new)
        if push:
            files = find_committed(named, push.commit, settings)
            return review._replace(files=files, is_on_disk=push.is_on_disk(files))
        files, errors = find_files(named, settings, into_repositories=not bases)
        skipped = list(find_skipped(named, files, settings))
        return review._replace(files=files, discovery_errors=errors, skipped=skipped)

    @property
    def drops_findings(self) -> bool:
        """A base revision or a baseline drops most, so fixes are built later, for the rest."""
        return bool(self.base or (self.baseline and self.baseline.entries))

    def check(self, progress: Progress | None = None) -> Report:
        job = replace(self.job, with_fixes=False) if self.drops_findings else self.job
        report = self.report(check_files(job, self.files, progress), job)
        return report if job == self.job else self._with_fixes(report)

    def report(self, results: Collection[FileResult], job: Job) -> Report:
        """What is to be reported of `job`'s results."""
        found = [diagnostic for result in results for diagnostic in result.diagnostics]
        new = self.base.new_among(results, job) if self.base else None
        for parent in self.merged:
            if new:
                also_new = set(map(id, parent.new_among(results, job)))
                new = [diagnostic for diagnostic in new if id(diagnostic) in also_new]
        candidates = found if new is None else new
        left = self.baseline.unaccepted(found, job, new) if self.baseline else candidates
        errors = [*self.discovery_errors, *(e for result in results for e in result.errors)]
        accepted = len(candidates) - len(left)
        parents = [self.base, *self.merged] if self.base and self.only_new else []
        excused = {p for p, _ in errors if any(e.is_still_broken(p, job.tree) for e in parents)}
        return Report(left, errors, len(self.files), job.tree, accepted, self.skipped, excused)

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


def _named(paths: Sequence[str], push: Push | None, is_hook: bool) -> list[Path]:
    given = paths if is_hook else paths or ["."]
    if not push:
        return list(map(absolute, given))
    # Not resolved, as the links on disk may be another branch's.
    named = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100
    return named + push.unnamed_files() if is_hook else named


def _bases(
    root: Path, named: Sequence[Path], since: str | None, only_new: bool, push: Push | None
) -> list[BaseRevision]:
    if since is None and not only_new:
        return []
    if push:
        commits = push.bases if since is None else [push.repository.merge_base(since, push.head)]
        return [
            BaseRevision(push.repository, each, push.head, beside_disk=True) for each in commits
        ]
    repository = Repository.around(root)
    if since is None:
        commits = commit_bases(repository, named)
    elif since == "HEAD" and not repository.has_commit(since):  # The first commit is all new.
        commits = []
    else:
        commits = [repository.merge_base(since, "HEAD")]
    return [BaseRevision(repository, commit, untracked=not only_new) for commit in commits]
