"""Reads and writes JSON reports. A saved one may come from a pull request, and is untrusted."""

from __future__ import annotations

import json
import stat
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from reviewer.errors import ReviewerError
from reviewer.validation.audit_report import Audit
from reviewer.validation.merge import merge
from reviewer.validation.report import VERDICTS, Validation

T = TypeVar("T")

_MAX_FILES = 100


def validation_to_json(validation: Validation) -> str:
    fields = asdict(validation)
    del fields["frontend"], fields["is_installed"]
    if validation.tests is None:
        del fields["tests"]
    return _dump({"verdict": validation.verdict, "compared": validation.compared, **fields})


def audit_to_json(run: Validation) -> str:
    return _dump(asdict(Audit.of(run)))


def validation_from_json(data: bytes) -> Validation:
    validation = _parse(Validation, data, "validate")
    if not {each.verdict for each in validation.models} <= {*VERDICTS, None}:
        raise ReviewerError("it holds a verdict that does not exist")
    return validation


def audit_from_json(data: bytes) -> Validation:
    return _parse(Audit, data, "probe").as_validation()


class Form(NamedTuple):
    parse: Callable[[bytes], Validation]
    max_bytes: int


VALIDATION = Form(validation_from_json, 5_000_000)
AUDIT = Form(audit_from_json, 100_000_000)


def load_reports(names: Sequence[str], form: Form = VALIDATION) -> Validation:
    """The reports in these files and folders as one, unless they are for different changes."""
    reports = read_reports(names, form)
    changes = {str(each.commits): each.commits for each in reports if each.commits}
    # The base's branch may move on between the shards of a run, whose digest covers both frontends.
    runs = {(e.commits.head, e.shard.run if e.shard else "") for e in reports if e.commits}
    is_one_run = len(runs) == 1 and all(digest for _, digest in runs)
    if len(changes) > 1 and not is_one_run:
        return _problem(f"The reports are for different changes: {'; '.join(changes)}.")
    return replace(merge(reports), commits=next(iter(changes.values()), None))


def read_reports(names: Sequence[str], form: Form = VALIDATION) -> list[Validation]:
    """Read each report. One that cannot be read comes back empty, with the cause as its problem."""
    files = [
        file
        for path in map(Path, names)
        for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    reports = [_read(each, form) for each in files[:_MAX_FILES]]
    if len(files) > _MAX_FILES:
        reports.append(_problem(f"Only {_MAX_FILES} reports were read."))
    return reports or [_problem("No job left a report.")]


def _read(file: Path, form: Form) -> Validation:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > form.max_bytes:
            raise ReviewerError("it is a link, or too large to be a report")
        if not status.st_size:
            raise ReviewerError("it is empty, so its job failed before it had a result")
        return form.parse(file.read_bytes())
    except (OSError, ReviewerError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return _problem(f"The report `{file.name}` cannot be read: {cause}.")


def _parse(kind: type[T], data: bytes, command: str) -> T:
    import msgspec

    not_a_report = f"it is not the JSON report of `reviewer {command}`"
    try:
        document = json.loads(data)
        if document["version"] != 1:
            raise ReviewerError("it was saved by a later release of reviewer")
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise ReviewerError(f"{not_a_report} ({error})") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        raise ReviewerError(not_a_report) from None


def _dump(fields: dict[str, object]) -> str:
    return json.dumps({"version": 1, **fields}, indent=2) + "\n"


def _problem(text: str) -> Validation:
    return Validation([], problems=[text])
