"""Has workers make cases, simpler cases and their scripts. None of this needs a frontend."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from reviewer.converters.importers import OPSETS
from reviewer.engine.caches import digest
from reviewer.validation.execution.pool import Once
from reviewer.validation.execution.supervisor import Profile, Say, Worker, WorkerError
from reviewer.validation.execution.toolchain import explain
from reviewer.validation.execution.workspace import Workspace
from reviewer.validation.trial import Missing, SavedCase, Slot, Subject, Trial
from reviewer.worker import protocol
from reviewer.worker.graph import Graph, Part
from reviewer.worker.protocol import (
    Aspect,
    CaseInfo,
    Failure,
    GraphFolder,
    Reproducer,
    SourceName,
    Start,
    Wanted,
)
from reviewer.worker.routes import ROUTES

# A case takes well under a second to make.
_SECONDS = 60.0
# Preloaded, or every fork would compile them from source again.
_WORKER_MODULES = (".execute", ".generate", ".reproducer")

# A source's answer for one slot, with the contents (`_Made`) or the path (`_Saved`) of its file.
_Made = tuple[CaseInfo | str | Failure, bytes]
_Saved = tuple[CaseInfo | str | Failure, str]


def tvm_profile(python: str, ir: str, route: str) -> Profile:
    libraries = ROUTES[ir][route].preload
    # TVM imports PyTorch if it can, which takes seconds and makes every fork slow.
    blocked = () if "torch" in libraries else ("torch",)
    source = ROUTES[ir][route].source.partition(".")[0]
    preload = (f"tvm.{ir}", *libraries, *_WORKER_MODULES, f".cases.{source}")
    return Profile(python, Start(f"tvm.{ir}.frontend", preload, blocked, warms_up=ir))


def generator_python(python: str, ir: str) -> str:
    """A build of Relay may come with packages that are too old to generate cases."""
    return sys.executable if ir == "relay" else python


def progress_of(subject: Subject, say: Say, prefix: str = "") -> Say | None:
    """Only a whole model's stages are long enough to show."""
    label = f"{subject.name} by {subject.route}: {prefix}"
    return (lambda stage: say(label + stage)) if subject.is_model and not subject.is_part else None


class Sources:
    """Its methods are called in a job, and raise WorkerError if a source cannot be used at all."""

    def __init__(self, workspace: Workspace, ir: str) -> None:
        self._workspace = workspace
        self._ir = ir
        self._once = Once()
        self._limit = min(_SECONDS, workspace.options.timeout)

    def cases(self, slots: Sequence[Slot], newest_opset: int | None) -> list[SavedCase | Missing]:
        """A case for each slot. All the slots must have the same route and source."""
        first = slots[0].subject
        wanted = [
            (subject.origin or subject.name, _opsets(subject, newest_opset), number)
            for subject, number in slots
        ]
        key = digest("cases", self._key(first), repr(wanted))
        saved = self._once(key, lambda: self._generated(key, first, wanted))
        return [
            _case_or_missing(slot.subject, *each) for slot, each in zip(slots, saved, strict=True)
        ]

    def self_test(self, subject: Subject) -> None:
        """Raise if the source is broken, which would otherwise look like a lack of oracles."""

        def test() -> None:
            worker, source = self._opened(subject)
            worker.call(protocol.SelfTest(source, self._limit))

        self._once(("self-test", self._key(subject)), test)

    def explain(self, subject: Subject, failure: Failure) -> str:
        """Why cases could not be made, with the versions that may be the cause."""
        text = explain(failure, self.python_for(subject))
        if failure.missing_module:
            return text
        with suppress(WorkerError):
            packages, names = self._packages(subject), ROUTES[self._ir][subject.route].distributions
            if versions := [e for name in names for e in packages if e.startswith(f"{name} ")]:
                text += f" Installed: {', '.join(versions)}."
        return text

    def simpler(self, case: SavedCase) -> list[SavedCase]:
        def simplify() -> list[_Made]:
            folder = self._workspace.new_folder()
            worker, source = self._opened(case.subject)
            infos = worker.call(protocol.Simplify(source, case.file, str(folder), self._limit))
            return [(each, (folder / str(n)).read_bytes()) for n, each in enumerate(infos)]

        if case.subject.is_suite:
            return []
        try:
            made = self._workspace.cache.remember(self._key_of("simpler", case), simplify)
        except WorkerError:  # Then the case is reported unshrunk.
            return []
        found = (_case_or_missing(case.subject, *each) for each in self._saved(made))
        return [each for each in found if isinstance(each, SavedCase)]

    def reproducer(self, trial: Trial, ignored: Sequence[Aspect]) -> Reproducer:
        subject, file, _ = trial.case
        failure = trial.head.failure and replace(trial.head.failure, seconds=0)
        places = [place for each in trial.head.mismatches for place in each.places]
        request = protocol.WriteScript(
            self._ir, subject.route, file, trial.target, ignored, places, failure
        )
        key = digest(self._key_of("script", trial.case), repr(replace(request, file="")))
        write = partial(self._maker(subject).call, request)
        return self._workspace.cache.remember(key, write, is_lasting=not subject.is_users_own)

    def graph(self, model: SavedCase, folder: GraphFolder) -> Graph | None:
        return self._cutter(model.subject).call(protocol.ReadGraph(folder, model.file))

    def cut(
        self, subject: Subject, folder: GraphFolder, parts: Sequence[Part]
    ) -> list[SavedCase | None]:
        """Save each part as a case. None stands for one that the reference cannot run."""
        cases = self._workspace.new_folder()
        items = [(part, str(cases / str(number))) for number, part in enumerate(parts)]
        infos = self._cutter(subject).map(partial(protocol.Cut, folder=folder), items)
        return [
            SavedCase(subject, file, info) if isinstance(info, CaseInfo) else None
            for (_, file), info in zip(items, infos, strict=True)
        ]

    def wrong_node(
        self, subject: Subject, folder: GraphFolder, part: Part, outputs: bytes
    ) -> int | None:
        return self._cutter(subject).call(protocol.FindWrongNode(folder, part, outputs))

    def python_for(self, subject: Subject) -> str:
        python = self._workspace.options.python
        return python if subject.is_model else generator_python(python, self._ir)

    def _generated(
        self, key: str, subject: Subject, wanted: Sequence[tuple[str, Sequence[int], int]]
    ) -> list[_Saved]:
        cache = self._workspace.cache
        if found := cache.get(key):
            return self._saved(found)
        worker, source = self._opened(subject)
        folder, limit = self._workspace.new_folder(), None if subject.is_model else self._limit
        items = [Wanted(*each, str(folder / str(number))) for number, each in enumerate(wanted)]
        request_for = partial(protocol.Generate, source=source, limit=limit)
        progress = None if subject.is_users_own else progress_of(subject, self._workspace.say)
        answers = worker.map(request_for, items, progress)
        saved = list(zip(answers, (each.file for each in items), strict=True))
        failures = [each for each, _ in saved if isinstance(each, Failure)]
        if failures and failures[0].stage == "load":
            raise WorkerError(failures[0])
        # Do not cache errors or an empty batch: the user may mend their environment.
        is_sound = not any(_is_raised(each) or each.is_shortage for each in failures)
        if is_sound and not subject.is_users_own and any(isinstance(e, CaseInfo) for e, _ in saved):
            made = [
                (e, Path(file).read_bytes() if isinstance(e, CaseInfo) else b"")
                for e, file in saved
            ]
            cache.put(key, made, is_lasting=True)
        return saved

    def _saved(self, made: Sequence[_Made]) -> list[_Saved]:
        """Write cached cases to files that last for the run, even if the cache is trimmed."""
        folder = self._workspace.new_folder()
        for number, (_, data) in enumerate(made):
            (folder / str(number)).write_bytes(data)
        return [(answer, str(folder / str(number))) for number, (answer, _) in enumerate(made)]

    def _opened(self, subject: Subject) -> tuple[Worker, SourceName]:
        worker, path = self._maker(subject), self._source_path(subject)
        key = digest("index", path.partition(".")[0], *self._packages(subject))
        index = self._once(key, lambda: self._index(key, worker, path))
        source = SourceName(path, subject.route, index, subject.inputs)
        worker.call(protocol.OpenSource(source))
        return worker, source

    def _index(self, key: str, worker: Worker, path: str) -> str:
        folder = self._workspace.new_folder()

        def write() -> dict[str, bytes]:
            worker.call(protocol.WriteIndex(SourceName(path, "", str(folder))))
            return {each.name: each.read_bytes() for each in folder.iterdir()}

        for name, data in self._workspace.cache.remember(key, write).items():
            (folder / name).write_bytes(data)
        return str(folder)

    def _maker(self, subject: Subject) -> Worker:
        python, route = self.python_for(subject), subject.route
        if python != self._workspace.options.python:
            preload = (*ROUTES[self._ir][route].preload, *_WORKER_MODULES)
            return self._workspace.pool.worker(Profile(python, Start(preload=preload)))
        # A module takes PyTorch to export, by any route.
        is_module = subject.origin is not None and not (subject.is_file or subject.is_part)
        profile = tvm_profile(python, self._ir, "torch" if is_module else route)
        return self._workspace.pool.worker(profile)

    def _cutter(self, subject: Subject) -> Worker:
        return self._maker(subject._replace(is_part=True))

    def _source_path(self, subject: Subject) -> str:
        return subject.source or ROUTES[self._ir][subject.route].source

    def _packages(self, subject: Subject) -> Sequence[str]:
        def describe() -> Sequence[str]:
            return self._maker(subject).call(protocol.DescribeInterpreter()).packages

        return self._once(("packages", self.python_for(subject)), describe)

    def _key(self, subject: Subject) -> str:
        return digest(self._source_path(subject), subject.route, *self._packages(subject))

    def _key_of(self, what: str, case: SavedCase) -> str:
        """A cache key made from the whole file, as two recipes may give the same model."""
        return digest(what, self._key(case.subject), Path(case.file).read_bytes())


def _opsets(subject: Subject, newest: int | None) -> Sequence[int]:
    if newest is None or subject.is_model:
        return subject.opsets
    # An empty list would mean any opset, so ask for opset 0, which does not exist.
    return [each for each in subject.opsets or OPSETS if each <= newest] or [0]


def _case_or_missing(
    subject: Subject, answer: CaseInfo | str | Failure, file: str
) -> SavedCase | Missing:
    if isinstance(answer, CaseInfo):
        return SavedCase(subject, file, answer)
    if isinstance(answer, str):
        return Missing(subject, answer)
    return Missing(subject, None, answer, has_raised=_is_raised(answer))


def _is_raised(failure: Failure) -> bool:
    """Whether the generator raised. A crash or a hang is in the oracle's native code instead."""
    return failure.kind == "error"
