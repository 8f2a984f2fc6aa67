"""A file's bytes as text with positions, and the way back to bytes."""

from __future__ import annotations

import ast
import codecs
import re
import symtable
import sys
import tokenize
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from reviewer.errors import UnreadableSourceError
from reviewer.findings import Edit, Position, Span

# str.splitlines also splits at form feed and U+2028, which Python's parser does not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONFLICT_MARKER = re.compile(r"^<{7} ", re.MULTILINE)
# What Python has gained since 3.10: type aliases and parameters, `except*` and `except A, B`, a
# star in a subscript or an annotation, freer f-strings, and t-strings.
_NEWER_SYNTAX = re.compile(
    r"^\s*(type +\w+ *[=\[]|(async +def|def|class) +\w+ *\[|except( *\*|\b[^:]*, *[\w.]+ *:))"
    r"""|[\[:,] *\*\w|(?i:\b(r?[ft]|[ft]r)["'])"""
)
# The shortest text whose syntax tree can overflow a usual stack.
_LONG_TEXT = 100_000
_SHARED_TREES = 6
_shared_parser: ContextVar[Callable[[Path, str], ast.Module] | None] = ContextVar(
    "parser", default=None
)


@contextmanager
def sharing_syntax_trees() -> Iterator[None]:
    """Keep the trees of the last few long files, for work that takes several passes over them."""
    token = _shared_parser.set(lru_cache(_SHARED_TREES)(lambda _, text: ast.parse(text)))
    try:
        yield
    finally:
        _shared_parser.reset(token)


class Source:
    """One Python file. In `text` and `lines` every line break is "\\n"."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._encoding, self._decoded = _decode(data)
        self.text = with_plain_breaks(self._decoded)

    @cached_property
    def lines(self) -> list[str]:
        """Each line without its line break. Line 1 is `lines[0]`."""
        return self.text.split("\n")

    def span(self, node: ast.AST) -> Span:
        """Where `node` stands. A definition starts at `def` or `class`, below its decorators."""
        at = vars(node)
        return Span(
            self._position(at["lineno"], at["col_offset"]),
            self._position(at["end_lineno"], at["end_col_offset"]),
        )

    def read(self, span: Span) -> str:
        start, end = (_offset(self._line_starts, position) for position in span)
        return self.text[start:end]

    def indentation(self, line: int) -> str:
        text = self.lines[line - 1].lstrip("\f")
        return text[: len(text) - len(text.lstrip(" \t"))]

    @cached_property
    def comments(self) -> dict[Position, str]:
        """Every comment, by the position of its `#`. This tokenises the file, which is slow."""
        return self.comments_in(range(1, len(self.lines) + 1))

    def comments_in(self, statements: range) -> dict[Position, str]:
        """Those on some lines, which must hold whole statements of one block."""
        lines = (self.lines[number - 1] + "\n" for number in statements)
        return {
            Position(statements[token.start[0] - 1], token.start[1] + 1): token.string
            for token in tokenize.generate_tokens(lines.__next__)
            if token.type == tokenize.COMMENT
        }

    def parse(self) -> ast.Module:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Bad escapes and the like are not ours to report.
                if sys.version_info < (3, 11) and len(self.text) > _LONG_TEXT:
                    _require_shallow(self.text)
                shared = _shared_parser.get() if len(self.text) > _LONG_TEXT else None
                return shared(self.path, self.text) if shared else ast.parse(self.text)
        except SyntaxError as error:
            raise UnreadableSourceError(self._explain(error)) from None
        except RecursionError:
            raise UnreadableSourceError("it is nested too deeply for Python's parser") from None
        except (MemoryError, SystemError):  # Either may mean deep nesting or lack of memory.
            raise UnreadableSourceError(
                "it is nested too deeply for Python's parser, or memory ran out"
            ) from None
        except ValueError as error:  # An encoding such as UTF-7 can spell a NUL or a surrogate.
            raise UnreadableSourceError(f"Python cannot parse it: {error}") from None

    def edited(self, edits: Iterable[Edit]) -> Source:
        """This file after `edits`, which must not overlap. All other bytes stay as they are."""
        lines = _LINE.findall(self._decoded)
        starts = [0, *accumulate(map(len, lines))]
        data, text = [self._bom], []
        done, done_bytes = 0, len(self._bom)
        for edit in sorted(edits, key=lambda edit: edit.span):
            start, end = (_offset(starts, position) for position in edit.span)
            if not done <= start <= end:
                raise UnreadableSourceError("its edits overlap")
            kept = self._decoded[done:start]
            new = edit.text.replace("\n", _line_break_near(lines, edit.span.start.line))
            # Copy bytes rather than encode `kept`: cp932 spells some characters in two ways.
            kept_end = done_bytes + len(self._encode(kept))
            data += [self.data[done_bytes:kept_end], self._encode(new)]
            text += [kept, new]
            done, done_bytes = end, kept_end + len(self._encode(self._decoded[start:end]))
        result = Source(self.path, b"".join([*data, self.data[done_bytes:]]))
        if result._decoded != "".join([*text, self._decoded[done:]]):
            raise UnreadableSourceError(f"{self._encoding} text cannot be edited in place")
        return result

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _position(self, line: int, utf8_offset: int) -> Position:
        text = self.lines[line - 1]
        before = utf8_offset if text.isascii() else len(text.encode()[:utf8_offset].decode())
        return Position(line, before + 1)

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:
            raise UnreadableSourceError(f"the edit cannot be written in {self._encoding}") from None

    def _explain(self, error: SyntaxError) -> str:
        if marker := _CONFLICT_MARKER.search(self.text):
            line = self.text.count("\n", 0, marker.start()) + 1
            return f"line {line} starts an unresolved merge conflict"
        cause = f"syntax error on line {error.lineno}: {error.msg}"
        # libcst could tell for certain, but deep code overflows its stack and ends the process.
        line_text = "".join(self.lines[(error.lineno or 1) - 1 : error.lineno])[:1000]
        if not error.msg.startswith("too many") and _NEWER_SYNTAX.search(line_text):
            python = "Python {}.{}".format(*sys.version_info)
            return f"{cause}. If this syntax is newer than {python}, run reviewer on a newer Python"
        return cause


def with_plain_breaks(text: str) -> str:
    """`text` with "\\n" for each line break."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(data: bytes) -> tuple[str, str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableSourceError("it is saved as UTF-16, which Python cannot run; use UTF-8")
    if b"\0" in data:
        raise UnreadableSourceError("it is a binary file: it holds a NUL byte")
    # Only the declaration matters here; other bytes get a better message below.
    head = (line.decode(errors="ignore").encode() for line in data[:4096].splitlines(True))
    try:
        encoding = tokenize.detect_encoding(head.__next__)[0].removesuffix("-sig")
        body = data.removeprefix(codecs.BOM_UTF8)
        return encoding, body.decode(encoding)
    except (SyntaxError, LookupError) as error:
        raise UnreadableSourceError(f"its encoding declaration is wrong ({error})") from None
    except UnicodeError as error:
        line = body.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UnreadableSourceError(
            f"line {line} is not valid {encoding}; save it so, or declare its encoding"
        ) from None


def _offset(line_starts: list[int], position: Position) -> int:
    if position.line > len(line_starts):
        return line_starts[-1]
    return line_starts[position.line - 1] + position.column - 1


def _line_break_near(lines: list[str], number: int) -> str:
    """The break that ends line `number`, or the line above when that one has none."""
    for line in reversed(lines[max(number - 3, 0) : number]):
        if ending := line[len(line.rstrip("\r\n")) :]:
            return ending
    return "\n"


def _require_shallow(text: str) -> None:
    """Raise RecursionError where Python 3.10's `ast.parse` would overflow the stack."""
    with suppress(SyntaxError):
        symtable.symtable(text, "<unknown>", "exec")
