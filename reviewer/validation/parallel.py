"""Spreads work over several workers, each driven by a thread."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import LifoQueue
from typing import Generic, TypeVar

from reviewer.validation.supervisor import Worker

_BYTES_PER_JOB = 2 << 30

D = TypeVar("D")
T = TypeVar("T")
R = TypeVar("R")


def default_jobs() -> int:
    """A job for each core, as far as memory allows."""
    free = re.findall(r"MemAvailable: +(\d+) kB", Path("/proc/meminfo").read_text())
    limits = [int(each) * 1024 for each in free]
    with suppress(OSError, ValueError):  # A container has a limit of its own, or says "max".
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(1, min([len(os.sched_getaffinity(0)), *(e // _BYTES_PER_JOB for e in limits)]))


class Pool(Generic[D]):
    """Each of `drivers` does one item at a time. Its workers start when it first gets one."""

    def __init__(self, drivers: Sequence[D], threads: ThreadPoolExecutor) -> None:
        self._drivers = drivers
        self._threads = threads
        self._idle: LifoQueue[D] = LifoQueue()
        for each in reversed(drivers):
            self._idle.put(each)

    def map(
        self,
        work: Callable[[D, T], R],
        items: Sequence[T],
        on_done: Callable[[int], None] = lambda _: None,
    ) -> list[R]:
        """The results in the order of `items`. `on_done` is told how many there are so far."""
        futures = [self.submit(work, each) for each in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            on_done(done)
        return [each.result() for each in futures]

    def submit(self, work: Callable[[D, T], R], item: T) -> Future[R]:
        return self._threads.submit(self._lend, work, item)

    def on_each(self, work: Callable[[D], R]) -> list[Future[R]]:
        """Only for an idle pool."""
        return [self._threads.submit(work, each) for each in self._drivers]

    def _lend(self, work: Callable[[D, T], R], item: T) -> R:
        driver = self._idle.get()
        try:
            return work(driver, item)
        finally:
            self._idle.put(driver)


@contextmanager
def open_pool(drivers: Sequence[D], workers: Sequence[Worker]) -> Iterator[Pool[D]]:
    """However it is left, none of the drivers' `workers` remains."""
    threads = ThreadPoolExecutor(len(drivers))
    try:
        yield Pool(drivers, threads)
    finally:
        for each in workers:
            each.cancel()
        threads.shutdown(cancel_futures=True)
        for each in workers:
            each.stop()
