"""What an expression in a converter may hold, by dataflow and the frontends' idioms."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeVar

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.consumers import Use, onward
from reviewer.analysis.module import Module
from reviewer.analysis.sources import constant, steps
from reviewer.analysis.syntax import last_name
from reviewer.analysis.terms import Key, Term, per_term, transitive
from reviewer.converters.frontends import operator
from reviewer.converters.idioms import FX_OPERANDS, IDIOM_NODES, callee_name, idiom
from reviewer.converters.kinds import Kind, Value

R = TypeVar("R")

ANY_ITEM = (Key(None),)
_ITEM_KINDS = {
    Kind.OPERANDS: Kind.OPERAND,
    Kind.ATTRIBUTES: Kind.ATTRIBUTE,
    Kind.SHAPE: Kind.DIMENSION,
}


class Operand(NamedTuple):
    """`position` is None where the code does not show it.

    `origin` is the expression, or the loop or unpacking target, that takes it from the node.
    """

    position: int | None
    origin: ast.AST


def operand(module: Module, expression: ast.expr) -> Operand | None:
    """The operand that `expression` is, on every path where the model supplies one.

    Aliases, unpacking, loops, helpers and literal defaults are followed, from `inputs[1]` (Relay
    and Relax), `self.get_input_tensors(op)` (TFLite), `op.input("X")` (PaddlePaddle), and
    `node.args` or `node.kwargs` (torch.fx). A value that the converter may have replaced is not
    an operand.
    """
    found = supplied(Term(module, expression), Kind.OPERAND)
    placed = {e.key: e for e in found if isinstance(e.key, int) and e.key >= 0}
    if len(placed) == 1:
        [(position, value)] = placed.items()
        return Operand(position, value.term.node)
    return Operand(None, found[0].term.node) if found else None


def tracing(explain: Callable[[Value], Iterable[Term | R]]) -> Callable[[Term], Collection[R]]:
    """Make a backward search. For each value, `explain` yields results and terms to go on to."""

    @transitive
    def trace(term: Term) -> Iterable[Term | R]:
        found = step(term)
        return explain(found) if isinstance(found, Value) else found

    return trace


@tracing
def values(value: Value) -> list[Value]:
    """All that a term may hold."""
    return [value]


def some(term: Term, *kinds: Kind) -> list[Value]:
    """The values of these kinds that `term` holds on any path."""
    return [each for each in values(term) if each.kind in kinds]


def only(term: Term, *kinds: Kind) -> list[Value]:
    """The values of `term`, if it holds one of these kinds on every path."""
    found = values(term)
    for each in found:
        if each.kind not in kinds:
            return []
    return [*found]


def supplied(term: Term, *kinds: Kind) -> list[Value]:
    """Like `only`, but a path may have a literal default in their place."""
    return [each for each in only(term, *kinds, Kind.LITERAL) if each.kind is not Kind.LITERAL]


def distinct(found: Iterable[Value]) -> Iterable[Value]:
    """One of each operand or attribute, however many paths take it."""
    return {(each.kind, each.key, each.term.frames): each for each in found}.values()


def may_hold(term: Term, *kinds: Kind) -> bool:
    """Whether `term` holds one of these kinds, or might for some caller of its function."""
    return bool(some(term, *kinds) or _parameters_behind(term))


@tracing
def _parameters_behind(value: Value) -> Iterable[Term | Value]:
    is_part = value.kind is Kind.ITEM or (value.kind is Kind.FIELD and value.key in FX_OPERANDS)
    if is_part and value.of:
        return [value.of.whole]
    return [value] if getattr(value.term.node, "arg", "self") != "self" else []


def owner(term: Term, *fields: str) -> Term | None:
    """`x`, if `term` is one of these fields of `x` on every path."""
    found = only(term, Kind.FIELD)
    return found[0].of if found and all(each.key in fields for each in found) else None


def mentions(term: Term, question: Callable[[Value], bool]) -> bool:
    """Whether `question` is true of anything that `term` is computed from."""
    return bool(_mentions(term, question))


def is_tested(term: Term, question: Callable[[Value], bool]) -> bool:
    """Whether a test on every path to `term` mentions such a value."""
    return find_condition(term, _always_mentions, question) is not None


def spelling(value: Value) -> str:
    """The name or the string that is written for a value. A variable's name is none of these."""
    node = value.term.node
    if value.kind is Kind.CALL:
        return callee_name(value.term)
    if isinstance(value.key, str):
        return value.key
    return node.arg if isinstance(node, ast.arg) else last_name(node) or ""


def forward(term: Term) -> list[Term | Use]:
    """The reverse of `step`: the terms that get the value, and the use that the parent makes."""
    user = Use(term).user
    if isinstance(user, ast.Subscript) and user.slice is term.node and type(user.ctx) is ast.Load:
        return [term.moved(user)] if some(term.at(user.value), Kind.CONVERTED) else [Use(term)]
    known = idiom(term.at(user)) if isinstance(user, ast.Call | ast.Attribute) else None
    if user is None or known is None:
        return onward(term)
    return [term.moved(user)] if known == term.whole else [Use(term)]


@transitive
def uses(term: Term) -> list[Term | Use]:
    """Every use of the value, once it has been handed on."""
    return forward(term)


@transitive
def _mentions(term: Term, question: Callable[[Value], bool]) -> Iterator[Term | bool]:
    found = step(term)
    if not isinstance(found, Value):
        yield from found
    elif question(found):
        yield True
    elif term.path:
        yield term.whole
    elif not isinstance(term.node, ast.arg) and not _is_built(term):
        parts = ast.iter_child_nodes(term.node)
        inner = (each.value if isinstance(each, ast.keyword) else each for each in parts)
        yield from (term.at(each) for each in inner if isinstance(each, ast.expr))
        for loop in getattr(term.node, "generators", ()):
            yield from map(term.at, loop.ifs)


def _always_mentions(condition: Condition, question: Callable[[Value], bool]) -> bool:
    return condition.place is not Place.NESTED and mentions(condition.test, question)


def _is_built(term: Term) -> bool:
    """What a tensor is built from says nothing about a test of that tensor."""
    return isinstance(term.node, ast.Call) and operator(term.module, term.node) is not None


@per_term
def step(term: Term) -> list[Term] | Value:
    """The terms that hand their value to `term`, or else the value that it computes."""
    known = idiom(term.whole) if type(term.node) in IDIOM_NODES else None
    if isinstance(known, Term):
        return [known.at(known.node, term.path)]
    if known is None and (earlier := steps(term)) is not None:
        return earlier
    whole = known or _computed(term.whole)
    return _item(whole, term.path) if term.path else whole


def _computed(term: Term) -> Value:
    match term.node:
        case ast.Attribute(whole, name):
            return Value(Kind.FIELD, term, term.at(whole), name)
        case ast.Call():
            return Value(Kind.CALL, term)
        case ast.UnaryOp() if (number := constant(term)) is not None:
            return Value(Kind.LITERAL, term, key=number)
    return Value(Kind.OTHER, term)


def _item(whole: Value, path: tuple[Key, ...]) -> list[Term] | Value:
    (key, site), rest = path[0], path[1:]
    term = site or whole.term
    if whole.kind is Kind.LITERAL and whole.key is None:  # No path that gets here goes on.
        return []
    if whole.kind is Kind.CONVERTED and (index := _index(term)):
        return [index._replace(path=rest)]
    if whole.kind is Kind.WEIGHTS:
        # Relax's ONNX importer passes a pair, whose second item holds the weights.
        if isinstance(key, int):
            return _item(whole, rest) if rest else whole
        return Value(Kind.WEIGHT, term, _index(term))
    if whole.kind is Kind.OPERANDS and whole.key not in (None, *FX_OPERANDS):
        key = str(whole.key)  # PaddlePaddle has a list for each name.
    if whole.kind in _ITEM_KINDS and not rest:
        return Value(_ITEM_KINDS[whole.kind], term, whole.of, key)
    return Value(Kind.ITEM, path[-1].site or term, whole.term._replace(path=path[:-1]), path[-1][0])


def _index(lookup: Term) -> Term | None:
    match lookup.node:
        case ast.Subscript(_, index) | ast.Call(ast.Attribute(), [index, *_]):
            return lookup.at(index)
    return None
