"""Folders of results, each named by a digest of everything that went into it."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from reviewer.errors import ReviewerError


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        total.update(b"%d:%b" % (len(data), data))
    return total.hexdigest()[:32]


class Cache:
    """An entry appears whole or not at all, so runs may share a cache and may be killed."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch

    @classmethod
    def of_user(cls, scratch: Path) -> Cache:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = os.environ.get("REVIEWER_CACHE_DIR") or Path(home, "tvm-reviewer")
        return cls(Path(folder).absolute(), scratch)

    def entry(self, key: str, make: Callable[[Path], bool]) -> Path:
        """`make` fills a new folder, and says whether it is fit for later runs."""
        name = digest(key, _own_code())
        kept, temporary = self._folder / name, self._scratch / name
        if kept.is_dir() or temporary.is_dir():
            return kept if kept.is_dir() else temporary
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=f"draft-{os.getpid()}-", dir=self._folder))
        except OSError as error:
            raise ReviewerError(
                f"the cache {self._folder} cannot be written: {error.strerror};"
                " name another folder in REVIEWER_CACHE_DIR"
            ) from None
        try:
            if not make(draft):
                return Path(shutil.move(draft, temporary))
            with suppress(OSError):  # Another run has made the same meanwhile.
                draft.rename(kept)
            return kept
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@cache
def _own_code() -> str:
    """The code that fills entries, and that numbers the places recorded in them."""
    here = Path(__file__).parent
    files = [here / "places.py", here / "steps.py", *sorted(here.glob("worker/**/*.py"))]
    return digest(*(each.read_bytes() for each in files))
