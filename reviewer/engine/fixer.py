"""One run of `fix`: check, apply and check again in memory, then write."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from reviewer.analysis.module import Project
from reviewer.engine.checker import FileResult
from reviewer.engine.review import Report, Review
from reviewer.engine.runner import Progress, check_files, collector_paused
from reviewer.findings import Diagnostic, FileError
from reviewer.fixing.batch import Batch
from reviewer.fixing.writer import Change, remove_drafts, why_unwritable, write_together
from reviewer.trees import OverlayTree

# One fix may lead to another, but a file that needs this many is going round in circles.
_MAX_FIXES_PER_FINDING = 25

FixKey = tuple[Path, str]


def key_of(diagnostic: Diagnostic) -> FixKey:
    """What names a fix from one run to the next, whichever other fixes are applied."""
    return diagnostic.path, diagnostic.fingerprint


class Fixer:
    """Call `run`, then read `changes` or call `write`. A `dry_run` may fix read-only files.

    `only` limits it to those fixes. `first_found` has the findings as they stood before any fix.
    """

    def __init__(
        self,
        review: Review,
        *,
        unsafe: bool,
        dry_run: bool = False,
        only: Collection[FixKey] | None = None,
    ) -> None:
        self.applied: list[Diagnostic] = []
        self.first_found: list[Diagnostic] = []
        self._only = None if only is None else set(only)
        self._review = review
        self._unsafe = unsafe
        self._dry_run = dry_run
        self._old: dict[Path, bytes | None] = {}
        self._new: dict[Path, bytes] = {}
        self._job = replace(
            review.job, tree=OverlayTree(review.job.tree, self._new), with_fixes=True
        )
        self._results: dict[Path, FileResult] = {}
        self._errors: dict[FileError, None] = {}
        # Files that were edited for another file's sake, and the files that may rely on them.
        self._shared: set[Path] = set()
        self._reliant: set[Path] = set()
        self._endless: set[Path] = set()

    def run(self, progress: Progress | None = None) -> None:
        paths: Collection[Path] = self._review.files
        if self._review.drops_findings:
            without_fixes = replace(self._job, with_fixes=False)
            self._results = {r.path: r for r in check_files(without_fixes, sorted(paths), progress)}
            paths = {diagnostic.path for diagnostic in self._diagnostics()}
        self._check(paths, progress)
        self.first_found = self._diagnostics()
        findings = {path: len(result.diagnostics) or 1 for path, result in self._results.items()}
        while self._make_pass():
            fixes = Counter(each.path for each in self.applied)
            if endless := {p for p in fixes if fixes[p] > _MAX_FIXES_PER_FINDING * findings[p]}:
                self._start_again_without(endless)

    def changes(self) -> list[Change]:
        """Files that others rely on come first."""
        paths = sorted(self._new, key=lambda path: (path not in self._shared, path))
        changes = (Change(path, self._old[path], self._new[path]) for path in paths)
        return [change for change in changes if change.old != change.new]

    def write(self) -> None:
        linked = self._shared | self._reliant
        changes = self.changes()
        remove_drafts([*self._review.files, *(change.path for change in changes)])
        groups = [[change for change in changes if change.path in linked]]
        groups += [[change] for change in changes if change.path not in linked]
        for group in groups:
            if error := write_together(group):
                others = f" and so were the {len(group) - 1} that go with it" if group[1:] else ""
                self._fail(error.path, f"{error.message}; the file was left alone{others}")
                self._discard({change.path for change in group})

    def report(self) -> Report:
        """The findings and errors that remain after the fixes."""
        report = self._review.report(self._results.values(), self._job)
        return report._replace(errors=[*self._errors, *report.errors])

    def _make_pass(self) -> bool:
        """Whether any file changed."""
        fixable = list(filter(self._may_fix, self._diagnostics()))
        with collector_paused():
            edited = self._apply(fixable)
        if edited:
            self._check((edited | {each.path for each in fixable}) & self._results.keys())
        return bool(edited)

    def _start_again_without(self, endless: set[Path]) -> None:
        """Undoing only these files could break others, whose fixes were built on theirs."""
        for path in sorted(endless):
            rules = [each.rule for each in self.applied if each.path == path]
            lately = ", ".join(sorted(set(rules[len(rules) // 2 :])))
            self._fail(path, f"it was left alone: the fixes of {lately} never end")
        self._endless |= endless
        self._shared.clear()
        self._reliant.clear()
        fixable = {each.path for each in self._diagnostics() if each.fix}
        self._discard({*self._new, *fixable, *(each.path for each in self.applied)})

    def _fail(self, path: Path, message: str) -> None:
        self._errors[FileError(path, message)] = None

    def _check(self, paths: Iterable[Path], progress: Progress | None = None) -> None:
        self._results |= {r.path: r for r in check_files(self._job, sorted(paths), progress)}

    def _diagnostics(self) -> list[Diagnostic]:
        return list(self.report().diagnostics)

    def _may_fix(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.fix is None or not (diagnostic.fix.is_safe or self._unsafe):
            return False
        if self._only is not None and key_of(diagnostic) not in self._only:
            return False
        paths = sorted(_edited_by(diagnostic))
        if self._endless & {diagnostic.path, *paths}:
            return False
        for path in paths:
            if problem := self._why_off_limits(path):
                self._fail(path, f"{problem}; a fix was left out")
                return False
        for path in paths:
            seen = self._results[diagnostic.path].seen[path]
            if seen != self._new.get(path, self._old.setdefault(path, seen)):
                self._fail(path, "it changed while it was being fixed; a fix was left out")
                return False
        return True

    def _why_off_limits(self, path: Path) -> str | None:
        target = Path(os.path.realpath(path))
        if target != path and not Project(self._job.settings, self._job.tree).owns(target):
            return f"it is a link to {target}, which is excluded or not in the project"
        return None if self._dry_run else why_unwritable(path)

    def _apply(self, fixable: Sequence[Diagnostic]) -> set[Path]:
        paths = {path for diagnostic in fixable for path in _edited_by(diagnostic)}
        current = {path: self._new.get(path, self._old[path]) for path in paths}
        batch = Batch(Project(self._job.settings, self._job.tree), current)
        for _, in_one_file in groupby(fixable, key=lambda diagnostic: diagnostic.path):
            batch.add(list(in_one_file))
        results = {path: data for path, data in batch.results().items() if data != current[path]}
        if self._shared:
            self._reliant.update(results)
        for diagnostic in batch.applied:
            if others := _edited_by(diagnostic) - {diagnostic.path}:
                self._shared |= others
                self._reliant.add(diagnostic.path)
        if results:
            self.applied += batch.applied
        else:  # Line numbers are final only now, and each failure is told once.
            self._errors |= dict.fromkeys(batch.errors)
        self._new.update(results)
        return set(results)

    def _discard(self, paths: set[Path]) -> None:
        for path in paths:
            self._new.pop(path, None)
        self.applied = [each for each in self.applied if each.path not in paths]
        self._check(paths & self._results.keys())


def _edited_by(diagnostic: Diagnostic) -> set[Path]:
    return {edit.path for edit in diagnostic.fix.edits} if diagnostic.fix else set()
