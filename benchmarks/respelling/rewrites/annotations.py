"""`x = v` becomes `x: T = v`. Class bodies stay, where an annotation can make a field."""

from __future__ import annotations

import ast

from ..draft import Draft
from ..scopes import Scope
from ..syntax import blocks, load

_TYPES: dict[type[ast.expr], str] = {
    ast.List: "list",
    ast.ListComp: "list",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.Tuple: "tuple",
    ast.JoinedStr: "str",
}


def annotate(draft: Draft) -> None:
    for function, scope in draft.functions():
        for block in blocks(function):
            block[:] = [_annotated(each, draft, scope) for each in block]
    module = Scope(draft.tree)
    draft.tree.body = [_annotated(each, draft, module) for each in draft.tree.body]


def _annotated(statement: ast.stmt, draft: Draft, scope: Scope) -> ast.stmt:
    match statement:
        case ast.Assign(targets=[ast.Name() | ast.Attribute() as target], value=value):
            is_name = isinstance(target, ast.Name)
            if ast.unparse(target) not in scope.declared and draft.takes():
                annotated = ast.AnnAssign(target, load(_type_of(value)), value, int(is_name))
                return ast.copy_location(annotated, statement)
    return statement


def _type_of(value: ast.expr) -> str:
    """An annotation for the value. It must not be wrong, as a rule may rightly believe it."""
    if isinstance(value, ast.Constant) and isinstance(value.value, str | int | float):
        return type(value.value).__name__
    return _TYPES.get(type(value), "object")
