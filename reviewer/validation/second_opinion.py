"""Extra checks before a failure counts, since one trial may mislead. Called in a job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.comparison import Comparison
from reviewer.validation.plan import RUNS_PER_BATCH
from reviewer.validation.symptoms import Symptom, symptom_of
from reviewer.validation.trial import SavedCase, Slot, Subject, Trial
from reviewer.validation.verdict import (
    AGAINST_THE_CHANGE,
    Verdict,
    decisive,
    judge,
    worse_mismatches,
)
from reviewer.worker.protocol import CPU
from reviewer.worker.routes import ROUTES

# A vote takes up to this many of a subject's cases, from its first few batches.
_MAX_SAMPLED_CASES = 20
_BATCHES_SEARCHED = 10
# Unless the base ignored an input, it must have been wrong this many times as often as right.
_ODDS_OF_LUCK = 3


def recurs(comparison: Comparison, trial: Trial) -> bool:
    """Retry a failure in a new process, and check that the base still does as it did."""
    is_transient = trial.head.failure is not None and trial.head.failure.is_transient
    if not trial.case.info.is_small and not is_transient:
        return True  # A large case already ran alone.
    head, base = (
        each and comparison.run_alone(trial.case, each, trial.target, use_cache=not is_transient)
        for each in (comparison.head, comparison.base)
    )
    assert head
    again = trial._replace(base=base, head=head)
    # Any regression will do: a bad access may crash once, and give wrong values the next time.
    if base:
        return judge(again) in AGAINST_THE_CHANGE
    return judge(again) is judge(trial) and symptom_of(again) == symptom_of(trial)


def is_inherited(comparison: Comparison, trial: Trial) -> bool:
    """Whether the case now gets further, but to a fault that the base has on a simpler case."""
    case, base, change = trial.case, comparison.base, comparison.change
    gets_further = trial.before.is_refused or (trial.before.failure and trial.head.results)
    if not (base and change and gets_further and case.info.is_small):
        return False
    simpler = [] if case.subject.is_new else comparison.executor.sources.simpler(case)
    outcomes = comparison.executor.execute(simpler, base, trial.target)
    old = (Trial(each, outcome, outcome) for each, outcome in zip(simpler, outcomes, strict=True))
    symptoms = (_by_text(symptom_of(each), change.base) for each in old if each.head.is_broken)
    return _by_text(symptom_of(trial), change.head) in symptoms


def was_luck(comparison: Comparison, trial: Trial) -> bool:
    """Whether the base got this refused case right by luck: it is mostly wrong on similar ones."""
    assert comparison.base
    alike = (
        (each.case, each.before)
        for each in _sample(comparison, trial.case.subject)
        if each.head.is_refused and symptom_of(each) == symptom_of(trial)
    )
    outcomes = comparison.executor.finish(
        [*islice(alike, _MAX_SAMPLED_CASES)], comparison.base, CPU
    )
    if trial.before.ignores_an_input:
        right = sum(each.has_passed and each.ignores_an_input for each in outcomes)
        return sum(each.is_broken for each in outcomes) >= max(right, 1)
    right = sum(each.has_passed for each in outcomes)
    return sum(bool(each.clear_mismatches) for each in outcomes) >= _ODDS_OF_LUCK * max(right, 1)


def is_mostly_worse(comparison: Comparison, subject: Subject) -> bool:
    """Whether more of the subject's cases got worse than better.

    A partial fix changes the results that stay wrong, and by chance some of them get worse.
    """
    if subject.is_suite:  # A test's model has no similar cases to sample.
        return False
    differing = (each for each in _sample(comparison, subject) if each.head.ir != each.before.ir)
    votes: Counter[Verdict] = Counter()
    for trial in map(decisive, comparison.run([*islice(differing, _MAX_SAMPLED_CASES)])):
        verdict = judge(trial)
        is_nearer = verdict is Verdict.ALREADY_WRONG and worse_mismatches(trial.head, trial.before)
        votes[Verdict.IMPROVED if is_nearer else verdict] += 1
    return max(votes[Verdict.WORSE] + votes[Verdict.REGRESSED], 1) > votes[Verdict.IMPROVED]


def _by_text(symptom: Symptom, frontend: FrontendPackage) -> Symptom:
    """The symptom with its line's text in place of its number, which differs between versions."""
    line = symptom.frontend_line
    return symptom._replace(frontend_line=line and frontend.text_at(line))


def _sample(comparison: Comparison, subject: Subject) -> Iterator[Trial]:
    """The subject's first cases, imported. They are the same whichever batch or shard asks."""
    size = RUNS_PER_BATCH * ROUTES[comparison.frontend.ir][subject.route].imports_per_run
    starts = range(0, size * _BATCHES_SEARCHED, size)
    if subject.is_suite:
        return
    for numbers in [range(1)] if subject.is_model else (range(e, e + size) for e in starts):
        made = comparison.cases([Slot(subject, each) for each in numbers])
        cases = {each.info.identity: each for each in made if isinstance(each, SavedCase)}
        trials = comparison.imported(list(cases.values()))
        yield from (each for each in trials if not each.case.info.is_optional)
