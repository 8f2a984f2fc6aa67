"""What the models and the probes showed of one frontend. Paths start at the frontend."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from reviewer.validation.catalogue import Model
from reviewer.validation.change import Coverage
from reviewer.validation.results import ModelResult, ProbeFailure, Tally


@dataclass
class Comparison:
    """`base_hits` and `head_hits` hold only what ran in models that could be compared."""

    results: dict[Model, ModelResult] = field(default_factory=dict)
    base_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    head_hits: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    failures: list[ProbeFailure] = field(default_factory=list)
    old_failures: list[ProbeFailure] = field(default_factory=list)

    def cover(self, coverage: Coverage) -> None:
        for total, hits in zip((self.base_hits, self.head_hits), coverage, strict=True):
            for file, places in hits.items():
                total[file].update(places)
