"""Makes a failing case as small as it can be while it keeps its symptom."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol, TypeVar

from reviewer.validation.probes.judging import Finding, judge, symptom_of
from reviewer.validation.probes.outcomes import Case, Trial
from reviewer.validation.probes.runner import Runner
from reviewer.validation.probes.sides import Sides

# Counted in cases and not in seconds, so that every machine reaches the same one.
_TRIES = 30


class _Failed(Protocol):
    @property
    def case(self) -> Case: ...


F = TypeVar("F", bound=_Failed)


def shrink(
    runner: Runner, failed: F, failing_alike: Callable[[Case, F], F | None], tries: int = _TRIES
) -> F:
    tried: set[str] = set()
    position = 0
    while len(tried) < tries:
        simpler = runner.simpler(failed.case)
        # The steps before the last one that worked have failed once, so they wait their turn.
        turns = [*range(position, len(simpler)), *range(min(position, len(simpler)))]
        for position in turns:
            case = simpler[position]
            if case.identity in tried or len(tried) >= tries:
                continue
            tried.add(case.identity)
            if runner.load([case]) and (smaller := failing_alike(case, failed)):
                failed = smaller
                break
        else:
            break
    return failed


def shrink_regression(runner: Runner, trial: Trial, sides: Sides) -> Trial:
    def failing_alike(case: Case, known: Trial) -> Trial | None:
        head = runner.run_alone(case, sides.head, is_patient=False)
        if not (head.is_broken or head.is_refused):
            return None
        trial = Trial(case, runner.run_alone(case, sides.base, is_patient=False), head)
        is_alike = judge(trial) is Finding.REGRESSED and symptom_of(trial) == symptom_of(known)
        return trial if is_alike and (trial.base.agrees or not known.base.agrees) else None

    return shrink(runner, trial, failing_alike)
