"""What a validation found, and its saved form. Keys may be added; none is renamed or removed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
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
    One with a number of `cases` stands for an operator's probes.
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
    cases: int | None = None


@dataclass(frozen=True)
class Tally:
    """What became of one operator's probes.

    The counts from `regressed` to `left_out` divide the cases that ran changed code or came out
    otherwise than before; the others are `unaffected`. An operator that is not `is_placed` was
    probed only because shared code changed.
    """

    operator: str
    route: str
    is_placed: bool = True
    why_no_cases: str | None = None
    changed_lines_run: Sequence[str] = ()
    regressed: int = 0
    improved: int = 0
    equivalent: int = 0
    unchanged: int = 0
    still_refused: int = 0
    already_wrong: int = 0
    undecided: int = 0
    left_out: int = 0
    unaffected: int = 0
    without_oracle: int = 0
    with_new_ir: int = 0
    compiled: int = 0
    ir: str = "relax"

    @classmethod
    def total(cls, tallies: Sequence[Tally]) -> Tally:
        counts: dict[str, Any] = {
            each.name: sum(getattr(tally, each.name) for tally in tallies)
            for each in fields(cls)
            if each.type == "int"
        }
        lines = in_line_order(line for each in tallies for line in each.changed_lines_run)
        reason = max((each.why_no_cases or "" for each in tallies), default="") or None
        return replace(tallies[0], why_no_cases=reason, changed_lines_run=lines, **counts)

    @property
    def cases(self) -> int:
        return sum(self._counts().values())

    @property
    def verdict(self) -> str | None:
        for verdict in (REGRESSED, IMPROVED, EQUIVALENT):
            if getattr(self, verdict):
                return verdict
        if not self.with_new_ir and (self.unchanged or (self.still_refused and self.is_placed)):
            return UNCHANGED
        return NOT_COVERED if self.unaffected and not self.cases else None

    @property
    def detail(self) -> str:
        counts = ", ".join(f"{number} {what}" for what, number in self._counts().items() if number)
        if self.cases:
            return f"The change reaches {self.cases} of the generated cases: {counts}."
        if self.unaffected:
            return f"The change reaches none of the {self.unaffected} generated cases."
        return f"There is no case to try: {self.why_no_cases or 'none has a result to trust'}."

    def as_model(self) -> ModelResult:
        return ModelResult(
            self.operator,
            self.ir,
            self.route,
            self.verdict,
            self.detail,
            disagreed_before=bool(self.already_wrong),
            changed_lines_run=self.changed_lines_run,
            ran_on="llvm" if self.compiled else None,
            device="CPU" if self.compiled else None,
            cases=self.cases,
        )

    def _counts(self) -> dict[str, int]:
        return {
            "regressed": self.regressed,
            "improved": self.improved,
            "right with a new IR": self.equivalent,
            "with the same IR": self.unchanged,
            "refused as before": self.still_refused,
            "already wrong": self.already_wrong,
            "not compared": self.undecided,
            "left out": self.left_out,
        }


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, from 1. The parts of one run have the same digest in `run`."""

    index: int = 1
    count: int = 1
    run: str = ""

    def has(self, turn: int) -> bool:
        return turn % self.count == self.index - 1


@dataclass(frozen=True)
class CaseFailure:
    """All the generated cases with one symptom, shown by the smallest.

    `symptom` is a hexadecimal digest, which outlasts edits that leave the failure as it is.
    `kind` is "wrong-values", "wrong-shape", "wrong-dtype", "crash" or "refused".
    `model` is the case in a line. `right` and `wrong` are the results, or TVM's error, as text.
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


@dataclass(frozen=True)
class ProbeFailure(CaseFailure):
    """`changed_line` is the path:line that is most likely at fault, and `changed_code` is its text.

    `rank` orders the cases, so that merged shards show the same one as a single run.
    """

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
class ComparedCommits:
    """Full hashes. `is_dirty` says that the frontend had changes that `head` does not hold."""

    base: str
    head: str
    head_parents: Sequence[str] = ()
    is_dirty: bool = False

    def __post_init__(self) -> None:
        # A saved report is untrusted, and its hashes are passed to git and GitHub.
        if not all(re.fullmatch("[0-9a-f]{40,64}", each) for each in (self.base, self.head)):
            raise ValueError("not a commit's hash")

    def __str__(self) -> str:
        edits = " with uncommitted edits" * self.is_dirty
        return f"from `{self.base[:12]}` to `{self.head[:12]}`{edits}"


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
    operators: Sequence[Tally] = ()
    shard: Shard | None = None
    commits: ComparedCommits | None = None

    @property
    def verdict(self) -> str:
        found = {each.verdict for each in self.models}
        return next((each for each in VERDICTS if each in found), NOT_COVERED)

    @property
    def compared(self) -> int:
        return sum(each.verdict is not None for each in self.models)

    @property
    def exit_status(self) -> int:
        # One shard may have had nothing to do. Their merged report says if all had.
        is_empty = not self.compared and not self.shard
        return 1 if self.verdict == REGRESSED else 2 if self.problems or is_empty else 0

    def to_json(self) -> str:
        head = {"version": 1, "verdict": self.verdict, "compared": self.compared}
        return json.dumps(head | asdict(self), indent=2) + "\n"

    @classmethod
    def from_json(cls, data: bytes) -> Validation:
        validation = read_report(cls, data, "validate")
        if not {each.verdict for each in validation.models} <= {*VERDICTS, None}:
            raise ReviewerError("it holds a verdict that does not exist")
        return validation


def in_report_order(validation: Validation) -> Validation:
    """With a model for each operator that was probed, ahead of the others."""
    operators = sorted(validation.operators, key=lambda each: (each.route, each.operator))
    fixed = (each for each in validation.models if each.cases is None)

    def rank(failure: ProbeFailure) -> tuple[object, ...]:
        return -failure.cases, failure.symptom

    return replace(
        validation,
        models=[*(each.as_model() for each in operators), *fixed],
        failures=sorted(validation.failures, key=rank),
        # A wrong result is worse than an error, which is at least seen.
        old_failures=sorted(
            validation.old_failures, key=lambda e: (e.kind == "refused", e.kind == "crash", rank(e))
        ),
        operators=operators,
    )


def in_line_order(places: Iterable[str]) -> list[str]:
    """Each is path:line."""
    return sorted(set(places), key=lambda each: (each.rpartition(":")[0], len(each), each))


def in_order(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(set(gaps), key=lambda gap: (gap.path, gap.line, gap.end_line, gap.what))


def read_report(kind: type[T], data: bytes, command: str) -> T:
    """The data may come from a pull request's own job, so every type is checked."""
    try:
        document = json.loads(data)
        if document["version"] != 1:
            raise ReviewerError("it was saved by a later release of reviewer")
        return _read(kind, document)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        raise ReviewerError(f"it is not the JSON report of `reviewer {command}`") from None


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
    if isinstance(hint, type) and is_dataclass(hint):
        return _read(hint, value)
    if type(value) is hint or (hint, type(value)) == (float, int):
        return hint(value)
    raise TypeError(hint)
