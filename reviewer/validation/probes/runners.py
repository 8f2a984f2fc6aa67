"""Starts the workers that routes need, and spreads a route's work over them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from reviewer.engine.caches import digest
from reviewer.validation import fit
from reviewer.validation.frontends import FrontendPackage, ServedCopy
from reviewer.validation.parallel import Pool, open_pool
from reviewer.validation.probes.runner import Runner, Setting, SourceError, Workers, finished
from reviewer.validation.supervisor import Worker
from reviewer.validation.toolchain import cannot_load, find_installation, why_no_cases
from reviewer.validation.worker.routes import ROUTES, Route
from reviewer.validation.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")

# One job is one core, a fork keeps no threads, and new memory should not happen to hold zeros.
_VARIABLES = {"OMP_NUM_THREADS": "1", "TVM_NUM_THREADS": "1", "MALLOC_PERTURB_": "165"}


def sharing_workers(ir: str, routes: Iterable[str]) -> Iterator[list[str]]:
    """Routes that need the same libraries."""

    def libraries(route: str) -> tuple[str, ...]:
        return ROUTES[ir][route].preload

    return (list(each) for _, each in groupby(sorted(sorted(routes), key=libraries), libraries))


@dataclass(frozen=True)
class RouteRunners:
    """The runners of one route."""

    pool: Pool[Workers]
    workspace: Workspace
    setting: Setting

    def map(
        self, work: Callable[[Runner, T], R], items: Sequence[T], on_done: Callable[[int], None]
    ) -> list[R]:
        def with_runner(workers: Workers, item: T) -> R:
            return work(Runner(workers, self.workspace, self.setting), item)

        return self.pool.map(with_runner, items, on_done)


class Runners:
    def __init__(
        self, pool: Pool[Workers], workspace: Workspace, frontend: FrontendPackage
    ) -> None:
        self._pool = pool
        self._workspace = workspace
        self._frontend = frontend
        ir, python = frontend.ir, workspace.python
        self._starting = pool.on_each(lambda each: find_installation(each.tvm, ir, python))

    @property
    def tvm(self) -> Path:
        """The installed package's folder. This waits until every worker has loaded it."""
        first, *_ = (each.result() for each in self._starting)
        return first.tvm

    def of(self, route: str, head: ServedCopy, base: ServedCopy | None = None) -> RouteRunners:
        """A head that fails to load where the base does not is left to regress."""
        ir, tvm = self._frontend.ir, self.tvm
        loading = [
            self._pool.submit(
                lambda e, copy: e.tvm.call("load_importer", ir=ir, route=route, frontend=copy),
                each._asdict(),
            )
            for each in filter(None, (base, head))
        ]
        outcomes = [each.result() for each in loading]
        before, after = outcomes[0].failure, outcomes[-1].failure
        if after and after.missing_module in ROUTES[ir][route].preload:
            raise SourceError(after, self._workspace.python)
        if after and (before or fit.is_misfit(after, self._frontend, tvm)):
            raise cannot_load(after, ir, self._workspace.python)
        index, packages = self._pool.submit(self._write_index, route).result()
        build, newest = self._starting[0].result().build, outcomes[0].facts.get("newest_opset")
        setting = Setting(ir, route, index, packages, build, newest)
        return RouteRunners(self._pool, self._workspace, setting)

    def explain(self, route: str, error: SourceError) -> str:
        python = error.python or maker_python(self._workspace, self._frontend.ir)
        return why_no_cases(route, error.failure, python)

    def _write_index(self, workers: Workers, route: str) -> tuple[Path, str]:
        ir, maker = self._frontend.ir, workers.maker

        def fill(folder: Path) -> bool:
            finished(maker.call("write_index", lasting=True, ir=ir, route=route, folder=folder))
            return True

        packages = digest(*finished(maker.call("describe_host")).facts["packages"])
        source = ROUTES[ir][route].source.partition(".")[0]
        return self._workspace.cache.entry(digest("index", source, packages), fill).folder, packages


@contextmanager
def open_runners(
    workspace: Workspace, frontend: FrontendPackage, route: str, jobs: int
) -> Iterator[Runners]:
    """They serve any route that shares workers with this one."""
    way = ROUTES[frontend.ir][route]
    pairs = [_new_workers(workspace, frontend, way) for _ in range(jobs)]
    with open_pool(pairs, [worker for each in pairs for worker in set(each)]) as pool:
        yield Runners(pool, workspace, frontend)


@contextmanager
def plain_worker(workspace: Workspace, python: str) -> Iterator[Worker]:
    """One that has loaded nothing."""
    worker = _worker(workspace, python, {"preload": []})
    try:
        yield worker
    finally:
        worker.stop()


def maker_python(workspace: Workspace, ir: str) -> str:
    """A build of Relay may come with packages that are too old to make cases."""
    return sys.executable if ir == "relay" else workspace.python


def _new_workers(workspace: Workspace, frontend: FrontendPackage, way: Route) -> Workers:
    preload = [*way.preload, ".probing.script"]
    setup = {
        "withhold": frontend.package,
        # TVM imports PyTorch if it can, which takes seconds and makes every fork slow.
        "unwanted": [] if "torch" in preload else ["torch"],
        "preload": [f"tvm.{frontend.ir}", *preload],
    }
    tvm, python = _worker(workspace, workspace.python, setup), maker_python(workspace, frontend.ir)
    return Workers(
        tvm if python == workspace.python else _worker(workspace, python, {"preload": preload}), tvm
    )


def _worker(workspace: Workspace, python: str, setup: Mapping[str, object]) -> Worker:
    return Worker(python, workspace.new_folder(), lambda: setup, workspace.timeout, _VARIABLES)
