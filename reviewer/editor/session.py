"""Keeps the findings of the open files up to date, with one thread for all the slow work."""

from __future__ import annotations

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from reviewer.analysis.inputs import Inputs
from reviewer.editor.actions import Action
from reviewer.editor.buffers import Buffer
from reviewer.editor.files import BufferTree, Interrupted, InterruptibleFiles
from reviewer.editor.findings import Findings, check, is_checked
from reviewer.errors import ReviewerError
from reviewer.trees import Tree

_TYPING_PAUSE_SECONDS = 0.15
# Editors cannot be relied on to report changes on disk: Helix, for one, tells only of its own.
_POLL_SECONDS = 2


class _Offer(NamedTuple):
    key: object
    actions: list[Action]
    inputs: Inputs


@dataclass
class Result:
    """Editors ask for actions whenever the cursor moves, so `offer` keeps the latest."""

    buffer: Buffer
    findings: Findings
    inputs: Inputs
    offer: _Offer | None = None


class Session:
    """Every method runs on the event loop."""

    def __init__(self, publish: Callable[[Buffer, Findings], None]) -> None:
        self._publish = publish
        self._buffers: dict[str, Buffer] = {}  # In the order of their last edits.
        self._results: dict[str, Result] = {}
        self._thread = ThreadPoolExecutor(1)
        self._interrupt = threading.Event()
        self._woken = asyncio.Event()
        self._progress = asyncio.Event()

    def buffer(self, uri: str) -> Buffer | None:
        return self._buffers.get(uri)

    def files(self, own: Buffer) -> BufferTree:
        """The files for a check of `own`, which wins if a link gives its file a second buffer."""
        return BufferTree([*self._buffers.values(), own])

    def put(self, buffer: Buffer) -> None:
        self.close(buffer.uri)
        self._buffers[buffer.uri] = buffer

    def close(self, uri: str) -> None:
        self._buffers.pop(uri, None)
        self._results.pop(uri, None)
        self._start_over()
        self._progress.set()

    def current(self, buffer: Buffer) -> Result | None:
        """The buffer's result, unless it has none yet or something that it read has changed."""
        result = self._results.get(buffer.uri)
        if result and result.buffer is buffer and self._is_current(buffer, result.inputs):
            return result
        return None

    async def result(self, buffer: Buffer) -> Result | None:
        """Waits for the buffer's check. None if it is edited or closed first."""
        while self._is_open(buffer) and is_checked(buffer.path):
            if result := self.current(buffer):
                return result
            self._woken.set()
            self._progress.clear()
            await self._progress.wait()
        return None

    async def actions(
        self, result: Result, key: object, build: Callable[[Tree], list[Action]]
    ) -> list[Action]:
        """What `build` makes of the files as they are now. Nothing if they change meanwhile."""
        buffer, last = result.buffer, result.offer
        if last and last.key == key and self._is_current(buffer, last.inputs):
            return last.actions
        self._start_over()  # Someone is waiting for this, so it goes before any other file's check.
        files = InterruptibleFiles(self.files(buffer), lambda: not self._is_open(buffer))
        inputs = files.recorder.inputs
        try:
            actions = await asyncio.wrap_future(self._thread.submit(build, files))
        except (Interrupted, ReviewerError):  # The next check reports a broken setting.
            return []
        finally:
            self._collect_garbage()
        result.offer = _Offer(key, actions, inputs)
        return actions if self._is_open(buffer) and self._is_current(buffer, inputs) else []

    async def keep_checking(self) -> NoReturn:
        """After each pause in typing, check the stale files, the one last edited first."""
        while True:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)
            while self._woken.is_set():
                self._woken.clear()
                await asyncio.sleep(_TYPING_PAUSE_SECONDS)
            self._interrupt.clear()
            for buffer in list(reversed(self._buffers.values())):
                if self._woken.is_set():
                    break
                if is_checked(buffer.path) and not self.current(buffer):
                    await self._check(buffer)

    async def _check(self, buffer: Buffer) -> None:
        files = InterruptibleFiles(self.files(buffer), self._interrupt.is_set)
        inputs = files.recorder.inputs
        with suppress(Interrupted):
            findings = await asyncio.wrap_future(self._thread.submit(check, buffer, files))
            if self._is_open(buffer) and self._is_current(buffer, inputs):
                self._results[buffer.uri] = Result(buffer, findings, inputs)
                self._publish(buffer, findings)
                self._progress.set()
        self._collect_garbage()

    def _is_open(self, buffer: Buffer) -> bool:
        return self._buffers.get(buffer.uri) is buffer

    def _is_current(self, buffer: Buffer, inputs: Inputs) -> bool:
        tree = self.files(buffer)
        return all(each.is_current(tree) for each in inputs.all())

    def _start_over(self) -> None:
        self._interrupt.set()
        self._woken.set()

    def _collect_garbage(self) -> None:
        """`check_files` moves all objects to the oldest generation, which is seldom collected."""
        self._thread.submit(gc.collect)
