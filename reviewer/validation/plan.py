"""Divides the cases of some subjects into batches. Pure.

A batch is tried without regard to any other, so neither `--jobs` nor `--shard` changes a result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from reviewer.validation.trial import Slot, Subject

RUNS_PER_BATCH = 20


class Batch(NamedTuple):
    """All of its cases are imported, and at most `runs` of them compiled. They have one route."""

    number: int
    slots: Sequence[Slot]
    runs: int

    @property
    def subject(self) -> Subject:
        """The subject of the first slot."""
        return self.slots[0].subject


def within_budget(operators: Sequence[Subject], budget: int, imports_per_run: int) -> list[Batch]:
    """Shared code has a budget of its own, so that it takes nothing from a changed converter."""
    direct = [each for each in operators if each.is_directly_changed]
    groups = direct, [each for each in operators if not each.is_directly_changed]
    shares = (share for each in groups if each for share in _shares(each, budget, imports_per_run))
    return [Batch(number, *share) for number, share in enumerate(shares)]


def every_case(subject: Subject, count: int) -> list[Batch]:
    """Batches of the subject's first `count` cases, all of which may be run."""
    slots = [Slot(subject, number) for number in range(count)]
    parts = (slots[start : start + RUNS_PER_BATCH] for start in range(0, count, RUNS_PER_BATCH))
    return [Batch(number, each, len(each)) for number, each in enumerate(parts)]


def _shares(
    operators: Sequence[Subject], budget: int, imports_per_run: int
) -> Iterator[tuple[list[Slot], int]]:
    # However many operators there are, each has a case imported.
    budget = max(budget, ceil(len(operators) / imports_per_run))
    count = ceil(budget / RUNS_PER_BATCH)
    # Spread cases over the batches round-robin. An operator's first cases are the planned ones, and
    # one batch could not run them all.
    for first in range(count):
        turns = range(first, budget * imports_per_run, count)
        slots = [Slot(operators[e % len(operators)], e // len(operators)) for e in turns]
        yield slots, len(range(first, budget, count))
