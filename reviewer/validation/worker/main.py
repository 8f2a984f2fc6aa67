"""Takes tasks on stdin, a JSON line each, and does each in a process of its own.

The libraries load once and every task is forked from that state, so tasks are quick, cannot affect
each other, and may crash.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import channel, serving

_TASKS = {"describe": "environment", "export": "exporting", "build": "building", "run": "running"}


def main(folder: Path) -> None:
    if sys.argv[1:] != ["--serve"]:
        from .running import run_kept

        sys.exit(run_kept(folder))
    channel.take_over_stdout()
    setup = json.loads(sys.stdin.readline())
    gc.set_threshold(200_000)  # PyTorch makes many objects, and few of them are garbage.
    is_ready = _attempt(_prepare, setup)
    gc.freeze()
    channel.send(finished=is_ready, done=0)
    while is_ready:
        line = sys.stdin.readline()
        if not line:
            break
        _fork(json.loads(line))


def _prepare(setup: dict[str, Any]) -> None:
    channel.stage("load")
    if setup.get("frontend"):
        if setup["needs_cuda"]:
            from .cuda import make_loadable

            make_loadable()
        serving.serve(setup["package"], Path(setup["frontend"]), Path(setup["instrumented"]))
    for name in setup["preload"]:
        with suppress(ImportError):  # The task that needs it will say so.
            importlib.import_module(name)


def _perform(task: dict[str, Any]) -> None:
    name = task.pop("task")
    getattr(importlib.import_module(f".{_TASKS[name]}", __package__), name)(**task)


def _attempt(action: Any, argument: dict[str, Any]) -> bool:
    try:
        action(argument)
    except (Exception, SystemExit) as error:
        channel.fail(error, serving.frontend_line(error))
        return False
    return True


def _fork(task: dict[str, Any]) -> None:
    ended, alive = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A stray breakpoint must not wait.
            channel.send(finished=_attempt(_perform, task))
        finally:
            os._exit(0)
    os.close(alive)
    # Nothing is sent during a task, so stdin stirs only when reviewer itself has been killed.
    if ended not in select.select([ended, 0], [], [])[0]:
        os.killpg(0, signal.SIGKILL)
    os.close(ended)
    _, status, usage = os.wait4(child, 0)
    killed_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
    kilobytes = usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1)
    channel.send(done=-killed_by or os.WEXITSTATUS(status), megabytes=kilobytes // 1024)
