"""Tries one batch: imports every case with both versions, and runs the most telling ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewer.validation.probes.choosing import choose
from reviewer.validation.probes.judging import (
    PASSED,
    Finding,
    Symptom,
    error_symptom,
    judge,
    symptom_of,
)
from reviewer.validation.probes.outcomes import Case, Trial
from reviewer.validation.probes.plan import Batch
from reviewer.validation.probes.runner import Missing, Runner
from reviewer.validation.probes.sides import Sides

_RUNS_AT_ONCE = 4
_CONFIRMATIONS = 3


class Judged(NamedTuple):
    """`rank` is least for the case that best stands for its symptom, in any batch."""

    trial: Trial
    finding: Finding
    rank: tuple[int, ...]


@dataclass
class Tried:
    """`relevant` are the cases that ran changed code, or that the change affects.

    `irrelevant` are the others. `passes` counts, for each changed place, the cases that ran it and
    did not regress.
    """

    relevant: list[Judged] = field(default_factory=list)
    irrelevant: list[Case] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)
    passes: Counter[object] = field(default_factory=Counter)


def try_batch(runner: Runner, batch: Batch, sides: Sides) -> Tried:
    tried = Tried()
    runner.has_hung = False
    trials = []
    for trial in _imported(runner, _cases(runner, batch, tried), sides):
        if sides.is_relevant(trial):
            trials.append(trial)
        else:
            tried.irrelevant.append(trial.case)
    wanted = [each for each in trials if sides.is_worth_running(each)]
    chosen = choose(wanted, batch.runs, sides.places_run)
    ran = {each.case.file: each for each in _run_until_regressed(runner, chosen, sides)}
    for position, imported in enumerate(trials):
        trial = ran.get(imported.case.file, imported)
        finding = Finding.UNDECIDED if sides.misfit(trial) else judge(trial)
        # A case with data, which the base got wholly right, makes the plainest report.
        oddity = 2 * (not trial.base.agrees) + trial.case.has_empty_input
        rank = oddity, trial.case.size, batch.number, position
        tried.relevant.append(Judged(trial, finding, rank))
    tried.relevant = _confirmed(runner, tried.relevant, sides)
    for trial, finding, _ in tried.relevant:
        if finding in PASSED:
            tried.passes.update(sides.places_run(trial).keys())
    return tried


def _run_until_regressed(runner: Runner, trials: Sequence[Trial], sides: Sides) -> list[Trial]:
    """The rest would most likely show the same regression again, and keep the author waiting."""
    ran: list[Trial] = []
    for start in range(0, len(trials), _RUNS_AT_ONCE):
        ran += _run(runner, trials[start : start + _RUNS_AT_ONCE], sides)
        if any(judge(each) is Finding.REGRESSED for each in ran):
            break
    return ran


def _run(runner: Runner, trials: Sequence[Trial], sides: Sides) -> list[Trial]:
    """Where the IR is the same, the head's result is the base's too."""
    heads = runner.run([(each.case, each.head) for each in trials], sides.head)
    differing = [each for each in trials if not each.has_same_ir]
    bases = iter(runner.run([(each.case, each.base) for each in differing], sides.base))
    return [
        Trial(each.case, each.base if each.has_same_ir else next(bases), head)
        for each, head in zip(trials, heads, strict=True)
    ]


def _cases(runner: Runner, batch: Batch, tried: Tried) -> list[Case]:
    made = runner.make(batch.slots)
    distinct = list({each.identity: each for each in made if isinstance(each, Case)}.values())
    loaded = runner.load(distinct)
    tried.missing += [each for each in made if isinstance(each, Missing)]
    tried.missing += [Missing(each.operator) for each in distinct if each not in loaded]
    return loaded


def _imported(runner: Runner, cases: Sequence[Case], sides: Sides) -> list[Trial]:
    results = (runner.convert(cases, each) for each in (sides.base, sides.head))
    return [Trial(*each) for each in zip(cases, *results, strict=True)]


def _confirmed(runner: Runner, judged: list[Judged], sides: Sides) -> list[Judged]:
    """A regression must happen again in a new process, as chance or the machine may cause one."""
    alike: dict[tuple[Symptom, str], list[Judged]] = {}
    for each in sorted(judged, key=lambda each: each.rank):
        if each.finding is Finding.REGRESSED:
            alike.setdefault(sides.cause(each.trial), []).append(each)
    doubted: set[tuple[int, ...]] = set()
    for group in alike.values():
        if _is_inherited(runner, group[0].trial, sides):
            doubted.update(each.rank for each in group)
            continue
        for number, each in enumerate(group):
            if number < _CONFIRMATIONS and _recurs(runner, each.trial, sides):
                break
            doubted.add(each.rank)
    return [e._replace(finding=Finding.UNDECIDED) if e.rank in doubted else e for e in judged]


def _is_inherited(runner: Runner, trial: Trial, sides: Sides) -> bool:
    """Newly supported, it only gets as far as a crash that the base has on a simpler case."""
    if not trial.base.is_refused or not trial.head.failure or trial.case.operator.is_new:
        return False
    simpler = runner.load(runner.simpler(trial.case))
    imported = list(zip(simpler, runner.convert(simpler, sides.base), strict=True))
    crashes = (each for each in runner.run(imported, sides.base) if each.failure)
    return symptom_of(trial) in map(error_symptom, crashes)


def _recurs(runner: Runner, trial: Trial, sides: Sides) -> bool:
    results = (runner.run_alone(trial.case, e, is_patient=True) for e in (sides.base, sides.head))
    again = Trial(trial.case, *results)
    return judge(again) is Finding.REGRESSED and symptom_of(again) == symptom_of(trial)
