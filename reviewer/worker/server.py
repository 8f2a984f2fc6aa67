"""The fork server. Its standard input is a socket to the host, and its output is a log.

The libraries load once. That process is cloned for each job, and a clone forks for each request.
"""

from __future__ import annotations

import gc
import importlib
import os
import runpy
import select
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any

from . import channel, import_hook, limits, protocol
from .backends import BACKENDS, nvcc
from .errors import failure_of
from .protocol import (
    Clone,
    Exited,
    Finished,
    ForEach,
    Reply,
    Request,
    ServedFrontend,
    Start,
    WaitFor,
)

# By name, since an interpreter may lack the libraries of the requests that it never gets.
_HANDLERS = {
    protocol.Start: "server.start",
    protocol.Clone: "server.clone",
    protocol.WaitFor: "server.wait_for",
    protocol.DescribeInterpreter: "environment.describe_interpreter",
    protocol.DescribeTvm: "environment.describe_tvm",
    protocol.FindGpu: "environment.find_gpu",
    protocol.TryNvcc: "environment.try_nvcc",
    protocol.ListOperators: "environment.list_operators",
    protocol.WriteIndex: "generate.write_index",
    protocol.OpenSource: "generate.open_source",
    protocol.SelfTest: "generate.self_test",
    protocol.Generate: "generate.generate",
    protocol.Simplify: "generate.simplify",
    protocol.ReadGraph: "graphs.reference.read_graph",
    protocol.FindWrongNode: "graphs.reference.find_wrong_node",
    protocol.Cut: "graphs.parts.cut",
    protocol.LoadCases: "execute.load_cases",
    protocol.LoadImporter: "execute.load_importer",
    protocol.LoadFiles: "import_hook.load_files",
    protocol.Execute: "execute.execute",
    protocol.TraceReturns: "execute.trace_returns",
    protocol.RunOnGpu: "artifacts.run_on_gpu",
    protocol.CompareOutputs: "results.compare_outputs",
    protocol.WriteScript: "reproducer.write_script",
    protocol.CollectTests: "suite.session.collect_tests",
    protocol.RunTests: "suite.session.run_tests",
    protocol.AdoptModels: "suite.adoption.adopt_models",
    protocol.DraftTest: "suite.drafts.draft_test",
}


def main(folder: Path) -> None:
    # Otherwise `import tvm` initialises CUDA through PyTorch, and may compile an extension for it.
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    if sys.argv[1:] == ["--serve"]:
        host = Connection(os.dup(0))
        # So that a stray `breakpoint()` does not wait for input.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _serve(host)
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
        with suppress(Exception):  # The request that needs this library will report the error.
            importlib.import_module(name, __package__)
    if request.warms_up:
        with suppress(Exception):
            BACKENDS[request.warms_up].warm_up()
    gc.freeze()  # A collection would copy every page in each fork.


def clone(request: Clone) -> int:
    connection = Connection(recv_handle(channel.connection()))
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            channel.connection().close()
            os.set_inheritable(connection.fileno(), False)
            os.environ["TMPDIR"] = tempfile.tempdir = request.folder
            log = os.open(f"{request.folder}/log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            for descriptor in (1, 2):
                os.dup2(log, descriptor)
            _serve(connection)
        finally:
            os._exit(0)
    os.setpgid(child, child)  # The host may kill its group before it has run at all.
    connection.close()
    return child


def wait_for(request: WaitFor) -> int:
    return _exit_status(request.pid)


def _reproduce(script: str, frontend: ServedFrontend) -> None:
    import_hook.serve(frontend)
    if b"cuda" in Path(script).read_bytes():
        # A failure in TVM's own passes can be reproduced without a toolkit.
        with suppress(channel.UserError):
            nvcc.prepare()
    runpy.run_path(script, run_name="__main__")


def _serve(host: Connection) -> None:
    channel.connect(host)
    with suppress(EOFError, ConnectionError):
        while True:
            request = protocol.decode(host.recv_bytes())
            status = 0
            if request.runs_in_parent:
                _answer(request)
            else:
                status = _answer_in_fork(request, host)
            channel.send(Exited(status))
    os._exit(0)


def _answer(request: Request[Any]) -> None:
    module, name = _HANDLERS[type(request)].rsplit(".", 1)
    failure = None
    try:
        channel.reset_stage()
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
        while host not in select.select([reader, host], [], [])[0]:
            host.send_bytes(reader.recv_bytes())
        os.killpg(0, signal.SIGKILL)
    return _exit_status(child)


def _exit_status(child: int) -> int:
    _, status = os.waitpid(child, 0)
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
