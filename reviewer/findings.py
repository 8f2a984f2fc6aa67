"""What rules report, and what the engine makes of it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Severity(Enum):
    """An error is wrong when it runs, or never runs. A warning is a hazard or a leftover."""

    ERROR = "error"
    WARNING = "warning"


def is_failing(severity: Severity, fail_on: str) -> bool:
    """`fail_on` is the lowest severity that fails, or "never"."""
    return fail_on in ("warning", severity.value)


class Position(NamedTuple):
    """A place in a file. Both numbers start at 1, and columns count characters."""

    line: int
    column: int


class Span(NamedTuple):
    """The text from `start` up to, but not including, `end`."""

    start: Position
    end: Position

    @classmethod
    def of_lines(cls, first: int, last: int) -> Span:
        """Whole lines, with the last one's line break."""
        return cls(Position(first, 1), Position(last + 1, 1))


class Edit(NamedTuple):
    """Replace `span` by `text`, whose line breaks are "\\n" whatever the file uses.

    Inserting at the start of a file that does not exist creates it.
    """

    path: Path
    span: Span
    text: str


@dataclass(frozen=True)
class Fix:
    """Edits, in any files, that are applied together or not at all.

    Imports that the edits leave unused are dropped for you, unless loading them may have an
    effect. An edit that several fixes share is made once.
    """

    title: str
    edits: tuple[Edit, ...]
    risk: str | None

    @classmethod
    def safe(cls, title: str, *edits: Edit) -> Fix:
        """A fix that needs no review."""
        return cls(title.removesuffix("."), edits, None)

    @classmethod
    def unsafe(cls, title: str, *edits: Edit, risk: str) -> Fix:
        """A fix that needs `--unsafe-fixes`. `risk` says, in a sentence, what may change."""
        return cls(title.removesuffix("."), edits, risk)

    @property
    def is_safe(self) -> bool:
        return self.risk is None


class NoFix(Exception):
    """Raised while building a fix, with a sentence on why this finding cannot have one."""


@dataclass(frozen=True)
class Finding:
    """A defect at `node`. The message says what goes wrong and what to write instead.

    `fix` is called only when a fix is wanted. `identity` stands in for the node's code in the
    fingerprint: give it when unrelated edits to the node should not make the finding a new one,
    or when one node has several findings.
    """

    node: ast.AST
    message: str
    fix: Callable[[], Fix] | None = None
    identity: ast.AST | str | None = None


class Diagnostic(NamedTuple):
    """A finding once it is located and free of the syntax tree."""

    rule: str
    severity: Severity
    message: str
    path: Path
    span: Span
    fingerprint: str
    fix: Fix | None = None
    why_no_fix: str | None = None


class FileError(NamedTuple):
    """Why a file could not be checked or fixed."""

    path: Path
    message: str
