"""Divides a route's cases into batches. Pure.

A batch is tried without regard to any other, so neither `--jobs` nor `--shard` changes a result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from reviewer.validation.probes.operators import Operator

_RUNS_PER_BATCH = 20


class Slot(NamedTuple):
    """Stands for the case of this operator that has this number."""

    operator: Operator
    number: int


class Batch(NamedTuple):
    """All of its cases are imported, and at most `runs` of them compiled."""

    number: int
    slots: Sequence[Slot]
    runs: int


def plan_batches(operators: Sequence[Operator], budget: int, imports_per_run: int) -> list[Batch]:
    """Shared code has a budget of its own, so that it takes nothing from a changed converter."""
    groups = ([e for e in operators if e.is_placed == is_placed] for is_placed in (True, False))
    shares = (share for each in groups if each for share in _shares(each, budget, imports_per_run))
    return [Batch(number, *share) for number, share in enumerate(shares)]


def _shares(
    operators: Sequence[Operator], budget: int, imports_per_run: int
) -> Iterator[tuple[list[Slot], int]]:
    # However many operators there are, each has a case imported.
    budget = max(budget, ceil(len(operators) / imports_per_run))
    for start in range(0, budget, _RUNS_PER_BATCH):
        runs = min(_RUNS_PER_BATCH, budget - start)
        turns = range(start * imports_per_run, (start + runs) * imports_per_run)
        yield [Slot(operators[e % len(operators)], e // len(operators)) for e in turns], runs
