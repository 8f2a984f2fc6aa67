"""Watches what a test hands to the importers, and what it holds their results to."""

from __future__ import annotations

import inspect
import sys
import tempfile
import traceback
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


class Recorder:
    """It patches the importers for good, so it is for a process that does nothing else."""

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
        self._watch_raises()

    def begin(self, test: Callable[..., object] | None) -> None:
        self.models: list[Handed] = []
        self.expected: list[NewExpected] = []
        self.expects_error = False
        self._code = getattr(inspect.unwrap(test), "__code__", None) if test else None
        self._feeds: dict[str, Any] | None = None
        self._converted: Any = None

    def _watch_importer(self, name: str) -> None:
        route = ROUTES["relax"][name]
        importer = route.importer()

        @wraps(importer)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            handed = Handed(name, self._line(), None)
            with suppress(Exception):  # The test goes on, though its model will be no case.
                folder = tempfile.mkdtemp(dir=self._folder)
                operators = saved.save(Path(folder), name, importer, arguments, keywords)
                saved.save_feeds(Path(folder), self._feeds)
                handed = handed._replace(folder=folder, operators=operators)
            self.models.append(handed)
            self._feeds, self._converted = None, importer(*arguments, **keywords)
            self.models[-1] = handed._replace(ir=BACKENDS["relax"].identify(self._converted))
            return self._converted

        for module_name, module in list(sys.modules.items()):
            if module_name.startswith(route.package) and vars(module).get(route.function):
                setattr(module, route.function, recording)

    def _watch_feeds(self) -> None:
        """An ONNX model holds no inputs, so those are taken that the test gives the reference."""
        from onnxruntime import InferenceSession

        run = InferenceSession.run

        @wraps(run)
        def recording(session: Any, output_names: Any, input_feed: Any, *rest: Any) -> Any:
            self._feeds = dict(input_feed)
            for last in self.models[-1:] if self._converted is not None else ():
                with suppress(Exception):
                    saved.save_feeds(Path(last.folder or ""), self._feeds)
            return run(session, output_names, input_feed, *rest)

        InferenceSession.run = recording

    def _watch_comparisons(self) -> None:
        compare = tvm.ir.assert_structural_equal

        @wraps(compare)
        def recording(lhs: Any, rhs: Any, *arguments: Any, **keywords: Any) -> None:
            try:
                compare(lhs, rhs, *arguments, **keywords)
            except Exception:
                actual = rhs if rhs is self._converted else lhs
                if self.expects_error or not (self.models and isinstance(actual, tvm.IRModule)):
                    raise
                code = expected_class(actual).code
                self.expected.append(NewExpected(self._line(), len(self.models) - 1, code))

        tvm.ir.assert_structural_equal = recording

    def _watch_raises(self) -> None:
        raises = pytest.raises

        @wraps(raises)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            self.expects_error = True
            return raises(*arguments, **keywords)

        pytest.raises = recording

    def _line(self) -> int:
        """Of the test's own function. That is its first, if a fixture is running."""
        frames = traceback.walk_stack(sys._getframe())
        first = self._code.co_firstlineno if self._code else 0
        return next((line for frame, line in frames if frame.f_code is self._code), first)
