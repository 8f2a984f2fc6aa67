"""Puts the reports of several jobs together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from reviewer.validation.report import (
    CaseFailure,
    Shard,
    SuiteResult,
    Tally,
    Validation,
    in_order,
)

T = TypeVar("T")

_NAMED_SHARDS = 10


def merge(validations: Sequence[Validation]) -> Validation:
    """Merge the reports of one change. A run's shards give the report of an unsharded run."""
    runs: dict[object, list[Validation]] = {}
    for each in validations:
        # A job that was run again leaves two reports.
        run = (each.shard.run, each.shard.count) if each.shard else repr(each)
        runs.setdefault(run, []).append(each)
    return _with_coverage_merged(
        [_joined_shards(each) if each[0].shard else each[0] for each in runs.values()]
    )


def concatenate(validations: Sequence[Validation]) -> Validation:
    """Join the reports of different frontends."""
    return Validation(
        [model for each in validations for model in each.models],
        in_order(gap for each in validations for gap in each.not_run),
        _distinct(note for each in validations for note in each.notes),
        _distinct(problem for each in validations for problem in each.problems),
        in_order(gap for each in validations for gap in each.not_reached),
        [failure for each in validations for failure in each.failures],
        [failure for each in validations for failure in each.old_failures],
        [tally for each in validations for tally in each.operators],
        has_no_change=any(each.has_no_change for each in validations),
        frontend=", ".join(_distinct(each.frontend for each in validations if each.frontend)),
        is_installed=any(each.is_installed for each in validations),
        tests=SuiteResult.total([each.tests for each in validations if each.tests]),
    )


def in_report_order(validation: Validation) -> Validation:
    """Sort the report, and list each probed operator as a model ahead of the real models."""
    operators = sorted(validation.operators, key=_operator)
    fixed = (each for each in validation.models if each.cases is None)

    def rank(failure: CaseFailure) -> tuple[object, ...]:
        # Wrong results come first: they are worse than errors, which the user at least sees.
        return failure.kind == "refused", failure.kind == "crash", -failure.cases, failure.symptom

    return replace(
        validation,
        models=[*(each.as_model() for each in operators), *fixed],
        failures=sorted(validation.failures, key=lambda each: (-each.cases, each.symptom)),
        old_failures=sorted(validation.old_failures, key=rank),
        operators=operators,
    )


def _with_coverage_merged(validations: Sequence[Validation]) -> Validation:
    """Code counts as run if any job ran it."""
    compared = [each for each in validations if each.compared] or validations
    gaps = {gap for each in compared for gap in each.not_run}
    missed = [{*each.not_run, *each.not_reached} for each in compared]
    inner = {gap for each in compared for gap in each.not_reached} - gaps
    return replace(
        concatenate(validations),
        not_run=in_order(gap for gap in gaps if all(gap in each for each in missed)),
        not_reached=in_order(gap for gap in inner if all(gap in each for each in missed)),
    )


def _joined_shards(reports: Sequence[Validation]) -> Validation:
    by_shard = {each.shard: each for each in reports if each.shard}
    shards = sorted(by_shard, key=lambda each: each.index)
    whole = _with_coverage_merged([by_shard[each] for each in shards])
    tallies = sorted(whole.operators, key=_operator)
    operators = [Tally.total(list(alike)) for _, alike in groupby(tallies, _operator)]
    # Shards took the models round-robin, so restore their order.
    dealt = [
        (turn, each.index, model)
        for each in shards
        for turn, model in enumerate(e for e in by_shard[each].models if e.cases is None)
    ]
    return in_report_order(
        replace(
            whole,
            models=[model for *_, model in sorted(dealt, key=lambda each: each[:2])],
            problems=[*whole.problems, *_missing_shards(shards)],
            failures=_by_symptom(whole.failures),
            old_failures=_by_symptom(whole.old_failures),
            operators=operators,
        )
    )


def _missing_shards(shards: Sequence[Shard]) -> list[str]:
    count, found = shards[0].count, {each.index for each in shards}
    # The count is untrusted, and may be huge.
    numbers = range(1, min(count, len(found) + _NAMED_SHARDS) + 1)
    absent = [str(each) for each in numbers if each not in found]
    more = " and more" if count > len(numbers) else ""
    return [f"No report came from shard {', '.join(absent)}{more} of {count}."] if absent else []


def _by_symptom(failures: Sequence[CaseFailure]) -> list[CaseFailure]:
    merged = []
    ordered = sorted(failures, key=lambda each: (each.symptom, list(each.rank)))
    for _, alike in groupby(ordered, lambda each: each.symptom):
        first, *_ = group = list(alike)
        operators = {name for each in group for name in (each.operator, *each.other_operators)}
        others, cases = sorted(operators - {first.operator}), sum(each.cases for each in group)
        models = sorted({name for each in group for name in each.models})
        first = replace(first, models=models, nodes=sum(each.nodes for each in group))
        merged.append(replace(first, cases=cases, other_operators=others))
    return merged


def _operator(tally: Tally) -> tuple[str, str, str]:
    return tally.route, tally.operator, tally.ir


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))
