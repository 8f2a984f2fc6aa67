"""Records what a computation asks about files, so that it can be told when its result is stale."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.trees import DiskTree, Tree


class Input(NamedTuple):
    """A method of `Files`, its argument, and a digest of its answer."""

    question: str
    subject: str
    on_disk: bool
    answer: str

    def is_current(self, tree: Tree) -> bool:
        files = Files(tree, Recorder())
        ask = getattr(files.on_disk() if self.on_disk else files, self.question)
        with suppress(OSError):
            ask(Path(self.subject))
        return self in files.recorder.inputs.own


class Inputs:
    """What one computation asked, and the inputs of the remembered results that it used."""

    def __init__(self) -> None:
        self.own: set[Input] = set()
        self.shared: set[Inputs] = set()

    def all(self) -> frozenset[Input]:
        seen, pending = {self}, [self]
        while pending:
            new = pending.pop().shared - seen
            seen |= new
            pending += new
        return frozenset().union(*(each.own for each in seen))


class Recorder:
    """The computation in progress: its inputs, and what it has worked out about modules."""

    def __init__(self) -> None:
        self.inputs = Inputs()
        self.facts: dict[object, Any] = {}
        self.answers: defaultdict[object, dict[Any, Any]] = defaultdict(dict)
        self.nesting = 0  # How many searches are waiting for another.

    @contextmanager
    def computation(self) -> Iterator[Inputs]:
        """It starts with no facts about modules, since their inputs would go unrecorded."""
        outer = self.inputs, self.facts, self.answers
        inputs = Inputs()
        self.inputs.shared.add(inputs)  # Even if it fails, the failure depends on them.
        self.inputs, self.facts, self.answers = inputs, {}, defaultdict(dict)
        try:
            yield inputs
        finally:
            self.inputs, self.facts, self.answers = outer


class Files:
    """A tree whose answers are recorded. "No such file" is an answer too."""

    def __init__(self, tree: Tree, recorder: Recorder, *, is_disk: bool = False) -> None:
        self._tree = tree
        self.recorder = recorder
        self._is_disk = is_disk

    def on_disk(self) -> Files:
        return Files(DiskTree(), self.recorder, is_disk=True)

    def read(self, path: Path) -> bytes:
        try:
            data = self._tree.read(path)
        except OSError as error:
            self._record("read", path, str(error.errno))
            raise
        self._record("read", path, _digest(data))
        return data

    def is_file(self, path: Path) -> bool:
        found = self._tree.is_file(path)
        self._record("is_file", path, str(found))
        return found

    def children(self, folder: Path) -> list[Path]:
        found = self._tree.children(folder)
        self._record("children", folder, _digest(os.fsencode("/".join(e.name for e in found))))
        return found

    def python_files(self, top: Path) -> list[Path]:
        found = self._tree.python_files(top)
        self._record("python_files", top, _digest(b"\0".join(map(os.fsencode, sorted(found)))))
        return found

    def installed(self, package: Path) -> Path | None:
        """The folder of the top-level package that this Python would import by that name."""
        # Unlike importlib.util.find_spec, this runs no import hook of an editable install.
        spec = PathFinder.find_spec(package.name)
        origin = (spec and spec.origin) or ""
        self._record("installed", package, origin)
        return Path(origin).parent if origin.endswith("__init__.py") else None

    def _record(self, question: str, subject: Path, answer: str) -> None:
        self.recorder.inputs.own.add(Input(question, str(subject), self._is_disk, answer))


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
