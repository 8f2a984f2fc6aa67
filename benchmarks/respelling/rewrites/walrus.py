"""`x = v` and `if f(x):` become `if f(x := v):`."""

from __future__ import annotations

import ast

from ..draft import Draft
from ..order import always_evaluated, is_inert, without_method
from ..scopes import Scope
from ..syntax import Comprehension, Slot, binds_or_yields, blocks, names_in, plain_assignment


def use_walrus(draft: Draft) -> None:
    for function, scope in draft.functions():
        for block in blocks(function):
            kept: list[ast.stmt] = []
            for statement in block:
                if kept and _absorbs(statement, kept[-1], draft, scope):
                    kept.pop()
                kept.append(statement)
            block[:] = kept


def _absorbs(statement: ast.stmt, previous: ast.stmt, draft: Draft, scope: Scope) -> bool:
    assigned = plain_assignment(previous)
    if not assigned or binds_or_yields(previous):
        return False
    target, value = assigned
    read = _first_read(statement, target.id, draft, scope)
    if not read or not draft.takes():
        return False
    read.put(ast.NamedExpr(target, value))
    return True


def _first_read(node: ast.AST, name: str, draft: Draft, scope: Scope) -> Slot | None:
    """The read of `name`, if only inert parts run before it."""
    if isinstance(node, Comprehension):  # Python allows no walrus in its iterable.
        return None
    for slot in always_evaluated(node):
        part = slot.get()
        if name in names_in([part]):
            return slot if isinstance(part, ast.Name) else _first_read(part, name, draft, scope)
        if not is_inert(without_method(slot, draft).get(), draft, scope):
            break
    return None
