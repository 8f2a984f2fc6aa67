"""Takes one process through many cases, so that the host knows which one killed it."""

from __future__ import annotations

import mmap
import resource
import signal
from pathlib import Path
from typing import Iterable, Iterator

from .. import channel

_SPARE_BYTES = 1 << 30


def each_of(names: Iterable[str]) -> Iterator[str]:
    try:
        for name in names:
            channel.tell(current=name)
            yield name
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def enter(stage: str, seconds: float) -> None:
    """The alarm has no handler, so it ends the process even inside compiled code."""
    channel.stage(stage)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def limit_memory() -> None:
    """A case is tiny, so one that asks for much memory has gone wrong."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (used + _SPARE_BYTES, hard))
