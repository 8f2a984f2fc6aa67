"""Reads saved reports. They may be a pull request's artifacts, and so may be anything."""

from __future__ import annotations

import stat
from collections.abc import Sequence
from pathlib import Path

from reviewer.errors import ReviewerError
from reviewer.validation.merging import merge
from reviewer.validation.results import Validation

_MAX_BYTES = 5_000_000
_MAX_FILES = 100


def load_reports(names: Sequence[str]) -> Validation:
    """The reports in these files and folders, as one. What cannot be read is a problem in it."""
    files = [
        file
        for path in map(Path, names)
        for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    reports = [_load(each) for each in files[:_MAX_FILES]]
    if len(files) > _MAX_FILES:
        reports.append(Validation([], problems=[f"Only {_MAX_FILES} reports were read."]))
    return merge(reports or [Validation([], problems=["No job left a report."])])


def _load(file: Path) -> Validation:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
            raise ReviewerError("it is a link, or too large to be a report")
        if not status.st_size:
            raise ReviewerError("it is empty, so its job failed before it had a result")
        return Validation.from_json(file.read_bytes())
    except (OSError, ReviewerError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Validation([], problems=[f"The report `{file.name}` cannot be read: {cause}."])
