"""One run of `check`, from command-line arguments to a report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.base_revision import BaseRevision
from reviewer.engine.checker import FileResult, Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.discovery import absolute, find_files
from reviewer.engine.registry import choose_rules
from reviewer.engine.runner import Progress, check_files
from reviewer.findings import Diagnostic, FileError
from reviewer.trees import DiskTree, Tree


class Report(NamedTuple):
    """The result of a check. `tree` holds the version of the files that was checked."""

    diagnostics: Sequence[Diagnostic]
    errors: Sequence[FileError]
    files: int
    tree: Tree

    @property
    def exit_status(self) -> int:
        return 2 if self.errors else 1 if self.diagnostics else 0


class Review(NamedTuple):
    """The files to check, the rules to run, and the revision to compare with, if any."""

    job: Job
    files: Sequence[Path]
    base: BaseRevision | None = None
    discovery_errors: Sequence[FileError] = ()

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
            base = BaseRevision.since(since, settings.root)
        return cls(Job(settings, tree, rules, with_fixes), files, base, errors)

    def check(self, progress: Progress | None = None) -> Report:
        # A base revision drops most findings, so a second pass builds fixes only for the rest.
        job = replace(self.job, with_fixes=False) if self.base else self.job
        results = {each.path: each for each in check_files(job, self.files, progress)}
        if job != self.job:
            paths = sorted({diagnostic.path for diagnostic in self._reportable(results.values())})
            results |= {each.path: each for each in check_files(self.job, paths)}
        errors = [*self.discovery_errors, *(e for each in results.values() for e in each.errors)]
        return Report(self._reportable(results.values()), errors, len(self.files), self.job.tree)

    def _reportable(self, results: Iterable[FileResult]) -> list[Diagnostic]:
        found = [diagnostic for result in results for diagnostic in result.diagnostics]
        return self.base.new_among(found, self.job) if self.base else found
