"""Small edits that many fixes need."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from reviewer.analysis.module import Module
from reviewer.analysis.syntax import first_line, last_line
from reviewer.findings import Edit, Position, Span

_CONTINUED = re.compile(r"[^#]*\\")
_SEMICOLON = re.compile(r"[ \t]*;[ \t]*")


def replace(module: Module, node: ast.AST, text: str) -> Edit:
    return Edit(module.path, module.source.span(node), text)


def insert(module: Module, position: Position, text: str) -> Edit:
    return Edit(module.path, Span(position, position), text)


def insert_above(module: Module, statement: ast.stmt, lines: Sequence[str]) -> Edit:
    """Add lines above a statement and its decorators, at its indentation."""
    line = first_line(statement)
    indentation = module.source.indentation(line)
    return insert(module, Position(line, 1), "".join(f"{indentation}{each}\n" for each in lines))


def stands_alone(module: Module, statement: ast.stmt) -> bool:
    """Whether no other code shares a line with `statement`."""
    before, after = _around(module, statement)
    continues = statement.lineno > 1 and _CONTINUED.fullmatch(
        module.source.lines[statement.lineno - 2]
    )
    return not continues and not before.strip() and after.lstrip(" \t;")[:1] in ("", "#")


def delete_statement(module: Module, statement: ast.stmt) -> Edit:
    """Remove a simple statement and the comment at its end, leaving a valid block.

    The edit takes in any blank lines that would be left over.
    """
    block = module.syntax.block(statement)
    span = module.source.span(statement)
    is_alone = len(block) == 1 and module.syntax.parent(statement) is not module.tree
    if is_alone or _would_make_docstring(statement, block):
        return Edit(module.path, span, "pass")
    before, after = _around(module, statement)
    if stands_alone(module, statement):
        return Edit(module.path, _lines_to_delete(module, statement, block), "")
    if after.lstrip(" \t;")[:1] not in ("", "#") and (separator := _SEMICOLON.match(after)):
        end = Position(span.end.line, span.end.column + separator.end())
        return Edit(module.path, Span(span.start, end), "")
    if before.rstrip().endswith(";"):
        start = Position(span.start.line, len(before.rstrip(" \t;")) + 1)
        return Edit(module.path, Span(start, span.end), "")
    return Edit(module.path, span, "pass")


def _would_make_docstring(statement: ast.stmt, block: list[ast.stmt]) -> bool:
    match block:
        case [first, ast.Expr(ast.Constant(str())), *_]:
            return first is statement
    return False


def _around(module: Module, statement: ast.stmt) -> tuple[str, str]:
    start, end = module.source.span(statement)
    lines = module.source.lines
    return lines[start.line - 1][: start.column - 1], lines[end.line - 1][end.column - 1 :]


def _lines_to_delete(module: Module, statement: ast.stmt, block: list[ast.stmt]) -> Span:
    lines = module.source.lines
    first, last = statement.lineno, last_line(statement)
    above = below = 0
    while first - above > 1 and not lines[first - above - 2].strip(" \t"):
        above += 1
    while last + below < len(lines) - 1 and not lines[last + below].strip(" \t"):
        below += 1
    if statement is block[0] and not above:
        return Span.of_lines(first, last + below)
    if statement is block[-1]:
        return Span.of_lines(first - above, last)
    return Span.of_lines(first - min(above, below), last)
