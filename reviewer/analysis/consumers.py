"""Forward dataflow: where a value goes. It takes the steps of `sources` in reverse.

Here a term's `path` says where in its node the value is, as after `pair = (value, 1)`.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from reviewer.analysis.containers import change_made_by
from reviewer.analysis.flow import Merge, reaching, readers, uses
from reviewer.analysis.helpers import calls_of, enter, is_called_closure
from reviewer.analysis.names import source_order
from reviewer.analysis.sources import KEEP_ORDER, MAX_PATH, REORDER, key
from reviewer.analysis.terms import Key, Term, per_term, transitive


class Use(NamedTuple):
    """`term` holds the value, and its parent does more than hand it on."""

    term: Term

    @property
    def user(self) -> ast.AST | None:
        """The parent, but the call for a keyword argument."""
        parent_of = self.term.module.syntax.parent
        parent = parent_of(self.term.node)
        return parent_of(parent) if type(parent) is ast.keyword else parent


def consumers(term: Term) -> Collection[Use]:
    """Every use of the value. A test of its truth is one, and so is returning it to nobody."""
    return _consumers(term)


@transitive
def _consumers(term: Term) -> list[Term | Use]:
    return onward(term)


def formula(term: Term) -> ast.AST:
    """The statement that `term` would be part of, were each variable with one read inlined."""
    return next(iter(_formula(term.outermost.whole)))


@transitive
def _formula(term: Term) -> Iterator[Term | ast.AST]:
    parent = term.parent
    following = [each for each in onward(term) if isinstance(each, Term)]
    is_defined = isinstance(term.node, ast.Name) and isinstance(term.node.ctx, ast.Store)
    if len(following) == 1 and not following[0].frames and not isinstance(following[0].node, Merge):
        yield following[0]
    elif is_defined or parent is None or isinstance(parent, ast.stmt):
        yield term.node
    else:
        yield term.at(parent)
    yield term.node  # For a cycle, which has no last statement.


@per_term
def onward(term: Term) -> list[Term | Use]:
    """The terms that get the value from `term`, and the use that its parent makes of it."""
    node, parent = term.node, term.parent
    if type(node) is Merge or type(node) is ast.arg:
        return [term.moved(each) for each in readers(term.module, node)]
    if type(node) is ast.AugAssign:
        return _stored(term, node.target)
    if type(getattr(node, "ctx", None)) is ast.Store and type(parent) is not ast.AugAssign:
        return _stored(term, node)
    match parent:
        case ast.Call() | ast.keyword():
            return _passed(term)
        case ast.Attribute() | ast.Compare():
            return [Use(term)]
        case ast.Assign(targets):
            return [term.moved(each) for each in targets]
        case ast.AnnAssign(target):
            return [term.moved(target)]
        case ast.NamedExpr(target):
            return [term.moved(target), term.moved(parent)]
        case ast.IfExp(test) if node is not test:
            return [term.moved(parent)]
        case ast.BoolOp(_, values):
            return [term.moved(parent)] if node is values[-1] else [term.moved(parent), Use(term)]
        case ast.Return() | ast.Lambda():
            return _returned(term, parent)
    return _through_container(term) or [Use(term)]


def _stored(term: Term, target: ast.AST) -> list[Term | Use]:
    match target:
        case ast.Name():
            return [term.moved(each) for each in readers(term.module, target)]
        case ast.Tuple(targets) | ast.List(targets) if term.path:
            if not any(isinstance(each, ast.Starred) for each in targets):
                fitting = (each for n, each in enumerate(targets) if term.path[0].may_be(n))
                return [term.at(each, term.path[1:]) for each in fitting]
    return _put_in(term, target) or [Use(term.moved(target))]


def _put_in(term: Term, store: ast.AST | None) -> list[Term | Use]:
    """The later reads of a container of the function's own, once `store` has put the value in."""
    module, change = term.module, change_made_by(term.module, store)
    if change is None or change.value is None or len(term.path) >= MAX_PATH:
        return []
    index = key(term, change.key).value
    path = (Key(index), *term.path[change.spreads :])
    bindings = [each.node for each in reaching(module, change.container)]
    targets = (each for each in bindings if isinstance(each, ast.Name | ast.arg))
    reads = dict.fromkeys(read for each in targets for read in uses(module, each))
    after = source_order(change.container)
    later: list[Term | Use] = [term.at(each, path) for each in reads if source_order(each) > after]
    is_own = all(
        isinstance(each, ast.Name) and module.names.scope(each) is not module.tree
        for each in bindings
    )
    return later if is_own else [*later, Use(term)]


def _returned(term: Term, way_out: ast.Return | ast.Lambda) -> list[Term | Use]:
    module = term.module
    function = way_out if isinstance(way_out, ast.Lambda) else module.syntax.function(way_out)
    if (caller := term.caller) and term.frames[-1].scope is function:
        return [caller._replace(path=term.path)]
    if function is None:
        return [Use(term)]
    calls: list[Term | Use] = [term.moved(each.site) for each in calls_of(module, function)]
    return calls if is_called_closure(module, function) else [*calls, Use(term)]


def _passed(term: Term) -> list[Term | Use]:
    call = Use(term).user
    if not isinstance(call, ast.Call) or call.func is term.node:
        return [Use(term)]
    if (function := enter(term.at(call))) and (helper := function.frames[-1].callee):
        parameter = helper.parameter_for(call, term.node)
        return [function.at(parameter, term.path)] if parameter else [Use(term)]
    builtin = call.func.id if isinstance(call.func, ast.Name) and term.path else ""
    if builtin in KEEP_ORDER | REORDER:
        first = term.path[0] if builtin in KEEP_ORDER else Key(None)
        return [term.at(call, (first, *term.path[1:]))]
    if builtin in ("enumerate", "zip") and term.node in call.args and len(term.path) < MAX_PATH:
        column = [*call.args].index(term.node) + (builtin == "enumerate")
        return [term.at(call, (term.path[0], Key(column), *term.path[1:]))]
    return (term.node in call.args[-1:] and _put_in(term, call)) or [Use(term)]


def _through_container(term: Term) -> list[Term | Use]:
    node, path = term.node, term.path
    has_room = len(path) < MAX_PATH
    match parent := term.parent:
        case ast.List(items) | ast.Tuple(items) if isinstance(node, ast.Starred):
            return [term.at(parent, (Key(None), *path[1:]))]
        case ast.List(items) | ast.Tuple(items) if has_room and isinstance(node, ast.expr):
            is_placed = not any(isinstance(each, ast.Starred) for each in items)
            return [term.at(parent, (Key(items.index(node) if is_placed else None), *path))]
        case ast.ListComp() | ast.GeneratorExp() if has_room:
            return [term.at(parent, (Key(None), *path))]
        case ast.Starred() | ast.BinOp(op=ast.Add() | ast.Mult()) if path:
            return [term.at(parent, (Key(None), *path[1:]))]
        case ast.Subscript(whole, ast.Slice()) if path and whole is node:
            return [term.at(parent, (Key(None), *path[1:]))]
        case ast.Subscript(whole, index, ast.Load()) if path and whole is node:
            if path[0].may_be(key(term, index).value):
                return [term.at(parent, path[1:])]
        case ast.For(target) | ast.comprehension(target) if path and parent.iter is node:
            return [term.at(target, path[1:])]
    return []
