"""Decides how a fix is offered: as a suggestion to click, or as a patch to read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from reviewer.analysis.module import Module, Project
from reviewer.analysis.syntax import first_line, last_line
from reviewer.engine.checker import Job
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Edit, Span
from reviewer.fixing.batch import Batch
from reviewer.fixing.writer import Change
from reviewer.pulls.hunks import Hunk
from reviewer.pulls.model import Patch, Remark, Suggestion
from reviewer.report.diff import diff_lines
from reviewer.report.wording import printable
from reviewer.source import Source

_MAX_CHARACTERS = 8000
_MAX_UNTOUCHED_LINES = 6


class Remedies:
    """Offers suggestions that are valid together, since people may apply any of them at once."""

    def __init__(self, job: Job, root: Path) -> None:
        self._tree = job.tree
        self._project = Project(job.settings, job.tree)
        self._root = root
        self._offered: defaultdict[Path, list[Edit]] = defaultdict(list)

    def add_to(self, remark: Remark, hunks: Sequence[Hunk]) -> Remark:
        diagnostic = remark.diagnostic
        module = self._project.module(diagnostic.path)
        if diagnostic.fix is None or module is None:
            return remark
        paths = {edit.path for edit in diagnostic.fix.edits}
        old = {path: self._tree.read(path) if self._tree.is_file(path) else None for path in paths}
        batch = Batch(self._project, old)
        batch.add([diagnostic])
        if not (new := batch.results()):
            return replace(remark, diagnostic=diagnostic._replace(fix=None))

        if paths == {module.path} and (click := _as_one_click(module, diagnostic.fix.edits)):
            lines = _lines_of(click.span)
            if any(hunk.takes_suggestion(lines) for hunk in hunks) and self._admit(module, click):
                is_whole_fix = module.source.edited([click]).data == new[module.path]
                return replace(remark, lines=lines, remedy=Suggestion(click.text, not is_whole_fix))
        changes = [Change(path, old[path], new[path]) for path in sorted(new)]
        here = self._diff(each for each in changes if each.path == module.path)
        elsewhere = self._diff(each for each in changes if each.path != module.path)
        fits = len(here + elsewhere) <= _MAX_CHARACTERS
        return replace(remark, remedy=Patch(here, elsewhere) if fits else None)

    def _admit(self, module: Module, click: Edit) -> bool:
        """Accept a suggestion if the file parses with it and the earlier ones applied.

        Two suggestions may overlap, or between them empty a block.
        """
        try:
            module.source.edited([*self._offered[module.path], click]).parse()
        except UnreadableSourceError:
            return False
        self._offered[module.path].append(click)
        return True

    def _diff(self, changes: Iterable[Change]) -> str:
        return "".join(
            printable(line.decode(errors="replace").rstrip("\r\n")) + "\n"
            for change in changes
            for line in diff_lines(change, change.path.relative_to(self._root).as_posix())
        )


def _as_one_click(module: Module, edits: Sequence[Edit]) -> Edit | None:
    """`edits` as one replacement of whole lines, if they are local and GitHub can carry them."""
    source = module.source
    touched = {line for edit in edits for line in _lines_of(edit.span)}
    first, last = min(touched), max(touched)
    in_one_definition = any(
        first_line(each) <= first and last <= last_line(each) for each in module.tree.body
    )
    if not in_one_definition or last - first + 1 - len(touched) > _MAX_UNTOUCHED_LINES:
        return None
    fixed = Module(source.edited(dict.fromkeys(edits)), module.project)
    if not fixed.names.imports <= module.names.imports:
        return None
    span = Span.of_lines(first, last)
    above = len(source.read(Span.of_lines(1, first - 1)))
    below = len(source.text) - above - len(source.read(span))
    text = fixed.source.text[above : len(fixed.source.text) - below]
    if text and not text.endswith("\n"):
        if below:
            return None
        text += "\n"
    return Edit(module.path, span, text) if _survives_github(source, text) else None


def _lines_of(span: Span) -> range:
    start, end = span
    return range(start.line, max(start.line, end.line - (end.column == 1)) + 1)


def _survives_github(source: Source, text: str) -> bool:
    """Whether GitHub would commit `text` intact. It writes UTF-8, and picks the line endings."""
    is_plain_file = source.data == source.text.encode(errors="replace")
    is_plain_text = all(printable(line) == line for line in text.split("\n"))
    return is_plain_file and is_plain_text and len(text) <= _MAX_CHARACTERS
