"""Lossless rewrites with libcst, one statement at a time.

Parsing a whole file with libcst takes seconds, and a statement milliseconds.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from reviewer.analysis.module import Module
from reviewer.analysis.syntax import first_line, last_line
from reviewer.findings import Edit, NoFix, Position, Span
from reviewer.fixing.edits import stands_alone

if TYPE_CHECKING:
    import libcst as cst

# Dedenting a fragment would change its multi-line strings, so it is given a block to stand in.
_WRAPPER = "if 1:\n"


def rewrite_statement(
    module: Module,
    statement: ast.stmt,
    transform: Callable[[cst.BaseStatement], cst.BaseStatement],
) -> Edit:
    """Replace `statement` by what `transform` makes of its libcst form.

    Raises NoFix if libcst would not give the untouched statement back byte for byte.
    """
    import libcst as cst

    if not stands_alone(module, statement):
        raise NoFix("The statement shares its line with other code.")
    first, last = first_line(statement), last_line(statement)
    lines = module.source.lines
    page_breaks = len(lines[first - 1]) - len(lines[first - 1].lstrip("\f"))  # libcst drops them.
    span = Span(Position(first, 1 + page_breaks), Position(last, len(lines[last - 1]) + 1))
    wrapper = _WRAPPER if module.source.indentation(first) else ""
    code = f"{wrapper}{module.source.read(span)}\n"
    try:
        fragment = cst.parse_module(code)
        if fragment.code != code:
            raise NoFix("libcst would alter the statement's spacing.")
        original: cst.BaseStatement = fragment.body[0]
        if wrapper:
            block = cst.ensure_type(cst.ensure_type(original, cst.If).body, cst.IndentedBlock)
            original = block.body[0]
        rewritten = cst.ensure_type(
            fragment.deep_replace(original, transform(original)), cst.Module
        )
        return Edit(module.path, span, rewritten.code[len(wrapper) :].removesuffix("\n"))
    except (cst.ParserSyntaxError, RecursionError):
        raise NoFix("libcst cannot read the statement.") from None
