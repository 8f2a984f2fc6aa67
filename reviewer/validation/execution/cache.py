"""What workers found, under a digest of everything that went into it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from reviewer.engine.caches import cache_folder, digest
from reviewer.engine.result_store import Store
from reviewer.validation.execution.supervisor import WORKER_SOURCE

T = TypeVar("T")

# Most of it is for the detectors' weights, which are saved once for each route.
MAX_BYTES = 2_000_000_000


class Cache:
    """An entry that `is_lasting` is kept for later runs. The others are deleted with `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._lasting = Store(cache_folder() / "validation", MAX_BYTES, has_large_entries=True)
        self._temporary = Store(scratch / "cache", has_large_entries=True)
        self._until_finished: set[str] = set()

    def get(self, key: str) -> Any:
        name, private = digest(key, _worker_digest()), _private_name(key)
        if found := self._lasting.get(private):
            self._until_finished.add(private)
        return found or self._temporary.get(name) or self._lasting.get(name)

    def put_until_finished(self, key: str, value: object) -> None:
        """Keep an entry until the run finishes, so that an interrupted run can resume."""
        self._until_finished.add(_private_name(key))
        self._lasting.put(_private_name(key), value)

    def finish(self) -> None:
        for each in self._until_finished:
            self._lasting.remove(each)

    def put(self, key: str, value: object, *, is_lasting: bool) -> None:
        store = self._lasting if is_lasting else self._temporary
        store.put(digest(key, _worker_digest()), value)

    def remember(self, key: str, compute: Callable[[], T], *, is_lasting: bool = True) -> T:
        if (found := self.get(key)) is None:
            self.put(key, [value := compute()], is_lasting=is_lasting)
            return value
        kept: T = found[0]
        return kept

    def trim(self) -> None:
        self._lasting.trim()


def _private_name(key: str) -> str:
    return digest("until finished", key, _worker_digest())


@cache
def _worker_digest() -> str:
    """The worker makes every entry and defines its type, so a change to it invalidates them."""
    return digest(*(each.read_bytes() for each in sorted(WORKER_SOURCE.rglob("*.py"))))
