"""Tells reviewer what happens as it happens, so that a crash loses nothing that came before."""

from __future__ import annotations

import errno
import json
import os
import re
import sys
import traceback

_MAX_MESSAGE = 400
# TVM puts stack traces in the message, and then the error's name and the cause.
_ERROR_NAME = re.compile(r"^\w*Error: ", re.MULTILINE)
_STACK_LINE = re.compile(r"\s*(\[bt\]|\d+: |at /|File \"|Traceback|Stack trace|-{5,}|$)")
_NOISE = re.compile(r"\x1b\[\d+m|#\[version.*", re.DOTALL)  # Colours, and whole Relay programs.
_NO_MEMORY = re.compile("bad_alloc|out of memory|can't allocate memory")
_descriptors: list[int] = []


class Refusal(Exception):
    """The task cannot be done as asked. The message is a sentence for the user."""


def take_over_stdout() -> None:
    """What TVM or a frontend prints goes to the log instead."""
    _descriptors.append(os.dup(1))
    os.dup2(2, 1)


def send(**event: object) -> None:
    for descriptor in _descriptors:
        with os.fdopen(descriptor, "w", closefd=False) as stream:
            stream.write(f"\n{json.dumps(event)}\n")


def stage(name: str) -> None:
    send(stage=name)


def tell(**facts: object) -> None:
    send(facts=facts)


def fail(error: BaseException, frontend_line: str | None) -> None:
    traceback.print_exception(type(error), error, error.__traceback__, file=sys.stderr)
    cause = _NOISE.sub("", _ERROR_NAME.split(str(error))[-1])
    lines = (line.strip() for line in cause.splitlines() if not _STACK_LINE.match(line))
    message = " ".join(lines)[:_MAX_MESSAGE]
    if not isinstance(error, Refusal):
        message = f"{type(error).__name__}: {message}".rstrip(": ")
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    failure = {"message": message, "frontend_line": frontend_line, "missing_module": missing}
    send(failure={**failure, "is_accident": _is_shortage(error)})


def _is_shortage(error: BaseException) -> bool:
    """PyTorch and TVM report a failed allocation as a RuntimeError."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE)
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))
