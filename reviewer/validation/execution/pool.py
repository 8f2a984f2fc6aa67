"""Spreads work over several jobs. A job is a thread, with a worker of each kind that it needs."""

from __future__ import annotations

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import Any, TypeVar

from reviewer.validation.execution.supervisor import Profile, Template, Worker

T = TypeVar("T")
R = TypeVar("R")
WorkerGroup = dict[Profile, Worker]

_BYTES_PER_JOB = 2 << 30


def default_jobs() -> int:
    """A job for each core, as far as memory allows."""
    free = re.findall(r"MemAvailable: +(\d+) kB", Path("/proc/meminfo").read_text())
    limits = [int(each) * 1024 for each in free]
    with suppress(OSError, ValueError):  # A container has a limit of its own, or says "max".
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(1, min([len(os.sched_getaffinity(0)), *(e // _BYTES_PER_JOB for e in limits)]))


class Pool:
    def __init__(
        self, jobs: int, new_template: Callable[[Profile], Template], new_folder: Callable[[], Path]
    ) -> None:
        self._new_template = new_template
        self._new_folder = new_folder
        self._templates: dict[Profile, Template] = {}
        self._threads = ThreadPoolExecutor(jobs)
        self._groups: list[WorkerGroup] = [{} for _ in range(jobs)]
        # The group that was used last has its workers started.
        self._idle: LifoQueue[WorkerGroup] = LifoQueue()
        for each in self._groups:
            self._idle.put(each)
        self._current = threading.local()
        self._is_closed = False

    def worker(self, profile: Profile) -> Worker:
        """The calling job's worker for this profile."""
        group: WorkerGroup = self._current.group
        if profile not in group:
            template = self._templates.setdefault(profile, self._new_template(profile))
            group[profile] = Worker(template, self._new_folder())
        if self._is_closed:
            raise CancelledError
        return group[profile]

    def run(self, work: Callable[[], R]) -> R:
        return self._submit(work).result()

    def map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        on_done: Callable[[int], None] = lambda _: None,
    ) -> list[R]:
        """The results in the order of `items`. `on_done` is told how many there are so far."""
        futures = [self._submit(partial(work, each)) for each in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            on_done(done)
        return [each.result() for each in futures]

    def share(self, tasks: Sequence[Callable[[], R]]) -> list[R]:
        """Run `tasks` in the calling job, with help from any jobs that are idle."""
        waiting, results = deque(enumerate(tasks)), {}

        def take_tasks() -> None:
            while True:
                try:
                    number, task = waiting.popleft()
                except IndexError:
                    return
                results[number] = task()

        helpers = [self._submit(take_tasks) for _ in tasks[1:]]
        take_tasks()
        for each in helpers:
            if not each.cancel():
                each.result()
        return [results[number] for number in range(len(tasks))]

    def close(self) -> None:
        """Stop every thread and worker."""
        self._is_closed = True
        for each in self._processes():
            each.cancel()
        self._threads.shutdown(cancel_futures=True)
        for each in self._processes():
            each.stop()

    def _processes(self) -> list[Worker | Template]:
        workers = [worker for group in self._groups for worker in list(group.values())]
        return [*workers, *self._templates.values()]

    def _submit(self, work: Callable[[], R]) -> Future[R]:
        def as_job() -> R:
            self._current.group = self._idle.get()
            try:
                return work()
            finally:
                self._idle.put(self._current.group)

        return self._threads.submit(as_job)


class Once:
    """A thread-safe memo: the first job to ask for a key computes it, and the others wait."""

    def __init__(self) -> None:
        self._futures: dict[Hashable, Future[Any]] = {}

    def __call__(self, key: Hashable, compute: Callable[[], R]) -> R:
        ours: Future[R] = Future()
        future: Future[R] = self._futures.setdefault(key, ours)
        if future is ours:
            try:
                ours.set_result(compute())
            except BaseException as error:
                ours.set_exception(error)
        return future.result()
