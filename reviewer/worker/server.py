"""The fork server. Its standard input is a socket to the host, and its output is a log.

The libraries load once, and requests are forked from that state, so they start quickly.
"""

from __future__ import annotations

import gc
import importlib
import os
import runpy
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

from . import channel, import_hook, limits, protocol
from .errors import failure_of
from .protocol import Exited, Finished, ForEach, Reply, Request, ServedFrontend, Start

# By name, since an interpreter may lack the libraries of the requests that it never gets.
_HANDLERS = {
    protocol.Start: "server.start",
    protocol.DescribeInterpreter: "environment.describe_interpreter",
    protocol.DescribeTvm: "environment.describe_tvm",
    protocol.FindGpu: "environment.find_gpu",
    protocol.TryNvcc: "environment.try_nvcc",
    protocol.ListOperators: "environment.list_operators",
    protocol.WriteIndex: "generate.write_index",
    protocol.OpenSource: "generate.open_source",
    protocol.Generate: "generate.generate",
    protocol.Simplify: "generate.simplify",
    protocol.LoadCases: "execute.load_cases",
    protocol.LoadImporter: "execute.load_importer",
    protocol.LoadFiles: "import_hook.load_files",
    protocol.Execute: "execute.execute",
    protocol.TraceReturns: "execute.trace_returns",
    protocol.RunOnGpu: "artifacts.run_on_gpu",
    protocol.CompareOutputs: "results.compare_outputs",
    protocol.WriteScript: "reproducer.write_script",
}


def main(folder: Path) -> None:
    # Otherwise `import tvm` initialises CUDA through PyTorch, and may compile an extension for it.
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    if sys.argv[1:] == ["--serve"]:
        _serve()
    elif sys.argv[1:2] == ["--reproduce"]:
        script, package, copy, instrumented = sys.argv[2:]
        _reproduce(script, ServedFrontend(package, copy, instrumented))
    else:
        from .artifacts import run_kept

        sys.exit(run_kept(folder))


def start(request: Start) -> None:
    gc.set_threshold(200_000)  # PyTorch makes many objects, and few of them are garbage.
    if request.frontend:
        import_hook.withhold(request.frontend)
    for name in request.blocked:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type] # Importing it now fails.
    for name in request.preload:
        with suppress(ImportError):  # The request that needs it will say so.
            importlib.import_module(name, __package__)


def _reproduce(script: str, frontend: ServedFrontend) -> None:
    from .backends import nvcc

    import_hook.serve(frontend)
    if b"cuda" in Path(script).read_bytes():
        with suppress(channel.UserError):  # TVM's own passes need no toolkit.
            nvcc.prepare()
    runpy.run_path(script, run_name="__main__")


def _serve() -> None:
    host = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A stray breakpoint must not wait.
    channel.connect(host)
    with suppress(EOFError, ConnectionError):
        while True:
            request = protocol.decode(host.recv_bytes())
            status = 0
            if request.runs_in_parent:
                _answer(request)
                gc.freeze()
            else:
                status = _answer_in_fork(request, host)
            channel.send(Exited(status))
    os._exit(0)


def _answer(request: Request[Any]) -> None:
    module, name = _HANDLERS[type(request)].split(".")
    failure = None
    try:
        channel.begin_stage("load")
        answer = getattr(importlib.import_module(f".{module}", __package__), name)(request)
        for each in answer if isinstance(request, ForEach) else [answer]:
            channel.send(Reply(each))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        failure = failure_of(error)
    limits.cancel_alarm()
    channel.send(Finished(failure))


def _answer_in_fork(request: Request[Any], host: Any) -> int:
    """Only whole messages are passed on, as the fork may die in the middle of one."""
    reader, writer = Pipe(duplex=False)
    child = os.fork()
    if child == 0:
        try:
            host.close()
            channel.connect(writer)
            _answer(request)
        finally:
            os._exit(0)
    writer.close()
    with reader, suppress(EOFError, OSError):
        # The host sends nothing during a request, so its socket is readable only if it has died.
        while host not in wait([reader, host]):
            host.send_bytes(reader.recv_bytes())
        os.killpg(0, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
