"""Has workers collect and run tests. A crash or a hang costs only the test in hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from reviewer.validation.comparison import Comparison
from reviewer.validation.execution.sources import tvm_profile
from reviewer.validation.execution.supervisor import Worker, WorkerError
from reviewer.validation.suite.files import SuiteFile
from reviewer.worker.protocol import (
    Collected,
    CollectTests,
    Failure,
    Ran,
    RunTests,
    ServedFrontend,
    Session,
)

# The limit for one test. Upstream's slowest takes a fifth of this.
_SECONDS = 90.0
# Each batch has a process of its own, which collects the file anew.
_TESTS_PER_BATCH = 40
_MISFIT = Ran("skipped", Failure("test", "the frontend does not fit this TVM", "unavailable"))


class Run(NamedTuple):
    """One test, by its node id, with each version. An audit has no `base`."""

    file: SuiteFile
    test: str
    head: Ran
    base: Ran | None

    @property
    def is_broken(self) -> bool:
        """Whether the change makes it fail. That includes a strict `xfail` that now passes."""
        was_fine = self._was("passed") or (self._was("skipped") and self.head.expects_error)
        return self.head.outcome == "failed" and was_fine

    @property
    def needs_change(self) -> bool:
        return self.head.outcome == "passed" and self._was("failed")

    def _was(self, outcome: str) -> bool:
        return self.base is not None and self.base.outcome == outcome


class Runner:
    """Its methods are called outside any job."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._workspace = comparison.executor.workspace

    def collect(self, files: Sequence[SuiteFile]) -> list[list[Collected] | Failure]:
        def collect(file: SuiteFile) -> list[Collected] | Failure:
            try:
                request = CollectTests(self._session(file, self._comparison.head))
                return self.worker(file.routes).call(request)
            except WorkerError as error:
                return error.failure

        self._workspace.say("collecting tests")
        return self._workspace.pool.map(collect, files)

    def run(
        self, chosen: Sequence[tuple[SuiteFile, Sequence[str]]], copy: str | None = None
    ) -> list[Run]:
        """Run the tests with each version.

        With a `copy`, pytest reads that in place of the file.
        """
        batches = [
            (file, tests[start : start + _TESTS_PER_BATCH])
            for file, tests in chosen
            for start in range(0, len(tests), _TESTS_PER_BATCH)
        ]
        versions = [each for each in (self._comparison.head, self._comparison.base) if each]
        tasks = [
            partial(self._run, file, tests, self._session(file, each, copy))
            for file, tests in batches
            for each in versions
        ]
        progress = self._workspace.progress("batches of tests", len(tasks))
        results = iter(self._workspace.pool.map(lambda task: task(), tasks, progress))
        runs: list[Run] = []
        for file, tests in batches:
            heads, *others = (next(results) for _ in versions)
            bases: Sequence[Ran | None] = others[0] if others else [None] * len(tests)
            runs += (Run(file, *each) for each in zip(tests, heads, bases, strict=True))
        return runs

    def run_as_in_base(
        self, host: SuiteFile, old: SuiteFile, is_wanted: Callable[[str], bool]
    ) -> dict[str, Ran] | None:
        """Run the base's version of `old`, with the base's frontend, in the place of `host`.

        None if it cannot be collected.
        """
        assert old.base and self._comparison.base
        copy = self._workspace.new_folder() / host.path.name
        copy.write_bytes(old.base.source.data)
        session = self._session(host, self._comparison.base, str(copy))

        def run() -> dict[str, Ran] | None:
            try:
                collected = self.worker(host.routes).call(CollectTests(session))
            except WorkerError:
                return None
            tests = [each.test for each in collected if is_wanted(each.test)]
            return dict(zip(tests, self._run(host, tests, session), strict=True))

        return self._workspace.pool.run(run)

    def run_to_the_end(self, runs: Sequence[Run]) -> list[Ran]:
        """Rerun tests with the head, and continue past each comparison of IR that fails."""
        files = list(dict.fromkeys(each.file for each in runs))

        def again(file: SuiteFile) -> dict[str, Ran]:
            tests = [each.test for each in runs if each.file is file]
            session = self._session(file, self._comparison.head)
            return dict(zip(tests, self._run(file, tests, session, keeps_going=True), strict=True))

        found = dict(zip(files, self._workspace.pool.map(again, files), strict=True))
        return [found[each.file][each.test] for each in runs]

    def worker(self, routes: Sequence[str]) -> Worker:
        """Called in a job."""
        profile = tvm_profile(self._workspace.options.python, "relax", _route_of_worker(routes))
        return self._workspace.pool.worker(profile)

    def _run(
        self, file: SuiteFile, tests: Sequence[str], session: Session, keeps_going: bool = False
    ) -> list[Ran]:
        folder = str(self._workspace.new_folder())
        request_for = partial(RunTests, session=session, folder=folder, keeps_going=keeps_going)
        answers = self.worker(file.routes).map(request_for, tests)
        results = [each if isinstance(each, Ran) else Ran("failed", each) for each in answers]
        change = self._comparison.change
        version = change.base if change and session.frontend.is_base else None
        skew = self._comparison.skew(_route_of_worker(file.routes), version)
        return [_MISFIT if skew.explains(each.failure) else each for each in results]

    def _session(
        self, file: SuiteFile, frontend: ServedFrontend, copy: str | None = None
    ) -> Session:
        limit = min(_SECONDS, self._workspace.options.timeout)
        return Session(str(file.root), file.name, file.routes, frontend, limit, copy)


def _route_of_worker(routes: Sequence[str]) -> str:
    """Prefer PyTorch's worker, which can serve every route."""
    return next((each for each in routes if each in ("torch", "fx")), routes[0])
