"""Groups failed cases by symptom, and describes each group by its smallest case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reviewer.engine.caches import digest
from reviewer.validation.probes.batch import Judged, Tried
from reviewer.validation.probes.judging import Finding, Symptom, symptom_of, worst_mismatch
from reviewer.validation.probes.outcomes import Trial
from reviewer.validation.probes.runner import Runner
from reviewer.validation.probes.shrinking import shrink_regression
from reviewer.validation.probes.sides import Sides
from reviewer.validation.results import ProbeFailure

# An old failure is not shrunk, and there may be hundreds.
_MAX_OLD_SCRIPT = 8000
# A converter that misreads an operand often refuses what it was written to take.
_OLD = Finding.ALREADY_WRONG, Finding.STILL_REFUSED


@dataclass
class Group:
    """`passes` is from the batch of the `first` case."""

    symptom: str
    first: Judged
    passes: Mapping[object, int]
    operators: list[str] = field(default_factory=list)

    @property
    def is_new(self) -> bool:
        return self.first.finding is Finding.REGRESSED


def group_failures(batches: Sequence[Tried], route: str, sides: Sides) -> list[Group]:
    groups: dict[str, Group] = {}
    for judged, tried in sorted(_failed(batches), key=lambda each: each[0].rank):
        operator = judged.trial.case.operator.name
        if judged.finding is Finding.REGRESSED:
            name = _name(route, *sides.cause(judged.trial), sides)
        else:
            name = _name(route, symptom_of(judged.trial), f"old {operator}", sides)
        groups.setdefault(name, Group(name, judged, tried.passes)).operators.append(operator)
    return list(groups.values())


def describe(runner: Runner, group: Group, sides: Sides) -> ProbeFailure:
    trial = group.first.trial
    hangs = runner.has_hung = trial.head.has_hung
    if group.is_new:
        trial = shrink_regression(runner, trial, sides)
    symptom, mismatch, failure = symptom_of(trial), worst_mismatch(trial), trial.head.failure
    ignored = [each.where for each in trial.base.mismatches if group.is_new]
    script, summary, inputs, right = runner.reproducer(trial.case, ignored, hangs=hangs)
    line = sides.suspect(trial, group.passes) if group.is_new else None
    name = trial.case.operator.name
    return ProbeFailure(
        name,
        runner.route,
        symptom.kind,
        symptom.stage,
        len(group.operators),
        _detail(trial, symptom, is_new=group.is_new),
        group.symptom,
        model=summary,
        inputs=mismatch.inputs if mismatch else inputs,
        right=mismatch.right if mismatch else right,
        wrong=mismatch.wrong if mismatch else failure.message if failure else "",
        reproducer=script if group.is_new or len(script) <= _MAX_OLD_SCRIPT else None,
        frontend_line=symptom.frontend_line,
        changed_line=line,
        changed_code=line and sides.change.head.text_at(line),
        other_operators=sorted(set(group.operators) - {name}),
        rank=list(group.first.rank),
    )


def _failed(batches: Sequence[Tried]) -> Iterator[tuple[Judged, Tried]]:
    for tried in batches:
        for each in tried.relevant:
            case = each.trial.case
            is_worth_a_word = case.operator.is_placed and not case.is_optional
            is_old = each.finding in _OLD and is_worth_a_word
            if is_old or each.finding is Finding.REGRESSED:
                yield each, tried


def _name(route: str, symptom: Symptom, scope: str, sides: Sides) -> str:
    """By a line's text and not its number, which any later push may change."""
    line = symptom.frontend_line and sides.change.head.text_at(symptom.frontend_line)
    return digest(route, symptom.kind, symptom.stage, line or "", symptom.error, scope)[:16]


def _detail(trial: Trial, symptom: Symptom, *, is_new: bool) -> str:
    if mismatch := worst_mismatch(trial):
        what = mismatch.text
    elif symptom.kind == "refused":
        was_right = "a model that was converted rightly is now refused"
        return was_right if is_new else "a valid model is refused as unsupported"
    else:
        what = f"it {'now ' * is_new}fails at {symptom.stage}"
    was_refused = is_new and trial.base.is_refused and not trial.case.operator.is_new
    return what + ", where it was refused as unsupported" * was_refused
