"""What can be done about findings: fix one, silence one, or fix them all."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reviewer.analysis.module import Project
from reviewer.editor.buffers import Buffer
from reviewer.editor.findings import review_of
from reviewer.engine.checker import FileResult
from reviewer.engine.fixer import Fixer
from reviewer.engine.runner import check_files, collector_paused
from reviewer.engine.suppressions import suppressing_edit
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Diagnostic
from reviewer.fixing.batch import Batch
from reviewer.fixing.writer import Change, why_unwritable
from reviewer.trees import Tree

FIX_ALL = "Apply reviewer's safe fixes to this file"


class Action(NamedTuple):
    """`finding` is None for the action on the whole file."""

    title: str
    changes: Sequence[Change]
    finding: Diagnostic | None = None
    is_safe_fix: bool = False


def quick_fixes(buffer: Buffer, findings: Sequence[Diagnostic], tree: Tree) -> list[Action]:
    """Checks the file again with only these findings' rules, now building their fixes."""
    rules = tuple({each.rule for each in findings})
    job = replace(review_of(buffer, tree).job, rules=rules, with_fixes=True)
    [result] = check_files(job, [buffer.path])
    project = Project(job.settings, tree)
    with collector_paused():
        fixes = [
            action
            for each in result.diagnostics
            if _without_fix(each) in findings
            for action in _fix(each, result, project)
        ]
        return fixes + [action for each in findings for action in _suppression(each, project)]


def fix_all(buffer: Buffer, tree: Tree) -> list[Action]:
    fixer = Fixer(review_of(buffer, tree), unsafe=False)
    fixer.run()
    return [Action(FIX_ALL, changes)] if (changes := fixer.changes()) else []


def _fix(diagnostic: Diagnostic, result: FileResult, project: Project) -> Iterator[Action]:
    if not (fix := diagnostic.fix):
        return
    old = {edit.path: result.seen[edit.path] for edit in fix.edits}
    if not all(_may_edit(path, project) for path in old if path != diagnostic.path):
        return
    batch = Batch(project, old)
    batch.add([diagnostic])
    if changes := [Change(path, old[path], new) for path, new in batch.results().items()]:
        # Files that the finding's file relies on come first, in case the editor stops halfway.
        changes.sort(key=lambda change: (change.path == diagnostic.path, change.path))
        title = fix.title if fix.is_safe else f"{fix.title} (unsafe: {fix.risk})"
        yield Action(title, changes, _without_fix(diagnostic), fix.is_safe)


def _suppression(finding: Diagnostic, project: Project) -> Iterator[Action]:
    module = project.module(finding.path)
    if module is None or not (edit := suppressing_edit(module, finding)):
        return
    try:
        change = Change(module.path, module.source.data, module.source.edited([edit]).data)
    except UnreadableSourceError:  # Some encodings cannot be edited in place.
        return
    yield Action(f"Ignore `{finding.rule}` for this statement", [change], finding)


def _may_edit(path: Path, project: Project) -> bool:
    return project.owns(Path(os.path.realpath(path))) and not why_unwritable(path)


def _without_fix(diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic._replace(fix=None, why_no_fix=None)
