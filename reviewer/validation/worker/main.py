"""Takes tasks on stdin, a JSON line each, and does each in a process of its own.

The libraries load once and every task is forked from that state, so tasks are quick, cannot affect
each other, and may crash. CUDA does not survive a fork, so none of these processes sees a GPU, and
a task that needs one starts a new interpreter. A "lasting" task is not forked, so that later ones
inherit what it loads.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import runpy
import select
import signal
import sys
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable

from . import channel, serving

_TASKS = {
    "describe": "environment",
    "describe_host": "host",
    "find_gpu": "environment",
    "try_nvcc": "environment",
    "export": "exporting",
    "build": "building",
    "run": "running",
    "list_operators": "probing.cases",
    "write_index": "probing.cases",
    "open_source": "probing.cases",
    "make_cases": "probing.cases",
    "simplify_case": "probing.cases",
    "load_cases": "probing.cases",
    "load_importer": "probing.trying",
    "try_cases": "probing.trying",
    "write_script": "probing.script",
}
# With the second, PyTorch counts GPUs without initialising CUDA.
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}


def main(folder: Path) -> None:
    # Otherwise `import tvm` initialises CUDA through PyTorch, and may compile an extension for it.
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    if sys.argv[1:] == ["--serve"]:
        _serve()
    elif sys.argv[1:2] == ["--reproduce"]:
        script, *frontend = sys.argv[2:]
        serving.serve(*frontend)
        runpy.run_path(script, run_name="__main__")
    elif sys.argv[1:2] == ["--on-gpu"]:
        _perform_alone(*map(json.loads, sys.argv[2:]))
    else:
        from .running import run_kept

        sys.exit(run_kept(folder))


def _serve() -> None:
    channel.take_over_stdout()
    with_gpu = dict(os.environ)
    os.environ.update(_NO_GPU)
    setup = json.loads(sys.stdin.readline())
    channel.stage("load")
    is_ready = _attempt(_prepare, setup)
    gc.freeze()
    channel.send(finished=is_ready, done=0)
    while is_ready:
        line = sys.stdin.readline()
        if not line:
            break
        task = json.loads(line)
        if task.pop("on_gpu", False):
            _fork(partial(_restart_for, task, setup, with_gpu))
        elif task.pop("lasting", False):
            _perform_and_tell(task)
            channel.send(done=0)
        else:
            _fork(partial(_perform_and_tell, task))


def _restart_for(task: dict[str, Any], setup: dict[str, Any], environment: dict[str, str]) -> None:
    channel.hand_back_stdout()
    arguments = map(json.dumps, (task, {**setup, "preload": []}))
    os.execve(sys.executable, [sys.executable, sys.argv[0], "--on-gpu", *arguments], environment)


def _perform_alone(task: dict[str, Any], setup: dict[str, Any]) -> None:
    channel.take_over_stdout()
    channel.send(finished=_attempt(_prepare, setup) and _attempt(_perform, task))
    os._exit(0)


def _perform_and_tell(task: dict[str, Any]) -> None:
    channel.send(finished=_attempt(_perform, task))


def _prepare(setup: dict[str, Any]) -> None:
    gc.set_threshold(200_000)  # PyTorch makes many objects, and few of them are garbage.
    if setup.get("frontend"):
        serving.serve(**setup["frontend"])
    if setup.get("withhold"):
        serving.withhold(setup["withhold"])
    for name in setup.get("unwanted", ()):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type] # Importing it now fails.
    for name in setup["preload"]:
        with suppress(ImportError):  # The task that needs it will say so.
            importlib.import_module(name, __package__)


def _perform(task: dict[str, Any]) -> None:
    name = task.pop("task")
    getattr(importlib.import_module(f".{_TASKS[name]}", __package__), name)(**task)


def _attempt(action: Any, argument: dict[str, Any]) -> bool:
    try:
        action(argument)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        channel.send(failure=serving.failure(error))
        return False
    return True


def _fork(action: Callable[[], None]) -> None:
    ended, alive = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A stray breakpoint must not wait.
            os.set_inheritable(alive, True)
            action()
        finally:
            os._exit(0)
    os.close(alive)
    # Nothing is sent during a task, so stdin becomes readable only if the parent has died.
    if ended not in select.select([ended, 0], [], [])[0]:
        os.killpg(0, signal.SIGKILL)
    os.close(ended)
    _, status, usage = os.wait4(child, 0)
    killed_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
    kilobytes = usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1)
    channel.send(done=-killed_by or os.WEXITSTATUS(status), megabytes=kilobytes // 1024)
