"""What became of one task, as its worker told it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# "unsupported" is an error that the frontend raises on purpose. "died" means that the process
# ended, as by a segmentation fault. "unavailable" is a disk or a GPU that is full or busy.
FailureKind = Literal["error", "unsupported", "died", "memory", "timeout", "unavailable"]
# An output's number, and "dtype" or "values".
Aspect = tuple[int, str]


@dataclass(frozen=True)
class Failure:
    """`origin` is the file:line that raised it, which may be in any part of TVM."""

    stage: str
    message: str
    kind: FailureKind = "error"
    frontend_line: str | None = None
    missing_module: str | None = None
    origin: str | None = None

    @property
    def is_transient(self) -> bool:
        """Whether the machine may have caused it, so that it may not happen again."""
        return self.kind not in ("error", "unsupported")

    @property
    def is_shortage(self) -> bool:
        return self.kind in ("memory", "timeout", "unavailable")


class Fault(NamedTuple):
    """`distance` has several measures of how far the output is from the reference."""

    text: str
    distance: list[float]

    def is_nearer_than(self, other: Fault) -> bool:
        pairs = zip(self.distance, other.distance, strict=True)
        return self.distance != other.distance and all(ours <= theirs for ours, theirs in pairs)


@dataclass
class Outcome:
    """`facts` are all that the worker told before it finished or failed.

    `cases` has what it told of each generated case, by file.
    """

    facts: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    megabytes: int = 0
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Outcome:
        return cls(**{**saved, "failure": saved["failure"] and Failure(**saved["failure"])})

    @property
    def has_run(self) -> bool:
        """If it has a failure too, that was in compiling for a second target."""
        return "outputs" in self.facts

    @property
    def faults(self) -> dict[Aspect, Fault]:
        """Where its outputs disagree with the reference."""
        told = self.facts["outputs"]["faults"] if self.has_run else ()
        return {(e["output"], e["aspect"]): Fault(e["text"], e["distance"]) for e in told}

    @property
    def changed(self) -> set[Aspect]:
        """Where its outputs differ from those of the earlier build that it was given."""
        return {(output, aspect) for output, aspect in self.facts["outputs"]["changed"]}
