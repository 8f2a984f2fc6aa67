"""Limits on a small case's time and memory."""

from __future__ import annotations

import ctypes
import mmap
import resource
import signal
from pathlib import Path

from . import channel

_SPARE_BYTES = 1 << 30
_LIBC = ctypes.CDLL(None)
_M_PERTURB = -6


def enter(stage: str, seconds: float | None) -> None:
    """Begin a stage with a time limit. The alarm has no handler, so it kills even native code."""
    channel.begin_stage(stage)
    # Fill new memory with junk, so that a read of uninitialised memory shows. That would only slow
    # the compiler down.
    _LIBC.mallopt(_M_PERTURB, 0 if stage == "compile" else 165)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)


def cancel_alarm() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)


def limit_memory() -> None:
    """A small case that asks for much memory has gone wrong."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (used + _SPARE_BYTES, hard))


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
