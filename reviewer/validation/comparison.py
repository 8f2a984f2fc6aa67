"""The versions of one frontend that are compared, and the trials of cases with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.change.version_skew import VersionSkew
from reviewer.validation.execution.executor import Executor
from reviewer.validation.execution.pool import Once
from reviewer.validation.execution.supervisor import WorkerError
from reviewer.validation.execution.toolchain import cannot_load
from reviewer.validation.trial import Missing, SavedCase, Slot, Trial
from reviewer.worker.protocol import CPU, Failure, Outcome, ServedFrontend, Target
from reviewer.worker.routes import ROUTES


class Comparison:
    """An audit has no `change`, and so no base. The methods are called in a job."""

    def __init__(
        self, executor: Executor, frontend: FrontendPackage, change: FrontendChange | None
    ) -> None:
        self.executor = executor
        self.frontend = frontend
        self.change = change
        new_folder, watched = executor.workspace.new_folder, change.files if change else ()
        self.head = frontend.copy_to(new_folder(), watched)
        self.base: ServedFrontend | None = None
        self._once = Once()
        if change:
            self.base = change.base.copy_to(new_folder(), watched)._replace(is_base=True)
            # Compute this before any job starts, as Python's parser is not thread-safe.
            _ = change.touched

    def cases(self, slots: Sequence[Slot]) -> list[SavedCase | Missing]:
        route = slots[0].subject.route
        newest_opset = self._once(route, partial(self._load_importer, route))
        return self.executor.sources.cases(slots, newest_opset)

    def imported(self, cases: Sequence[SavedCase]) -> list[Trial]:
        """Import the cases with both versions.

        An audit runs every case, so it leaves that to `run`.
        """
        if self.base is None:
            return [Trial(each, None, Outcome()) for each in cases]
        versions = self.base, self.head
        tasks = [partial(self.executor.execute, cases, each, None) for each in versions]
        return [Trial(*each) for each in zip(cases, *self._all(tasks, cases), strict=True)]

    def run(self, imported: Sequence[Trial]) -> list[list[Trial]]:
        """For each case, its trials: for the CPU, for CUDA, and for a fallback schedule.

        The CPU is left out for a model that passes on a GPU, since it would take long.
        """
        if not imported:
            return []
        cuda = self.executor.toolchain(imported[0].case.subject.route).cuda
        if cuda is None:
            return [[each] for each in self.run_for({CPU: [*imported]})]
        importable = [each for each in imported if not each.head.failure]
        on_gpu_first = [e for e in importable if cuda.is_gpu and not e.case.info.is_small]
        ran = self.run_for({cuda: importable, CPU: [e for e in imported if e not in on_gpu_first]})
        on_cuda = {each.case.file: each for each in ran if each.target == cuda}
        fallback = cuda._replace(has_fallback_schedule=True)
        ran += self.run_for(
            {
                fallback: [each for each in importable if _needs_fallback(on_cuda[each.case.file])],
                CPU: [each for each in on_gpu_first if not on_cuda[each.case.file].head.has_passed],
            }
        )
        ran.sort(key=lambda each: (CPU, cuda, fallback).index(each.target))
        return [[trial for trial in ran if trial.case == each.case] for each in imported]

    def run_for(self, wanted: dict[Target, list[Trial]]) -> list[Trial]:
        wanted = {target: trials for target, trials in wanted.items() if trials}
        tasks = [
            partial(run, trials, target)
            for target, trials in wanted.items()
            for run in (self._run_head, self._run_base)
        ]
        cases = [each.case for trials in wanted.values() for each in trials]
        outcomes = iter(self._all(tasks, cases))
        ran = [
            Trial(each.case, base, head, target)
            for target, trials in wanted.items()
            for each, head, base in zip(trials, next(outcomes), next(outcomes), strict=True)
        ]
        return self._with_outputs_compared(ran)

    def run_alone(
        self,
        case: SavedCase,
        frontend: ServedFrontend,
        target: Target | None,
        *,
        after_hang: bool = False,
        use_cache: bool = True,
    ) -> Outcome:
        """Run one case in a fresh process."""
        return self.executor.execute(
            [case], frontend, target, after_hang=after_hang, use_cache=use_cache
        )[0]

    def skew_in(self, trial: Trial) -> Failure | None:
        """The error, if any, that comes from a mismatch between a version and the installed TVM."""
        subject, before, after = trial.case.subject, trial.before.failure, trial.head.failure
        if not before and not after:
            return None
        skew = self.skew(subject.route)
        # Guess at skew only for whole models. A probe may have found a name that is really
        # misspelt.
        if skew.explains(after) or (subject.is_model and skew.may_explain(before, after)):
            return after
        is_skewed = self.change and self.skew(subject.route, self.change.base).explains(before)
        return before if is_skewed else None

    def skew(self, route: str, frontend: FrontendPackage | None = None) -> VersionSkew:
        """The version skew of `frontend`, by default the head."""
        version, tvm = frontend or self.frontend, self.executor.toolchain(route).tvm
        return self._once(id(version), partial(VersionSkew, version, tvm))

    def _load_importer(self, route: str) -> int | None:
        """Load the head's importer.

        If only the base loads, go on: the cases will show a regression.
        """
        self.executor.toolchain(route)
        after = self.executor.load_importer(route, self.head)
        if not isinstance(after, Failure):
            return after
        if after.missing_module in ROUTES[self.frontend.ir][route].preload:
            raise WorkerError(after)
        before = self.executor.load_importer(route, self.base) if self.base else after
        if isinstance(before, Failure) or self.skew(route).explains(after):
            raise cannot_load(after, self.frontend.ir, self.executor.workspace.options.python)
        return before

    def _run_head(self, trials: Sequence[Trial], target: Target) -> list[Outcome]:
        if self.base is None:
            cases = [each.case for each in trials]
            return self.executor.execute(cases, self.head, target)
        imported = [(each.case, each.head) for each in trials]
        return self.executor.finish(imported, self.head, target)

    def _run_base(self, trials: Sequence[Trial], target: Target) -> list[Outcome | None]:
        """Where the IR is the same, the head's outcome is the base's too."""
        if self.base is None:
            return [None] * len(trials)
        imported = [(each.case, each.before) for each in trials if not each.has_same_ir]
        ran = iter(self.executor.finish(imported, self.base, target))
        return [each.base if each.has_same_ir else next(ran) for each in trials]

    def _with_outputs_compared(self, trials: list[Trial]) -> list[Trial]:
        numbers = [
            number
            for number, each in enumerate(trials)
            if each.head.mismatches and each.before.results and each.before is not each.head
            if not each.case.subject.is_part
        ]
        if numbers:
            answers = self.executor.have_same_outputs([trials[each] for each in numbers])
            for number, answer in zip(numbers, answers, strict=True):
                trials[number] = trials[number]._replace(has_same_outputs=answer)
        return trials

    def _all(self, tasks: Sequence[Callable[[], Any]], cases: Sequence[SavedCase]) -> list[Any]:
        """Run the tasks in parallel for a model.

        Small cases stay in the worker that loaded them.
        """
        if not all(each.info.is_small for each in cases):
            return self.executor.workspace.pool.share(tasks)
        return [each() for each in tasks]


def _needs_fallback(trial: Trial) -> bool:
    """Whether to try the fallback schedule: TVM's own pipeline fails with both versions."""
    failure = trial.head.failure
    if trial.base is None or failure is None or failure.stage != "compile" or failure.is_transient:
        return False
    return trial.before.failure is not None and (trial.target.is_gpu or trial.case.subject.is_model)
