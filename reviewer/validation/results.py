"""What a validation found, and its saved form. Keys may be added; none is renamed or removed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from reviewer.errors import ReviewerError

T = TypeVar("T")

# The weightiest first. A validation has the first verdict that any of its models has.
VERDICTS = ("regressed", "improved", "equivalent", "unchanged", "not-covered")
REGRESSED, IMPROVED, EQUIVALENT, UNCHANGED, NOT_COVERED = VERDICTS


@dataclass(frozen=True)
class IrChange:
    """How many calls of an operator with that result the IR has."""

    operator: str
    dtype: str
    before: int
    after: int


@dataclass(frozen=True)
class ModelResult:
    """`verdict` is None if the two versions could not be compared; `detail` then says why.

    `stage` and `frontend_line` place a failure. `seconds` and `megabytes` are the new version's.
    `ran_on` is the target that it ran as, and `device` is "CPU" or the GPU's name.
    """

    model: str
    ir: str
    route: str
    verdict: str | None
    detail: str
    stage: str | None = None
    frontend_line: str | None = None
    largest_error: float | None = None
    disagreed_before: bool = False
    ir_changes: Sequence[IrChange] = ()
    changed_lines_run: Sequence[str] = ()
    ran_on: str | None = None
    compiled_only_for: str | None = None
    seconds: Mapping[str, float] = field(default_factory=dict)
    megabytes: int = 0
    device: str | None = None


@dataclass(frozen=True)
class ProbeFailure:
    """All the generated cases with one symptom, shown by the smallest.

    `symptom` is a hexadecimal digest, which outlasts edits that leave the failure as it is.
    `kind` is "wrong-values", "wrong-shape", "wrong-dtype", "crash" or "refused".
    `changed_line` is the path:line that is most likely at fault, and `changed_code` is its text.
    `model` is the case in a line. `right` and `wrong` are the results, or TVM's error, as text.
    `rank` orders the cases, so that merged shards show the same one as a single run.
    """

    operator: str
    route: str
    kind: str
    stage: str
    cases: int
    detail: str
    symptom: str
    model: str = ""
    inputs: str = ""
    right: str = ""
    wrong: str = ""
    reproducer: str | None = None
    frontend_line: str | None = None
    changed_line: str | None = None
    changed_code: str | None = None
    other_operators: Sequence[str] = ()
    rank: Sequence[int] = ()


@dataclass(frozen=True)
class Gap:
    """Changed code that no model ran. `path` starts at the top of the repository."""

    path: str
    line: int
    end_line: int
    what: str


@dataclass(frozen=True)
class Validation:
    """`problems` are reasons that it did not do what was asked. `notes` bound what it shows.

    `not_reached` lies within `not_run`. It is kept for `merge`, and is never shown.
    `failures` are the probes' regressions, and `old_failures` were there before the change.
    """

    models: Sequence[ModelResult]
    not_run: Sequence[Gap] = ()
    notes: Sequence[str] = ()
    problems: Sequence[str] = ()
    not_reached: Sequence[Gap] = ()
    failures: Sequence[ProbeFailure] = ()
    old_failures: Sequence[ProbeFailure] = ()

    @property
    def verdict(self) -> str:
        found = {each.verdict for each in self.models}
        return next((each for each in VERDICTS if each in found), NOT_COVERED)

    @property
    def compared(self) -> int:
        return sum(each.verdict is not None for each in self.models)

    @property
    def exit_status(self) -> int:
        return 1 if self.verdict == REGRESSED else 2 if self.problems or not self.compared else 0

    def to_json(self) -> str:
        head = {"version": 1, "verdict": self.verdict, "compared": self.compared}
        return json.dumps(head | asdict(self), indent=2) + "\n"

    @classmethod
    def from_json(cls, data: bytes) -> Validation:
        """The data may come from a pull request's own job, so every type is checked."""
        try:
            document = json.loads(data)
            if document["version"] != 1:
                raise ReviewerError("it was saved by a later release of reviewer")
            validation = _read(cls, document)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            raise ReviewerError("it is not the JSON report of `reviewer validate`") from None
        if not {each.verdict for each in validation.models} <= {*VERDICTS, None}:
            raise ReviewerError("it holds a verdict that does not exist")
        return validation


def merge(validations: Sequence[Validation]) -> Validation:
    """Of one change, by several jobs. Code counts as run if any job ran it."""
    compared = [each for each in validations if each.compared] or validations
    gaps = {gap for each in compared for gap in each.not_run}
    missed = [{*each.not_run, *each.not_reached} for each in compared]
    inner = {gap for each in compared for gap in each.not_reached} - gaps
    return Validation(
        [model for each in validations for model in each.models],
        in_order(gap for gap in gaps if all(gap in each for each in missed)),
        list(dict.fromkeys(note for each in validations for note in each.notes)),
        list(dict.fromkeys(problem for each in validations for problem in each.problems)),
        in_order(gap for gap in inner if all(gap in each for each in missed)),
        [failure for each in validations for failure in each.failures],
        [failure for each in validations for failure in each.old_failures],
    )


def in_order(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(set(gaps), key=lambda gap: (gap.path, gap.line, gap.end_line, gap.what))


def _read(kind: type[T], document: Any) -> T:
    hints = get_type_hints(kind)
    names = (each.name for each in fields(kind) if each.name in document)  # type: ignore[arg-type]
    return kind(**{name: _checked(hints[name], document[name]) for name in names})


def _checked(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return None if value is None else _checked(arguments[0], value)
    if origin is Sequence and isinstance(value, list):
        return [_checked(arguments[0], each) for each in value]
    if origin is Mapping and isinstance(value, dict):
        return {key: _checked(arguments[1], each) for key, each in value.items()}
    if hint in (Gap, IrChange, ModelResult, ProbeFailure):
        return _read(hint, value)
    if type(value) is hint or (hint, type(value)) == (float, int):
        return hint(value)
    raise TypeError(hint)
