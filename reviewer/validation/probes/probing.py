"""`--model changed`: from a change to what its probes found."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path

from reviewer.validation import fit
from reviewer.validation.catalogue import CHANGED, Model
from reviewer.validation.change import Coverage, FrontendChange
from reviewer.validation.comparison import Comparison
from reviewer.validation.options import Options
from reviewer.validation.parallel import Pool, default_jobs, open_pool
from reviewer.validation.probes.batch import Tried, try_batch
from reviewer.validation.probes.failures import describe, group_failures
from reviewer.validation.probes.judging import COMPARED
from reviewer.validation.probes.operators import affected_operators
from reviewer.validation.probes.plan import Batch, plan_batches
from reviewer.validation.probes.runner import Runner, SourceError, new_worker, write_index
from reviewer.validation.probes.sides import Sides
from reviewer.validation.probes.tallying import tallies_of
from reviewer.validation.results import Tally
from reviewer.validation.supervisor import OnStage, Worker
from reviewer.validation.toolchain import cannot_load, find_installation, why_no_cases
from reviewer.validation.worker.routes import ROUTES
from reviewer.validation.workspace import Workspace


def probe(
    change: FrontendChange,
    routes: Collection[str],
    workspace: Workspace,
    options: Options,
    say: OnStage,
) -> Comparison:
    comparison = Comparison()
    ways = {name: e for name, e in ROUTES[change.head.ir].items() if name in routes and e.source}
    if not ways:
        return Comparison(notes=["Probes are generated only for Relax's frontends."])
    operators = affected_operators(change) if change.files else []
    turns, planned = count(), {}
    for name, way in sorted(ways.items()):
        ours = [each for each in operators if each.route == name]
        batches = plan_batches(ours, options.budget, way.imports_per_run)
        planned[name] = [each for each in batches if options.shard.has(next(turns))]
    if not next(turns):
        comparison.notes.append(f"The change reaches no converter to probe by {', '.join(ways)}.")
    # Routes with one source need the same libraries, and so share their workers.
    wanted = (name for name in ways if planned[name])
    for _, names in groupby(
        sorted(wanted, key=lambda e: ways[e].preload), lambda e: ways[e].source
    ):
        work = {name: planned[name] for name in names}
        jobs = min(options.jobs or default_jobs(), max(map(len, work.values())))
        way = ways[next(iter(work))]
        workers = [new_worker(workspace, way, change.head.package) for _ in range(jobs)]
        with open_pool(workers, workers) as pool:
            say("loading TVM")
            _Prober(change, workspace, options, pool, comparison).probe_all(work, say)
    return comparison


class _Prober:
    def __init__(
        self,
        change: FrontendChange,
        workspace: Workspace,
        options: Options,
        pool: Pool[Worker],
        comparison: Comparison,
    ) -> None:
        self._workspace = workspace
        self._pool = pool
        self._comparison = comparison
        self._ir = change.head.ir
        starting = pool.on_each(lambda worker: find_installation(worker, self._ir, options.python))
        base = change.base.copy_to(workspace.new_folder(), change.files)
        head = change.head.copy_to(workspace.new_folder(), change.files)
        self._installation, *_ = (each.result() for each in starting)
        tvm = self._installation.tvm
        self._sides = Sides(change, base, head, tvm, always_compile=options.always_compile)

    def probe_all(self, work: Mapping[str, Sequence[Batch]], say: OnStage) -> None:
        for route, batches in work.items():
            try:
                self._probe(route, batches, say)
            except SourceError as error:
                problem = why_no_cases(route, error.failure, self._workspace.python)
                self._comparison.problems.append(problem)

    def _probe(self, route: str, batches: Sequence[Batch], say: OnStage) -> None:
        sides, pool = self._sides, self._pool
        index = self._prepare(route)

        def runner(worker: Worker) -> Runner:
            return Runner(worker, self._workspace, self._installation, route, index)

        tried = pool.map(
            lambda worker, batch: try_batch(runner(worker), batch, sides),
            batches,
            lambda done: say(f"probes by {route}: {done} of {len(batches)} batches"),
        )
        groups = group_failures(tried, route, sides)
        new = [each for each in groups if each.is_new]
        old = [each for each in groups if not each.is_new]
        failures = pool.map(
            lambda worker, group: describe(runner(worker), group, sides),
            [*new, *old],
            lambda done: say(f"probes by {route}: shrinking") if done < len(new) else None,
        )
        self._comparison.failures += failures[: len(new)]
        self._comparison.old_failures += failures[len(new) :]
        self._record(tried, tallies_of(tried, route, sides))

    def _prepare(self, route: str) -> Path:
        """Returns the source's index. A head that alone fails to load is left to regress."""
        sides, workspace = self._sides, self._workspace
        way = ROUTES[self._ir][route]
        loading = [
            self._pool.submit(
                lambda worker, copy: worker.call("load_importer", route=route, frontend=copy), copy
            )
            for copy in (sides.base._asdict(), sides.head._asdict())
        ]
        before, after = (each.result().failure for each in loading)
        if after and after.missing_module in way.preload:
            raise SourceError(after)
        if after and (before or fit.is_misfit(after, sides.change.head, self._installation.tvm)):
            raise cannot_load(after, self._ir, workspace.python)
        packages = self._installation.packages
        return self._pool.submit(
            lambda e, _: write_index(e, workspace, packages, route), None
        ).result()

    def _record(self, batches: Sequence[Tried], tallies: Sequence[Tally]) -> None:
        comparison = self._comparison
        comparison.tallies += tallies
        for each in tallies:
            comparison.results[Model(each.operator, CHANGED, each.route)] = each.as_model()
        judged = [each for batch in batches for each in batch.relevant]
        for trial, finding, _ in judged:
            if finding in COMPARED:
                comparison.cover(Coverage(trial.base.hits, trial.head.hits))
        failures = (e.failure for each in judged for e in (each.trial.base, each.trial.head))
        if any(each and each.kind == "unavailable" for each in failures):
            comparison.problems.append("Probes were cut short, for want of disk or of open files.")
        if misfit := next(filter(None, (self._sides.misfit(e.trial) for e in judged)), None):
            problem = fit.misfit_error(misfit, self._workspace.python)
            comparison.problems.append(f"Some cases were not compared: {problem}.")
