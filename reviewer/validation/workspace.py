"""What the steps of one run share: an interpreter, a cache and a scratch folder."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reviewer.validation.cache import Cache
from reviewer.validation.options import Options


@dataclass(frozen=True)
class Workspace:
    """`scratch` lasts for the run."""

    python: str
    timeout: float
    scratch: Path
    cache: Cache

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@contextmanager
def open_workspace(options: Options) -> Iterator[Workspace]:
    """Being told to end unwinds as Ctrl-C does, so that no worker or file is left."""
    heeded = (e for e in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(e) != signal.SIG_IGN)
    before = {each: signal.signal(each, signal.default_int_handler) for each in heeded}
    try:
        with tempfile.TemporaryDirectory(prefix="reviewer-") as name:
            scratch = Path(name)
            yield Workspace(options.python, options.timeout, scratch, Cache.of_user(scratch))
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
