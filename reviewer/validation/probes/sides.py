"""The two versions of a frontend, and what a case has to do with the change between them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from reviewer.validation import fit
from reviewer.validation.change import Coverage, FrontendChange, Touched
from reviewer.validation.frontends import ServedCopy
from reviewer.validation.outcomes import Failure
from reviewer.validation.probes.judging import Symptom, symptom_of
from reviewer.validation.probes.outcomes import Trial

PlaceKey = tuple[str, int, bool]


class Sides:
    def __init__(
        self,
        change: FrontendChange,
        base: ServedCopy,
        head: ServedCopy,
        tvm: Path,
        *,
        always_compile: bool,
    ) -> None:
        self.change = change
        self.base = base
        self.head = head
        self._always_compile = always_compile
        self._fails_to_fit = cache(
            lambda failure, is_head: fit.is_misfit(
                failure, change.head if is_head else change.base, tvm
            )
        )

    def places_run(self, trial: Trial) -> dict[PlaceKey, Touched]:
        ran = self.change.evidence(Coverage(trial.base.hits, trial.head.hits))
        return {(each.file, each.number, each.is_deleted): each for each in ran}

    def is_relevant(self, trial: Trial) -> bool:
        if not self.change.files_with_new_code or self.places_run(trial):
            return True
        if trial.base.failure and trial.head.failure:
            return _gist(trial.base.failure) != _gist(trial.head.failure)
        return not trial.has_same_ir

    def is_worth_running(self, trial: Trial) -> bool:
        """With the same IR it can show only an old bug, which is news to a converter's author."""
        if trial.has_same_ir:
            return trial.case.operator.is_placed or self._always_compile
        return trial.needs_running

    def misfit(self, trial: Trial) -> Failure | None:
        """An error that comes of running either version on a TVM that it was not written for."""
        sides = (trial.head.failure, True), (trial.base.failure, False)
        return next((e for e, is_head in sides if e and self._fails_to_fit(e, is_head)), None)

    def cause(self, trial: Trial) -> tuple[Symptom, str]:
        """Operators that fail alike after running the same changed functions share a cause."""
        functions = {each.place.function for each in self.places_run(trial).values()}
        symptom = symptom_of(trial)
        if symptom.frontend_line and self.change.has_written(symptom.frontend_line):
            return symptom, ""
        # An operator that left the map is refused by one line in a graph, and another in an If.
        if symptom.kind == "refused":
            symptom = Symptom(symptom.kind, symptom.stage)
        return symptom, " ".join(sorted(functions))

    def suspect(self, trial: Trial, passes: Mapping[object, int]) -> str | None:
        """The changed line, as file:line, that most likely made the case fail."""
        raised_at = trial.head.failure and trial.head.failure.frontend_line
        if raised_at and self.change.has_written(raised_at):
            return raised_at
        ran = self.places_run(trial)
        if not ran:
            # What runs on loading is never recorded, so it is to blame only if nothing else can be.
            lines = {f"{each.file}:{each.line}" for each in self.change.touched}
            return lines.pop() if len(lines) == 1 else None
        # Of the places that passing cases ran least, the last has had the last word.
        key = min(reversed(ran), key=lambda each: (passes.get(each, 0), ran[each].is_deleted))
        return f"{ran[key].file}:{ran[key].line}"


def _gist(failure: Failure) -> tuple[str, ...]:
    return failure.stage, failure.kind, failure.message.partition(":")[0]
