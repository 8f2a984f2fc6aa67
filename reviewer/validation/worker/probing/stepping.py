"""Takes one process through many cases, so that the host knows which one killed it."""

from __future__ import annotations

import signal
from typing import Iterable, Iterator

from .. import channel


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
