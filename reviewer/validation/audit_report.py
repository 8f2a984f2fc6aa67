"""A run with no base, as `reviewer probe` shows and saves it. No field is renamed or removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

from reviewer.validation.report import (
    UNCHANGED,
    CaseFailure,
    ModelResult,
    Shard,
    SuiteResult,
    Tally,
    Validation,
)

# Wrong results come first: they are worse than errors, which the user at least sees.
_KINDS = ("wrong-values", "wrong-shape", "wrong-dtype", "crash")


@dataclass(frozen=True)
class Counts:
    """What became of one operator's cases. `cases` is the sum of the next three.

    The `skipped` are not among them: they were optional, or had no result to trust.
    """

    operator: str
    route: str
    cases: int
    agree: int
    refused: int
    failed: int
    skipped: int = 0
    why_no_cases: str | None = None
    refusals: Sequence[str] = ()
    compiled_for_cuda: int = 0
    ran_on_gpu: int = 0
    architecture: str | None = None
    gpu: str | None = None
    is_suite: bool = False

    @classmethod
    def of(cls, tally: Tally) -> Counts:
        results = tally.unchanged, tally.still_refused, tally.already_wrong
        skipped, reason = tally.skipped + tally.undecided + tally.without_oracle, tally.why_no_cases
        if not any(results):
            skipped, reason = 0, reason or "every case is optional, or has no result to trust"
        shared = {name: getattr(tally, name) for name in _SHARED_FIELDS}
        return cls(tally.operator, tally.route, sum(results), *results, skipped, reason, **shared)

    def as_tally(self) -> Tally:
        return Tally(
            self.operator,
            self.route,
            why_no_cases=self.why_no_cases,
            unchanged=self.agree,
            still_refused=self.refused,
            already_wrong=self.failed,
            skipped=self.skipped,
            **{name: getattr(self, name) for name in _SHARED_FIELDS},
        )


_SHARED_FIELDS = ("refusals", "compiled_for_cuda", "ran_on_gpu", "architecture", "gpu", "is_suite")


@dataclass(frozen=True)
class ModelVerdict:
    """`verdict` is "works", "wrong" or "fails", or None if that could not be told."""

    model: str
    route: str
    verdict: str | None
    detail: str = ""
    inputs: str = ""
    stage: str | None = None
    largest_error: float | None = None
    ran_on: str | None = None
    device: str | None = None
    compiled_only_for: str | None = None

    @classmethod
    def of(cls, result: ModelResult) -> ModelVerdict:
        verdict = ("fails" if result.stage else "wrong") if result.is_wrong else "works"
        shared = {each.name: getattr(result, each.name) for each in fields(cls)}
        return cls(**{**shared, "verdict": result.verdict and verdict})

    def as_result(self) -> ModelResult:
        shared = {**asdict(self), "verdict": self.verdict and UNCHANGED}
        return ModelResult(**shared, ir="", is_wrong=self.verdict in ("wrong", "fails"))


@dataclass(frozen=True)
class Audit:
    """`refused` has the generated cases that the frontend declines, which are no failures."""

    operators: Sequence[Counts]
    failures: Sequence[CaseFailure]
    frontend: str = ""
    is_installed: bool = False
    problems: Sequence[str] = ()
    shard: Shard | None = None
    notes: Sequence[str] = ()
    refused: Sequence[CaseFailure] = ()
    models: Sequence[ModelVerdict] = ()
    tests: SuiteResult | None = None

    @classmethod
    def of(cls, run: Validation) -> Audit:
        def rank(each: CaseFailure) -> tuple[object, ...]:
            return (*_KINDS, each.kind).index(each.kind), each.route, each.operator, each.symptom

        operators = sorted(map(Counts.of, run.operators), key=lambda e: (e.route, e.operator))
        found = sorted((each for each in run.old_failures if not each.models), key=rank)
        blockers = [each for each in run.old_failures if each.models]
        blockers.sort(key=lambda each: (-len(each.models), each.models[0], list(each.rank)[-1:]))
        return cls(
            operators,
            [*blockers, *(each for each in found if each.kind != "refused")],
            run.frontend,
            run.is_installed,
            run.problems,
            run.shard,
            run.notes,
            [each for each in found if each.kind == "refused"],
            [ModelVerdict.of(each) for each in run.models if each.cases is None],
            run.tests,
        )

    def as_validation(self) -> Validation:
        tallies = [each.as_tally() for each in self.operators]
        return Validation(
            [*(each.as_model() for each in tallies), *(each.as_result() for each in self.models)],
            notes=self.notes,
            problems=self.problems,
            old_failures=[*self.failures, *self.refused],
            operators=tallies,
            shard=self.shard,
            has_no_change=True,
            frontend=self.frontend,
            is_installed=self.is_installed,
            tests=self.tests,
        )

    @property
    def cases(self) -> int:
        return sum(each.cases for each in self.operators)

    @property
    def blockers(self) -> list[CaseFailure]:
        """Those that stop the most models come first."""
        return [each for each in self.failures if each.models]

    @property
    def of_operators(self) -> list[CaseFailure]:
        return [each for each in self.failures if not each.models]


def by_cause(failures: Sequence[CaseFailure]) -> list[list[CaseFailure]]:
    groups: dict[str, list[CaseFailure]] = {}
    for each in failures:
        groups.setdefault(each.cause, []).append(each)
    return list(groups.values())
