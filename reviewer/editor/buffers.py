"""An editor holds text, and the rules read bytes."""

from __future__ import annotations

import os
import re
import tokenize
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from reviewer.findings import Position, Span

BOM = "\ufeff"
# pygls and str.splitlines also split at a form feed, which neither editors nor Python do.
_LINE_START = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


@dataclass(frozen=True)
class Buffer:
    """One version of an open file."""

    uri: str
    path: Path
    version: int
    text: str

    @cached_property
    def target(self) -> Path:
        """The file itself, if `path` is a link."""
        return Path(os.path.realpath(self.path))

    @cached_property
    def data(self) -> bytes:
        """The file as it would be saved, with `?` for a character that its encoding lacks."""
        utf8 = self.text.encode(errors="replace")
        try:
            return self.text.encode(_declared_encoding(utf8), errors="replace")
        except (SyntaxError, LookupError, UnicodeError):  # The check reports the declaration.
            return utf8

    def range(self, span: Span, codec: PositionCodec) -> types.Range:
        return types.Range(self._position(span.start, codec), self._position(span.end, codec))

    @cached_property
    def _lines(self) -> list[str]:
        return split_lines(self.text)

    def _position(self, position: Position, codec: PositionCodec) -> types.Position:
        line, column = position.line - 1, position.column - 1
        if line == 0 and self.text.startswith(BOM):
            column += 1
        return codec.position_to_client_units(self._lines, types.Position(line, column))


def decode(data: bytes) -> str:
    """A Python file's text, with its own line breaks and any byte order mark."""
    return data.decode(_declared_encoding(data))


def split_lines(text: str) -> list[str]:
    """Each line with its break. The last has none, so it is empty if `text` ends in one."""
    return _LINE_START.split(text)


def _declared_encoding(data: bytes) -> str:
    head = (line.decode(errors="ignore").encode() for line in data[:4096].splitlines(True))
    return tokenize.detect_encoding(head.__next__)[0].removesuffix("-sig")
