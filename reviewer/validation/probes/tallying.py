"""Counts what became of each operator's cases."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from reviewer.validation.probes.batch import Tried
from reviewer.validation.probes.judging import COMPARED
from reviewer.validation.probes.operators import Operator
from reviewer.validation.probes.sides import Sides
from reviewer.validation.results import Tally, in_line_order


def tallies_of(batches: Sequence[Tried], route: str, sides: Sides) -> list[Tally]:
    counts: defaultdict[Operator, Counter[str]] = defaultdict(Counter)
    lines: defaultdict[Operator, set[str]] = defaultdict(set)
    reasons = {}
    for batch in batches:
        for trial, finding, _ in batch.relevant:
            operator, has_new_ir = trial.case.operator, trial.head.ir and not trial.has_same_ir
            counts[operator].update([finding.value, *["with_new_ir"] * bool(has_new_ir)])
            counts[operator]["compiled"] += trial.was_compiled
            ran = sides.places_run(trial).values() if finding in COMPARED else ()
            lines[operator].update(f"{e.file}:{e.line}" for e in ran if not e.is_deleted)
        for case in batch.irrelevant:
            counts[case.operator]["unaffected"] += 1
        for operator, reason in batch.missing:
            counts[operator]["without_oracle"] += reason is None
            if reason:
                reasons[operator] = reason
    return [
        Tally(
            operator.name,
            route,
            operator.is_placed,
            reasons.get(operator),
            in_line_order(lines[operator]),
            **counted,
            ir=sides.change.head.ir,
        )
        for operator, counted in sorted(counts.items())
    ]
