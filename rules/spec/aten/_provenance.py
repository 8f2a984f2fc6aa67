"""Whether the arguments that some code reads can only be those of the operators in view."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import Function, Module, last_name, reaching

from ..._callers.references import mentions_of
from ._conversions import Conversion

_Place = tuple[Module, ast.AST]


def other_source_line(
    module: Module, arguments: ast.expr, conversions: list[Conversion]
) -> int | None:
    """A line by which `arguments` may come from elsewhere than these entries of convert maps.

    That is an entry for an operator without a schema, a call with another node, or an assignment.
    """
    given: dict[ast.AST, list[_Place]] = {}
    for conversion in conversions:
        for receiver, values in conversion.reads.given.items():
            given.setdefault(receiver, []).extend(values)
    entries = {each.entry for each in conversions}
    starts = {each.converter.parameter(0) for each in conversions}
    pending: list[_Place] = [(module, arguments)]
    seen: set[ast.AST] = set()
    while pending:
        owner, value = pending.pop()
        if (variable := _variable_in(value)) is None:
            return int(vars(value)["lineno"])
        for receiver in {each.node for each in reaching(owner, variable)} - seen:
            seen.add(receiver)
            if receiver not in given and receiver not in starts:
                return int(vars(receiver)["lineno"])
            values = given.get(receiver, [])
            pending += values
            if isinstance(receiver, ast.arg):
                callees = {_callee(*each) for each in values}
                for user in _other_users(owner, owner.names.scope(receiver), entries, callees):
                    return int(vars(user)["lineno"])
    return None


def _variable_in(value: ast.AST) -> ast.Name | None:
    """`node` for `node.kwargs`, `dict(node.kwargs)` and `node.kwargs.copy()`."""
    match value:
        case ast.Attribute(inner, "kwargs") | ast.Call(ast.Attribute(inner, "copy"), [], []):
            return _variable_in(inner)
        case ast.Call(ast.Name("dict"), [inner], []):
            return _variable_in(inner)
    return value if isinstance(value, ast.Name) else None


def _callee(module: Module, argument: ast.AST) -> ast.AST | None:
    call = module.syntax.enclosing(argument, ast.Call)
    return call.func if call else None


def _other_users(
    module: Module, function: ast.AST, entries: set[ast.AST], callees: set[ast.AST | None]
) -> Iterator[ast.AST]:
    """The mentions of a function that are in none of the entries, and are none of the callees."""
    pending = list(_mentions(module, function))
    seen = {function}
    while pending:
        user, mention = pending.pop()
        if mention in callees or not entries.isdisjoint([mention, *user.syntax.ancestors(mention)]):
            continue
        holder = _holder(user, mention)
        if holder is None:
            yield mention
        elif holder not in seen:
            seen.add(holder)
            pending += _mentions(user, holder)


def _mentions(module: Module, holder: ast.AST) -> Iterator[_Place]:
    if isinstance(holder, Function):
        yield from mentions_of(module, holder)
    elif isinstance(holder, ast.Name):
        yield from ((module, each) for each in module.names.reads(holder.id, holder))
    else:
        yield module, holder


def _holder(module: Module, function: ast.AST) -> ast.AST | None:
    """The variable or the `partial` that takes a function on, or the factory that returns it."""
    match parent := module.syntax.parent(function):
        case ast.Assign([ast.Name() as name]):
            return name
        case ast.Return():
            return module.syntax.function(parent)
        case ast.Lambda():
            return parent
        case ast.Call(callee, [first, *_]) if first is function and last_name(callee) == "partial":
            return parent
    return None
