"""Groups the failed cases of operators by symptom, and describes each group by its smallest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from reviewer.engine.caches import digest
from reviewer.validation import blame
from reviewer.validation.batch import BatchResult, Judged
from reviewer.validation.causes import cause_of, fault_of
from reviewer.validation.change.operators import versions_of
from reviewer.validation.change.versions import Version
from reviewer.validation.comparison import Comparison
from reviewer.validation.execution.supervisor import WorkerError
from reviewer.validation.naming import full_name
from reviewer.validation.report import CaseFailure
from reviewer.validation.shrink import separate_bugs, shrink
from reviewer.validation.symptoms import symptom_of, worst_mismatch
from reviewer.validation.trial import Trial
from reviewer.validation.verdict import PASSED, Verdict, is_cut_short, judge, worse_mismatches
from reviewer.worker.protocol import CPU, Reproducer

_TRIES_FOR_A_REGRESSION = 30
# Fewer tries, since an audit has hundreds of failures and starts each from its smallest case.
_TRIES_IN_AN_AUDIT = 12
# A limit on the scripts of old failures, which `validate` does not shrink.
_MAX_OLD_SCRIPT = 8000


@dataclass
class Group:
    """Cases with one symptom, the simplest first. `trial` and `batch` belong to the first.

    `features` tell the group from an earlier one with wrong values for the same operator.
    """

    symptom: str
    trial: Trial
    batch: BatchResult
    members: list[Judged] = field(default_factory=list)
    features: Sequence[str] = ()

    @property
    def first(self) -> Judged:
        return self.members[0]

    @property
    def is_new(self) -> bool:
        return self.first.verdict is Verdict.REGRESSED


class Shrunk(NamedTuple):
    trial: Trial
    reproducer: Reproducer
    is_right_on_cpu: bool


class Triage:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._change = comparison.change
        self._frontend = comparison.frontend

    def groups(self, batches: Sequence[BatchResult]) -> list[Group]:
        groups: dict[str, Group] = {}
        failed = [(*each, batch) for batch in batches for each in self._failed(batch)]
        for judged, trial, batch in sorted(failed, key=lambda each: each[0].rank):
            name = self.name(trial, is_new=judged.verdict is Verdict.REGRESSED)
            groups.setdefault(name, Group(name, trial, batch)).members.append(judged)
        return list(groups.values())

    def examine(self, group: Group) -> list[tuple[Group, Shrunk]]:
        """Shrink the group's case, which may split the group into several bugs. Called in a job."""
        comparison, trial = self._comparison, group.trial
        if group.is_new:
            trial = shrink(comparison, trial, _TRIES_FOR_A_REGRESSION)
        elif not self._change and symptom_of(trial).kind == "wrong-values":
            return [(e, self.with_script(e, e.trial)) for e in self._separate_bugs(group)]
        elif not self._change and not trial.head.has_hung:
            trial = shrink(comparison, trial, _TRIES_IN_AN_AUDIT)
        return [(group, self.with_script(group, trial))]

    def _separate_bugs(self, group: Group) -> Iterator[Group]:
        for number, (trial, members) in enumerate(
            separate_bugs(
                group.members, partial(shrink, self._comparison, tries=_TRIES_IN_AN_AUDIT)
            )
        ):
            features = trial.case.info.features if number else ()
            symptom = _with_features(group.symptom, features)
            yield Group(symptom, trial, group.batch, members, features)

    def with_script(self, group: Group, trial: Trial) -> Shrunk:
        comparison = self._comparison
        ignored = []
        if group.is_new:
            worse = {each.where for each in worse_mismatches(trial.before, trial.head)}
            ignored = [each.where for each in trial.before.mismatches if each.where not in worse]
        reproducer = Reproducer("", "", "", "")
        with suppress(WorkerError):  # Report the failure even without a script.
            reproducer = comparison.executor.sources.reproducer(trial, ignored)
        on_cpu = trial.target != CPU and comparison.run_alone(trial.case, comparison.head, CPU)
        return Shrunk(trial, reproducer, bool(on_cpu and on_cpu.has_passed))

    def describe(self, group: Group, shrunk: Shrunk) -> CaseFailure:
        trial, (script, summary, inputs, right), is_right_on_cpu = shrunk
        subject, symptom, mismatch = trial.case.subject, symptom_of(trial), worst_mismatch(trial)
        error = trial.head.failure.message if trial.head.failure else ""
        operator, others = trial.case.operator, {e.trial.case.operator for e in group.members}
        failure = CaseFailure(
            operator,
            subject.route,
            symptom.kind,
            symptom.stage,
            len(group.members),
            _detail(trial, is_new=group.is_new),
            group.symptom,
            model=summary,
            inputs=mismatch.inputs if mismatch else inputs,
            right=mismatch.right if mismatch else right,
            wrong=mismatch.wrong if mismatch else error,
            reproducer=script or None,
            frontend_line=self.frontend_line(trial),
            other_operators=sorted(others - {operator}),
            rank=list(group.first.rank),
            target=trial.target.name,
            is_right_on_cpu=is_right_on_cpu,
        )
        if origin := next(
            filter(None, (e.trial.case.info.provenance for e in group.members)), None
        ):
            place = f"{origin.test.partition('::')[0]}:{origin.handed.line}"
            failure = replace(failure, test=origin.test, test_line=place)
        if self._change is None:
            cause = cause_of(subject._replace(name=operator), trial.head, self.version)
            return replace(
                failure,
                operator=full_name(subject.route, operator),
                detail=mismatch.text if mismatch else error,
                wrong=mismatch.wrong if mismatch else "",
                fault=fault_of(trial.head),
                cause=_with_features(cause, group.features),
            )
        if not group.is_new:
            return failure if len(script) <= _MAX_OLD_SCRIPT else replace(failure, reproducer=None)
        if trial.is_approved and origin:
            place = f"{subject.name}:{origin.edited_line}"
            return replace(
                failure, changed_line=place, changed_code=origin.edited_code, is_approved=True
            )
        passed = (each.trial for each in group.batch.judged if each.verdict in PASSED)
        passes = Counter(key for each in passed for key in blame.places_run(self._change, each))
        line, is_deletion = blame.suspect(self._change, trial, failure.frontend_line, passes)
        code = line and self._frontend.text_at(line)
        return replace(failure, changed_line=line, changed_code=code, is_deletion=is_deletion)

    def frontend_line(self, trial: Trial) -> str | None:
        """Where the head's error came through. If that is shared code, the converter's line."""
        comparison, failure, route = self._comparison, trial.head.failure, trial.case.subject.route
        if failure is None or not (line := failure.frontend_line):
            return None
        is_ours = failure.starts_in_frontend or (self._change and self._change.has_written(line))
        if is_ours or not blame.is_in_dispatch_code(self.version, route, line):
            return line
        executor = comparison.executor
        with suppress(WorkerError):
            returns = executor.workspace.pool.run(
                lambda: executor.trace_returns(trial.case, comparison.head)
            )
            return blame.last_converter_line(self.version, route, returns) or line
        return line

    @cached_property
    def version(self) -> Version:
        return versions_of(self._change)[1] if self._change else Version(self._frontend)

    def _failed(self, batch: BatchResult) -> Iterator[tuple[Judged, Trial]]:
        improved = batch.improved
        for each in batch.judged:
            subject, info = each.subject, each.trial.case.info
            if subject.is_model or not each.is_relevant or each.verdict is Verdict.UNDECIDED:
                continue
            if each.verdict is Verdict.REGRESSED:
                yield each, each.trial
            elif self._change is None:
                if each.verdict in (Verdict.ALREADY_WRONG, Verdict.STILL_REFUSED):
                    yield each, each.trial
            elif (subject.is_directly_changed or subject in improved) and not info.is_optional:
                yield from [(each, e) for e in each.trials if _shows_old_failure(e)][:1]

    def name(self, trial: Trial, *, is_new: bool) -> str:
        subject, symptom = trial.case.subject, symptom_of(trial)
        target = [trial.target.name] if trial.target != CPU else []
        if self._change is None:
            return digest(subject.route, trial.case.operator, *map(str, symptom), *target)[:16]
        scope = f"old {trial.case.operator}"
        if is_new and trial.is_approved and (origin := trial.case.info.provenance):
            scope = f"{origin.test.partition('[')[0]} {origin.operator}"
        elif is_new:
            symptom, scope = blame.cause_of_regression(self._change, trial)
        # Use the line's text, since a later push may change its number.
        line = self._frontend.text_at(symptom.frontend_line) if symptom.frontend_line else ""
        parts = symptom.kind, symptom.stage, line, symptom.error, scope
        return digest(subject.route, *parts, *target)[:16]


def _with_features(name: str, features: Sequence[str]) -> str:
    return digest(name, *features)[:16] if features else name


def _shows_old_failure(trial: Trial) -> bool:
    """Whether it fails with both versions.

    A refusal counts, as it may come from a misread operand.
    """
    if trial.head.is_refused:
        return judge(trial) is Verdict.STILL_REFUSED
    is_doubtful = is_cut_short(trial) or trial.head.was_hurried
    return trial.head.is_broken and not trial.before.has_passed and not is_doubtful


def _detail(trial: Trial, *, is_new: bool) -> str:
    symptom, mismatch = symptom_of(trial), worst_mismatch(trial)
    if mismatch:
        what = mismatch.text
    elif symptom.kind == "refused":
        was_right = "a model that was converted rightly is now refused"
        return was_right if is_new else "a valid model is refused as unsupported"
    else:
        what = f"it now fails at {symptom.stage}" if is_new else f"it fails at {symptom.stage}"
    if is_new and trial.is_approved:
        return f"the test passes, but its model is wrong: {what.replace('it now ', 'it ')}"
    if is_new and judge(trial) is Verdict.WORSE:
        return f"{what}, which is clearly worse than what was wrong before"
    if is_new and trial.before.is_refused and not trial.case.subject.is_new:
        return f"{what}, where it was refused as unsupported"
    return what
