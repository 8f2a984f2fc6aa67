"""Starts a worker, gives it tasks, and turns a crash or a hang into a result."""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from reviewer.errors import ReviewerError
from reviewer.validation.outcomes import Failure, Outcome

OnStage = Callable[[str], None]

_PACKAGE = "tvm_reviewer_worker"
_LAUNCHER = f'''"""Runs the compiled models beside this file, and checks their outputs."""

from pathlib import Path

from {_PACKAGE}.main import main

main(Path(__file__).parent)
'''


def labelled(say: OnStage, label: str) -> OnStage:
    return lambda stage: say(f"{label}: {stage}")


def install_worker(folder: Path) -> Path:
    """Copy the worker into `folder`, and return the script that starts it."""
    source, ignored = Path(__file__).with_name("worker"), shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, folder / _PACKAGE, ignore=ignored, dirs_exist_ok=True)
    (folder / "run.py").write_text(_LAUNCHER)
    return folder / "run.py"


class Worker:
    """It starts when first needed, and again after it was stopped. `timeout` is for each stage."""

    def __init__(
        self,
        python: str,
        folder: Path,
        setup: Callable[[], Mapping[str, Any]],
        timeout: float,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._variables = variables or {}
        self._is_cancelled = False
        self._python = python
        self._folder = folder
        self._setup = setup
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._unread = b""
        self._cannot_start: Outcome | None = None
        self._has_failed_to_start = False

    def call(
        self, task: str, on_stage: OnStage = lambda _: None, /, **arguments: object
    ) -> Outcome:
        """Only a task that is given `on_gpu=True` can see a GPU."""
        try:
            if self._process is None and self._cannot_start is None:
                self._start()
                if (started := self._exchange(self._setup(), on_stage)).failure:
                    self.stop()
                    if not started.failure.is_transient or self._has_failed_to_start:
                        self._cannot_start = started
                    self._has_failed_to_start = True
                    return started
            return self._cannot_start or self._exchange({"task": task, **arguments}, on_stage)
        except BaseException:
            self.stop()  # It would go on writing to folders that the callers now remove.
            raise

    def cancel(self) -> None:
        """From any thread: make the call in progress, and every later one, raise."""
        self._is_cancelled = True
        if process := self._process:
            _kill(process)

    def stop(self) -> int:
        """End the worker and all that it started, such as a compiler. Returns its status."""
        process, self._process, self._unread = self._process, None, b""
        if process is None:
            return 0
        _kill(process)
        with suppress(BrokenPipeError), process:
            pass
        return process.wait()

    def _start(self) -> None:
        temporary = self._folder / "tmp"
        temporary.mkdir(parents=True, exist_ok=True)
        # A fixed hash seed makes a frontend that iterates over a set build the same IR twice.
        variables = {
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            "TMPDIR": str(temporary),
            **self._variables,
        }
        command = [self._python, str(install_worker(self._folder)), "--serve"]
        with (self._folder / "log").open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    command,
                    env={**os.environ, **variables},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise ReviewerError(f"{self._python} cannot be run: {error.strerror}") from None

    def _exchange(self, request: Mapping[str, Any], on_stage: OnStage) -> Outcome:
        assert self._process and self._process.stdin
        with suppress(BrokenPipeError):  # Reading will find that it has died.
            self._process.stdin.write(json.dumps(request, default=str).encode() + b"\n")
            self._process.stdin.flush()
        outcome, stage, began, is_finished = Outcome(), "load", time.monotonic(), False
        last = began
        while True:
            event = None if self._is_cancelled else self._next_event(began + self._timeout)
            if self._is_cancelled:
                raise CancelledError
            now = time.monotonic()
            outcome.seconds[stage] = outcome.seconds.get(stage, 0) + now - last
            last = now
            if event is None:
                self.stop()
                message = f"it took more than {self._timeout:g} s, and was stopped"
                outcome.failure = Failure(stage, message, "timeout")
                return outcome
            if "stage" in event:
                stage, began = event["stage"], now
                on_stage(stage)
            outcome.facts |= event.get("facts", {})
            if "case" in event:
                outcome.cases[event["case"]] = event["about"]
            if "failure" in event:
                outcome.failure = Failure(stage, **event["failure"])
            is_finished |= "finished" in event
            if "done" in event:
                outcome.megabytes = event.get("megabytes", 0)
                if not is_finished:
                    outcome.failure = self._death(stage, event["done"])
                return outcome

    def _next_event(self, deadline: float) -> dict[str, Any] | None:
        assert self._process and self._process.stdout
        while True:
            while b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                with suppress(ValueError, TypeError):  # Start-up noise, or cut short by a crash.
                    return dict(json.loads(line))
            pipe = self._process.stdout.fileno()
            if not select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
                return None
            if not (chunk := os.read(pipe, 1 << 16)):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(5)  # Its own status says more than ours would.
                return {"done": self.stop()}
            self._unread += chunk

    def _death(self, stage: str, status: int) -> Failure:
        if status == -signal.SIGKILL:
            return Failure(stage, "the worker was killed, probably for want of memory", "memory")
        if status == -signal.SIGALRM:
            return Failure(stage, "it hung, and was stopped", "timeout")
        if status < 0:
            return Failure(stage, f"the worker crashed: {signal.strsignal(-status)}", "died")
        last_words = (self._folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
        message = f"the worker exited with status {status}. {last_words[:300]}"
        return Failure(stage, message.strip(), "died")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
