"""Starts workers, sends them requests, and turns a crash or a hang into a `Failure`."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.errors import ReviewerError
from reviewer.worker import protocol
from reviewer.worker.protocol import (
    Answer,
    Clone,
    Exited,
    Failure,
    Finished,
    ForEach,
    Item,
    Reply,
    Request,
    Stage,
    Start,
    WaitFor,
)

Say = Callable[[str], None]

HUNG = "it hung, and was stopped"
WORKER_SOURCE = Path(protocol.__file__).parent
_PACKAGE = "tvm_reviewer_worker"
_LAUNCHER = f'''"""Runs the compiled models beside this file, and checks their outputs."""

from pathlib import Path

from {_PACKAGE}.server import main

main(Path(__file__).parent)
'''
_VARIABLES = {
    "PYTHONDONTWRITEBYTECODE": "1",
    # A frontend that iterates over a set must build the same IR twice.
    "PYTHONHASHSEED": "0",
    # One job is one core, and a fork keeps no threads.
    "OMP_NUM_THREADS": "1",
    "TVM_NUM_THREADS": "1",
    # Keep freed memory in the process, or each case would page it in again.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
}
# With the second, PyTorch counts GPUs without initialising CUDA.
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}


class Profile(NamedTuple):
    """A kind of worker."""

    python: str
    start: Start = Start()
    sees_gpu: bool = False


class WorkerError(ReviewerError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def install_worker(folder: Path) -> Path:
    """Copy the worker into `folder`, with any bytecode, and return the script that starts it."""
    shutil.rmtree(folder / _PACKAGE, ignore_errors=True)
    shutil.copytree(WORKER_SOURCE, folder / _PACKAGE)
    (folder / "run.py").write_text(_LAUNCHER)
    return folder / "run.py"


class Template:
    """A process that loads a profile's libraries once, and is cloned for each job.

    It starts when first needed. `timeout` is for each stage.
    """

    def __init__(self, profile: Profile, launcher: Path, folder: Path, timeout: float) -> None:
        self._profile = profile
        self._launcher = launcher
        self._folder = folder
        self._timeout = timeout
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._failures: list[Failure] = []
        self._is_cancelled = self._is_loaded = False

    def clone(self, folder: Path) -> _Process:
        """Clone the process, starting it if necessary.

        A transient failure to start is retried once.
        """
        failures = self._failures
        with self._lock:
            while not failures or (len(failures) == 1 and failures[0].is_transient):
                try:
                    return self._clone(self._process or self._start(), folder)
                except WorkerError as error:
                    failures.append(error.failure)
                    self.stop()
            raise WorkerError(failures[-1])

    def cancel(self) -> None:
        """From any thread: stop it if it is loading. Once loaded, it must outlast its clones."""
        self._is_cancelled = True
        if not self._is_loaded and (process := self._process):
            process.cancel()

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process, self._is_loaded = None, False

    def _start(self) -> _Process:
        python, start, sees_gpu = self._profile
        variables = {**_VARIABLES, **({} if sees_gpu else _NO_GPU), "TMPDIR": str(self._folder)}
        ours, theirs = Pipe()
        with theirs, (self._folder / "log").open("wb") as log:
            try:
                child = subprocess.Popen(
                    [python, self._launcher, "--serve"],
                    env={**os.environ, **variables},
                    stdin=theirs.fileno(),
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise ReviewerError(f"{python} cannot be run: {error.strerror}") from None
        self._process = process = _Process(child.pid, ours, child.wait, self._folder, self._timeout)
        if self._is_cancelled:
            process.cancel()
        process.call(start)
        self._is_loaded = True
        return process

    def _clone(self, template: _Process, folder: Path) -> _Process:
        ours, theirs = Pipe()
        with theirs:
            pid = template.call(Clone(str(folder)), descriptor=theirs.fileno())

        def wait() -> int:
            with self._lock, suppress(WorkerError, CancelledError):
                return template.call(WaitFor(pid))
            return -signal.SIGKILL

        return _Process(pid, ours, wait, folder, self._timeout)


class Worker:
    """A clone of `template`. It starts when first needed, and again after it was stopped."""

    def __init__(self, template: Template, folder: Path) -> None:
        self._template = template
        self._folder = folder
        self._process: _Process | None = None
        self._is_cancelled = False

    def call(self, request: Request[Answer], on_stage: Say | None = None) -> Answer:
        return self._running().call(request, on_stage)

    def map(
        self,
        request_for: Callable[[Sequence[Item]], ForEach[Item, Answer]],
        items: Sequence[Item],
        on_stage: Say | None = None,
    ) -> Iterator[Answer | Failure]:
        """Yield an answer or a failure for each item, and go on after a crash.

        A failure belongs to the item in progress, or to all of them if it came while loading.
        """
        while items:
            answers, failure = self._running().ask(request_for(items), on_stage)
            found: list[Answer | Failure] = [*answers]
            if failure:
                left = len(items) - len(answers)
                found += [failure] * (left if failure.stage == "load" else min(left, 1))
            yield from found
            items = items[len(found) :]

    def cancel(self) -> None:
        """From any thread: make the request in progress, and every later one, raise."""
        self._is_cancelled = True
        if process := self._process:
            process.cancel()

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def _running(self) -> _Process:
        if self._process is None or self._process.status is not None:
            self._process = self._template.clone(self._folder)
        if self._is_cancelled:
            raise CancelledError
        return self._process


class _Process:
    """A worker process, which leads its own process group.

    `wait` gives its exit status, and its log is in `folder`.
    """

    def __init__(
        self,
        pid: int,
        connection: Connection,
        wait: Callable[[], int],
        folder: Path,
        timeout: float,
    ) -> None:
        self.status: int | None = None
        self._pid = pid
        self._connection = connection
        self._wait = wait
        self._log = folder / "log"
        self._timeout = timeout
        self._is_cancelled = False

    def call(
        self, request: Request[Answer], on_stage: Say | None = None, descriptor: int | None = None
    ) -> Answer:
        answers, failure = self.ask(request, on_stage, descriptor)
        if failure:
            raise WorkerError(failure)
        return answers[0]

    def ask(
        self, request: Request[Answer], on_stage: Say | None = None, descriptor: int | None = None
    ) -> tuple[list[Answer], Failure | None]:
        try:
            with suppress(OSError):  # Reading will find that it has died.
                self._connection.send_bytes(protocol.encode(request))
                if descriptor is not None:
                    send_handle(self._connection, descriptor, self._pid)
            return self._receive(on_stage)
        except BaseException:
            self.stop()  # It would go on writing to folders that the callers now remove.
            raise

    def cancel(self) -> None:
        self._is_cancelled = True
        self._kill()

    def stop(self) -> int:
        """End it and all that it started, such as a compiler."""
        if self.status is None:
            self._kill()
            self._connection.close()
            self.status = self._wait()
        return self.status

    def _kill(self) -> None:
        if self.status is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)

    def _receive(self, on_stage: Say | None) -> tuple[list[Any], Failure | None]:
        answers: list[Any] = []
        failure: Failure | None = None
        stage, is_finished = "load", False
        while True:
            began = time.monotonic()
            match self._next_message():
                case Stage(stage):
                    if on_stage:
                        on_stage(stage)
                case Reply(answer):
                    answers.append(answer)
                case Finished(failure):
                    is_finished = True
                case Exited(_) if is_finished:
                    return answers, failure
                case Exited(status):
                    return answers, self._death(stage, status, time.monotonic() - began)
                case None:
                    self.stop()
                    message = f"it took more than {self._timeout:g} s, and was stopped"
                    return answers, Failure(stage, message, "timeout", seconds=self._timeout)

    def _next_message(self) -> object:
        """None if the time is up."""
        message = None
        try:
            if self._connection.poll(self._timeout):
                message = protocol.decode(self._connection.recv_bytes())
        except (EOFError, OSError):
            message = Exited(self.stop())
        if self._is_cancelled:
            raise CancelledError
        return message

    def _death(self, stage: str, status: int, seconds: float) -> Failure:
        if status == -signal.SIGKILL:
            return Failure(stage, "the worker was killed, probably for want of memory", "memory")
        if status == -signal.SIGALRM:
            return Failure(stage, HUNG, "timeout", seconds=seconds)
        if status < 0:
            return Failure(stage, f"the worker crashed: {signal.strsignal(-status)}", "died")
        last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        message = f"the worker exited with status {status}. {last_words[:300]}"
        return Failure(stage, message.strip(), "died")
