"""Folders of results, each named by a digest of everything that went into it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.caches import cache_folder, digest
from reviewer.errors import ReviewerError

_CHECKSUM = "checksum"
_TEXT = "text"


class Entry(NamedTuple):
    """Results derived from an entry are keyed on `checksum`, because a rebuilt entry may differ."""

    folder: Path
    checksum: str


class Cache:
    """Entries are written atomically, so runs may share a cache and may be killed.

    An entry that was damaged later, say by a power cut or a partial copy, is rebuilt.
    """

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch

    @classmethod
    def of_user(cls, scratch: Path) -> Cache:
        return cls(cache_folder(), scratch)

    def text(self, key: str) -> str | None:
        found = _intact(self._folder / digest(key, _code_digest()))
        return (found.folder / _TEXT).read_text() if found else None

    def store_text(self, key: str, text: str) -> None:
        self.entry(key, lambda folder: bool((folder / _TEXT).write_text(text)))

    def entry(self, key: str, make: Callable[[Path], bool]) -> Entry:
        """`make` fills a new folder, and returns whether later runs may reuse it."""
        name = digest(key, _code_digest())
        kept, temporary = self._folder / name, self._scratch / name
        if found := _intact(temporary) or _intact(kept):
            return found
        draft = self._new_draft()
        try:
            is_reusable = make(draft)
            checksum = _checksum(draft)
            (draft / _CHECKSUM).write_text(checksum)
            if is_reusable:
                if found := _intact(kept):  # Another run stored this entry first.
                    return found
                shutil.rmtree(kept, ignore_errors=True)
                with suppress(OSError):
                    return Entry(draft.rename(kept), checksum)
            return Entry(Path(shutil.move(draft, temporary)), checksum)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _new_draft(self) -> Path:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix=f"draft-{os.getpid()}-", dir=self._folder))
        except OSError as error:
            raise ReviewerError(
                f"the cache {self._folder} cannot be written: {error.strerror};"
                " name another folder in REVIEWER_CACHE_DIR"
            ) from None


def _intact(folder: Path) -> Entry | None:
    with suppress(OSError):
        if (folder / _CHECKSUM).read_bytes() == (checksum := _checksum(folder)).encode():
            return Entry(folder, checksum)
    return None


def _checksum(folder: Path) -> str:
    files = sorted(each for each in folder.rglob("*") if each.is_file() and each.name != _CHECKSUM)
    return digest(*(digest(each.name, each.read_bytes()) for each in files))


@cache
def _code_digest() -> str:
    """A digest of the code that fills entries, so that changing it invalidates them."""
    here = Path(__file__).parent
    names = "outcomes", "places", "steps", "probes/runner", "audit/examining"
    files = [here / f"{name}.py" for name in names]
    return digest(*(each.read_bytes() for each in [*files, *sorted(here.glob("worker/**/*.py"))]))
