"""What a converter's `params` holds, by how it is used and by what callers pass."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum, auto

from reviewer.analysis import vocabulary
from reviewer.analysis.calls import defaults
from reviewer.analysis.references import assigned_values
from reviewer.analysis.sources import steps
from reviewer.analysis.terms import Term, transitive
from reviewer.api import Function, Module, is_converter, per_node, uses

from ..._callers.importers import neighbours
from ..._callers.indirect import indirect_calls
from ..._callers.references import mentions_of
from ..._code import call_of
from ..._parameters import argument_to
from ._lookup import PARAMETERS, RESOLVER, Layout


class _Hint(Enum):
    RESOLVED = auto()
    """`params` is already passed to `get_constant`."""
    WRAPPED = auto()
    """`params[0]` or `params[1]` is passed to `get_constant`."""
    UNKNOWN = auto()
    """`params` is changed, may be None, or has neither layout."""


_Sign = Layout | _Hint


def is_laid_out(module: Module, function: Function, parameter: ast.arg, layout: Layout) -> bool:
    """Whether no sign contradicts `layout`. A pair needs at least one sign in its favour too."""
    signs = set(_signs_in_use(module, parameter)) | set(_signs_in_calls(module, function))
    if parameter.arg in defaults(function.args):
        return False
    if is_converter(function):
        signs |= _signs_in_peers(module, function)
    if not signs <= {layout, _Hint.RESOLVED}:
        return False
    is_called_by_tvm = _names(function) == vocabulary.RELAX_ONNX_PARAMETERS  # It passes a pair.
    return layout is Layout.TABLE or bool(signs) or is_called_by_tvm


def _names(function: Function) -> tuple[str, ...]:
    return tuple(each.arg for each in function.args.args if each.arg not in ("self", "cls"))


@per_node
def _signs_in_peers(module: Module, function: Function) -> set[_Sign]:
    """Converters with the same parameters are called alike."""
    peers = (e for e in module.syntax.nodes(ast.FunctionDef) if _names(e) == _names(function))
    parameters = (each for peer in peers for each in peer.args.args if each.arg == PARAMETERS)
    signs = {sign for each in parameters for sign in _signs_in_use(module, each)}
    return (signs - {_Hint.UNKNOWN}) | set(_signs_in_dispatch(module, function))


def _signs_in_use(module: Module, parameter: ast.arg) -> Iterator[_Sign]:
    for read in uses(module, parameter):
        match module.syntax.parent(read):
            case ast.Subscript(slice=ast.Constant(0 | 1), ctx=ast.Load()) as part:
                is_resolved = module.syntax.parent(part) in module.names.calls(RESOLVER)
                yield _Hint.WRAPPED if is_resolved else Layout.PAIR
            case ast.Assign([ast.Tuple([_, _])]):
                yield Layout.PAIR
            case ast.Attribute(attr="get" | "items" | "keys" | "values"):
                yield Layout.TABLE
            case ast.Subscript(ctx=ast.Load()) | ast.Compare(ops=[ast.In() | ast.NotIn()]):
                yield Layout.TABLE
            case ast.Call(ast.Name(name), [_, second]) if name == RESOLVER and second is read:
                yield _Hint.RESOLVED
            case ast.Subscript() | ast.Attribute() | ast.Compare() | ast.BoolOp() | ast.If():
                yield _Hint.UNKNOWN


def _signs_in_calls(module: Module, function: Function) -> Iterator[_Sign]:
    """What the calls that name `function` pass."""
    for user, mention in mentions_of(module, function):
        call = call_of(user, mention)
        if call and (given := argument_to(function, call, PARAMETERS)):
            yield from _signs_in_value(Term(user, given))


def _signs_in_dispatch(module: Module, function: Function) -> Iterator[_Sign]:
    """What is passed as `params` by each indirect call with the same number of arguments."""
    names = _names(function)
    for user in neighbours(module):
        for call in indirect_calls(user):
            if len(call.args) == len(names):
                yield from _signs_in_value(Term(user, call.args[names.index(PARAMETERS)]))


@transitive
def _signs_in_value(term: Term) -> Iterator[Term | _Sign]:
    match term.node:
        case _ if term.path:
            yield from steps(term) or ()
        case ast.List([_, _]) | ast.Tuple([_, _]):
            yield Layout.PAIR
        case ast.Dict() | ast.DictComp() | ast.Call(ast.Name("dict")):
            yield Layout.TABLE
        case ast.List() | ast.Tuple() | ast.Constant() | ast.Subscript(ast.Name("params")):
            yield _Hint.UNKNOWN
        case ast.Attribute(_, name):
            yield from (Term(term.module, each) for each in assigned_values(term.module, name))
        case _:
            yield from steps(term) or ()
