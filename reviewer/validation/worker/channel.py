"""Tells reviewer what happens as it happens, so that a crash loses nothing that came before."""

from __future__ import annotations

import json
import os
import re

_MAX_MESSAGE = 400
# TVM puts stack traces in the message, and then the error's name and the cause.
_ERROR_NAME = re.compile(r"^\w*Error: ", re.MULTILINE)
_STACK_LINE = re.compile(r"\s*(\[bt\]|\d+: |at /|File \"|Traceback|Stack trace|-{5,}|$)")
_NOISE = re.compile(r"\x1b\[\d+m|#\[version.*", re.DOTALL)  # Colours, and whole Relay programs.
# An operator's whole description, which would leave no room for the error.
_OPERATOR = re.compile(r'ir\.Op\(span=.*? name="([\w.]+)".*?support_level=\d+\)')
_NO_MEMORY = re.compile("MemoryError|bad_alloc|out of memory|(can't|Cannot) allocate memory")
# Other jobs may fill a disk or a GPU at any moment.
_UNAVAILABLE = re.compile(
    "No space left on device|Disk quota exceeded|Too many open files"
    "|CUDA.*(out.of.memory|busy or unavailable|initialization error|no CUDA-capable)",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(
    r"^OpAttribute|support|implement|not handled|invalid|not allowed"
    r"|\b(only|must|should|needs?|require[sd]?|expects?|cannot)\b",
    re.IGNORECASE,
)
# An operand that the converter failed to read is not something that it declines to support.
_SLIP = re.compile("NoneType")
_descriptors: list[int] = []


class Refusal(Exception):
    """The task cannot be done as asked. The message is a sentence for the user."""


def take_over_stdout() -> None:
    """What TVM or a frontend prints goes to the log instead."""
    _descriptors.append(os.dup(1))
    os.dup2(2, 1)


def hand_back_stdout() -> None:
    """For the program that is about to replace this one."""
    os.dup2(_descriptors[0], 1)


def send(**event: object) -> None:
    for descriptor in _descriptors:
        with os.fdopen(descriptor, "w", closefd=False) as stream:
            stream.write(f"\n{json.dumps(event)}\n")


def stage(name: str) -> None:
    send(stage=name)


def tell(**facts: object) -> None:
    send(facts=facts)


def tell_of(case: str, **facts: object) -> None:
    send(case=case, about=facts)


def failure(
    error: BaseException, frontend_line: str | None = None, is_deliberate: bool = False, **more: str
) -> dict[str, object]:
    return {
        "message": summary(error),
        "kind": _kind(error, is_deliberate),
        "frontend_line": frontend_line,
        "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
        **more,
    }


def summary(error: BaseException) -> str:
    cause = _NOISE.sub("", _ERROR_NAME.split(str(error))[-1])
    cause = _OPERATOR.sub(r"\1", cause)
    lines = (line.strip() for line in cause.splitlines() if not _STACK_LINE.match(line))
    message = " ".join(lines)[:_MAX_MESSAGE]
    return (
        message if isinstance(error, Refusal) else f"{type(error).__name__}: {message}".rstrip(": ")
    )


def _kind(error: BaseException, is_deliberate: bool) -> str:
    """PyTorch, TVM and compilers report a want of memory or disk only in words."""
    text = f"{type(error).__name__}: {error}"
    if _UNAVAILABLE.search(text):
        return "unavailable"
    if _NO_MEMORY.search(text):
        return "memory"
    is_refusal = is_deliberate and _UNSUPPORTED.search(text) and not _SLIP.search(text)
    return "unsupported" if is_refusal else "error"
