"""One audit, from a frontend to a report."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError
from reviewer.validation import fit
from reviewer.validation.audit.causes import cause_of, fault_of
from reviewer.validation.audit.examining import Examined, Examiner, Shrunk
from reviewer.validation.audit.locating import locate
from reviewer.validation.audit.naming import choose_operators, full_name
from reviewer.validation.audit.results import Audit, AuditFailure, Counts, joined
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.options import Options
from reviewer.validation.parallel import default_jobs
from reviewer.validation.probes.judging import Symptom, error_words, worst_of
from reviewer.validation.probes.operators import Operator
from reviewer.validation.probes.outcomes import CUT_SHORT
from reviewer.validation.probes.plan import Slot
from reviewer.validation.probes.runner import Missing, SourceError
from reviewer.validation.probes.runners import (
    Runners,
    maker_python,
    open_runners,
    plain_worker,
    sharing_workers,
)
from reviewer.validation.probes.versions import Version
from reviewer.validation.supervisor import OnStage
from reviewer.validation.worker.routes import ROUTES
from reviewer.validation.workspace import Workspace, open_workspace

# For each operator of a whole frontend. It is also how many go to a worker, and the cache, at once.
CASES = 20
_PROGRESS_STEPS = 50


@dataclass(frozen=True)
class Request:
    """What `probe` takes besides the `Options` that it shares with `validate`."""

    operators: Sequence[str] = ()
    ir: str | None = None
    cases: int | None = None
    include_optional: bool = False

    def count(self, ir: str, route: str) -> int:
        return self.cases or (ROUTES[ir][route].cases_when_named if self.operators else CASES)


def audit(request: Request, options: Options, say: OnStage) -> Audit:
    with open_workspace(options) as workspace:
        frontend, is_installed = locate(workspace, options.frontend, request.ir)
        version = Version(frontend)
        operators = choose_operators(
            request.operators,
            _converted(frontend, version, options.routes),
            cache(lambda route: _framework_operators(workspace, frontend.ir, route)),
        )
        work = defaultdict(list)
        for turn, each in enumerate(operators):
            if options.shard.has(turn):
                work[each.route].append(each)
        served = frontend.copy_to(workspace.new_folder(), watched=())
        examiner = Examiner(served, frontend.identity, request.include_optional)
        folder = _shown_folder(frontend, is_installed=is_installed)
        auditor = _Auditor(frontend, version, folder, examiner, workspace.python, say)
        parts = []
        for routes in sharing_workers(frontend.ir, work):
            slots = {e: _slots(work[e], request.count(frontend.ir, e)) for e in routes}
            jobs = min(options.jobs or default_jobs(), max(map(len, slots.values())))
            with open_runners(workspace, frontend, routes[0], jobs) as runners:
                say("loading TVM")
                parts += [auditor.audit(runners, each, slots[each]) for each in routes]
    run = digest(frontend.identity, repr((request, options.routes)))
    shard = replace(options.shard, run=run) if options.shard.count > 1 else None
    return replace(joined(parts), frontend=folder, is_installed=is_installed, shard=shard)


def _converted(
    frontend: FrontendPackage, version: Version, routes: Sequence[str]
) -> dict[str, set[str]]:
    found = sorted(version.importers.keys() & ROUTES[frontend.ir].keys())
    for route in routes:
        if route not in ROUTES[frontend.ir]:
            raise ReviewerError(f"{frontend.ir.title()} has no {route} route")
    if absent := set(routes).difference(found) or ("" if found else ROUTES[frontend.ir]):
        raise ReviewerError(
            f"no convert map for {' or '.join(sorted(absent))} was found in {frontend.folder};"
            " `reviewer check` names any file there that does not parse"
        )
    return {each: version.importers[each].operators for each in found if each in (routes or found)}


def _framework_operators(workspace: Workspace, ir: str, route: str) -> Collection[str]:
    """Empty if the framework is not installed."""
    with plain_worker(workspace, maker_python(workspace, ir)) as worker:
        return list(worker.call("list_operators", ir=ir, route=route).facts.get("operators", ()))


def _shown_folder(frontend: FrontendPackage, *, is_installed: bool) -> str:
    if is_installed:
        return frontend.package.replace(".", "/")
    return Path(os.path.relpath(frontend.folder)).as_posix()


def _slots(operators: Sequence[Operator], count: int) -> list[list[Slot]]:
    return [
        [Slot(each, number) for number in range(start, min(start + CASES, count))]
        for each in operators
        for start in range(0, count, CASES)
    ]


@dataclass(frozen=True)
class _Auditor:
    frontend: FrontendPackage
    version: Version
    folder: str
    examiner: Examiner
    python: str
    say: OnStage

    def audit(self, runners: Runners, route: str, slots: Sequence[Sequence[Slot]]) -> Audit:
        try:
            return self._audit(runners, route, slots)
        except SourceError as error:
            return Audit([], [], problems=[runners.explain(route, error)])

    def _audit(self, runners: Runners, route: str, slots: Sequence[Sequence[Slot]]) -> Audit:
        ours = runners.of(route, self.examiner.served)
        ran = ours.map(self.examiner.run, slots, self._progress(route, "batches run", len(slots)))
        outcomes = [each for batch in ran for each in batch]
        # Two slots may have drawn the same case.
        distinct = {
            (e.case.operator, e.case.identity): e for e in outcomes if isinstance(e, Examined)
        }
        examined, problems = self._trusted(list(distinct.values()), runners.tvm)

        groups: defaultdict[tuple[Operator, Symptom], list[Examined]] = defaultdict(list)
        for each in examined:
            if symptom := each.symptom:
                groups[each.case.operator, symptom].append(each)
        progress = self._progress(route, "failures shrunk", len(groups))
        shrunk = ours.map(self.examiner.shrunk, list(groups.values()), progress)
        failures = [
            self._describe(*key, len(groups[key]), found)
            for key, found in zip(groups, shrunk, strict=True)
            if found
        ]
        operators = dict.fromkeys(batch[0].operator for batch in slots)
        counts = [_counts(each, outcomes, examined, failures) for each in operators]
        return Audit(counts, failures, problems=problems)

    def _trusted(self, examined: list[Examined], tvm: Path) -> tuple[list[Examined], list[str]]:
        """Without the errors that come of the machine, or of a TVM that the tree does not fit."""
        misfits = cache(lambda failure: fit.is_misfit(failure, self.frontend, tvm))
        kept, problems = [], {}
        for each in examined:
            if each.result.was_cut_short:
                problems["machine"] = CUT_SHORT
            elif (failure := each.result.failure) and misfits(failure):
                problem = f"Some cases were skipped: {fit.misfit_error(failure, self.python)}."
                problems.setdefault("fit", problem)
            else:
                kept.append(each)
        return kept, list(problems.values())

    def _describe(
        self, operator: Operator, symptom: Symptom, cases: int, shrunk: Shrunk
    ) -> AuditFailure:
        result, (script, summary, inputs, right) = shrunk
        mismatch, line = worst_of(result.mismatches), symptom.frontend_line
        error = result.failure.message if result.failure else ""
        return AuditFailure(
            full_name(operator.route, operator.name),
            operator.route,
            symptom.kind,
            symptom.stage,
            cases,
            mismatch.text if mismatch else error,
            digest(operator.route, operator.name, *map(str, symptom))[:16],
            model=summary,
            inputs=mismatch.inputs if mismatch else inputs,
            right=mismatch.right if mismatch else right,
            wrong=mismatch.wrong if mismatch else "",
            reproducer=script,
            frontend_line=line and f"{self.folder}/{line}".removeprefix("./"),
            fault=fault_of(result),
            cause=cause_of(operator, result, self.version),
        )

    def _progress(self, route: str, what: str, total: int) -> Callable[[int], None]:
        """In few enough steps for a log."""

        def report(done: int) -> None:
            if done * _PROGRESS_STEPS // total > (done - 1) * _PROGRESS_STEPS // total:
                self.say(f"{route}: {done} of {total} {what}")

        return report


def _counts(
    operator: Operator,
    outcomes: Sequence[Examined | Missing],
    examined: Sequence[Examined],
    failures: Sequence[AuditFailure],
) -> Counts:
    name = full_name(operator.route, operator.name)
    results = [each.result for each in examined if each.case.operator == operator]
    agree = sum(bool(each.agrees) for each in results)
    refusals = [each.failure.message for each in results if each.failure and each.is_refused]
    failed = sum(each.cases for each in failures if each.operator == name)
    cases = agree + len(refusals) + failed
    ours = [e for e in outcomes if (e.case if isinstance(e, Examined) else e).operator == operator]
    reason = next((each.reason for each in ours if isinstance(each, Missing) and each.reason), None)
    if not cases:
        reason = reason or "every case is optional, or has no result to trust"
    reasons = {" ".join(error_words(each)): each for each in reversed(refusals)}
    skipped = len(ours) - cases if cases else 0
    return Counts(
        name,
        operator.route,
        cases,
        agree,
        len(refusals),
        failed,
        skipped,
        reason,
        sorted(reasons.values()),
    )
