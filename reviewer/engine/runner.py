"""Checks many files, in several processes when there are enough files."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reviewer.analysis.module import Project
from reviewer.engine.checker import FileResult, Job, check_file
from reviewer.engine.result_cache import ResultCache
from reviewer.errors import ReviewerError

Progress = Callable[[int, int], None]

_FILES_PER_PROCESS = 50
# Adjacent files go to the same process, which then parses their common imports once.
_FILES_PER_BATCH = 16
_FILES_PER_COLLECTION = 100


def check_files(
    job: Job, paths: Sequence[Path], progress: Progress | None = None
) -> list[FileResult]:
    """One result for each path, in order. Calls `progress(done, total)` after each file."""
    with collector_paused():
        cache = ResultCache(job) if job.use_cache else None
        results = {path: kept for path in paths if cache and (kept := cache.get(path))}
        missing = [path for path in paths if path not in results]
        try:
            for result in _check_afresh(job, missing):
                results[result.path] = result
                if cache:
                    cache.put(result)
                if progress:
                    progress(len(results), len(paths))
        finally:
            if cache:
                cache.trim()
    return [results[path] for path in paths]


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection: syntax trees have no cycles, and it costs a third of the run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # This ages what was made meanwhile, or the next allocation would go through all of it.
            gc.freeze()
            gc.unfreeze()
            gc.enable()


class _Worker:
    current: _Worker

    def __init__(self, job: Job) -> None:
        self._job = job
        self.project = Project(job.settings, job.tree)
        self._checked = 0

    def __call__(self, path: Path) -> FileResult:
        self.project._trim()
        self._checked += 1
        if self._checked % _FILES_PER_COLLECTION == 0:
            gc.collect(0)  # A rule may still leave cycles behind.
        return check_file(self._job, self.project, path)


def _check_afresh(job: Job, paths: Sequence[Path]) -> Iterator[FileResult]:
    processes = min(_usable_cores(), len(paths) // _FILES_PER_PROCESS)
    return _in_pool(job, paths, processes) if processes > 1 else _in_turn(job, paths)


def _in_turn(job: Job, paths: Sequence[Path]) -> Iterator[FileResult]:
    worker = _Worker(job)
    try:
        yield from map(worker, paths)
    finally:
        worker.project._close()


def _in_pool(job: Job, paths: Sequence[Path], processes: int) -> Iterator[FileResult]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    try:
        pool = ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(job,))
    except (OSError, NotImplementedError):  # Some sandboxes have no semaphores.
        yield from _in_turn(job, paths)
        return
    try:
        yield from pool.map(_check_in_worker, paths, chunksize=_FILES_PER_BATCH)
    except BrokenProcessPool:
        raise ReviewerError("a worker process was killed, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Job) -> None:
    with suppress(RuntimeError):  # Starting a thread fails under a tight memory limit.
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    gc.disable()
    _Worker.current = _Worker(job)


def _exit_with_parent() -> None:
    """Without this, workers would wait forever if the parent were killed."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _check_in_worker(path: Path) -> FileResult:
    return _Worker.current(path)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
