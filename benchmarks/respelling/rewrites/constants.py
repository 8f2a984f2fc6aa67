"""A literal in a function becomes a constant of the module. Equal literals share one."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..draft import Draft
from ..syntax import Slot, assignment, blocks, load, slots


def name_constants(draft: Draft) -> None:
    definitions: dict[str, tuple[str, ast.stmt]] = {}
    for function, _ in draft.functions():
        statements = (each for block in blocks(function) for each in block)
        for slot in [slot for each in statements for slot in _literals(each)]:
            if not draft.takes():
                continue
            literal = slot.get()
            if (key := ast.dump(literal)) not in definitions:
                name = draft.fresh("_CONSTANT_")
                definitions[key] = name, assignment(name, literal)
            name, definition = definitions[key]
            draft.users[definition].append(literal.lineno)
            slot.put(load(name))
    draft.define([definition for _, definition in definitions.values()])


def _literals(node: ast.AST) -> Iterator[Slot]:
    for slot in slots(node):
        if not _is_immutable_literal(slot.get()):
            yield from _literals(slot.get())
        elif not isinstance(node, ast.Expr):  # A docstring.
            yield slot


def _is_immutable_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value) | ast.UnaryOp(ast.USub(), ast.Constant(value=value)):
            return type(value) in (str, bytes, int, float)
        case ast.Tuple(elts=items):
            return bool(items) and all(map(_is_immutable_literal, items))
    return False
