"""Reads saved reports. They may be a pull request's artifacts, and so may be anything."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from reviewer.errors import ReviewerError
from reviewer.validation.merging import merge
from reviewer.validation.results import Validation

T = TypeVar("T")

_MAX_BYTES = 5_000_000
_MAX_FILES = 100


def load_reports(names: Sequence[str]) -> Validation:
    """The reports in these files and folders as one, unless they are for different changes."""
    reports = read_reports(names)
    changes = {str(each.commits): each.commits for each in reports if each.commits}
    if len(changes) > 1:
        problem = f"The reports are for different changes: {'; '.join(changes)}."
        return Validation([], problems=[problem])
    return replace(merge(reports), commits=next(iter(changes.values()), None))


def read_reports(names: Sequence[str]) -> list[Validation]:
    """One that cannot be read comes back empty, with the cause as its problem."""
    found = read_each(names, Validation.from_json, _MAX_BYTES)
    return [Validation([], problems=[each]) if isinstance(each, str) else each for each in found]


def read_each(names: Sequence[str], parse: Callable[[bytes], T], limit: int) -> Iterator[T | str]:
    """Each report in these files and folders, or a sentence on why it is missing."""
    files = [
        file
        for path in map(Path, names)
        for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    yield from (_read(each, parse, limit) for each in files[:_MAX_FILES])
    if len(files) > _MAX_FILES:
        yield f"Only {_MAX_FILES} reports were read."
    if not files:
        yield "No job left a report."


def _read(file: Path, parse: Callable[[bytes], T], limit: int) -> T | str:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            raise ReviewerError("it is a link, or too large to be a report")
        if not status.st_size:
            raise ReviewerError("it is empty, so its job failed before it had a result")
        return parse(file.read_bytes())
    except (OSError, ReviewerError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return f"The report `{file.name}` cannot be read: {cause}."
