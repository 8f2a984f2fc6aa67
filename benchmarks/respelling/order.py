"""The order in which Python evaluates a statement, and what may safely change places.

One thing is assumed: looking up a variable, a module's member or a method has no effect.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .draft import Draft
from .scopes import Scope
from .syntax import Comprehension, Slot, dotted, slots

_ONLY_FIRST = ast.BoolOp | ast.IfExp | ast.If | ast.Match | ast.With | ast.Raise | ast.Return
_EVERY_PART = (
    ast.Call
    | ast.Attribute
    | ast.Subscript
    | ast.Slice
    | ast.BinOp
    | ast.UnaryOp
    | ast.List
    | ast.Tuple
    | ast.Set
    | ast.Expr
)


def always_evaluated(node: ast.AST) -> Iterator[Slot]:
    """The parts that run first, exactly once and in this order, with nothing between them."""
    for slot in _leading_parts(node):
        part = slot.get()
        if isinstance(part, ast.Starred):
            yield Slot(part, "value")
            return  # Unpacking runs code before the next part.
        yield slot
        if isinstance(slot.parent, ast.keyword) and slot.parent.arg is None:
            return


def _leading_parts(node: ast.AST) -> list[Slot]:
    if isinstance(node, _EVERY_PART):
        return list(slots(node))
    if isinstance(node, _ONLY_FIRST):
        return list(slots(node))[:1]
    if isinstance(node, ast.Compare):
        return list(slots(node))[:2]
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        return [Slot(node, "value")]
    if isinstance(node, ast.Dict) and all(node.keys):
        return [Slot(node, side, n) for n in range(len(node.keys)) for side in ("keys", "values")]
    if isinstance(node, Comprehension):
        return [Slot(node.generators[0], "iter")]
    return [Slot(node, "iter")] if isinstance(node, ast.For) else []


def is_inert(node: ast.expr, draft: Draft, scope: Scope) -> bool:
    """Whether it has no effect, and gives the same before and after any other expression."""
    match node:
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return True
        case ast.Name(id=name):
            return name not in draft.shared_variables
        case ast.Attribute() if parts := dotted(node):
            return scope.is_imported(parts[0]) and draft.assigned_attributes.isdisjoint(parts[1:])
        case ast.Tuple() | ast.List() | ast.Slice():
            return all(is_inert(slot.get(), draft, scope) for slot in slots(node))
        case ast.Lambda():
            return not list(slots(node.args))
    return False


def without_method(slot: Slot, draft: Draft) -> Slot:
    """The `owner` of a callee `owner.method`.

    Looking the method up has no effect, so it can move.
    """
    node = slot.get()
    if slot.is_callee and isinstance(node, ast.Attribute):
        return slot if node.attr in draft.assigned_attributes else Slot(node, "value")
    return slot
