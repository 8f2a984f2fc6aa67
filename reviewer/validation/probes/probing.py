"""`--model changed`: from a change to what its probes found."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count

from reviewer.validation import fit
from reviewer.validation.catalogue import CHANGED, Model
from reviewer.validation.change import Coverage, FrontendChange
from reviewer.validation.comparison import Comparison
from reviewer.validation.options import Options
from reviewer.validation.parallel import default_jobs
from reviewer.validation.probes.batch import Tried, try_batch
from reviewer.validation.probes.failures import describe, group_failures
from reviewer.validation.probes.judging import COMPARED
from reviewer.validation.probes.operators import affected_operators
from reviewer.validation.probes.outcomes import CUT_SHORT
from reviewer.validation.probes.plan import Batch, plan_batches
from reviewer.validation.probes.runner import SourceError
from reviewer.validation.probes.runners import Runners, open_runners, sharing_workers
from reviewer.validation.probes.sides import Sides
from reviewer.validation.probes.tallying import tallies_of
from reviewer.validation.results import Tally
from reviewer.validation.supervisor import OnStage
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
    ir = change.head.ir
    routes = sorted(ROUTES[ir].keys() & routes)
    operators = affected_operators(change) if change.files else []
    turns, planned = count(), {}
    for name in routes:
        ours = [each for each in operators if each.route == name]
        batches = plan_batches(ours, options.budget, ROUTES[ir][name].imports_per_run)
        planned[name] = [each for each in batches if options.shard.has(next(turns))]
    if not next(turns):
        comparison.notes.append(f"The change reaches no converter to probe by {', '.join(routes)}.")
    for names in sharing_workers(ir, filter(planned.get, routes)):
        work = {name: planned[name] for name in names}
        jobs = min(options.jobs or default_jobs(), max(map(len, work.values())))
        with open_runners(workspace, change.head, names[0], jobs) as runners:
            say("loading TVM")
            _Prober(change, workspace, options, runners, comparison).probe_all(work, say)
    return comparison


class _Prober:
    def __init__(
        self,
        change: FrontendChange,
        workspace: Workspace,
        options: Options,
        runners: Runners,
        comparison: Comparison,
    ) -> None:
        self._workspace = workspace
        self._runners = runners
        self._comparison = comparison
        base = change.base.copy_to(workspace.new_folder(), change.files)
        head = change.head.copy_to(workspace.new_folder(), change.files)
        self._sides = Sides(change, base, head, runners.tvm, always_compile=options.always_compile)

    def probe_all(self, work: Mapping[str, Sequence[Batch]], say: OnStage) -> None:
        for route, batches in work.items():
            try:
                self._probe(route, batches, say)
            except SourceError as error:
                self._comparison.problems.append(self._runners.explain(route, error))

    def _probe(self, route: str, batches: Sequence[Batch], say: OnStage) -> None:
        sides = self._sides
        runners = self._runners.of(route, sides.head, sides.base)
        tried = runners.map(
            lambda runner, batch: try_batch(runner, batch, sides),
            batches,
            lambda done: say(f"probes by {route}: {done} of {len(batches)} batches"),
        )
        groups = group_failures(tried, route, sides)
        new = [each for each in groups if each.is_new]
        old = [each for each in groups if not each.is_new]
        failures = runners.map(
            lambda runner, group: describe(runner, group, sides),
            [*new, *old],
            lambda done: say(f"probes by {route}: shrinking") if done < len(new) else None,
        )
        self._comparison.failures += failures[: len(new)]
        self._comparison.old_failures += failures[len(new) :]
        self._record(tried, tallies_of(tried, route, sides))

    def _record(self, batches: Sequence[Tried], tallies: Sequence[Tally]) -> None:
        comparison = self._comparison
        comparison.tallies += tallies
        for each in tallies:
            comparison.results[Model(each.operator, CHANGED, each.route)] = each.as_model()
        judged = [each for batch in batches for each in batch.relevant]
        for trial, finding, _ in judged:
            if finding in COMPARED:
                comparison.cover(Coverage(trial.base.hits, trial.head.hits))
        if any(e.was_cut_short for each in judged for e in (each.trial.base, each.trial.head)):
            comparison.problems.append(CUT_SHORT)
        if misfit := next(filter(None, (self._sides.misfit(e.trial) for e in judged)), None):
            problem = fit.misfit_error(misfit, self._workspace.python)
            comparison.problems.append(f"Some cases were not compared: {problem}.")
