"""The files that a check in the editor reads."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from reviewer.analysis.inputs import Files, Recorder
from reviewer.editor.buffers import Buffer
from reviewer.trees import MAX_FILE_BYTES, DiskTree, OverlayTree, Tree


class Interrupted(BaseException):
    """Ends a check that is no longer wanted. An Exception would count as a rule's crash."""


class BufferTree(OverlayTree):
    """The disk, with the open buffers in place of their files. Of two for a file, the last wins."""

    def __init__(self, buffers: Iterable[Buffer]) -> None:
        self._buffers = {path: each for each in buffers for path in (each.path, each.target)}
        super().__init__(DiskTree(), {path: each.data for path, each in self._buffers.items()})

    def buffer(self, path: Path) -> Buffer | None:
        return self._buffers.get(path) or self._buffers.get(Path(os.path.realpath(path)))

    def read(self, path: Path) -> bytes:
        if not (buffer := self.buffer(path)):
            return super().read(path)
        if len(buffer.data) > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        return buffer.data


class InterruptibleFiles(Files):
    """Each question about a file is a chance to interrupt the check that asks it."""

    def __init__(self, tree: Tree, is_unwanted: Callable[[], bool]) -> None:
        super().__init__(tree, Recorder())
        self._is_unwanted = is_unwanted

    def _record(self, question: str, subject: Path, answer: str) -> None:
        if self._is_unwanted():
            raise Interrupted
        super()._record(question, subject, answer)
