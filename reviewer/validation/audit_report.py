"""A run with no base, as `reviewer probe` shows and saves it. No field is renamed or removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from reviewer.validation.report import CaseFailure, Shard, Tally, Validation

# A wrong result is worse than an error, which is at least seen.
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


_SHARED_FIELDS = ("refusals", "compiled_for_cuda", "ran_on_gpu", "architecture", "gpu")


@dataclass(frozen=True)
class Audit:
    """`refused` has the valid models that the frontend declines, which are no failures."""

    operators: Sequence[Counts]
    failures: Sequence[CaseFailure]
    frontend: str = ""
    is_installed: bool = False
    problems: Sequence[str] = ()
    shard: Shard | None = None
    notes: Sequence[str] = ()
    refused: Sequence[CaseFailure] = ()

    @classmethod
    def of(cls, run: Validation) -> Audit:
        def rank(each: CaseFailure) -> tuple[object, ...]:
            return (*_KINDS, each.kind).index(each.kind), each.route, each.operator, each.symptom

        operators = sorted(map(Counts.of, run.operators), key=lambda e: (e.route, e.operator))
        found = sorted(run.old_failures, key=rank)
        return cls(
            operators,
            [each for each in found if each.kind != "refused"],
            run.frontend,
            run.is_installed,
            run.problems,
            run.shard,
            run.notes,
            [each for each in found if each.kind == "refused"],
        )

    def as_validation(self) -> Validation:
        tallies = [each.as_tally() for each in self.operators]
        return Validation(
            [each.as_model() for each in tallies],
            notes=self.notes,
            problems=self.problems,
            old_failures=[*self.failures, *self.refused],
            operators=tallies,
            shard=self.shard,
            has_no_change=True,
            frontend=self.frontend,
            is_installed=self.is_installed,
        )

    @property
    def cases(self) -> int:
        return sum(each.cases for each in self.operators)


def by_cause(failures: Sequence[CaseFailure]) -> list[list[CaseFailure]]:
    groups: dict[str, list[CaseFailure]] = {}
    for each in failures:
        groups.setdefault(each.cause, []).append(each)
    return list(groups.values())
