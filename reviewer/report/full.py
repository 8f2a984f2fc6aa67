"""Each finding with its code and its help, for a person at a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from click import style

from reviewer.engine.review import Report
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Diagnostic, Severity
from reviewer.report.wording import location, printable
from reviewer.source import Source

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_FRAME_LINES = 8
_WIDTH = 100


def render(report: Report) -> str:
    """In colour, which `click.echo` takes out where it is not wanted."""
    return "".join(blocks(report))


def blocks(report: Report) -> Iterator[str]:
    """A block of text for each finding."""
    for path, diagnostics in groupby(report.diagnostics, key=lambda diagnostic: diagnostic.path):
        code = _lines(report, path)
        yield from ("".join(f"{line}\n" for line in _block(each, code)) for each in diagnostics)


def _lines(report: Report, path: Path) -> list[str]:
    try:
        return Source(path, report.tree.read(path)).lines
    except (OSError, UnreadableSourceError):  # It changed after it was checked.
        return []


def _block(diagnostic: Diagnostic, code: list[str]) -> Iterator[str]:
    colour = _COLOURS[diagnostic.severity]
    heading = _bold(f"{diagnostic.severity.value}[{diagnostic.rule}]", colour)
    yield f"{_bold(printable(location(diagnostic)))}: {heading}"
    yield from _frame(diagnostic, code, colour)
    yield _paragraph("help", diagnostic.message, "cyan")
    if fix := diagnostic.fix:
        if fix.is_safe:
            yield _paragraph("fix", f"{fix.title}.", "green")
        else:
            yield _paragraph("unsafe fix", f"{fix.title}. {fix.risk}", "magenta")
    elif diagnostic.why_no_fix:
        yield _paragraph("no fix", diagnostic.why_no_fix)
    yield ""


def _frame(diagnostic: Diagnostic, code: list[str], colour: str) -> Iterator[str]:
    start, end = diagnostic.span

    def gutter(number: int | str = "") -> str:
        return style(f"{number:>{len(str(end.line)) + 2}} | ", fg="blue")

    shown = code[start.line - 1 : end.line][:_FRAME_LINES]
    for number, line in enumerate(shown, start.line):
        yield gutter(number) + printable(line).expandtabs(4)
    if shown and start.line == end.line:
        line = printable(shown[0])
        left, right = (_cells(line[: each.column - 1].expandtabs(4)) for each in (start, end))
        yield gutter() + " " * left + _bold("^" * max(right - left, 1), colour)
    elif shown and (hidden := end.line - start.line + 1 - len(shown)):
        yield gutter() + style(f"... {hidden} more", dim=True)


def _paragraph(label: str, words: str, colour: str | None = None) -> str:
    text = textwrap.fill(
        f"{label}: {printable(words)}",
        _WIDTH,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return text.replace(f"{label}:", _bold(f"{label}:", colour), 1)


def _bold(text: str, colour: str | None = None) -> str:
    return style(text, fg=colour, bold=True)


def _cells(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
