"""What a case has to do with a change, and which line to show for its failure. Pure."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from reviewer.analysis.module import Module
from reviewer.analysis.syntax import Function
from reviewer.validation.change.diff import Coverage, FrontendChange, Touched
from reviewer.validation.change.versions import Version
from reviewer.validation.symptoms import Symptom, symptom_of
from reviewer.validation.trial import Subject, Trial
from reviewer.worker.protocol import Failure

PlaceKey = tuple[str, int, bool]


def coverage_of(trial: Trial) -> Coverage:
    return Coverage(trial.base.coverage if trial.base else {}, trial.head.coverage)


def places_run(change: FrontendChange | None, trial: Trial) -> dict[PlaceKey, Touched]:
    """The changed places that the trial ran."""
    ran = change.evidence(coverage_of(trial)) if change else ()
    return {(each.file, each.number, each.is_deleted): each for each in ran}


def is_relevant(change: FrontendChange | None, trial: Trial) -> bool:
    """Whether the case ran changed code, or came out otherwise than before."""
    if change is None or not change.files_with_new_code or places_run(change, trial):
        return True
    if trial.before.failure and trial.head.failure:
        return _error_signature(trial.before.failure) != _error_signature(trial.head.failure)
    return not trial.has_same_ir


def cause_of_regression(change: FrontendChange, trial: Trial) -> tuple[Symptom, str]:
    """A key for grouping regressions: the symptom, and the changed functions that ran."""
    functions = {each.place.function for each in places_run(change, trial).values()}
    symptom = symptom_of(trial)
    if symptom.frontend_line and change.has_written(symptom.frontend_line):
        return symptom, ""
    # Ignore the line: a missing operator is refused at one line in a graph, and at another in an
    # If.
    if symptom.kind == "refused":
        symptom = Symptom(symptom.kind, symptom.stage)
    return symptom, " ".join(sorted(functions))


def suspect(
    change: FrontendChange, trial: Trial, raised_at: str | None, passes: Mapping[PlaceKey, int]
) -> tuple[str | None, bool]:
    """The changed file:line that most likely made the case fail, and whether it is a deletion.

    `passes` counts, for each changed place, the cases that ran it and passed.
    """
    if raised_at and change.has_written(raised_at):
        return raised_at, False
    ran = places_run(change, trial)
    # A convert map's entry only leads to the statement at fault.
    ran = {key: each for key, each in ran.items() if not each.place.is_table_entry} or ran
    if ran:
        # Blame the line that the fewest passing cases ran; on a tie, the later one.
        key = min(reversed(ran), key=lambda each: (passes.get(each, 0), ran[each].is_deleted))
        lines = {f"{ran[key].file}:{ran[key].line}"}
    else:
        # Code that runs at load time is not recorded, so blame it only if it is the whole change.
        lines = {f"{each.file}:{each.line}" for each in change.touched}
    if len(lines) != 1:
        return None, False
    (line,) = lines
    return line, all(e.is_deleted for e in change.touched if f"{e.file}:{e.line}" == line)


def is_in_dispatch_code(version: Version, route: str, place: str) -> bool:
    """Whether this file:line is one that any operator's conversion may run."""
    file, _, line = place.rpartition(":")
    importer = version.importers.get(route)
    return importer is not None and importer.is_dispatch_code(version.folder / file, int(line))


def last_converter_line(version: Version, route: str, returns: Sequence[str]) -> str | None:
    """The last converter line to return. The call that it built fails later, in shared code."""
    return next((each for each in returns if not is_in_dispatch_code(version, route, each)), None)


def converter_line(
    version: Version, operator: Subject, lines: Sequence[str], others: Collection[str]
) -> str | None:
    """The line of the operator's converter to show, of the `lines` that ran, outermost first.

    That is the innermost line in the first of the operator's functions. Code shared with the
    `others` is left out, as it may have run for them.
    """
    importer, route = version.importers.get(operator.route), operator.route

    def code_of(names: Collection[str]) -> set[tuple[Module, ast.AST]]:
        groups = (group for name in names for group in (importer.code(name) if importer else ()))
        return {(each.module, each.node) for _, pieces in groups for each in pieces}

    pieces = code_of([operator.name]) - code_of(others)
    own = [
        (place, node)
        for place in lines
        for module, node in pieces
        if not isinstance(node, ast.ClassDef) and _is_within(version, place, module.path, node)
        if not is_in_dispatch_code(version, route, place)
    ]
    # Prefer a function to the convert map's lambda that calls it.
    own = [each for each in own if isinstance(each[1], Function)] or own
    if not own:
        return None
    start = lines.index(own[0][0])
    inside = {place for place, node in own if node is own[0][1]}
    return [*takewhile(inside.__contains__, lines[start:])][-1]


def _is_within(version: Version, place: str, path: Path, node: ast.AST) -> bool:
    file, _, line = place.rpartition(":")
    first, last = (vars(node).get(each, 0) for each in ("lineno", "end_lineno"))
    return version.folder / file == path and bool(first <= int(line) <= last)


def _error_signature(failure: Failure) -> tuple[str, ...]:
    return failure.stage, failure.kind, failure.message.partition(":")[0]
