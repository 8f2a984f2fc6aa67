"""Text helpers that the output formats share."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from reviewer.engine.review import Report
from reviewer.findings import Diagnostic

if TYPE_CHECKING:
    from reviewer.engine.baseline_update import Update

_NAMED_PATHS = 3
# Control characters can act as terminal commands. The others reorder text or break the line,
# or XML cannot hold them.
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def relative(path: Path) -> str:
    """`path` from the working directory, with forward slashes."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # It is on another drive.
        return path.as_posix()


def printable(text: str) -> str:
    """`text` with each unprintable character replaced, so it is one line of the same length."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def escaped(text: str) -> str:
    """`text` with its lines kept, and each unprintable character written as Python would."""
    return "\n".join(
        _UNPRINTABLE.sub(lambda e: ascii(e[0])[1:-1], each) for each in text.split("\n")
    )


def location(diagnostic: Diagnostic) -> str:
    line, column = diagnostic.span.start
    return f"{relative(diagnostic.path)}:{line}:{column}"


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def listed(items: Sequence[str], limit: int) -> str:
    shown = ", ".join(items[:limit])
    return f"{shown} and {len(items) - limit} more" if len(items) > limit else shown


def aligned(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    """A table's lines. `sides` has "<" or ">" for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(format, row, map("{}{}".format, sides, widths))).rstrip()


def wrapped(text: str, indent: str) -> str:
    return fill(
        printable(text),
        100,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def summary(report: Report) -> str:
    if not report.files:
        return " ".join(["No Python files to check.", *skipped_notes(report)])
    findings = count(len(report.diagnostics), "finding") if report.diagnostics else "No findings"
    return " ".join([f"{findings} in {count(report.files, 'file')}.", *_summary_notes(report)])


def fix_summary(report: Report, fixed: int, files: int, *, written: bool) -> str:
    if not fixed:
        return f"Nothing {'was' if written else 'would be'} fixed. {summary(report)}"
    done = f"{count(fixed, 'finding')}, changing {count(files, 'file')}"
    left = f"{len(report.diagnostics) or 'none'} left"
    return " ".join(
        [f"{'Fixed' if written else 'Would fix'} {done}; {left}.", *_summary_notes(report)]
    )


def baseline_summary(update: Update) -> str:
    file = printable(relative(update.file))
    changes = f"{update.added} added, {update.dropped} dropped"
    total = f"{file} accepts {count(update.total, 'finding')}: {changes}."
    return " ".join([total, *_summary_notes(update.report)])


def skipped_notes(report: Report) -> Iterator[str]:
    """Why named paths gave no file to check."""
    for origin in dict.fromkeys(each.excluded_by for each in report.skipped):
        names = [relative(each.path) for each in report.skipped if each.excluded_by == origin]
        paths = listed([f"`{name}`" for name in names], _NAMED_PATHS)
        if origin:
            yield printable(f"`exclude` in {relative(origin)} leaves nothing to check in {paths}.")
        else:
            cause = "ignored by git, hidden or in a submodule"
            yield printable(f"The Python files in {paths} are {cause}; name one to check it.")


def _summary_notes(report: Report) -> Iterator[str]:
    fixes = [diagnostic.fix for diagnostic in report.diagnostics if diagnostic.fix]
    safe = sum(fix.is_safe for fix in fixes)
    unsafe = len(fixes) - safe
    if safe:
        more = f", and {unsafe} more with `--unsafe-fixes`" if unsafe else ""
        yield f"{safe} fixable with `reviewer fix`{more}."
    elif unsafe:
        yield f"{unsafe} fixable with `reviewer fix --unsafe-fixes`."
    if failed := {error.path for error in report.errors}:
        yield f"{count(len(failed), 'file')} had errors."
    if report.accepted:
        yield f"Passed over {report.accepted} in the baseline."
    yield from skipped_notes(report)
