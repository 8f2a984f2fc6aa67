"""The driver: from the batches of one frontend to a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from reviewer.validation.batch import BatchResult, Judged, try_batch, try_cases
from reviewer.validation.blame import coverage_of
from reviewer.validation.change.diff import Coverage, Missed
from reviewer.validation.change.version_skew import ADVICE, skew_error
from reviewer.validation.comparison import Comparison
from reviewer.validation.diagnosis.diagnose import Diagnosis, diagnose
from reviewer.validation.execution.supervisor import WorkerError
from reviewer.validation.execution.toolchain import explain
from reviewer.validation.loading import files_that_no_longer_load
from reviewer.validation.model_results import audited_model, model_result
from reviewer.validation.plan import Batch
from reviewer.validation.report import (
    REGRESSED,
    CaseFailure,
    Gap,
    ModelResult,
    Tally,
    Validation,
    in_line_order,
)
from reviewer.validation.reproducers import with_final_scripts
from reviewer.validation.tallying import tallies_of
from reviewer.validation.triage import Triage
from reviewer.validation.trial import Missing, SavedCase, Subject
from reviewer.validation.verdict import COMPARED, Verdict, is_cut_short
from reviewer.worker.protocol import Failure

R = TypeVar("R", ModelResult, CaseFailure, Tally)


class Campaign:
    """Runs one frontend's batches and reports on them. Reported paths start with `folder`."""

    def __init__(self, comparison: Comparison, folder: str) -> None:
        self.comparison = comparison
        self.batches: list[BatchResult] = []
        self.unloadable: list[ModelResult] = []
        self._prefix = f"{folder}/".removeprefix("./")
        self._workspace = comparison.executor.workspace
        self._triage = Triage(comparison)
        # For requests that any worker can serve: a route whose worker is running anyway.
        self._route = "onnx"

    def run(self, batches: Sequence[Batch]) -> None:
        # Models take longest, so they start first.
        order = sorted(range(len(batches)), key=lambda each: not batches[each].subject.is_model)
        tasks = [partial(self._try, batches[each]) for each in order]
        done = dict(zip(order, self._run(tasks, [e.subject.route for e in batches]), strict=True))
        self.batches = [done[each] for each in range(len(batches))]
        if self.comparison.change is None:
            _drop_repeats(self.batches)

    def retry(self, cases: Sequence[SavedCase]) -> None:
        """Run only these cases, to see which of them still regress."""
        lazy = (each._replace(subject=each.subject._replace(always_runs=False)) for each in cases)
        tasks = [partial(try_cases, self.comparison, [each], 1) for each in lazy]
        self.batches = self._run(tasks, [each.subject.route for each in cases])

    def regressions(self) -> list[Judged]:
        """One regressed case for each symptom, and each regressed model."""
        models = (each for each in self._judged() if each.subject.is_model)
        probes = (each.first for each in self._triage.groups(self.batches))
        return [each for each in (*probes, *models) if each.verdict is Verdict.REGRESSED]

    def coverage(self) -> Coverage:
        """The places that were run by the cases that could be compared."""
        base: defaultdict[str, set[int]] = defaultdict(set)
        head: defaultdict[str, set[int]] = defaultdict(set)
        for each in filter(self._was_compared, self._judged()):
            for total, places in zip((base, head), coverage_of(each.trial), strict=True):
                for file in places:
                    total[file].update(places[file])
        return Coverage(base, head)

    def report(self) -> Validation:
        triage, change, ir = self._triage, self.comparison.change, self.comparison.frontend.ir
        groups = triage.groups(self.batches)
        progress = self._workspace.progress("failures examined", len(groups))
        examined = self._workspace.pool.map(triage.examine, groups, progress)
        failures = [(e.is_new, triage.describe(e, s)) for each in examined for e, s in each]
        diagnoses, blockers = diagnose(self.comparison, triage, self._worth_diagnosing(failures))
        failures += [(change is not None, each) for each in blockers]
        models = list(self._models(diagnoses))
        shown = {each.frontend_line for each in models if each.verdict == REGRESSED}
        shown |= {each.frontend_line for is_new, each in failures if is_new}
        models += [each for each in self.unloadable if each.frontend_line not in shown - {None}]
        coverage = self.coverage()
        described = with_final_scripts([self._with_paths(each) for _, each in failures])
        failures = [(is_new, each) for (is_new, _), each in zip(failures, described, strict=True)]
        return Validation(
            [self._with_paths(each) for each in models],
            [self._gap(each) for each in (change.gaps(coverage) if change else ())],
            list(self._notes()),
            [*self._problems(), *(_inconclusive_models(models) if change is None else ())],
            [self._gap(each) for each in (change.inner_gaps(coverage) if change else ())],
            [each for is_new, each in failures if is_new],
            [each for is_new, each in failures if not is_new],
            [self._with_paths(each) for each in tallies_of(self.batches, ir, change)],
            has_no_change=not (change and change.files),
        )

    def _run(
        self, tasks: Sequence[Callable[[], BatchResult]], routes: Sequence[str]
    ) -> list[BatchResult]:
        pool = self._workspace.pool
        self._route = routes[0] if routes else self._route
        if self.comparison.change or len(tasks) > 1:
            self._workspace.say("loading TVM")
        results = pool.map(
            lambda task: task(), tasks, self._workspace.progress("batches", len(tasks))
        )
        if self._workspace.options.shard.index == 1:
            self.unloadable = pool.run(
                partial(files_that_no_longer_load, self.comparison, self._route)
            )
        return results

    def _try(self, batch: Batch) -> BatchResult:
        subject = batch.subject
        try:
            return try_batch(self.comparison, batch)
        except WorkerError as error:
            if not self.comparison.executor.has_toolchain:
                raise
            if subject.is_model:
                return BatchResult(missing=[Missing(subject, None, error.failure)])
            cause = self.comparison.executor.sources.explain(subject, error.failure)
            problem = f"No probe could be generated for the {subject.route} route: {cause}"
            return BatchResult(problems=[problem])

    def _judged(self) -> Iterator[Judged]:
        return (each for batch in self.batches for each in batch.judged)

    def _was_compared(self, judged: Judged) -> bool:
        if judged.subject.is_model:
            return model_result(judged, "").verdict is not None
        # Refusing what was wrong is neither better nor worse, but its code did run.
        is_refusal = judged.trial.head.is_refused and not judged.skew
        return judged.is_relevant and (judged.verdict in COMPARED or is_refusal)

    def _worth_diagnosing(self, failures: Sequence[tuple[bool, CaseFailure]]) -> list[Judged]:
        """The models to search for blockers.

        If a probe has already shown a regression on a route, only models that the user named are.
        """
        models = [each for each in self._judged() if each.subject.is_model]
        if self.comparison.change is None:
            return [each for each in models if each.is_wrong or _has_hung_early(each)]
        shown = {failure.route for is_new, failure in failures if is_new}
        regressed = (each for each in models if each.verdict is Verdict.REGRESSED)
        return [e for e in regressed if e.subject.is_named or e.subject.route not in shown]

    def _models(self, diagnoses: Mapping[Subject, Diagnosis]) -> Iterator[ModelResult]:
        change, ir = self.comparison.change, self.comparison.frontend.ir
        for batch in self.batches:
            for subject, _, failure, _ in batch.missing:
                if subject.is_model and failure:
                    cause = explain(failure, self._workspace.options.python)
                    detail = f"It could not be exported: {cause}"
                    yield ModelResult(subject.name, ir, subject.route, None, detail, "export")
            for each in batch.judged:
                if each.subject.is_model and change is None:
                    yield audited_model(each, ir, diagnoses.get(each.subject))
                elif each.subject.is_model and change:
                    yield replace(
                        model_result(each, ir, diagnoses.get(each.subject)),
                        frontend_line=self._triage.frontend_line(each.trial),
                        changed_lines_run=in_line_order(change.lines_run(coverage_of(each.trial))),
                    )

    def _notes(self) -> Iterator[str]:
        yield from (note for batch in self.batches for note in batch.notes)
        if not self.comparison.executor.has_toolchain:
            return
        if note := self.comparison.executor.toolchain(self._route).note:
            yield note
        models = [each for each in self._judged() if each.subject.is_model]
        is_fruitless = (
            self.comparison.change and models and not any(map(self._was_compared, self._judged()))
        )
        if is_fruitless and self.comparison.skew(self._route).exists:
            yield f"The installed TVM is not this tree's, and may not fit; {ADVICE}."

    def _problems(self) -> Iterator[str]:
        python = self._workspace.options.python
        for batch in self.batches:
            yield from batch.problems
            for subject, _, failure, _ in batch.missing:
                if subject.is_model and failure and (subject.is_named or failure.is_transient):
                    cause = explain(failure, python)
                    yield f"`{subject.name}` by {subject.route} could not be exported: {cause}"
        yield from self._generator_errors()
        for each in filter(_was_cut_short, self._judged()):
            subject = each.subject
            what = f"`{subject.name}` by {subject.route} was" if subject.is_model else "Probes were"
            yield f"{what} cut short, perhaps for want of time, memory or disk."
        if skew := next((each.skew for each in self._judged() if each.skew), None):
            yield f"Some cases were not compared: {skew_error(skew, python)}."

    def _generator_errors(self) -> Iterator[str]:
        """A problem for each line at which a case generator raised."""
        alike: dict[object, list[tuple[Subject, Failure]]] = {}
        for batch in self.batches:
            for subject, _, failure, has_raised in batch.missing:
                if has_raised and failure and not subject.is_model:
                    alike.setdefault((subject.route, failure.origin), []).append((subject, failure))
        for group in alike.values():
            (subject, failure), others = group[0], len({each for each, _ in group}) - 1
            names = f"`{subject.name}` and {others} more" if others else f"`{subject.name}`"
            yield (
                f"Generating probes of {names} by {subject.route} failed at `{failure.origin}`:"
                f" {self.comparison.executor.sources.explain(subject, failure)}"
            )

    def _gap(self, missed: Missed) -> Gap:
        file, lines, what = missed
        return Gap(self._prefix + file, lines[0], lines[-1], what)

    def _with_paths(self, record: R) -> R:
        names = "frontend_line", "changed_line", "converter_line"
        lines = {name: vars(record).get(name) for name in names}
        # This is a line of a test, whose path is complete already.
        if vars(record).get("is_approved"):
            del lines["changed_line"]
        paths: dict[str, Any] = {name: self._prefix + line for name, line in lines.items() if line}
        if ran := vars(record).get("changed_lines_run"):
            paths["changed_lines_run"] = [self._prefix + each for each in ran]
        return replace(record, **paths)


def _inconclusive_models(models: Sequence[ModelResult]) -> list[str]:
    """A problem for each model that ran in an audit, but can be called neither right nor wrong."""
    inconclusive = (each for each in models if each.verdict is None and each.ran_on)
    return [f"`{each.model}` by {each.route} shows nothing." for each in inconclusive]


def _has_hung_early(judged: Judged) -> bool:
    """Whether it hung while importing or compiling.

    Unlike a slow run, that may be a node's fault.
    """
    return judged.trial.head.has_hung and not judged.trial.head.is_compiled


def _was_cut_short(judged: Judged) -> bool:
    failure, is_small = judged.trial.head.failure, judged.trial.case.info.is_small
    is_unconfirmed = judged.verdict is Verdict.UNDECIDED and failure and failure.is_shortage
    is_short = any(map(is_cut_short, judged.trials)) or bool(is_unconfirmed and not is_small)
    return is_short and not judged.subject.is_suite


def _drop_repeats(batches: Sequence[BatchResult]) -> None:
    """Two batches of an operator may have drawn the same case. An audit counts it once."""
    seen = set()
    for batch in batches:
        judged, batch.judged = batch.judged, []
        for each in judged:
            if (key := (each.subject, each.trial.case.info.identity)) in seen:
                batch.skipped.append(each.subject)
            else:
                batch.judged.append(each)
                seen.add(key)
