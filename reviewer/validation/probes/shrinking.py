"""Makes a regression as small as it can be while it keeps its symptom."""

from __future__ import annotations

from reviewer.validation.probes.judging import Finding, judge, symptom_of
from reviewer.validation.probes.outcomes import Case, Trial
from reviewer.validation.probes.runner import Runner
from reviewer.validation.probes.sides import Sides

# Counted in cases and not in seconds, so that every machine reaches the same one.
_TRIES = 30


def shrink(runner: Runner, trial: Trial, sides: Sides) -> Trial:
    tried: set[str] = set()
    position = 0
    while len(tried) < _TRIES:
        simpler = runner.simpler(trial.case)
        # The steps before the last one that worked have failed once, so they wait their turn.
        turns = [*range(position, len(simpler)), *range(min(position, len(simpler)))]
        for position in turns:
            case = simpler[position]
            if case.identity in tried or len(tried) >= _TRIES:
                continue
            tried.add(case.identity)
            if smaller := _failing_alike(runner, case, trial, sides):
                trial = smaller
                break
        else:
            break
    return trial


def _failing_alike(runner: Runner, case: Case, known: Trial, sides: Sides) -> Trial | None:
    if not runner.load([case]):
        return None
    head = runner.run_alone(case, sides.head, is_patient=False)
    if not (head.is_broken or head.is_refused):
        return None
    trial = Trial(case, runner.run_alone(case, sides.base, is_patient=False), head)
    is_alike = judge(trial) is Finding.REGRESSED and symptom_of(trial) == symptom_of(known)
    return trial if is_alike and (trial.base.agrees or not known.base.agrees) else None
