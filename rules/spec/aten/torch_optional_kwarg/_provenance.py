"""Whether the arguments that some code reads can only be those of the operators in view."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.analysis.helpers import helper_called
from reviewer.analysis.sources import steps
from reviewer.analysis.terms import Term
from reviewer.api import Function, Module, last_name

from ...._callers.references import mentions_of
from .._conversions import Conversion


def other_source_line(arguments: Term, conversions: list[Conversion]) -> int | None:
    """A line by which `arguments` may come from elsewhere than these entries of convert maps.

    That is an entry for an operator without a schema, a call with another node, or an assignment.
    """
    pending, seen = [arguments], {arguments}
    for term in pending:  # The list grows as the value is followed back.
        earlier: list[Term] | None
        match term.node:
            case ast.Attribute(inner, "kwargs") | ast.Call(ast.Attribute(inner, "copy"), [], []):
                earlier = [term.at(inner)]
            case ast.Call(ast.Name("dict"), [inner], []):
                earlier = [term.at(inner)]
            case ast.arg() as parameter:
                earlier = []
                for user, given in _suppliers(term, parameter, conversions):
                    if given is None:
                        return int(vars(user.node)["lineno"])
                    earlier.append(user.at(given))
            case ast.Call():  # A subclass may override a helper.
                earlier = None
            case _:
                earlier = steps(term)
        if earlier is None or any(each.path for each in earlier):
            return int(getattr(term.node, "lineno", vars(arguments.node)["lineno"]))
        pending += (each for each in earlier if each not in seen)
        seen.update(earlier)
    return None


def _suppliers(
    term: Term, parameter: ast.arg, conversions: list[Conversion]
) -> Iterator[tuple[Term, ast.expr | None]]:
    """Each mention of its function but the entries, with the argument if it is a call."""
    function = term.module.names.scope(parameter)
    entries = {each.entry for each in conversions if each.converter.parameter(0) is parameter}
    pending = list(_mentions(term.module, function))
    if not pending and not entries:
        yield term, None
    seen = {function}
    for user, mention in pending:  # The list grows as variables and factories are found.
        call = user.syntax.enclosing(mention, ast.Call)
        helper = helper_called(user, call) if call and call.func is mention else None
        if call and helper and helper.node is function:
            yield Term(user, mention), helper.argument_for(call, parameter)
        elif not entries.isdisjoint([mention, *user.syntax.ancestors(mention)]):
            continue
        elif (holder := _holder(user, mention)) is None:
            yield Term(user, mention), None
        elif holder not in seen:
            seen.add(holder)
            pending += _mentions(user, holder)


def _mentions(module: Module, holder: ast.AST) -> Iterator[tuple[Module, ast.AST]]:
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
