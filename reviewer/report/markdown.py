"""Puts untrusted text into GitHub's Markdown so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate, groupby

from reviewer.report.wording import printable

_MAX_CHARACTERS = 1000
_PIECE = re.compile(r"`([^`]+)`|(\s+|[^\s`]+|`+)")
# No markup, mention, link, emoji or reference to an issue can be spelled with these.
_HARMLESS = re.compile(
    r"""\s+|(?!.*(?:www\.|gh-\d))[-("']*(?:[^\W_]+(?:[-'.,_][^\W_]+)*)?[%)"'.,;:?!]*""", re.I
)


def code(text: str) -> str:
    """`text` as a code span."""
    text = _clipped(text) or " "
    ticks = "`" * (_longest_backtick_run(text) + 1)
    space = " " if len(ticks) > 1 else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def prose(text: str) -> str:
    """A sentence with its `code spans`. Any word that could be markup becomes code too."""
    pieces = [
        (quoted or word, bool(quoted) or not _HARMLESS.fullmatch(word))
        for quoted, word in _PIECE.findall(_clipped(text).strip())
    ]
    if pieces and re.fullmatch(r"-+|\d+[.)]", pieces[0][0]):  # It would start a list.
        pieces[0] = pieces[0][0], True
    runs = (
        ("".join(piece for piece, _ in run), is_code)
        for is_code, run in groupby(pieces, key=lambda piece: piece[1])
    )
    return "".join(code(run) if is_code else run for run, is_code in runs)


def fenced(text: str, language: str) -> str:
    """A code block. Each line of `text` ends with a line break."""
    fence = "`" * max(3, _longest_backtick_run(text) + 1)
    return f"{fence}{language}\n{text}{fence}"


def bullets(items: Sequence[str], room: int) -> str:
    """A list of as many items as fit in `room` bytes. They are already Markdown."""
    lines = [f"- {item}" for item in items]
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= room]
    if len(kept) < len(lines):
        kept.append(f"- and {len(lines) - len(kept)} more")
    return "\n".join(kept)


def folded(title: str, *paragraphs: str) -> str:
    """`title` and `paragraphs` are already Markdown."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *paragraphs, "</details>"])


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _clipped(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"
