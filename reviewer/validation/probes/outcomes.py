"""A generated case as the host knows it, and what one version of the frontend made of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.validation.outcomes import Aspect, Failure
from reviewer.validation.probes.operators import Operator

CUT_SHORT = "Probes were cut short, for want of disk or of open files."


class Case(NamedTuple):
    """The worker's `Case`, which is in `file`. `identity` is a digest of its model and data."""

    operator: Operator
    file: Path
    identity: str
    traits: Sequence[str]
    size: int
    is_optional: bool
    has_empty_input: bool = False


class Mismatch(NamedTuple):
    """One output's wrong "values" or "dtype". The last three are arrays as a report shows them."""

    output: int
    aspect: str
    kind: str
    text: str
    inputs: str
    right: str
    wrong: str

    @property
    def where(self) -> Aspect:
        return self.output, self.aspect


@dataclass(frozen=True)
class Result:
    """`agrees` is None if it did not run. Just outside the tolerance, it has no `mismatches`.

    `is_well_formed` is false if it did not compile and TVM's own check rejects its IR.
    """

    ir: str | None = None
    hits: Mapping[str, Sequence[int]] = field(default_factory=dict)
    failure: Failure | None = None
    agrees: bool | None = None
    mismatches: Sequence[Mismatch] = ()
    is_well_formed: bool = True

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Result:
        failure = Failure(**facts["failure"]) if facts.get("failure") else None
        mismatches = [Mismatch(**each) for each in facts.get("mismatches", ())]
        return cls(**{**facts, "failure": failure, "mismatches": mismatches})

    @property
    def has_hung(self) -> bool:
        return self.failure is not None and self.failure.kind == "timeout"

    @property
    def was_cut_short(self) -> bool:
        """By the machine, so that it says nothing of the frontend."""
        return self.failure is not None and self.failure.kind == "unavailable"

    @property
    def is_refused(self) -> bool:
        failure = self.failure
        return failure is not None and (failure.kind, failure.stage) == ("unsupported", "import")

    @property
    def is_broken(self) -> bool:
        """Whether it crashed or gave a wrong result."""
        return bool(self.mismatches or self.failure) and not self.is_refused

    @property
    def needs_running(self) -> bool:
        return self.failure is None and self.agrees is None


class Trial(NamedTuple):
    """One case through both versions."""

    case: Case
    base: Result
    head: Result

    @property
    def has_same_ir(self) -> bool:
        return self.head.ir is not None and self.head.ir == self.base.ir

    @property
    def needs_running(self) -> bool:
        return self.base.needs_running or self.head.needs_running

    @property
    def was_compiled(self) -> bool:
        return any(each.ir and not each.needs_running for each in (self.base, self.head))
