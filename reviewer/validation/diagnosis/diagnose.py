"""From the models that fail to their blockers, as a report's failures."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import NamedTuple

from reviewer.engine.caches import digest
from reviewer.validation import blame
from reviewer.validation.batch import BatchResult, Judged
from reviewer.validation.comparison import Comparison
from reviewer.validation.diagnosis.attempts import Attempts
from reviewer.validation.diagnosis.reduction import without_weights
from reviewer.validation.diagnosis.search import Blocker, Search
from reviewer.validation.diagnosis.topology import Topology
from reviewer.validation.execution.supervisor import WorkerError
from reviewer.validation.report import CaseFailure
from reviewer.validation.triage import Group, Shrunk, Triage
from reviewer.validation.trial import Subject, Trial
from reviewer.validation.verdict import Verdict
from reviewer.worker.protocol import CPU, GraphFolder, Reproducer

# If more nodes than this lie between a lost shape and the failure, the script has only the first.
_LONGEST_SCRIPTED_PATH = 12
_LONGEST_CAUSE = 140


@dataclass
class Diagnosis:
    """With `is_only_rounding` the outputs differ, and no node is wrong on what it was given.

    `gaps` say why there may be more blockers than these.
    """

    model: Judged
    blockers: list[Blocker] = field(default_factory=list)
    is_only_rounding: bool = False
    gaps: list[str] = field(default_factory=list)


class _Trace(NamedTuple):
    """Lines of the frontend that ran, the outermost first. Some may be for `other_operators`."""

    lines: Sequence[str]
    other_operators: set[str]


class _Examined(NamedTuple):
    group: Group
    shrunk: Shrunk
    traces: Sequence[_Trace]


def diagnose(
    comparison: Comparison, triage: Triage, models: Sequence[Judged]
) -> tuple[dict[Subject, Diagnosis], list[CaseFailure]]:
    """A blocker that stops several models is one failure."""
    if not models:
        return {}, []
    pool, diagnoser = comparison.executor.workspace.pool, _Diagnoser(comparison, triage)
    diagnoses = pool.map(diagnoser.search, models)
    alike: dict[str, list[tuple[Diagnosis, Blocker]]] = {}
    for diagnosis in diagnoses:
        for blocker in diagnosis.blockers:
            alike.setdefault(diagnoser.name(blocker), []).append((diagnosis, blocker))
    examined = pool.map(lambda name: diagnoser.examine(name, *alike[name][0]), list(alike))
    failures = [diagnoser.describe(each, alike[each.group.symptom]) for each in examined]
    if comparison.change is None:
        unplaced = (e for e in diagnoses if not (e.blockers or e.is_only_rounding))
        failures += (diagnoser.describe_whole(e.model) for e in unplaced if e.model.is_wrong)
    return {each.model.subject: each for each in diagnoses}, failures


class _Diagnoser:
    def __init__(self, comparison: Comparison, triage: Triage) -> None:
        self._comparison = comparison
        self._executor = comparison.executor
        self._triage = triage
        self._version = triage.version  # Python's parser is not safe for threads.

    def search(self, model: Judged) -> Diagnosis:
        """Find a model's blockers: all of them in an audit, the first for a regression.

        Called in a job.
        """
        comparison, subject, diagnosis = self._comparison, model.subject, Diagnosis(model)
        path = str(self._executor.workspace.new_folder())
        folder = GraphFolder(comparison.frontend.ir, subject.route, path)
        try:
            graph = self._executor.sources.graph(model.trial.case, folder)
        except WorkerError as error:
            cause = shorten(str(error), _LONGEST_CAUSE)
            return replace(diagnosis, gaps=[f"it could not be cut into nodes ({cause})"])
        if graph is None:
            return replace(diagnosis, gaps=["models of this route are not cut into nodes"])
        topology, importer = Topology(graph), self._version.importers.get(subject.route)
        converted = importer.operators if importer else {each.operator for each in graph.nodes}
        nodes, blockers = topology.owned_by(None), dict[Hashable, Blocker]()
        targets = [model.trial.target]
        cuda = self._executor.toolchain(subject.route).cuda
        if cuda and targets == [CPU] and comparison.change is None:
            targets.append(cuda)
        for target in targets:
            search = Search(
                Attempts(comparison, topology, subject, folder, target), converted, blockers
            )
            search.try_each_node(nodes)
            if not (comparison.change and blockers):
                search.try_together(nodes)
                if search.rest and search.rest.trial is None:
                    diagnosis.gaps.append("its other nodes could not be run together")
                elif search.rest and search.rest.differs and target == model.trial.target:
                    diagnosis.is_only_rounding = not (blockers or model.trial.head.failure)
        diagnosis.blockers = sorted(blockers.values(), key=lambda each: each.nodes[0])
        if untried := [graph.nodes[each].name for each in nodes if not graph.nodes[each].has_run]:
            diagnosis.gaps.append(f"the reference cannot run `{untried[0]}` alone")
            diagnosis.is_only_rounding = False
        return diagnosis

    def name(self, blocker: Blocker) -> str:
        trial = _trial(blocker)
        subject = trial.case.subject
        if blocker.is_unsupported or blocker.victim is not None:
            return digest(subject.route, subject.name, str(blocker.is_unsupported))[:16]
        symptom = self._triage.name(trial, is_new=bool(self._comparison.change))
        return digest("node", subject.name, symptom)[:16]

    def examine(self, name: str, diagnosis: Diagnosis, blocker: Blocker) -> _Examined:
        """Shrink a blocker, and write its script. Called in a job."""
        attempts, failed, node = blocker.attempts, blocker.failed, blocker.nodes[0]
        trial, topology = _trial(blocker), attempts.topology
        passed = [Judged(e, Verdict.EQUIVALENT, [e], True, (0, 0)) for e in attempts.passed]
        member = diagnosis.model._replace(trial=trial, position=(0, node))
        group = Group(name, trial, BatchResult(passed), [member])
        attempts.say(f"writing a script for `{topology.nodes[node].name}`")
        attempts = attempts.within(failed.part.nodes)
        topology = attempts.topology
        if blocker.victim is not None and len(failed.part.nodes) > _LONGEST_SCRIPTED_PATH:
            first = topology.live(topology.consumers(node))[:1]
            nearest = [*topology.ancestors(node, failed.part.nodes), *first]
            shorter = attempts.one(topology.part(nearest))
            failed = shorter if shorter.symptom else failed
        shrunk = Shrunk(trial, Reproducer("", "", "", ""), False)
        if (scripted := without_weights(attempts, failed)) and scripted.trial:
            shown = _as_operator(scripted.trial, trial.case.subject.name)
            shrunk = self._triage.with_script(group, shown)
            if failed is not blocker.failed or failed.is_slow:
                shrunk = shrunk._replace(trial=trial)
        return _Examined(group, shrunk, list(self._traces(blocker, attempts)))

    def describe(
        self, examined: _Examined, alike: Sequence[tuple[Diagnosis, Blocker]]
    ) -> CaseFailure:
        (_, blocker), trial = alike[0], examined.shrunk.trial
        nodes, subject = blocker.attempts.topology.nodes, trial.case.subject
        failure = self._triage.describe(examined.group, examined.shrunk)
        count = sum(len(each.nodes) for _, each in alike)
        victim = None if blocker.victim is None else nodes[blocker.victim]
        lines = (blame.converter_line(self._version, subject, *each) for each in examined.traces)
        return replace(
            failure,
            kind="unsupported" if blocker.is_unsupported else failure.kind,
            cases=count,
            frontend_line=trial.head.failure.frontend_line if trial.head.failure else None,
            fault="converter" if victim and failure.fault else failure.fault,
            models=sorted({each.model.subject.name for each, _ in alike}),
            node=nodes[blocker.nodes[0]].name,
            nodes=count,
            part=[nodes[each].name for each in blocker.failed.part.nodes],
            failing_node=victim.name if victim else None,
            failing_operator=victim.operator if victim else None,
            converter_line=next(filter(None, lines), None),
        )

    def describe_whole(self, model: Judged) -> CaseFailure:
        """Describe a model that fails though no part of it does.

        Its script loads the model's file.
        """
        trial, subject, triage = model.trial, model.subject, self._triage
        group = Group(triage.name(trial, is_new=False), trial, BatchResult(), [model])
        shrunk = Shrunk(trial, Reproducer("", "", "", ""), False)
        if subject.is_file and trial.head.failure and not trial.head.is_compiled:
            shrunk = self._executor.workspace.pool.run(lambda: triage.with_script(group, trial))
        return replace(triage.describe(group, shrunk), operator="", model="", models=[subject.name])

    def _traces(self, blocker: Blocker, attempts: Attempts) -> Iterator[_Trace]:
        """Traces in which to look for the converter's line: the error's, the part's and the node's.

        There are several, because the part may fail before the node's converter runs.
        """
        if blocker.is_unsupported:
            return
        node, topology = blocker.nodes[0], attempts.topology
        if blocker.victim is None and (failure := _trial(blocker).head.failure):
            yield _Trace(failure.stack, set())
        led_to = topology.part(topology.ancestors(node, blocker.failed.part.nodes), is_run=False)
        alone = led_to._replace(nodes=(node,), outputs=topology.nodes[node].results)
        for part in dict.fromkeys([led_to, alone]):
            others = {topology.nodes[each].operator for each in part.nodes}
            if case := attempts.case_of(part):
                with suppress(WorkerError):
                    lines = self._executor.trace_returns(case, self._comparison.head)
                    yield _Trace(lines, others - {topology.nodes[node].operator})


def _trial(blocker: Blocker) -> Trial:
    assert blocker.failed.trial
    operator = blocker.attempts.topology.nodes[blocker.nodes[0]].operator
    return _as_operator(blocker.failed.trial, operator)


def _as_operator(trial: Trial, operator: str) -> Trial:
    subject = trial.case.subject._replace(name=operator)
    return trial._replace(case=trial.case._replace(subject=subject))
