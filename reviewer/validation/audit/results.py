"""What an audit found, and its saved form. Keys may be added; none is renamed or removed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from reviewer.validation.merging import missing_shards
from reviewer.validation.results import CaseFailure, Shard, read_report
from reviewer.validation.saved import read_each

# A wrong result is worse than an error, which is at least seen.
KINDS = ("wrong-values", "wrong-shape", "wrong-dtype", "crash")
_MAX_BYTES = 100_000_000


@dataclass(frozen=True)
class Counts:
    """What became of one operator's cases. `cases` is the sum of the next three.

    The `skipped` are not among them: they were optional, or had no result to trust.
    `refusals` has each of the frontend's reasons once.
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


@dataclass(frozen=True)
class AuditFailure(CaseFailure):
    """`fault` is "converter", "compiler" or "runtime", or None if the result does not tell.

    Failures with the same digest in `cause` probably have one fix.
    """

    fault: str | None = None
    cause: str = ""


@dataclass(frozen=True)
class Audit:
    """`frontend` is the folder that was tested. `problems` are reasons that it is incomplete."""

    operators: Sequence[Counts]
    failures: Sequence[AuditFailure]
    frontend: str = ""
    is_installed: bool = False
    problems: Sequence[str] = ()
    shard: Shard | None = None

    @property
    def cases(self) -> int:
        return sum(each.cases for each in self.operators)

    @property
    def exit_status(self) -> int:
        # One shard may have had nothing to do. Their merged report says if all had.
        is_empty = not self.cases and not self.shard
        return 1 if self.failures else 2 if self.problems or is_empty else 0

    def by_cause(self) -> list[list[AuditFailure]]:
        groups: dict[str, list[AuditFailure]] = {}
        for each in self.failures:
            groups.setdefault(each.cause, []).append(each)
        return list(groups.values())

    def to_json(self) -> str:
        return json.dumps({"version": 1} | asdict(self), indent=2) + "\n"

    @classmethod
    def from_json(cls, data: bytes) -> Audit:
        return read_report(cls, data, "probe")


def joined(parts: Sequence[Audit], problems: Iterable[str] = ()) -> Audit:
    """In report order. Of two parts with the same operator, as after a rerun, the later counts."""
    owners = {(e.route, e.operator): (e, part) for part in parts for e in part.operators}
    failures = [
        each
        for key, (_, part) in owners.items()
        for each in part.failures
        if (each.route, each.operator) == key
    ]

    def rank(each: AuditFailure) -> tuple[object, ...]:
        return (*KINDS, each.kind).index(each.kind), each.route, each.operator, each.symptom

    return Audit(
        [owners[key][0] for key in sorted(owners)],
        sorted(failures, key=rank),
        ", ".join(dict.fromkeys(each.frontend for each in parts)),
        any(each.is_installed for each in parts),
        list(dict.fromkeys([*(problem for each in parts for problem in each.problems), *problems])),
    )


def load_audits(names: Sequence[str]) -> Audit:
    """The reports in these files and folders, as one. What cannot be read is a problem in it."""
    found = list(read_each(names, Audit.from_json, _MAX_BYTES))
    parts = [each for each in found if isinstance(each, Audit)]
    problems = [each for each in found if isinstance(each, str)]
    runs: dict[tuple[str, int], list[Shard]] = {}
    for shard in filter(None, (each.shard for each in parts)):
        runs.setdefault((shard.run, shard.count), []).append(shard)
    return joined(
        parts, [*problems, *(e for shards in runs.values() for e in missing_shards(shards))]
    )
