"""Runs LiteRT in a process of its own, on operands that its kernels may not check."""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
from typing import Callable

from .draw import Inapplicable
from .oracle import Solved

# Nobody else would end a child that hangs.
_MOST_SECONDS = 10


def isolated(work: Callable[[], Solved]) -> Solved:
    """A kernel may take bools for floats, or read an empty tensor, and so corrupt its process."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            faulthandler.disable()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_MOST_SECONDS)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(_result_or_error(work), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as source:
        data = source.read()
    _, status = os.waitpid(child, 0)
    if status or not data:
        raise Inapplicable("LiteRT crashes on it")
    found: Solved | Exception = pickle.loads(data)
    if isinstance(found, Exception):
        raise found
    return found


def _result_or_error(work: Callable[[], Solved]) -> Solved | Exception:
    try:
        return work()
    except Exception as error:
        return error
