"""Takes cases through one version of the frontend: import, compile, and run on the CPU."""

from __future__ import annotations

import gc
import sys
import time
import warnings
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Iterator

from . import artifacts, coverage, import_hook
from .backends import BACKENDS, nvcc
from .cases.case import Case
from .cases.files import read_case
from .errors import failure_of
from .limits import enter, limit_memory, peak_megabytes
from .protocol import Execute, Job, LoadCases, LoadImporter, Outcome, Target, TraceReturns
from .results import assess
from .routes import ROUTES

# As many as a batch has at most.
_LOADED_CASES = 120


def load_cases(request: LoadCases) -> Iterator[None]:
    misses = _loaded.cache_info().misses
    for file in request.items:
        enter("export", request.limit)
        _loaded(request.ir, request.route, file)
        yield None
    if _loaded.cache_info().misses > misses:
        gc.collect()  # Evicted cases have reference cycles, and would slow every fork.


def load_importer(request: LoadImporter) -> int | None:
    _importer(request)
    return ROUTES[request.ir][request.route].newest_opset()


def execute(request: Execute) -> Iterator[Outcome]:
    importer, target = _importer(request), request.target
    if target and target.architecture:
        nvcc.prepare()
    elif request.is_small:
        limit_memory()
    for job in request.items:
        execution = _Execution(request)
        outcome = execution.outcome_of(job, importer)
        yield outcome
        # A kernel that went wrong may have written anywhere.
        if "run" in outcome.seconds and outcome.is_broken:
            return
        if outcome.failure and outcome.failure.kind == "memory":
            return


def trace_returns(request: TraceReturns) -> list[str]:
    importer = _importer(request)
    case, arguments = _loaded(request.ir, request.route, request.file)
    returns = []

    def record(frame: FrameType, event: str, value: object) -> None:
        # A function that an exception passes through gives None.
        if event == "return" and value is not None:
            returns.append((frame.f_code.co_filename, frame.f_lineno))

    sys.setprofile(record)
    with suppress(Exception):
        importer(*arguments, **case.options)
    sys.setprofile(None)
    lines = (import_hook.frontend_line(*each) for each in dict.fromkeys(reversed(returns)))
    return list(filter(None, lines))


def _importer(request: LoadImporter | Execute | TraceReturns) -> Any:
    warnings.simplefilter("ignore")
    import_hook.serve(request.frontend)
    importer = ROUTES[request.ir][request.route].importer()
    import_hook.require_served()
    return importer


@lru_cache(maxsize=_LOADED_CASES)
def _loaded(ir: str, route: str, file: str) -> tuple[Case, list[Any]]:
    """The case, and its importer's arguments."""
    case = read_case(file)
    return case._replace(files={}), ROUTES[ir][route].load(case)


class _Execution:
    def __init__(self, request: Execute) -> None:
        self._request = request
        self._backend = BACKENDS[request.ir]
        self._outcome = Outcome()
        self._seconds: dict[str, float] = {}

    def outcome_of(self, job: Job, importer: Any) -> Outcome:
        request = self._request
        try:
            # A small case has usually been exported before the fork, so count this as importing.
            with self._stage("import" if request.is_small else "export"):
                case, arguments = _loaded(request.ir, request.route, job.file)
            coverage.reset()
            with self._stage("import"):
                converted = importer(*arguments, **case.options)
                self._record(ir=self._backend.identify(converted))
                self._record(narrowing_casts=self._backend.narrowing_casts(converted))
                if case.is_part:
                    self._record(output_shapes=self._backend.output_shapes(converted))
            if request.target:
                self._compile_and_run(case, converted, request.target, job.artifact)
        except (Exception, SystemExit) as error:
            self._record(failure=failure_of(error))
        self._record(coverage=coverage.recorded(), seconds=self._seconds)
        return replace(self._outcome, megabytes=peak_megabytes())

    def _compile_and_run(
        self, case: Case, converted: Any, target: Target, artifact: str | None
    ) -> None:
        backend = self._backend
        with self._stage("compile"):
            try:
                self._record(ignores_an_input=backend.ignores_an_input(converted, case))
                if not (case.is_small or case.is_part):
                    self._record(operators=dict(backend.count_operators(converted)))
                compiled = backend.compile(converted, case, target)
                if artifact:
                    artifacts.save(Path(artifact), self._request.ir, compiled, case, target)
                else:
                    main = backend.start(compiled, on_gpu=False)
            except Exception:
                self._record(is_well_formed=backend.is_well_formed(converted))
                raise
        self._record(is_compiled=True)
        if not target.architecture:
            with self._stage("run"):
                results = artifacts.run(Path(artifact)) if artifact else assess(case, main)
            self._record(results=results)

    def _record(self, **fields: Any) -> None:
        self._outcome = replace(self._outcome, **fields)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        enter(name, self._request.limits.get(name))
        began = time.monotonic()
        try:
            yield
        finally:
            self._seconds[name] = time.monotonic() - began
