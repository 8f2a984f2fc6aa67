"""Takes parts of one model through the frontend, for one target. Called in a job."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from reviewer.validation.comparison import Comparison
from reviewer.validation.diagnosis.topology import Topology
from reviewer.validation.symptoms import Symptom, symptom_of
from reviewer.validation.trial import SavedCase, Subject, Trial
from reviewer.validation.verdict import Verdict, is_cut_short, is_unexported, judge
from reviewer.worker.graph import Part
from reviewer.worker.protocol import GraphFolder, Mismatch, Outcome, Target

_PARTS_PER_BATCH = 24


class Attempt(NamedTuple):
    """The result of trying one part.

    It has a `symptom` if it fails and the base does not. `trial` is None if the part could not be
    tried. `suspect` is the node that most likely failed. A part that `differs` from the reference
    still passes if no node of it is to blame.
    """

    part: Part
    trial: Trial | None = None
    symptom: Symptom | None = None
    suspect: int | None = None
    differs: bool = False

    @property
    def is_slow(self) -> bool:
        """Whether it hung or died before it ran. An endless recursion takes long to do so."""
        failure = self.trial.head.failure if self.trial else None
        return failure is not None and failure.is_transient and failure.stage != "run"


class Attempts:
    """Tries parts, and remembers the results. `passed` has the trials that passed."""

    def __init__(
        self,
        comparison: Comparison,
        topology: Topology,
        model: Subject,
        folder: GraphFolder,
        target: Target,
    ) -> None:
        self.topology = topology
        self.target = target
        self.passed: list[Trial] = []
        self._comparison = comparison
        self._model = model
        self._subject = model._replace(is_part=True, is_users_own=True)
        self._folder = folder
        self._symptom_if_slow: Symptom | None = None
        self._alone: dict[tuple[Part, bool], Attempt] = {}
        self._by_signature: dict[Hashable, Attempt] = {}

    def say(self, text: str) -> None:
        label = f"{self._model.name} by {self._model.route}"
        self._comparison.executor.workspace.say(f"{label}: {text}")

    def within(self, nodes: Sequence[int]) -> Attempts:
        """A copy in which these nodes are not bypassed."""
        topology = copy(self.topology)
        topology.bypassed = self.topology.bypassed - {*nodes}
        return Attempts(self._comparison, topology, self._model, self._folder, self.target)

    def hurried(self, symptom: Symptom) -> Attempts:
        """A copy with shorter time limits, in which a part that times out gets this symptom."""
        model = self._model._replace(is_hurried=True)
        attempts = Attempts(self._comparison, self.topology, model, self._folder, self.target)
        attempts._symptom_if_slow = symptom
        return attempts

    def case_of(self, part: Part) -> SavedCase | None:
        return self._comparison.executor.sources.cut(self._subject, self._folder, [part])[0]

    def one(self, part: Part, *, checks_each_node: bool = False) -> Attempt:
        """Try a part in a process of its own.

        With `checks_each_node`, a wrong output counts only if its node is wrong on the operands
        that it was actually given.
        """
        if not part.nodes:
            return Attempt(part)
        if (key := (part, checks_each_node)) not in self._alone:
            (self._alone[key],) = self._batch([part], checks_each_node)
        return self._alone[key]

    def side_by_side(self, parts: Sequence[Part]) -> None:
        """Try these parts on idle jobs now, so that `one` finds their results ready."""
        self._comparison.executor.workspace.pool.share([partial(self.one, e) for e in parts])

    def each(
        self, parts: Sequence[Part], *, checks_each_node: bool = False, progress: str = ""
    ) -> list[Attempt]:
        count, done = ceil(len(parts) / _PARTS_PER_BATCH), []

        def attempt(number: int) -> list[Attempt]:
            # Neighbouring parts cost about the same, so they are spread round-robin.
            attempts = self._batch(parts[number::count], checks_each_node)
            done.extend(attempts)
            if progress:
                self.say(f"{len(done)} of {len(parts)} {progress}")
            return attempts

        pool = self._comparison.executor.workspace.pool
        batches = pool.share([partial(attempt, number) for number in range(count)])
        return [batches[number % count][number // count] for number in range(len(parts))]

    def distinct(self, parts: Sequence[Part], progress: str = "") -> list[Attempt]:
        """Try one of each group of parts that differ only in their data, and reuse its result."""
        signatures = list(map(self.topology.signature, parts))
        new: dict[Hashable, Part] = {}
        for signature, part in zip(signatures, parts, strict=True):
            if signature not in self._by_signature:
                new.setdefault(signature, part)
        attempts = self.each(list(new.values()), progress=progress)
        self._by_signature.update(zip(new, attempts, strict=True))
        return [self._by_signature[each] for each in signatures]

    def _batch(self, parts: Sequence[Part], checks_each_node: bool) -> list[Attempt]:
        """Try parts in one process. Either all of them are run, or all are only imported."""
        comparison, executor = self._comparison, self._comparison.executor
        cases = executor.sources.cut(self._subject, self._folder, parts)
        made = [each for each in cases if each]
        trials = comparison.imported(made)
        if parts[0].is_run:
            trials += comparison.run_for({self.target: [e for e in trials if not e.has_same_ir]})
        elif comparison.base is None:
            outcomes = executor.execute(made, comparison.head, None)
            trials = [Trial(case, None, head) for case, head in zip(made, outcomes, strict=True)]
        by_file = {each.case.file: each for each in trials}
        attempts = [
            self._judge(part, by_file[case.file], checks_each_node) if case else Attempt(part)
            for part, case in zip(parts, cases, strict=True)
        ]
        # Delete passing cases at once: together they are several times the size of the model.
        for each in attempts:
            if each.trial and each.part.data == "real" and not each.symptom:
                Path(each.trial.case.file).unlink()
        return attempts

    def _judge(self, part: Part, trial: Trial, checks_each_node: bool) -> Attempt:
        failure, results = trial.head.failure, trial.head.results
        # An importer that does not take a part's options fails before any line of it has run.
        is_unfit = failure and failure.stage == "import" and failure.origin and not failure.stack
        has_hung = trial.head.has_hung and failure and failure.stage in ("import", "compile")
        if has_hung and self._symptom_if_slow:
            return Attempt(part, trial, self._symptom_if_slow)
        if is_unexported(trial) or (is_cut_short(trial) and not has_hung) or is_unfit:
            return Attempt(part)
        suspect, differs = None, bool(trial.head.clear_mismatches)
        if failure and (name := failure.result_in_hand or "")[1:].isdigit():
            suspect = self.topology.producer(int(name[1:]))
        if results and differs:
            wrong = [each for each in results.mismatches if self._counts(each, part)]
            if checks_each_node:
                sources = self._comparison.executor.sources
                suspect = sources.wrong_node(self._subject, self._folder, part, results.outputs)
                wrong = [e for e in wrong if self.topology.producer(_value(e, part)) == suspect]
            results = results._replace(mismatches=wrong, outputs=b"")
            trial = trial._replace(head=replace(trial.head, results=results))
        if _fails(trial.head) and not (trial.base and _failed_as_badly_before(trial)):
            return Attempt(part, trial, symptom_of(trial), suspect, differs)
        self.passed.append(trial)
        return Attempt(part, trial, differs=differs and not _fails(trial.head))

    def _counts(self, mismatch: Mismatch, part: Part) -> bool:
        value = self.topology.values[_value(mismatch, part)]
        if mismatch.kind == "wrong-values":
            return not value.is_unspecified
        return not value.is_size_list or (part.checks_size_lists and mismatch.kind == "wrong-shape")


def _value(mismatch: Mismatch, part: Part) -> int:
    """The value that mismatches. The index is clamped, as TVM may return too many outputs."""
    return part.outputs[min(mismatch.output, len(part.outputs) - 1)]


def _fails(outcome: Outcome) -> bool:
    return outcome.is_broken or outcome.is_refused


def _failed_as_badly_before(trial: Trial) -> bool:
    if trial.before.is_broken:
        return judge(trial) is not Verdict.WORSE
    return trial.before.is_refused and trial.head.is_refused
