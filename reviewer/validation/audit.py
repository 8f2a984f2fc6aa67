"""`reviewer probe`: a campaign with no base, on a checkout's frontend or the installed one."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError
from reviewer.git import repository_top
from reviewer.trees import DiskTree
from reviewer.validation.batch import BatchResult
from reviewer.validation.campaign import Campaign
from reviewer.validation.catalogue import CHANGED, choose_models, is_model
from reviewer.validation.change.frontends import FrontendPackage, find_frontends, usual_frontends
from reviewer.validation.change.versions import Version
from reviewer.validation.comparison import Comparison
from reviewer.validation.execution.executor import Executor
from reviewer.validation.execution.sources import generator_python
from reviewer.validation.execution.supervisor import Profile, Say, WorkerError
from reviewer.validation.execution.toolchain import cannot_load, explain
from reviewer.validation.execution.workspace import Workspace, open_workspace
from reviewer.validation.merge import concatenate, in_report_order
from reviewer.validation.naming import choose_operators
from reviewer.validation.options import Options
from reviewer.validation.plan import RUNS_PER_BATCH, every_case
from reviewer.validation.report import Validation
from reviewer.validation.suite.of_audit import audit_tests
from reviewer.validation.trial import Missing, Subject
from reviewer.worker.protocol import Answer, DescribeInterpreter, Failure, ListOperators, Request
from reviewer.worker.routes import ROUTES


@dataclass(frozen=True)
class Scope:
    """What `probe` takes besides the `Options` that it shares with `validate`."""

    operators: Sequence[str] = ()
    ir: str | None = None
    cases: int | None = None
    tests: bool = False

    def count(self, ir: str, subject: Subject) -> int:
        usual = ROUTES[ir][subject.route].cases_when_named if self.operators else RUNS_PER_BATCH
        return 1 if subject.is_model else self.cases or usual


def audit(scope: Scope, options: Options, say: Say) -> Validation:
    """Probe the operators and models that `scope.operators` names, or else every operator."""
    models = tuple(each for each in scope.operators if is_model(each) and not scope.tests)
    options = replace(options, models=models)
    words = [each for each in scope.operators if each not in models]
    with open_workspace(options, say) as workspace:
        frontend, is_installed = _locate(workspace, scope.ir or ("relax" if scope.tests else None))
        ir = frontend.ir
        subjects = choose_models(replace(options, models=options.models or (CHANGED,)), ir, ())
        framework = cache(partial(_framework_operators, workspace, ir))

        def operators(words: Sequence[str]) -> list[Subject]:
            return choose_operators(words, _converted(frontend, options.routes), framework)

        if (words or not subjects) and not scope.tests:
            subjects += operators(words)
        ours = [each for turn, each in enumerate(subjects) if options.shard.has(turn)]
        folder = Path(os.path.relpath(frontend.folder)).as_posix()
        folder = frontend.package.replace(".", "/") if is_installed else folder
        campaign = Campaign(Comparison(Executor(workspace, ir), frontend, None), folder)
        campaign.run([b for each in ours for b in every_case(each, scope.count(ir, each))])
        _require_readable(campaign)
        others = [audit_tests(campaign, words, operators)] if scope.tests else []
        report = in_report_order(concatenate([campaign.report(), *others]))
    asked = scope, options.routes, options.include_optional, options.target, options.sizes
    run = digest(frontend.identity, repr(asked))
    return replace(
        report,
        problems=[*report.problems, *options.unmet_demands(report)],
        frontend=folder,
        is_installed=is_installed,
        shard=replace(options.shard, run=run) if options.shard.count > 1 else None,
    )


def _require_readable(campaign: Campaign) -> None:
    """If the only model cannot be read, raise that as an error instead of writing a report."""
    match campaign.batches:
        case [BatchResult(judged=[], missing=[Missing(subject, _, Failure() as failure)])]:
            if subject.is_model:
                python = campaign.comparison.executor.workspace.options.python
                raise ReviewerError(f"{subject.name}: {explain(failure, python)}")


def _locate(workspace: Workspace, ir: str | None) -> tuple[FrontendPackage, bool]:
    """The frontend, and whether it is the installed one."""
    disk, here, named = DiskTree(), Path.cwd(), workspace.options.frontend
    if named:
        folders = find_frontends(here, disk, named)
    else:
        folders = usual_frontends(repository_top(here) or here, disk)
    if is_installed := not folders:
        site = _installed_tvm(workspace).parent
        folders = [each for each in usual_frontends(site, disk) if each.parts[-3] == "tvm"]
    # Prefer Relay where there are both: the Relax beside it is too old to probe.
    for folder in reversed(folders):
        frontend = FrontendPackage.read(folder, disk, helper="")
        if ir in (None, frontend.ir):
            return frontend, is_installed
    installed = f"the TVM in {workspace.options.python}"
    where = installed if is_installed else str(named or "this checkout")
    raise ReviewerError(f"{where} has no {f'{ir.title()} ' if ir else ''}frontend")


def _installed_tvm(workspace: Workspace) -> Path:
    python, failure = workspace.options.python, Failure("load", "", missing_module="tvm")
    try:
        if folder := _ask(workspace, python, DescribeInterpreter()).tvm:
            return Path(folder)
    except WorkerError as error:
        failure = error.failure
    raise cannot_load(failure, "relax", python)


def _converted(frontend: FrontendPackage, routes: Sequence[str]) -> dict[str, set[str]]:
    importers = Version(frontend).importers
    found = sorted(importers.keys() & ROUTES[frontend.ir].keys())
    for route in routes:
        if route not in ROUTES[frontend.ir]:
            raise ReviewerError(f"{frontend.ir.title()} has no {route} route")
    if absent := set(routes).difference(found) or ("" if found else ROUTES[frontend.ir]):
        raise ReviewerError(
            f"no convert map for {' or '.join(sorted(absent))} was found in {frontend.folder};"
            " `reviewer check` names any file there that does not parse"
        )
    return {each: importers[each].operators for each in found if each in (routes or found)}


def _framework_operators(workspace: Workspace, ir: str, route: str) -> Collection[str]:
    """Empty if the framework is not installed."""
    python = generator_python(workspace.options.python, ir)
    try:
        return _ask(workspace, python, ListOperators(ir, route))
    except WorkerError:
        return ()


def _ask(workspace: Workspace, python: str, request: Request[Answer]) -> Answer:
    """Send a request to a worker that has loaded no library."""
    return workspace.pool.run(lambda: workspace.pool.worker(Profile(python)).call(request))
