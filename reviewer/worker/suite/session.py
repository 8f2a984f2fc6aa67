"""Runs one file of tests in pytest, with one version of the frontend."""

from __future__ import annotations

import importlib.util
import os
import random
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
import pytest

from .. import channel, import_hook
from ..errors import failure_of
from ..limits import enter
from ..protocol import Collected, CollectTests, Failure, Ran, Reply, RunTests, Session
from .recorder import Recorder

_NOT_IMPORTED = re.compile(r"could not import '([\w.]+)'")


def collect_tests(request: CollectTests) -> list[Collected]:
    found: list[Collected] = []

    def list_items(items: list[Any]) -> None:
        for each in items:
            parameters = getattr(getattr(each, "callspec", None), "params", {})
            found.append(Collected(each.nodeid, sorted(set(_words(parameters)))))

    import_hook.serve(request.session.frontend)
    _in_pytest(request.session, list_items)
    return found


def run_tests(request: RunTests) -> Iterator[Ran]:
    """pytest runs the loop, so answers are sent from inside it instead of being yielded."""
    session = request.session
    import_hook.serve(session.frontend)
    recorder = Recorder(session.routes, Path(request.folder), request.keeps_going)

    def run_items(items: list[Any]) -> None:
        by_id = {each.nodeid: each for each in items}
        wanted = [by_id.get(each) for each in request.items]
        for item, following in zip(wanted, [*wanted[1:], None]):
            enter("test", session.limit)
            absent = Ran("failed", Failure("test", "pytest did not collect it"))
            channel.send(Reply(_run(item, following, recorder) if item else absent))

    _in_pytest(session, run_items)
    return iter(())


def _in_pytest(session: Session, use: Callable[[list[Any]], None]) -> None:
    enter("load", session.limit)
    os.chdir(session.root)
    # These are for the user's own runs, or come from a pytest that started this one.
    for name in [each for each in os.environ if re.match("PYTEST_(ADDOPTS|XDIST|CURRENT)", each)]:
        del os.environ[name]
    if sys.modules.get("torch", True) is None:  # PyTorch was blocked only to make TVM load faster.
        del sys.modules["torch"]
    _seed()
    driver = _Driver(session.copy, use)
    # Rewriting the assertions of a long file takes longer than most of its tests.
    options = ["--assert=plain", "--tb=no", "-o", f"cache_dir={tempfile.mkdtemp()}"]
    status = pytest.main([*options, f"--rootdir={session.root}", f"./{session.file}"], [driver])
    if driver.error:
        raise driver.error
    if not driver.has_finished:
        raise channel.UserError(f"pytest stopped with status {int(status)}")


class _Driver:
    """A plugin that passes the collected tests to `use`. `error` is set if collection failed."""

    def __init__(self, copy: str | None, use: Callable[[list[Any]], None]) -> None:
        self.error: BaseException | None = None
        self.has_finished = False
        self._copy = copy
        self._use = use

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Any:
        """Catch errors from loading the settings and the first `conftest.py`."""
        self._keep_error((yield))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        """Whatever the repository's settings say, the tests run here and leave no report."""
        vars(config.option).update(numprocesses=0, dist="no", xmlpath=None, usepdb=False)
        self._keep_error((yield))

    def pytest_pycollect_makemodule(self, parent: Any, module_path: Path) -> Any:
        return self._copy and _CopiedModule.from_parent(parent, path=module_path, copy=self._copy)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            self.error = self.error or _cause(call.excinfo.value)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self.error = _skipping_error(report.longrepr[-1])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        if not self.error:
            self._use(session.items)
            self.has_finished = True
        return True

    def _keep_error(self, outcome: Any) -> None:
        if outcome.excinfo:
            self.error = _cause(outcome.excinfo[1])


class _CopiedModule(pytest.Module):
    """Loads a copy of a test file in the original's place, with its `conftest.py` and imports."""

    def __init__(self, *, copy: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._copy = copy

    def _getobj(self) -> Any:
        name = self.path.stem
        with suppress(Exception):  # The original may need the other version of the frontend.
            name = super()._getobj().__name__  # type: ignore[no-untyped-call]
        spec = importlib.util.spec_from_file_location(name, self._copy)
        assert spec and spec.loader
        # TVMScript finds a class's source by way of its module's name.
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


class _Listener:
    """A plugin that records the outcome of one test."""

    def __init__(self) -> None:
        self.ran = Ran("passed")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        if self.ran.outcome == "passed" and not report.passed:
            error = call.excinfo.value if call.excinfo else None
            self.ran = Ran(report.outcome, _failure(error, report))


def _seed() -> None:
    """Seed every generator, so that both versions get the same parameters, weights and inputs."""
    random.seed(0)
    np.random.seed(0)
    if sys.modules.get("torch"):
        sys.modules["torch"].default_generator.manual_seed(0)


def _run(item: Any, following: Any, recorder: Recorder) -> Ran:
    _seed()
    listener, plugins = _Listener(), item.config.pluginmanager
    plugins.register(listener)
    recorder.begin(getattr(item, "function", None))
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    plugins.unregister(listener)
    recorder.finish()
    has_caught = listener.ran.outcome == "passed" and any(not e.ir for e in recorder.models)
    is_marked = item.get_closest_marker("xfail") is not None
    return listener.ran._replace(
        models=recorder.models,
        expects_error=recorder.expects_error or has_caught or is_marked,
        expected=recorder.expected,
    )


def _failure(error: BaseException | None, report: Any) -> Failure:
    if hasattr(report, "wasxfail"):
        return Failure("test", "it is expected to fail")
    if report.skipped:
        skipped = _skipping_error(report.longrepr[-1])
        return Failure("test", str(skipped), missing_module=getattr(skipped, "name", None))
    if error is None:
        return Failure("test", str(report.longrepr))
    return replace(failure_of(error), stage="test")


def _skipping_error(reason: str) -> Exception:
    """An error for a skipped file. `importorskip` names the missing package only in its message."""
    missing = _NOT_IMPORTED.search(reason)
    if missing:
        return ModuleNotFoundError(f"No module named {missing.group(1)!r}", name=missing.group(1))
    return channel.UserError(f"it is skipped: {reason.replace('Skipped: ', '', 1)}")


def _cause(error: BaseException) -> BaseException:
    """pytest wraps what a file raises on loading."""
    is_wrapper = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return error.__cause__ if is_wrapper and error.__cause__ else error


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _words(each)
    else:
        yield str(getattr(value, "__name__", type(value).__name__))
        for function in (value, getattr(value, "forward", None)):
            yield from getattr(getattr(function, "__code__", None), "co_names", ())
