"""The files as one check saw them, so that it can be told when that check is out of date."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from reviewer.editor.buffers import Buffer
from reviewer.trees import MAX_FILE_BYTES, DiskTree, OverlayTree

T = TypeVar("T")


class Interrupted(BaseException):
    """Ends a check that is no longer wanted. An Exception would count as a rule's crash."""


class Files(OverlayTree):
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

    def stamp(self, path: Path) -> object:
        """Changes when the file does, and costs less than reading it."""
        if buffer := self.buffer(path):
            return buffer.data
        try:
            facts = path.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


class Snapshot:
    """A tree that remembers its answers. Each question is also a chance to interrupt the asker."""

    def __init__(self, files: Files, is_unwanted: Callable[[], bool]) -> None:
        self._files = files
        self._is_unwanted = is_unwanted
        self._answers: dict[tuple[Callable[[Files, Path], object], Path], object] = {}

    def read(self, path: Path) -> bytes:
        self._ask(Files.stamp, path)
        return self._files.read(path)

    def is_file(self, path: Path) -> bool:
        return self._ask(Files.is_file, path)

    def children(self, folder: Path) -> list[Path]:
        return self._ask(Files.children, folder)

    def python_files(self, top: Path) -> list[Path]:
        return self._ask(Files.python_files, top)

    def agrees_with(self, files: Files) -> bool:
        return all(ask(files, path) == answer for (ask, path), answer in self._answers.items())

    def _ask(self, ask: Callable[[Files, Path], T], path: Path) -> T:
        if self._is_unwanted():
            raise Interrupted
        answer = ask(self._files, path)
        self._answers.setdefault((ask, path), answer)
        return answer
