"""One run of `baseline`: accept today's findings, and leave the other entries alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.baseline import Baseline, renamed
from reviewer.engine.baseline_file import render
from reviewer.engine.baseline_history import BaselineHistory
from reviewer.engine.discovery import find_files
from reviewer.engine.matching import (
    Copies,
    Identity,
    check_for,
    copies_like,
    count_copies,
    departed,
)
from reviewer.engine.review import Report, Review
from reviewer.engine.runner import Progress
from reviewer.errors import ReviewerError
from reviewer.fixing.writer import Change, remove_drafts, why_unwritable, write_together
from reviewer.trees import MAX_FILE_BYTES


class Update(NamedTuple):
    """The numbers count findings. One that only moved is neither added nor dropped."""

    file: Path
    report: Report
    total: int
    added: int
    dropped: int


def update_baseline(review: Review, progress: Progress | None = None) -> Update:
    """`review` must have no baseline or base revision, so that it reports every finding."""
    old = Baseline.load(review.job.settings, review.job.tree)
    report = review.check(progress)
    # Naming a deleted file is not an error: it is how a user drops that file's entries.
    deleted = {path for path in old.entries if not review.job.tree.is_file(path)}
    report = report._replace(errors=[each for each in report.errors if each.path not in deleted])
    entries, elsewhere = old.entries, set()
    if deleted:
        history = BaselineHistory(old.file)
        absent = set(history.not_checked_out())
        elsewhere = {path for path in deleted if not absent.isdisjoint([path, *path.parents])}
        renames = history.renames.items()
        in_scope = {a: b for a, b in renames if _is_in(a, review.named) or _is_in(b, review.named)}
        entries = renamed(entries, in_scope)
    here = {path: entries[path] for path in entries.keys() - elsewhere}
    refreshed = _refreshed(_without_moved(here, review, report), review, report)
    entries = {p: old.entries[p] for p in elsewhere} | dict(
        _with_moved_out(refreshed, here, review)
    )
    _write(Change(old.file, old.data, render(entries, old.file, old.data)))
    before, after = _totals(old.entries), _totals(entries)
    added, dropped = (after - before).total(), (before - after).total()
    return Update(old.file, report, after.total(), added, dropped)


def _without_moved(entries: Copies, review: Review, report: Report) -> Copies:
    """When a finding moves out of an unchecked file, drop its entry for that file."""
    found = count_copies(report.diagnostics)
    arrived = _totals({path: found[path] - entries.get(path, Counter()) for path in found})
    unchecked = {path: entries[path] for path in entries.keys() - set(review.files)}
    gone = departed(copies_like(report.diagnostics, unchecked), {}, review.job)
    kept = dict(entries)
    for path in sorted(gone):
        kept[path] = entries[path] - (gone[path] & arrived)
        arrived -= gone[path]
    return kept


def _with_moved_out(entries: Copies, old: Copies, review: Review) -> Copies:
    """When a finding moves into an unchecked file, move its entry there."""
    dropped = _totals(old) - _totals(entries)
    settings = review.job.settings
    others = set(find_files([settings.root], settings)[0] if dropped else ()) - set(review.files)
    results = check_for((each.rule for each in dropped), review.job, others)
    moved = dict(entries)
    for path, copies in count_copies(d for result in results for d in result.diagnostics).items():
        accepted = entries.get(path, Counter())
        arrived = (copies - accepted) & dropped
        moved[path] = accepted + arrived
        dropped -= arrived
    return moved


def _refreshed(entries: Copies, review: Review, report: Report) -> Copies:
    job = review.job
    settled = set(review.files) - {error.path for error in report.errors}
    if not report.errors:  # With errors, a missing file may be a broken one that was renamed.
        gone = (p for p in entries if not job.tree.is_file(p) or job.settings.excludes(p))
        settled.update(path for path in gone if _is_in(path, review.named))
    refreshed = count_copies(report.diagnostics)
    for path, copies in entries.items():
        kept = {each: n for each, n in copies.items() if each.rule not in job.rules}
        refreshed[path] |= Counter(kept) if path in settled else copies
    return refreshed


def _write(change: Change) -> None:
    remove_drafts([change.path])
    if change.old == change.new:
        return
    problem = why_unwritable(change.path)
    if len(change.new) > MAX_FILE_BYTES:
        problem = "it would be too large to read; exclude some files, or ignore a rule"
    if not problem and (error := write_together([change])):
        problem = error.message
    if problem:
        raise ReviewerError(f"{change.path} was left alone: {problem}")


def _is_in(path: Path, named: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, named))


def _totals(entries: Copies) -> Counter[Identity]:
    return Counter(each for copies in entries.values() for each in copies.elements())
