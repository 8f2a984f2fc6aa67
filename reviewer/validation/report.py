"""The one record of what a run found. Its fields are saved, so none is renamed or removed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

# In order of precedence: a validation has the first verdict that any of its models has.
VERDICTS = ("regressed", "improved", "equivalent", "unchanged", "not-covered")
REGRESSED, IMPROVED, EQUIVALENT, UNCHANGED, NOT_COVERED = VERDICTS


@dataclass(frozen=True)
class IrChange:
    """How many calls of an operator, with that result dtype, the IR has before and after."""

    operator: str
    dtype: str
    before: int
    after: int


@dataclass(frozen=True)
class ModelResult:
    """`verdict` is None if the two versions could not be compared; `detail` then says why.

    `stage` and `frontend_line` place a failure. `seconds` and `megabytes` are the new version's.
    `ran_on` is the target that it ran as, and `device` is "CPU" or the GPU's name.
    One with a number of `cases` stands for an operator's probes. `target` gave the verdict.
    `is_wrong` says that the user named it, and that the new version fails on it or gets it wrong.
    `inputs` says what was chosen for a user's own model to run on.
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
    target: str = "llvm"
    is_wrong: bool = False
    inputs: str = ""


@dataclass(frozen=True)
class Tally:
    """What became of one operator's probes.

    The counts from `regressed` to `left_out` divide the cases that ran changed code or came out
    otherwise than before; the others are `unaffected`. An operator that is not `is_placed` was
    probed only because shared code changed. The `skipped` were repeats, or optional in an audit,
    which also lists each of the frontend's reasons for `refusals`. `narrowing_casts` are those that
    the change adds to the IR, such as "int64 to int32".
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
    skipped: int = 0
    compiled_for_cuda: int = 0
    ran_on_gpu: int = 0
    architecture: str | None = None
    gpu: str | None = None
    refusals: Sequence[str] = ()
    narrowing_casts: Sequence[str] = ()
    # Its `operator` is a file of tests, and its cases are their models.
    is_suite: bool = False

    @classmethod
    def total(cls, tallies: Sequence[Tally]) -> Tally:
        counts: dict[str, Any] = {
            each.name: sum(getattr(tally, each.name) for tally in tallies)
            for each in fields(cls)
            if each.type == "int"
        }
        lines = in_line_order(line for each in tallies for line in each.changed_lines_run)
        texts: dict[str, Any] = {
            name: max(getattr(each, name) or "" for each in tallies) or None
            for name in ("why_no_cases", "architecture", "gpu")
        }
        lists: dict[str, Any] = {
            name: sorted({item for each in tallies for item in getattr(each, name)})
            for name in ("refusals", "narrowing_casts")
        }
        return replace(tallies[0], changed_lines_run=lines, **lists, **texts, **counts)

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
            cases = "its tests' models" if self.is_suite else "the generated cases"
            text = f"The change reaches {self.cases} of {cases}: {counts}."
            if self.narrowing_casts and not self.regressed:
                casts = ", and from ".join(self.narrowing_casts)
                text += f" It adds a narrowing cast from {casts}, which no case overflowed."
            return text
        if self.unaffected:
            cases = "models that its tests import" if self.is_suite else "generated cases"
            return f"The change reaches none of the {self.unaffected} {cases}."
        if self.is_suite:
            return "No model that its tests import is evidence."
        return f"There is no case to try: {self.why_no_cases or 'none has a result to trust'}."

    def as_model(self) -> ModelResult:
        ran_on, device = (self.architecture, self.gpu) if self.ran_on_gpu else ("llvm", "CPU")
        is_only_compiled = self.compiled_for_cuda and not self.gpu
        return ModelResult(
            self.operator,
            self.ir,
            self.route,
            self.verdict,
            self.detail,
            disagreed_before=bool(self.already_wrong),
            changed_lines_run=self.changed_lines_run,
            ran_on=ran_on if self.compiled else None,
            compiled_only_for=self.architecture if is_only_compiled else None,
            device=device if self.compiled else None,
            target="cuda" if self.ran_on_gpu else "llvm",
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
    target: str = "llvm"
    is_right_on_cpu: bool = False
    other_operators: Sequence[str] = ()
    rank: Sequence[int] = ()
    # Of a regression: the path:line that is most likely at fault, and its text. If code was only
    # deleted, that is the line below it.
    changed_line: str | None = None
    changed_code: str | None = None
    is_deletion: bool = False
    # In an audit: "converter", "compiler" or "runtime", and a digest of the likely cause.
    fault: str | None = None
    cause: str = ""
    # Of a blocker: the models that it stops, its first node, how many there are, and the nodes of
    # the smallest part that fails. Its `kind` may be "unsupported". If it only loses a shape, the
    # error is that of a later node.
    models: Sequence[str] = ()
    node: str | None = None
    nodes: int = 0
    part: Sequence[str] = ()
    failing_node: str | None = None
    failing_operator: str | None = None
    converter_line: str | None = None
    # For a model from a test: the test's node id, and the path:line that imports the model. It
    # `is_approved` if the change adds or edits that test and the test passes, although the model is
    # wrong. `changed_line` is then in the test.
    test: str | None = None
    test_line: str | None = None
    is_approved: bool = False


@dataclass(frozen=True)
class Cause:
    """Why a test, or a whole file of them, failed or was not run."""

    test: str
    reason: str


@dataclass(frozen=True)
class NewExpected:
    """The IR that a broken test would need at a `line`. It `agrees` if it ran and was right."""

    test: str
    line: int
    code: str
    agrees: bool


@dataclass(frozen=True)
class Suggestion:
    """A test that passes with the change and fails without it, at the end of the file `path`."""

    path: str
    code: str
    operator: str = ""
    is_added: bool = False


@dataclass(frozen=True)
class SuiteResult:
    """What the repository's own tests did, by their node ids.

    The `broken` pass with the base's frontend and fail with the change, and those that
    `need_change` are the reverse. The `failing` fail with both. `errors` has the cause of each
    that fails. `untested` has improved operators that lack a test, where none could be written.
    """

    ran: int = 0
    broken: Sequence[str] = ()
    need_change: Sequence[str] = ()
    suggested: Sequence[Suggestion] = ()
    failing: Sequence[str] = ()
    errors: Sequence[Cause] = ()
    not_run: Sequence[Cause] = ()
    expected: Sequence[NewExpected] = ()
    untested: Sequence[str] = ()

    @classmethod
    def total(cls, results: Sequence[SuiteResult]) -> SuiteResult | None:
        lists = (
            list(dict.fromkeys(item for result in results for item in getattr(result, each.name)))
            for each in fields(cls)[1:]
        )
        return cls(sum(each.ran for each in results), *lists) if results else None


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
        hashes = self.base, self.head, *self.head_parents
        if not all(re.fullmatch("[0-9a-f]{40,64}", each) for each in hashes):
            raise ValueError("not a commit's hash")

    def __str__(self) -> str:
        edits = " with uncommitted edits" if self.is_dirty else ""
        return f"from `{self.base[:12]}` to `{self.head[:12]}`{edits}"


@dataclass(frozen=True)
class Validation:
    """`problems` are reasons that it did not do what was asked. `notes` bound what it shows.

    `not_reached` lies within `not_run`. It is kept for `merge`, and is never shown.
    `failures` are the probes' regressions, and `old_failures` were there before the change.
    An audit `has_no_change`, and names the `frontend` that it tested.
    """

    models: Sequence[ModelResult]
    not_run: Sequence[Gap] = ()
    notes: Sequence[str] = ()
    problems: Sequence[str] = ()
    not_reached: Sequence[Gap] = ()
    failures: Sequence[CaseFailure] = ()
    old_failures: Sequence[CaseFailure] = ()
    operators: Sequence[Tally] = ()
    shard: Shard | None = None
    commits: ComparedCommits | None = None
    has_no_change: bool = False
    frontend: str = ""
    is_installed: bool = False
    tests: SuiteResult | None = None

    @property
    def verdict(self) -> str:
        found = {each.verdict for each in self.models}
        return next((each for each in VERDICTS if each in found), NOT_COVERED)

    @property
    def compared(self) -> int:
        return sum(each.verdict is not None for each in self.models)

    @property
    def exit_status(self) -> int:
        has_failed = any(each.kind != "refused" for each in self.old_failures)
        is_wrong = has_failed or any(each.is_wrong for each in self.models)
        if self.verdict == REGRESSED or (self.has_no_change and is_wrong):
            return 1
        # A single shard may have had nothing to compare. The merged report shows whether all had.
        return 2 if self.problems or not (self.compared or self.shard) else 0


def in_line_order(places: Iterable[str]) -> list[str]:
    """Sort places that are written as path:line."""
    return sorted(set(places), key=lambda each: (each.rpartition(":")[0], len(each), each))


def in_order(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(set(gaps), key=lambda gap: (gap.path, gap.line, gap.end_line, gap.what))
