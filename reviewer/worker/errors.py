"""Turns an exception into a `Failure`."""

from __future__ import annotations

import dis
import re
import traceback
from pathlib import Path

from . import channel, import_hook
from .protocol import Failure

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
# An error that mentions NoneType is a converter's mistake, even if it is worded as a refusal.
_MISREAD_OPERAND = re.compile("NoneType")


def failure_of(error: BaseException) -> Failure:
    frames = [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    # TVM adds the frames of its C++ to a traceback.
    file, line = frames[-1]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    stack = tuple(filter(None, (import_hook.frontend_line(*each) for each in frames)))
    return Failure(
        channel.current_stage(),
        summary(error),
        _kind(error),
        stack[-1] if stack else None,
        error.name if isinstance(error, ModuleNotFoundError) else None,
        f"{'/'.join(Path(file).parts[-2:])}:{line}",
        stack=stack,
        result_in_hand=_current_node_result(error),
    )


def _current_node_result(error: BaseException) -> str | None:
    """The first output of the ONNX node that was being converted. It is a hint for the search."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if import_hook.frontend_line(frame.f_code.co_filename, line):
            for local in frame.f_locals.values():
                if type(local).__name__ == "NodeProto":
                    return next(filter(None, local.output), None)
    return None


def summary(error: BaseException) -> str:
    cause = _NOISE.sub("", _ERROR_NAME.split(str(error))[-1])
    cause = _OPERATOR.sub(r"\1", cause)
    lines = (line.strip() for line in cause.splitlines() if not _STACK_LINE.match(line))
    message = " ".join(lines)[:_MAX_MESSAGE]
    if isinstance(error, channel.UserError):
        return message
    return f"{type(error).__name__}: {message}".rstrip(": ")


def _kind(error: BaseException) -> str:
    """PyTorch, TVM and compilers report a want of memory or disk only in words."""
    text = f"{type(error).__name__}: {error}"
    if _UNAVAILABLE.search(text):
        return "unavailable"
    if _NO_MEMORY.search(text):
        return "memory"
    if not _is_raised_by_frontend(error) or _MISREAD_OPERAND.search(text):
        return "error"
    return "unsupported" if _UNSUPPORTED.search(text) else "raised"


def _is_raised_by_frontend(error: BaseException) -> bool:
    """Whether `error` comes from one of the frontend's own `raise` or `assert` statements."""
    last = error.__traceback__
    assert last
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_ours = import_hook.frontend_line(code.co_filename, last.tb_lineno) is not None
    return is_ours and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
