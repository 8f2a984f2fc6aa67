"""Tries one batch: imports every case with both versions, and runs the most informative ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewer.validation.blame import cause_of_regression, is_relevant, places_run
from reviewer.validation.comparison import Comparison
from reviewer.validation.plan import Batch
from reviewer.validation.second_opinion import is_inherited, is_mostly_worse, recurs, was_luck
from reviewer.validation.selection import choose
from reviewer.validation.symptoms import symptom_of
from reviewer.validation.trial import Missing, SavedCase, Subject, Trial
from reviewer.validation.verdict import (
    AGAINST_THE_CHANGE,
    Verdict,
    decisive,
    is_cut_short,
    is_unexported,
    judge,
)
from reviewer.worker.protocol import Failure

_FIRST_RUNS = 4
_CONFIRMATIONS = 3


class Judged(NamedTuple):
    """A case with its verdict.

    `trials` has one for each target, and `trial` is the one that gave the `verdict`. A case
    `is_relevant` if it ran changed code, or came out otherwise than before. `position` is the
    batch's number and the case's index in it. `skew` is the version mismatch, if any, that kept it
    from being compared.
    """

    trial: Trial
    verdict: Verdict
    trials: Sequence[Trial]
    is_relevant: bool
    position: tuple[int, int]
    skew: Failure | None = None

    @property
    def subject(self) -> Subject:
        return self.trial.case.subject

    @property
    def is_wrong(self) -> bool:
        """Whether the head fails on it, other than through version skew or a lack of resources.

        With a change, a failure of TVM's own pipeline to compile for CUDA is reported separately.
        """
        crashes = (each for each in self.trials if each.head.is_compiled and each.head.failure)
        trial = next(crashes, self.trial)
        fails = trial.head.is_broken or trial.head.is_refused
        return fails and not self.skew and not is_cut_short(trial)

    @property
    def rank(self) -> tuple[int, ...]:
        """Sort key. The best example of a symptom is small, has data, and was right before."""
        base, info = self.trial.base, self.trial.case.info
        is_dull = info.has_empty_input or self.trial.has_weak_script
        # A model from the repository's tests ranks last, as it gets no script.
        oddity = 4 * self.subject.is_suite + 2 * (base is None or not base.has_passed) + is_dull
        return oddity, info.size, *self.position


@dataclass
class BatchResult:
    """`skipped` has a subject for each case that was a repeat, or optional and not wanted."""

    judged: list[Judged] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)
    skipped: list[Subject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def improved(self) -> set[Subject]:
        """The operators and models that have an improved case."""
        subjects = (each.subject for each in self.judged if each.verdict is Verdict.IMPROVED)
        return {each for each in subjects if not each.is_suite}


def try_batch(comparison: Comparison, batch: Batch) -> BatchResult:
    made = comparison.cases(batch.slots)
    # An audit keeps a case with uninformative outputs, since it may still crash.
    if comparison.change:
        made = list(map(_unless_no_evidence, made))
    takes_optional = comparison.executor.workspace.options.include_optional
    cases: dict[str, SavedCase] = {}
    skipped = []
    for case in (each for each in made if isinstance(each, SavedCase)):
        if case.info.identity in cases or (case.info.is_optional and not takes_optional):
            skipped.append(case.subject)
        else:
            cases[case.info.identity] = case
    result = try_cases(comparison, list(cases.values()), batch.runs, batch.number)
    result.missing += [each for each in made if isinstance(each, Missing)]
    result.skipped += skipped
    if result.missing and not result.judged and not batch.subject.is_model:
        comparison.executor.sources.self_test(batch.subject)
    return result


def try_cases(
    comparison: Comparison, cases: Sequence[SavedCase], runs: int, number: int = 0
) -> BatchResult:
    attempt = _Attempt(comparison, cases, number)
    attempt.run_most_informative(runs)
    attempt.find_what_is_still_wrong(runs)
    return attempt.result()


class _Attempt:
    def __init__(self, comparison: Comparison, cases: Sequence[SavedCase], number: int) -> None:
        self._comparison = comparison
        self._change = comparison.change
        self._notes: list[str] = []
        self._judged = {
            trial.case.file: self._judge([trial], is_relevant(self._change, trial), (number, index))
            for index, trial in enumerate(comparison.imported(cases))
        }

    def run_most_informative(self, runs: int) -> None:
        wanted = [each.trial for each in self._judged.values() if self._is_worth_running(each)]
        # Importing was enough to decide these.
        finished = [each for each in self._judged.values() if each.trial.is_finished]
        chosen = self._choose(wanted, runs) if self._change else wanted
        # Run in growing chunks, and stop at the first regression: the rest would mostly repeat it.
        may_regress = self._change and not all(each.has_same_ir for each in chosen)
        size = _FIRST_RUNS if may_regress and not chosen[0].case.subject.is_suite else len(chosen)
        while True:
            self._confirm_failures([*finished, *self._run(chosen[:size])])
            finished, chosen, size = [], chosen[size:], 2 * size
            if not chosen or any(e.verdict is Verdict.REGRESSED for e in self._judged.values()):
                return

    def find_what_is_still_wrong(self, runs: int) -> None:
        """Run the improved operators' unchanged cases too, to show what the fix misses."""
        improved = BatchResult(list(self._judged.values())).improved
        ours = [
            each.trial
            for each in self._judged.values()
            if each.subject in improved and not each.trial.case.info.is_optional
        ]
        unrun = [each for each in ours if each.has_same_ir and not each.is_finished]
        self._run(self._choose(unrun, runs))
        for file in (each.case.file for each in ours):
            if self._judged[file].verdict is Verdict.ALREADY_WRONG:
                self._judged[file] = self._judged[file]._replace(is_relevant=True)

    def result(self) -> BatchResult:
        result = BatchResult(notes=self._notes)
        for each in self._judged.values():
            if is_unexported(each.trial):
                failure = each.trial.head.failure or each.trial.before.failure
                result.missing.append(Missing(each.subject, None, failure))
            else:
                result.judged.append(each)
        return result

    def _is_worth_running(self, judged: Judged) -> bool:
        """A case with unchanged IR can show only an old bug, so it is not always run."""
        trial, subject = judged.trial, judged.subject
        if trial.is_finished:
            return False
        if not trial.has_same_ir or trial.is_approved:
            return True
        return subject.always_runs and (judged.is_relevant or subject.is_model)

    def _choose(self, trials: Sequence[Trial], runs: int) -> list[Trial]:
        chosen = choose(trials, runs, lambda each: places_run(self._change, each))
        # Drop optional cases with unchanged IR: their old failures are never reported.
        return [e for e in chosen if not (e.has_same_ir and e.case.info.is_optional)]

    def _run(self, trials: Sequence[Trial]) -> list[Judged]:
        for ran in self._comparison.run(trials):
            known = self._judged[file := ran[0].case.file]
            self._judged[file] = self._judge(ran, known.is_relevant, known.position)
        return [self._judged[each.case.file] for each in trials]

    def _judge(self, trials: Sequence[Trial], relevant: bool, position: tuple[int, int]) -> Judged:
        trial = decisive(trials)
        relevant |= trial.is_approved and trial.head.is_broken
        skew = self._comparison.skew_in(trial) if relevant or trial.case.subject.is_model else None
        verdict = Verdict.UNDECIDED if skew else judge(trial)
        return Judged(trial, verdict, trials, relevant, position, skew)

    def _confirm_failures(self, judged: Sequence[Judged]) -> None:
        """Group the failures by symptom, and confirm each group on its simplest cases."""
        alike: dict[object, list[Judged]] = {}
        for each in sorted(judged, key=lambda each: (each.trial.head.was_hurried, each.rank)):
            if self._change and each.verdict in AGAINST_THE_CHANGE:
                key = each.verdict, each.trial.target, cause_of_regression(self._change, each.trial)
                alike.setdefault(key, []).append(each)
            elif not self._change and each.verdict is Verdict.ALREADY_WRONG:
                alike.setdefault((each.trial.target, symptom_of(each.trial)), []).append(each)
        for group in alike.values():
            self._confirm(group)

    def _confirm(self, group: list[Judged]) -> None:
        comparison, verdict = self._comparison, group[0].verdict
        if not (group := self._without_inherited(group)):
            return
        # Look for a case that fails alone: state that leaks between nodes also fails the other
        # cases in its process.
        failure = group[0].trial.head.failure
        tried = enumerate(group[:_CONFIRMATIONS] if failure and failure.is_transient else group)
        flaky = next((n for n, each in tried if recurs(comparison, each.trial)), len(group))
        unproven = group[:flaky] + [e for e in group[flaky + 1 :] if e.trial.head.was_hurried]
        self._settle(unproven, Verdict.UNDECIDED)
        group = [each for each in group[flaky:] if each not in unproven]
        if verdict is Verdict.WITHDRAWN:
            group = self._without_lucky(group)
        elif verdict is Verdict.WORSE:
            group = self._without_mostly_better(group)
        if verdict in AGAINST_THE_CHANGE:
            self._settle(group, Verdict.REGRESSED)

    def _without_inherited(self, group: list[Judged]) -> list[Judged]:
        """Drop failures that the base has on a simpler case, and return the rest.

        An old crash excuses the whole group, but old wrong values excuse only their own operator.
        """
        while group and is_inherited(self._comparison, (first := group[0]).trial):
            others = [e for e in group if e.subject != first.subject and first.trial.head.results]
            self._settle([each for each in group if each not in others], Verdict.UNDECIDED)
            group = others
        return group

    def _without_lucky(self, group: list[Judged]) -> list[Judged]:
        """Drop refusals of cases that were right by luck, up to the first that really worked."""
        while group and was_luck(self._comparison, first := group[0].trial):
            assert first.head.failure
            self._notes.append(
                f"`{first.case.subject.name}` now refuses models that the base mostly got wrong,"
                f" and got right only by luck: {first.head.failure.message.rstrip('.')}."
            )
            kind = _luck_key(first)
            self._settle([e for e in group if _luck_key(e.trial) == kind], Verdict.UNDECIDED)
            group = [each for each in group if _luck_key(each.trial) != kind]
        return group

    def _without_mostly_better(self, group: list[Judged]) -> list[Judged]:
        while group and not is_mostly_worse(self._comparison, subject := group[0].subject):
            self._settle([each for each in group if each.subject == subject], Verdict.ALREADY_WRONG)
            group = [each for each in group if each.subject != subject]
        return group

    def _settle(self, group: Sequence[Judged], verdict: Verdict) -> None:
        for each in group:
            self._judged[each.trial.case.file] = each._replace(verdict=verdict)


def _unless_no_evidence(case: SavedCase | Missing) -> SavedCase | Missing:
    if isinstance(case, SavedCase) and (reason := case.info.why_no_evidence):
        return Missing(case.subject, None, Failure("export", f"the model is no evidence: {reason}"))
    return case


def _luck_key(trial: Trial) -> tuple[Subject, bool]:
    return trial.case.subject, trial.before.ignores_an_input
