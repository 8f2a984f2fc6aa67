"""Limits on a small case's time and memory."""

from __future__ import annotations

import mmap
import resource
import signal
from pathlib import Path

from . import channel

_SPARE_BYTES = 1 << 30


def enter(stage: str, seconds: float | None) -> None:
    """The alarm has no handler, so it ends the process even inside compiled code."""
    channel.begin_stage(stage)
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
