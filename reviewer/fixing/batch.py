"""Applies as many fixes at once as do not get in each other's way, in memory."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from reviewer.analysis.module import Module, Project
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Diagnostic, Edit, FileError, Span
from reviewer.fixing.imports import drop_unused_import, imports_at_stake
from reviewer.source import Source


class Batch:
    """Fixes that were all built from the same `originals`, where None is a missing file.

    A fix that is neither in `applied` nor behind one of `errors` has to be built again from
    `results`.
    """

    def __init__(self, project: Project, originals: Mapping[Path, bytes | None]) -> None:
        self.applied: list[Diagnostic] = []
        self.errors: list[FileError] = []
        self._project = project
        self._sources = {path: Source(path, data or b"") for path, data in originals.items()}
        self._edits: defaultdict[Path, list[Edit]] = defaultdict(list)

    def add(self, diagnostics: Sequence[Diagnostic]) -> None:
        taken: defaultdict[Path, list[Edit]] = defaultdict(list)
        free = []
        for diagnostic in diagnostics:
            edits = _edits_of(diagnostic)
            if all(self._sources[e.path].read(e.span) == e.text for e in edits):
                continue
            if not any(_clashes(e, made[e.path]) for e in edits for made in (taken, self._edits)):
                free.append(diagnostic)
                for edit in edits:
                    insort(taken[edit.path], edit)
        self._admit(free)

    def results(self) -> dict[Path, bytes]:
        """Each edited file, less the imports that the edits left unused."""
        return {path: self._finish(path).data for path, edits in self._edits.items() if edits}

    def _admit(self, diagnostics: Sequence[Diagnostic]) -> None:
        """Keep what parses. Two deletions that are each sound can leave a block empty."""
        wanted = {edit for diagnostic in diagnostics for edit in _edits_of(diagnostic)}
        merged = {
            path: sorted({*self._edits[path], *(edit for edit in wanted if edit.path == path)})
            for path in {edit.path for edit in wanted}
        }
        if not self._problem({p: edits for p, edits in merged.items() if edits != self._edits[p]}):
            self._edits.update(merged)
            self.applied += diagnostics
        elif middle := len(diagnostics) // 2:
            self._admit(diagnostics[:middle])
            self._admit(diagnostics[middle:])
        elif problem := self._problem({p: [e for e in wanted if e.path == p] for p in merged}):
            culprit = diagnostics[0]
            fix = f"the `{culprit.rule}` fix on line {culprit.span.start.line}"
            self.errors.append(FileError(culprit.path, f"{fix} was not applied: {problem}"))

    def _problem(self, edits_by_path: Mapping[Path, Sequence[Edit]]) -> str | None:
        try:
            for path, edits in edits_by_path.items():
                self._sources[path].edited(edits).parse()
        except UnreadableSourceError as error:
            return str(error)
        return None

    def _finish(self, path: Path) -> Source:
        source = self._sources[path].edited(self._edits[path])
        original = Module(self._sources[path], self._project)
        at_stake = imports_at_stake(original, self._edits[path])
        module = Module(source, self._project) if at_stake else None
        for name in sorted(at_stake):
            while module and (edit := drop_unused_import(module, name, original)):
                source = source.edited([edit])
                module = Module(source, self._project)
        return source


def _edits_of(diagnostic: Diagnostic) -> tuple[Edit, ...]:
    """A fix's insertions at one place become one, since sorting would order them by their text."""
    texts: dict[tuple[Path, Span], str] = {}
    replacements = []
    for edit in dict.fromkeys(diagnostic.fix.edits if diagnostic.fix else ()):
        if edit.span.start == edit.span.end:
            texts[edit.path, edit.span] = texts.get((edit.path, edit.span), "") + edit.text
        else:
            replacements.append(edit)
    return (*replacements, *(Edit(path, span, text) for (path, span), text in texts.items()))


def _clashes(edit: Edit, made: list[Edit]) -> bool:
    """Whether `edit` overlaps or touches a different one. `made` is sorted."""
    index = bisect_left(made, edit)
    if made[index : index + 1] == [edit]:
        return False
    neighbours = made[max(index - 1, 0) : index + 1]
    return any(n.span.start <= edit.span.end and edit.span.start <= n.span.end for n in neighbours)
