"""Starts a worker, sends it requests, and turns a crash or a hang into a `Failure`."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.errors import ReviewerError
from reviewer.worker import protocol
from reviewer.worker.protocol import (
    Answer,
    Exited,
    Failure,
    Finished,
    ForEach,
    Item,
    Reply,
    Request,
    Stage,
    Start,
)

Say = Callable[[str], None]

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
    # New memory should not happen to hold zeros.
    "MALLOC_PERTURB_": "165",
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
    """Copy the worker into `folder`, and return the script that starts it."""
    shutil.rmtree(folder / _PACKAGE, ignore_errors=True)
    shutil.copytree(WORKER_SOURCE, folder / _PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "run.py").write_text(_LAUNCHER)
    return folder / "run.py"


class Worker:
    """It starts when first needed, and again after it was stopped. `timeout` is for each stage."""

    def __init__(self, profile: Profile, launcher: Path, folder: Path, timeout: float) -> None:
        self._profile = profile
        self._launcher = launcher
        self._folder = folder
        self._timeout = timeout
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._is_starting = self._is_cancelled = False
        self._failed_starts: list[Failure] = []

    def call(self, request: Request[Answer], on_stage: Say | None = None) -> Answer:
        answers, failure = self._ask(request, on_stage)
        if failure:
            raise WorkerError(failure)
        return answers[0]

    def map(
        self,
        request_for: Callable[[Sequence[Item]], ForEach[Item, Answer]],
        items: Sequence[Item],
        on_stage: Say | None = None,
    ) -> Iterator[Answer | Failure]:
        """A failure is blamed on the item in hand, or on all if it came while loading."""
        while items:
            answers, failure = self._ask(request_for(items), on_stage)
            found: list[Answer | Failure] = [*answers]
            if failure:
                left = len(items) - len(answers)
                found += [failure] * (left if failure.stage == "load" else min(left, 1))
            yield from found
            items = items[len(found) :]

    def start(self) -> None:
        """This does not wait for it to load."""
        if self._running:
            return
        temporary = self._folder / "tmp"
        temporary.mkdir(parents=True, exist_ok=True)
        python, start, sees_gpu = self._profile
        variables = {**_VARIABLES, **({} if sees_gpu else _NO_GPU), "TMPDIR": str(temporary)}
        ours, theirs = socket.socketpair()
        with ours, theirs, (self._folder / "log").open("wb") as log:
            try:
                process = subprocess.Popen(
                    [python, self._launcher, "--serve"],
                    env={**os.environ, **variables},
                    stdin=theirs.fileno(),
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise ReviewerError(f"{python} cannot be run: {error.strerror}") from None
            self._running, self._is_starting = (process, Connection(ours.detach())), True
        self._send(start)

    def cancel(self) -> None:
        """From any thread: make the request in progress, and every later one, raise."""
        self._is_cancelled = True
        if running := self._running:
            _kill(running[0])

    def stop(self) -> int:
        """End the worker and all that it started, such as a compiler. Returns its status."""
        if self._running is None:
            return 0
        (process, connection), self._running = self._running, None
        _kill(process)
        connection.close()
        return process.wait()

    def _ask(
        self, request: Request[Answer], on_stage: Say | None
    ) -> tuple[list[Answer], Failure | None]:
        try:
            if failure := self._wait_until_loaded():
                return [], failure
            self._send(request)
            return self._receive(on_stage)
        except BaseException:
            self.stop()  # It would go on writing to folders that the callers now remove.
            raise

    def _wait_until_loaded(self) -> Failure | None:
        """A start that the machine may have spoiled gets one more try."""
        failed = self._failed_starts
        while not failed or (len(failed) == 1 and failed[0].is_transient):
            self.start()
            failure = self._receive(None)[1] if self._is_starting else None
            self._is_starting = False
            if failure is None:
                return None
            self.stop()
            failed.append(failure)
        return failed[-1]

    def _send(self, request: Request[Any]) -> None:
        assert self._running
        with suppress(ConnectionError):  # Reading will find that it has died.
            self._running[1].send_bytes(protocol.encode(request))

    def _receive(self, on_stage: Say | None) -> tuple[list[Any], Failure | None]:
        answers: list[Any] = []
        failure: Failure | None = None
        stage, began, is_finished = "load", time.monotonic(), False
        while True:
            match self._next_message(began + self._timeout):
                case Stage(stage):
                    began = time.monotonic()
                    if on_stage and stage != "load":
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

    def _next_message(self, deadline: float) -> object:
        """None if the time is up."""
        assert self._running
        process, connection = self._running
        message = None
        try:
            if not self._is_cancelled and connection.poll(max(deadline - time.monotonic(), 0)):
                message = protocol.decode(connection.recv_bytes())
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # Its own status says more than ours would.
            message = Exited(self.stop())
        if self._is_cancelled:
            raise CancelledError
        return message

    def _death(self, stage: str, status: int, seconds: float) -> Failure:
        if status == -signal.SIGKILL:
            return Failure(stage, "the worker was killed, probably for want of memory", "memory")
        if status == -signal.SIGALRM:
            return Failure(stage, "it hung, and was stopped", "timeout", seconds=seconds)
        if status < 0:
            return Failure(stage, f"the worker crashed: {signal.strsignal(-status)}", "died")
        last_words = (self._folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
        message = f"the worker exited with status {status}. {last_words[:300]}"
        return Failure(stage, message.strip(), "died")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
