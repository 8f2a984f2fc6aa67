"""Adds tests at the end of a file, above the lines that run it as a script."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reviewer.findings import Edit, FileError, Position, Span
from reviewer.fixing.writer import Change, why_unwritable, write_together
from reviewer.source import Source
from reviewer.validation.report import Validation


def with_tests(source: Source, tests: Sequence[str]) -> Source:
    """The file with `tests` added. No other byte changes."""
    lines, code = source.lines, "\n\n".join(tests)
    match source.parse().body:
        case [*_, ast.If(ast.Compare(ast.Name("__name__"))) as guard]:
            line = guard.lineno
            while line > 1 and lines[line - 2].startswith("#"):
                line -= 1
            text = f"{code}\n\n"
        case _:
            line, text = len(lines) + 1, f"\n{code}" if lines[-1] else code
    above = lines[: line - 1] if line <= len(lines) or lines[-1] else lines[:-1]
    blank = next((count for count, each in enumerate(reversed(above)) if each.strip()), 2)
    place = Position(line, 1)
    return source.edited([Edit(source.path, Span(place, place), "\n" * (2 - blank) + text)])


def with_tests_added(report: Validation, root: Path) -> Validation:
    """Write all the suggested tests. If one cannot be written, write none and report a problem."""
    if report.tests is None:
        return report
    suggested, changes = report.tests.suggested, []
    errors = [
        FileError(root / e.path, why) for e in suggested if (why := why_unwritable(root / e.path))
    ]
    for name in dict.fromkeys(each.path for each in suggested):
        old = Source(root / name, (root / name).read_bytes())
        new = with_tests(old, [each.code for each in suggested if each.path == name])
        changes.append(Change(old.path, old.data, new.data))
    if error := errors[0] if errors else write_together(changes):
        problem = f"No test was added to `{error.path.relative_to(root)}`: {error.message}."
        return replace(report, problems=[*report.problems, problem])
    added = [replace(each, is_added=True) for each in suggested]
    return replace(report, tests=replace(report.tests, suggested=added))
