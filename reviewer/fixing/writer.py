"""Writes fixed files atomically."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from reviewer.findings import FileError

_DRAFT_NAME = ".reviewer-{}.tmp"
_DRAFT_ID_BYTES = 6


class Change(NamedTuple):
    """A file's bytes before and after. `old` is None for a new file."""

    path: Path
    old: bytes | None
    new: bytes


def why_unwritable(path: Path) -> str | None:
    target = _target(path)
    # Check the mode too, because os.access always says yes to root.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        return "it is read-only"
    return None if os.access(target.parent, os.W_OK) else "its folder is missing or read-only"


@contextmanager
def exclusively(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Wait for any `reviewer fix` in, above or below `folder`, where the file system has locks."""
    locks: list[int] = []

    def release() -> None:
        while locks:
            os.close(locks.pop())

    try:
        if sys.platform != "win32":
            import fcntl

            # A worker that outlived a killed run would otherwise keep every later run waiting.
            os.register_at_fork(after_in_child=release)
            for each in (*reversed(folder.parents), folder):
                with suppress(OSError):
                    locks.append(os.open(each, os.O_RDONLY))
                    kind = fcntl.LOCK_EX if each == folder else fcntl.LOCK_SH
                    try:
                        fcntl.flock(locks[-1], kind | fcntl.LOCK_NB)
                    except BlockingIOError:
                        with suppress(OSError):  # A closed stderr must not skip the wait.
                            on_wait()
                        fcntl.flock(locks[-1], kind)
        yield
    finally:
        release()


def remove_drafts(beside: Iterable[Path]) -> None:
    """Clear up after a run that was killed. No other may be writing: see `exclusively`."""
    for folder in {_target(path).parent for path in beside}:
        with suppress(OSError):
            for draft in folder.glob(_DRAFT_NAME.format("[0-9a-f]" * 2 * _DRAFT_ID_BYTES)):
                draft.unlink()


def write_together(changes: Sequence[Change]) -> FileError | None:
    """Write all of `changes` or none.

    They take effect in order, so put a file that others rely on first: the process may be killed.
    """
    by_target = {_target(change.path): change for change in changes}
    if twin := next((each for each in changes if by_target[_target(each.path)] != each), None):
        return FileError(twin.path, "a link gives it two names, and fixes edit it by both")
    begun: list[Change] = []
    with ExitStack() as cleanup:
        try:
            drafts = []
            for change in changes:
                drafts.append(cleanup.enter_context(_draft(change.path, change.new)))
            for change in changes:
                if _read(change.path) != change.old:
                    return FileError(change.path, "it changed while it was being fixed")
            for change, draft in zip(changes, drafts, strict=True):
                begun.append(change)  # First, as Ctrl-C may come just as the file is replaced.
                draft.replace(_target(change.path))
        except OSError as error:
            _undo(begun)
            return FileError(change.path, f"it cannot be written: {error.strerror}")
        except KeyboardInterrupt:
            _undo(begun)
            raise
    return None


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    """A finished copy beside the file, with the file's mode and owner."""
    target = _target(path)
    draft = target.with_name(_DRAFT_NAME.format(os.urandom(_DRAFT_ID_BYTES).hex()))
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target.stat(), draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_permissions(original: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Only root may set the owner, but the group may work.
            os.chown(draft, -1, original.st_gid)
            os.chown(draft, original.st_uid, -1)
    draft.chmod(stat.S_IMODE(original.st_mode))


def _undo(changes: Sequence[Change]) -> None:
    with suppress(OSError):  # Stop at the first failure, so that no file loses one it relies on.
        for change in reversed(changes):
            now = _read(change.path)
            if now == change.old:
                continue
            if now != change.new:  # Someone has saved it since.
                return
            if change.old is None:
                _target(change.path).unlink()
            else:
                with _draft(change.path, change.old) as draft:
                    draft.replace(_target(change.path))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))
