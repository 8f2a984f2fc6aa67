"""Records the models that a test gives the importers, and the IR that it compares them with."""

from __future__ import annotations

import inspect
import re
import sys
import tempfile
import traceback
import unittest
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, Callable, Sequence

import pytest
import tvm

from ..backends import BACKENDS
from ..protocol import Handed, NewExpected
from ..routes import ROUTES
from . import saved
from .expected import expected_class

_HANDLER = re.compile(r"^\s*except\b(?! *ImportError)", re.MULTILINE)


class Recorder:
    """Patches the importers permanently, so use it only in a throwaway process."""

    def __init__(self, routes: Sequence[str], folder: Path, keeps_going: bool) -> None:
        self._folder = folder
        self.begin(None)
        for route in routes:
            with suppress(Exception):  # pytest will say why the file does not load.
                self._watch_importer(route)
        if "onnx" in routes:
            with suppress(ImportError):
                self._watch_feeds()
        if keeps_going:
            self._watch_comparisons()
        self._watch_raises(pytest, "raises")
        # NumPy's `assert_raises` helpers call these too.
        for name in ("assertRaises", "assertRaisesRegex"):
            self._watch_raises(unittest.TestCase, name)

    def begin(self, test: Callable[..., object] | None) -> None:
        self.models: list[Handed] = []
        self.expected: list[NewExpected] = []
        self.expects_error = False
        self._code = getattr(inspect.unwrap(test), "__code__", None) if test else None
        with suppress(OSError):
            self.expects_error = bool(self._code and _HANDLER.search(inspect.getsource(self._code)))
        self._converted: dict[int, Any] = {}
        # By the graph's bytes, since a test may run the reference before or after it imports.
        self._feeds: dict[bytes, dict[str, Any]] = {}

    def finish(self) -> None:
        for each in self.models if self._feeds else ():
            if each.folder and each.route == "onnx":
                model = Path(each.folder, saved.FILES["onnx"]).read_bytes()
                with suppress(Exception):  # The inputs may not be arrays.
                    saved.save_feeds(Path(each.folder), self._feeds.get(_graph_of(model)))

    def _watch_importer(self, name: str) -> None:
        route = ROUTES["relax"][name]
        importer = route.importer()

        @wraps(importer)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            handed, number = Handed(name, self._line(), None), len(self.models)
            with suppress(Exception):  # If the model cannot be saved, the test still runs.
                folder = tempfile.mkdtemp(dir=self._folder)
                operators = saved.save(Path(folder), name, importer, arguments, keywords)
                handed = handed._replace(folder=folder, operators=operators)
            self.models.append(handed)
            self._converted[number] = converted = importer(*arguments, **keywords)
            self.models[number] = handed._replace(ir=BACKENDS["relax"].identify(converted))
            return converted

        for module_name, module in list(sys.modules.items()):
            if module_name.startswith(route.package) and vars(module).get(route.function):
                setattr(module, route.function, recording)

    def _watch_feeds(self) -> None:
        """Record the inputs that a test gives ONNX Runtime, since an ONNX model has no examples."""
        from onnxruntime import InferenceSession

        start, run = InferenceSession.__init__, InferenceSession.run

        def starting(session: Any, model: Any, *arguments: Any, **keywords: Any) -> None:
            start(session, model, *arguments, **keywords)
            session.graph = _graph_of(model) if isinstance(model, bytes) else b""

        def running(
            session: Any, output_names: Any, input_feed: Any, *rest: Any, **more: Any
        ) -> Any:
            self._feeds.setdefault(session.graph, dict(input_feed))
            return run(session, output_names, input_feed, *rest, **more)

        InferenceSession.__init__, InferenceSession.run = starting, running

    def _watch_comparisons(self) -> None:
        compare = tvm.ir.assert_structural_equal

        @wraps(compare)
        def recording(lhs: Any, rhs: Any, *arguments: Any, **keywords: Any) -> None:
            try:
                compare(lhs, rhs, *arguments, **keywords)
            except Exception:
                found = [
                    NewExpected(self._line(), number, expected_class(_as_module(side)).code)
                    for side in (lhs, rhs)
                    for number, converted in self._converted.items()
                    if _comes_from(side, converted)
                ]
                if self.expects_error or len(found) != 1:
                    raise
                self.expected += found

        tvm.ir.assert_structural_equal = recording

    def _watch_raises(self, owner: object, name: str) -> None:
        raises = getattr(owner, name)

        @wraps(raises)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            self.expects_error = True
            return raises(*arguments, **keywords)

        setattr(owner, name, recording)

    def _line(self) -> int:
        """The current line of the test function, or its first line while a fixture runs."""
        frames = traceback.walk_stack(sys._getframe())
        first = self._code.co_firstlineno if self._code else 0
        return next((line for frame, line in frames if frame.f_code is self._code), first)


def _graph_of(model: bytes) -> bytes:
    from onnx import ModelProto

    return bytes(ModelProto.FromString(model).graph.SerializeToString())


def _as_module(compared: Any) -> Any:
    return tvm.IRModule({"main": compared}) if hasattr(compared, "params") else compared


def _comes_from(compared: Any, converted: Any) -> bool:
    """Whether `compared` derives from `converted`. Passes keep a module's parameter variables."""
    with suppress(Exception):  # It may be no module, or have no parameters.
        if compared is converted:
            return True
        return bool(_as_module(compared)["main"].params[0].same_as(converted["main"].params[0]))
    return False
