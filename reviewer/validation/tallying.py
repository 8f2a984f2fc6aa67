"""Counts what became of each operator's cases."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from reviewer.validation.batch import BatchResult, Judged
from reviewer.validation.blame import coverage_of
from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.naming import full_name
from reviewer.validation.report import Tally, in_line_order
from reviewer.validation.symptoms import error_words
from reviewer.validation.trial import Subject, Trial
from reviewer.validation.verdict import COMPARED


def tallies_of(
    batches: Sequence[BatchResult], ir: str, change: FrontendChange | None
) -> list[Tally]:
    judged: defaultdict[Subject, list[Judged]] = defaultdict(list)
    others: defaultdict[Subject, Counter[str]] = defaultdict(Counter)
    reasons = {}
    for batch in batches:
        for each in batch.judged:
            judged[each.subject].append(each)
        for subject in batch.skipped:
            others[subject]["skipped"] += 1
        for subject, reason, failure, has_raised in batch.missing:
            others[subject]["without_oracle"] += not (reason or has_raised)
            if failure and (has_raised or failure.is_transient):
                reasons[subject] = f"generating one failed ({failure.message})"
            elif reason:
                reasons[subject] = reason
    return [
        replace(
            _tally(each, judged[each], others[each], change),
            ir=ir,
            why_no_cases=None if judged[each] else reasons.get(each),
        )
        for each in sorted(e for e in {*judged, *others} if not e.is_model)
    ]


def _tally(
    subject: Subject, judged: Sequence[Judged], counts: Counter[str], change: FrontendChange | None
) -> Tally:
    relevant = [each for each in judged if each.is_relevant]
    counts["unaffected"] = len(judged) - len(relevant)
    lines: set[str] = set()
    for each in relevant:
        trial = each.trial
        counts[each.verdict.value] += 1
        counts["with_new_ir"] += bool(change and trial.head.ir and not trial.has_same_ir)
        counts["compiled"] += any(e.ir and e.is_finished for e in (trial.before, trial.head))
        counts["ran_on_gpu"] += any(e.ran_on_gpu for e in each.trials)
        counts["compiled_for_cuda"] += any(
            e.target.architecture and e.head.is_compiled for e in each.trials
        )
        if change and each.verdict in COMPARED:
            lines |= change.lines_run(coverage_of(trial))
    cuda = next((e.target for each in judged for e in each.trials if e.target.architecture), None)
    return Tally(
        subject.name if change or subject.is_suite else full_name(subject.route, subject.name),
        subject.route,
        subject.is_directly_changed,
        None,
        in_line_order(lines),
        **counts,
        ir="",
        is_suite=subject.is_suite,
        architecture=cuda.architecture if cuda else None,
        gpu=cuda.device if cuda else None,
        refusals=[] if change else _refusals(relevant),
        narrowing_casts=sorted({e for each in relevant for e in _new_narrowing_casts(each.trial)}),
    )


def _new_narrowing_casts(trial: Trial) -> set[str]:
    """If the base gave no IR, only a case without features surely does not ask for the cast."""
    if trial.base is None or (trial.base.ir is None and trial.case.info.features):
        return set()
    return {*trial.head.narrowing_casts} - {*trial.base.narrowing_casts}


def _refusals(judged: Sequence[Judged]) -> list[str]:
    """Each of the frontend's reasons once."""
    heads = (each.trial.head for each in reversed(judged))
    messages = (each.failure.message for each in heads if each.failure and each.is_refused)
    return sorted({" ".join(error_words(each)): each for each in messages}.values())
