"""Has one worker make cases and take them through either version of the frontend."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.converters.importers import OPSETS
from reviewer.engine.caches import digest
from reviewer.validation.frontends import ServedCopy
from reviewer.validation.outcomes import Aspect, Failure, Outcome
from reviewer.validation.probes.operators import Operator
from reviewer.validation.probes.outcomes import Case, Result
from reviewer.validation.probes.plan import Slot
from reviewer.validation.supervisor import Worker
from reviewer.validation.workspace import Workspace

# A case takes well under a second. Once one has hung, the others get a fraction of these limits.
_SECONDS = {"generate": 60.0, "export": 60.0, "import": 20.0, "compile": 60.0, "run": 20.0}
_HURRY = 40
_SIMPLER_CASES = 24


class SourceError(Exception):
    """A source of cases cannot be used at all. `python` is given if it is not the maker's fault."""

    def __init__(self, failure: Failure, python: str | None = None) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.python = python


class Missing(NamedTuple):
    """A slot without a case. `reason` is given if its operator has none at all."""

    operator: Operator
    reason: str | None = None


class Reproducer(NamedTuple):
    script: str
    summary: str
    inputs: str
    right: str


class Workers(NamedTuple):
    """`maker` generates cases, and `tvm` tries them. They are one worker, except for Relay."""

    maker: Worker
    tvm: Worker


class Setting(NamedTuple):
    """What the runners of one route share.

    `index_folder` is the one that its source wrote. `packages` is a digest of those that make the
    cases, and `build` of the installed TVM. No case is made past the `newest_opset`.
    """

    ir: str
    route: str
    index_folder: Path
    packages: str
    build: str
    newest_opset: int | None


@dataclass
class Runner:
    workers: Workers
    workspace: Workspace
    setting: Setting
    has_hung: bool = False

    @property
    def route(self) -> str:
        return self.setting.route

    def make(self, slots: Sequence[Slot]) -> list[Case | Missing]:
        wanted = [(each.operator.name, self._opsets(each.operator), each.number) for each in slots]

        def fill(folder: Path) -> bool:
            self._open_source()
            items = {str(folder / f"{n}.pickle"): each for n, each in enumerate(wanted)}
            told = _each(self.workers.maker, "make_cases", items, **self._generating())
            (folder / "cases.json").write_text(json.dumps([told[each] for each in items]))
            failures = (Failure(**each["failure"]) for each in told.values() if "failure" in each)
            return not any(each.is_shortage for each in failures)

        key = digest(
            "cases", self.setting.ir, self.route, self.setting.packages, json.dumps(wanted)
        )
        folder = self.workspace.cache.entry(key, fill).folder
        told = json.loads((folder / "cases.json").read_text())
        return [
            Case(slot.operator, folder / f"{number}.pickle", **facts)
            if "identity" in facts
            else Missing(slot.operator, facts.get("no_cases"))
            for number, (slot, facts) in enumerate(zip(slots, told, strict=True))
        ]

    def simpler(self, case: Case) -> list[Case]:
        self._open_source()
        where = {"file": case.file, "folder": self.workspace.new_folder()}
        what = {**where, **self._generating(), "most": _SIMPLER_CASES}
        made = self.workers.maker.call("simplify_case", **what)
        return [Case(case.operator, Path(file), **facts) for file, facts in made.cases.items()]

    def load(self, cases: Sequence[Case]) -> list[Case]:
        """Those that their own framework can export."""
        what = {**self._way(), "limit": self._limit("export")}
        told = _each(self.workers.tvm, "load_cases", _names(cases), lasting=True, **what)
        return [each for each in cases if "failure" not in told[str(each.file)]]

    def convert(self, cases: Sequence[Case], frontend: ServedCopy) -> list[Result]:
        return [Result.from_facts(each) for each in self._try(cases, frontend, run=False)]

    def run(self, imported: Sequence[tuple[Case, Result]], frontend: ServedCopy) -> list[Result]:
        """What an IR does with a case is remembered, whichever frontend made it."""
        cache = self.workspace.cache
        keys = {
            case.file: digest("run", case.identity, result.ir or "", self.setting.build)
            for case, result in imported
            if result.needs_running
        }
        found = {file: json.loads(text) for file, key in keys.items() if (text := cache.text(key))}
        new = [case for case, _ in imported if case.file in keys.keys() - found.keys()]
        for case, facts in zip(new, self._try(new, frontend, run=True), strict=True):
            found[case.file] = facts
            failure = Result.from_facts(facts).failure
            if failure is None or (failure.stage != "import" and not failure.is_transient):
                cache.store_text(keys[case.file], json.dumps({**facts, "hits": {}}))
        return [
            replace(Result.from_facts(found[case.file]), ir=result.ir, hits=result.hits)
            if case.file in found
            else result
            for case, result in imported
        ]

    def convert_and_run(self, cases: Sequence[Case], frontend: ServedCopy) -> list[Result]:
        """Not from the cache, and with the whole of each time limit."""
        return list(map(Result.from_facts, self._try(cases, frontend, run=True, is_patient=True)))

    def run_alone(self, case: Case, frontend: ServedCopy, *, is_patient: bool) -> Result:
        """In a process of its own, and not from the cache."""
        return Result.from_facts(self._try([case], frontend, run=True, is_patient=is_patient)[0])

    def reproducer(self, case: Case, ignored: Sequence[Aspect], *, hangs: bool) -> Reproducer:
        what = {**self._way(), "file": case.file, "operator": case.operator.name}
        written = self.workers.maker.call("write_script", **what, ignored=ignored, hangs=hangs)
        return Reproducer(**finished(written).facts)

    def _try(
        self, cases: Sequence[Case], frontend: ServedCopy, *, run: bool, is_patient: bool = False
    ) -> list[dict[str, Any]]:
        told: dict[str, dict[str, Any]] = {}
        while left := [each for each in cases if str(each.file) not in told]:
            hurry = _HURRY if self.has_hung and not is_patient else 1
            limits = {stage: self._limit(stage, hurry) for stage in ("import", "compile", "run")}
            what = {**self._way(), "frontend": frontend._asdict(), "limits": limits}
            outcome = self.workers.tvm.call("try_cases", items=_names(left), **what, run=run)
            told |= _told(outcome, _names(left))
            self.has_hung |= outcome.failure is not None and outcome.failure.kind == "timeout"
        return [told[str(each.file)] for each in cases]

    def _opsets(self, operator: Operator) -> Sequence[int]:
        if (newest := self.setting.newest_opset) is None:
            return operator.opsets
        # None at all would mean any, so one that does not exist stands in.
        return [each for each in operator.opsets or OPSETS if each <= newest] or [0]

    def _open_source(self) -> None:
        what = {**self._way(), "index": self.setting.index_folder}
        finished(self.workers.maker.call("open_source", lasting=True, **what))

    def _way(self) -> dict[str, Any]:
        return {"ir": self.setting.ir, "route": self.route}

    def _generating(self) -> dict[str, Any]:
        return {**self._way(), "index": self.setting.index_folder, "limit": self._limit("generate")}

    def _limit(self, stage: str, hurry: int = 1) -> float:
        return min(_SECONDS[stage] / hurry, self.workspace.timeout)


def _each(worker: Worker, task: str, items: Mapping[str, object], **what: Any) -> dict[str, Any]:
    told: dict[str, Any] = {}
    while left := {name: each for name, each in items.items() if name not in told}:
        outcome = worker.call(task, items=left, **what)
        told |= _told(outcome if "current" in outcome.facts else finished(outcome), left)
    return told


def _told(outcome: Outcome, names: Mapping[str, object]) -> dict[str, dict[str, Any]]:
    """A death is blamed on the case in hand, and a frontend that does not load fails them all."""
    if outcome.failure is None:
        return outcome.cases
    blamed = [outcome.facts["current"]] if "current" in outcome.facts else names
    return {name: {"failure": asdict(outcome.failure)} for name in blamed} | outcome.cases


def _names(cases: Sequence[Case]) -> dict[str, None]:
    return dict.fromkeys(str(each.file) for each in cases)


def finished(outcome: Outcome) -> Outcome:
    if outcome.failure:
        raise SourceError(outcome.failure)
    return outcome
