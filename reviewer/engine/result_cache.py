"""Reuses a file's result for as long as all that went into it is the same."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from reviewer.analysis.inputs import Input
from reviewer.engine.caches import cache_folder, digest
from reviewer.engine.checker import FileResult, Job
from reviewer.engine.registry import pack_modules
from reviewer.engine.result_store import Store


class ResultCache:
    """For one pass over files that are taken not to change meanwhile."""

    def __init__(self, job: Job) -> None:
        self._tree = job.tree
        self._job = digest(_code_digest(), repr((job.settings, job.rules, job.with_fixes)))
        self._store = Store(cache_folder() / "results")
        self._is_current = cache(lambda each: Input.is_current(each, job.tree))
        self._keys: dict[Path, str] = {}

    def get(self, path: Path) -> FileResult | None:
        try:
            # With the text in the key, each branch keeps its own entry.
            self._keys[path] = key = digest(self._job, str(path), self._tree.read(path))
        except OSError:
            return None
        result = self._store.get(key)
        if isinstance(result, FileResult) and all(map(self._is_current, result.inputs)):
            return result
        return None

    def put(self, result: FileResult) -> None:
        """Keep the result for a path that `get` missed."""
        # An error may not come again, as when memory ran out.
        if result.path in self._keys and not result.errors:
            self._store.put(self._keys[result.path], result)

    def trim(self) -> None:
        self._store.trim()


@cache
def _code_digest() -> str:
    """Of Python, the installed versions, and our code and the packs', which may be editable."""
    packages = sorted({name.partition(".")[0] for name in ("reviewer", *pack_modules())})
    files = (file for name in packages for file in _files_of(name))
    return digest(sys.version, *_installed_versions(), *(digest(*each) for each in files))


def _installed_versions() -> Iterator[str]:
    # importlib.metadata would read each one's metadata, and take a tenth of a second.
    for folder in sys.path:
        with suppress(OSError):
            names = os.listdir(folder)  # noqa: PTH208
            yield from sorted(each for each in names if each.endswith(".dist-info"))


def _files_of(package: str) -> Iterator[tuple[str, bytes]]:
    module = sys.modules[package]
    walked = (step for folder in getattr(module, "__path__", ()) for step in os.walk(folder))
    files = [Path(top, e) for top, _, names in walked for e in names if not e.endswith(".pyc")]
    # A pack that is one module keeps its helpers beside it.
    for file in sorted(files or Path(module.__file__ or "").parent.glob("*.py"), key=str):
        with suppress(OSError):
            yield file.name, file.read_bytes()
