"""Has workers take cases through a version of the frontend, for a target."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.validation.execution import kept
from reviewer.validation.execution.pool import Once
from reviewer.validation.execution.sources import Sources, progress_of, tvm_profile
from reviewer.validation.execution.supervisor import HUNG, Profile, Say, Worker, WorkerError
from reviewer.validation.execution.toolchain import Toolchain, find_toolchain
from reviewer.validation.execution.workspace import Workspace
from reviewer.validation.trial import SavedCase, Trial
from reviewer.worker import protocol
from reviewer.worker.protocol import Failure, Job, Outcome, ServedFrontend, Target

# A small case takes about a second, or a few with nvcc.
_SECONDS = {"export": 60.0, "import": 20.0, "compile": 60.0, "run": 20.0}
_CUDA_COMPILE_SECONDS = 400.0
_SECONDS_OF_A_PART = 30
_SECONDS_OF_A_NODE = 0.4
_TIMEOUT_DIVISOR_OF_A_PART = 20
_TIMEOUT_DIVISOR_AFTER_HANG = 40
_SECONDS_OF_A_RUNAWAY = 1


class Executor:
    """For the frontends of one IR. Its methods are called in a job, with cases of one route."""

    def __init__(self, workspace: Workspace, ir: str) -> None:
        self.workspace = workspace
        self.sources = Sources(workspace, ir)
        self._ir = ir
        self._options = workspace.options
        self._once = Once()
        # The cases that each worker was last asked to load, with their failures.
        self._loaded: dict[Worker, dict[str, Failure | None]] = {}
        self.has_toolchain = False

    def toolchain(self, route: str) -> Toolchain:
        """The toolchain, which is the same for every route.

        The first caller's worker detects it.
        """

        def find() -> Toolchain:
            return find_toolchain(self._worker(route), self._gpu_worker(), self._ir, self._options)

        found = self._once("toolchain", find)
        self.has_toolchain = True
        return found

    def load_importer(self, route: str, frontend: ServedFrontend) -> int | Failure | None:
        """Load the importer.

        Returns its newest opset if it has a limit, or else the failure if any.
        """
        try:
            return self._worker(route).call(protocol.LoadImporter(self._ir, route, frontend))
        except WorkerError as error:
            return error.failure

    def load_files(
        self, route: str, frontend: ServedFrontend, names: Sequence[str]
    ) -> list[Failure | None]:
        return list(self._worker(route).map(partial(protocol.LoadFiles, frontend=frontend), names))

    def execute(
        self,
        cases: Sequence[SavedCase],
        frontend: ServedFrontend,
        target: Target | None,
        *,
        after_hang: bool = False,
        use_cache: bool = True,
    ) -> list[Outcome]:
        """Take the cases through `frontend` in a new process.

        Without a `target`, only import them.
        """
        if not cases:
            return []
        key = digest(frontend.identity, self._key(cases, target))
        if use_cache and (found := self.workspace.cache.get(key)):
            return list(found)
        outcomes = self._execute(cases, frontend, target, after_hang)
        self._store(key, outcomes, cases[0], outcomes, target)
        return outcomes

    def finish(
        self,
        imported: Sequence[tuple[SavedCase, Outcome]],
        frontend: ServedFrontend,
        target: Target,
    ) -> list[Outcome]:
        """Compile and run the cases that imported. Results are cached by IR, for either version."""
        outcomes = {case.file: outcome for case, outcome in imported}
        keys = {c.file: digest(o.ir, self._key([c], target)) for c, o in imported if o.ir}
        found = {file: self.workspace.cache.get(key) for file, key in keys.items()}
        new = [
            case
            for case, _ in imported
            if case.file in keys and (not found[case.file] or self._keeps(case, frontend))
        ]
        for case, ran in zip(new, self._execute(new, frontend, target, False), strict=True):
            found[case.file] = ran = replace(ran, coverage={})
            if ran.ir == outcomes[case.file].ir:
                self._store(keys[case.file], ran, case, [ran], target)
        return [
            replace(found[file], ir=each.ir, coverage=each.coverage) if file in found else each
            for file, each in outcomes.items()
        ]

    def have_same_outputs(self, trials: Sequence[Trial]) -> list[bool]:
        """For trials in which both versions ran, whether their outputs agree."""
        items = [
            (each.case.file, each.before.results.outputs, each.head.results.outputs)
            for each in trials
            if each.before.results and each.head.results
        ]
        worker = self._worker(trials[0].case.subject.route)
        return [each is True for each in worker.map(protocol.CompareOutputs, items)]

    def trace_returns(self, case: SavedCase, frontend: ServedFrontend) -> list[str]:
        request = protocol.TraceReturns(self._ir, case.subject.route, frontend, case.file)
        key = digest("returns", frontend.identity, self._key([case], None))
        trace = partial(self._worker(case.subject.route).call, request)
        return self.workspace.cache.remember(key, trace, is_lasting=not case.subject.is_users_own)

    def _execute(
        self,
        cases: Sequence[SavedCase],
        frontend: ServedFrontend,
        target: Target | None,
        after_hang: bool,
    ) -> list[Outcome]:
        outcomes = self._attempt(cases, frontend, target, after_hang) if cases else []
        # No retry is needed: reducing the part will show whether the failure recurs.
        if len(cases) == 1 and cases[0].subject.is_part:
            return outcomes
        # Retry a case alone if its process died, as the machine or an earlier case may be the
        # cause.
        return [
            self._attempt([case], frontend, target, after_hang)[0]
            if each.failure and each.failure.kind in ("died", "memory")
            else each
            for case, each in zip(cases, outcomes, strict=True)
        ]

    def _attempt(
        self,
        cases: Sequence[SavedCase],
        frontend: ServedFrontend,
        target: Target | None,
        after_hang: bool,
    ) -> list[Outcome]:
        (subject, _, info), ir = cases[0], self._ir
        # Relay's schedules ask the device for its architecture.
        sees_gpu = ir == "relay" and target is not None and target.is_gpu
        worker = self._worker(subject.route, sees_gpu=sees_gpu)
        on_stage = self._progress(cases[0], frontend, target)
        outcomes = self._load(worker, cases) if info.is_small else {}
        in_memory = target is None or not (target.architecture or self._keeps(cases[0], frontend))
        jobs = [
            Job(each.file, None if in_memory else str(self.workspace.new_folder()))
            for each in cases
            if each.file not in outcomes
        ]

        def request_for(rest: Sequence[Job]) -> protocol.Execute:
            limits = self._limits(target, after_hang) if info.is_small else {}
            if subject.is_part:
                limits = _limits_of_part(cases, target)
            return protocol.Execute(
                rest, ir, subject.route, frontend, target, limits, info.is_small
            )

        for job, answer in zip(jobs, worker.map(request_for, jobs, on_stage), strict=True):
            outcome = answer if isinstance(answer, Outcome) else Outcome(failure=answer)
            if info.is_small or (subject.is_part and outcome.has_hung):
                outcome = with_hang_named(outcome, after_hang and info.is_small)
            if job.artifact and target:
                if outcome.is_compiled and target.is_gpu:
                    limit = self._limits(target, False)["run"] if info.is_small else None
                    outcome = self._run_on_gpu(outcome, job.artifact, limit, on_stage)
                if outcome.is_compiled and self._keeps(cases[0], frontend):
                    kept.keep(self._options, subject, ir, target, Path(job.artifact))
                shutil.rmtree(job.artifact)
            after_hang |= outcome.has_hung
            outcomes[job.file] = outcome
        return [outcomes[each.file] for each in cases]

    def _load(self, worker: Worker, cases: Sequence[SavedCase]) -> dict[str, Outcome]:
        """Load small cases in the worker.

        Returns, by file, those that their framework cannot export.
        """
        files, limit = [each.file for each in cases], self._limits(None, False)["export"]
        if not self._loaded.get(worker, {}).keys() >= {*files}:
            route = cases[0].subject.route
            request_for = partial(protocol.LoadCases, ir=self._ir, route=route, limit=limit)
            self._loaded[worker] = dict(zip(files, worker.map(request_for, files), strict=True))
        failures = ((each, self._loaded[worker][each]) for each in files)
        return {file: Outcome(failure=failure) for file, failure in failures if failure}

    def _run_on_gpu(
        self, compiled: Outcome, artifact: str, limit: float | None, on_stage: Say | None
    ) -> Outcome:
        worker = self._gpu_worker()
        try:
            results = worker.call(protocol.RunOnGpu(artifact, limit), on_stage)
        except WorkerError as error:
            worker.stop()  # A bad access spoils the whole of CUDA's context.
            return replace(compiled, failure=replace(error.failure, stage="run"))
        outcome = replace(compiled, results=results)
        if outcome.is_broken:
            worker.stop()  # A kernel that went wrong may have written anywhere.
        return outcome

    def _store(
        self,
        key: str,
        value: object,
        case: SavedCase,
        outcomes: Sequence[Outcome],
        target: Target | None,
    ) -> None:
        failures = [each.failure for each in outcomes if each.failure]
        if any(each.is_transient or each.missing_module for each in failures):
            return
        # Do not keep failures that the user may mend, as by installing the linker that a library
        # needs.
        needs_tools = target is not None and bool(target.architecture or self._options.keep)
        may_be_mended = needs_tools and any(each.stage != "import" for each in failures)
        # Or by repairing a framework that can export no case at all.
        may_be_mended |= all(each.failure and each.failure.stage == "export" for each in outcomes)
        if case.subject.is_users_own and not may_be_mended:
            self.workspace.cache.put_until_finished(key, value)
        else:
            self.workspace.cache.put(key, value, is_lasting=not may_be_mended)

    def _key(self, cases: Sequence[SavedCase], target: Target | None) -> str:
        route, identities = cases[0].subject.route, (each.info.identity for each in cases)
        return digest(route, self.toolchain(route).build, repr(target), *identities)

    def _keeps(self, case: SavedCase, frontend: ServedFrontend) -> bool:
        is_whole_model = case.subject.is_model and not case.subject.is_part
        return bool(self._options.keep) and is_whole_model and not frontend.is_base

    def _limits(self, target: Target | None, after_hang: bool) -> dict[str, float]:
        """Once a case has hung, the others get a fraction of their time."""
        seconds = dict(_SECONDS)
        if target and target.architecture:
            seconds["compile"] = _CUDA_COMPILE_SECONDS
        divisor = _TIMEOUT_DIVISOR_AFTER_HANG if after_hang else 1
        return {name: min(each / divisor, self._options.timeout) for name, each in seconds.items()}

    def _progress(
        self, case: SavedCase, frontend: ServedFrontend, target: Target | None
    ) -> Say | None:
        parts = [frontend.is_base and "base", target and target.architecture]
        prefix = "".join(f"{each}: " for each in parts if each)
        say = progress_of(case.subject, self.workspace.say, prefix)
        # Reading a saved model is not worth a line.
        return say and (lambda stage: None if stage == "export" else say(stage))

    def _worker(self, route: str, *, sees_gpu: bool = False) -> Worker:
        profile = tvm_profile(self._options.python, self._ir, route)
        return self.workspace.pool.worker(profile._replace(sees_gpu=sees_gpu))

    def _gpu_worker(self) -> Worker:
        start = protocol.Start(f"tvm.{self._ir}.frontend", ("tvm",), ("torch",))
        return self.workspace.pool.worker(Profile(self._options.python, start, sees_gpu=True))


def _limits_of_part(cases: Sequence[SavedCase], target: Target | None) -> dict[str, float]:
    """Time limits for a part's import and compilation. Its run has only the user's `--timeout`."""
    seconds = _SECONDS_OF_A_PART + _SECONDS_OF_A_NODE * max(each.info.size for each in cases)
    seconds /= _TIMEOUT_DIVISOR_OF_A_PART if cases[0].subject.is_hurried else 1
    factor = _CUDA_COMPILE_SECONDS / _SECONDS["compile"] if target and target.architecture else 1
    return {"import": seconds, "compile": seconds * factor}


def with_hang_named(outcome: Outcome, was_hurried: bool) -> Outcome:
    """Report every hang alike, whether an alarm, the host or the memory limit ended it."""
    if (failure := outcome.failure) is None:
        return outcome
    seconds = outcome.seconds.get(failure.stage, 0)
    if outcome.has_hung or (failure.kind == "memory" and seconds > _SECONDS_OF_A_RUNAWAY):
        return Outcome(failure=Failure(failure.stage, HUNG, "timeout", was_hurried=was_hurried))
    return outcome
