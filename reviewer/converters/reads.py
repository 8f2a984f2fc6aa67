"""What a converter reads of its node: itself, and through its helpers, closures and bases."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from reviewer.analysis.consumers import Use
from reviewer.analysis.helpers import calls_of, enter_afresh, is_called_closure
from reviewer.analysis.sources import MAX_POSITION, constant, literal, sources
from reviewer.analysis.terms import Key, Term
from reviewer.converters.idioms import callee_name, idiom
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import uses

_ITEM_KINDS = {Kind.OPERANDS: Kind.OPERAND, Kind.ATTRIBUTES: Kind.ATTRIBUTE}
# These give back a sequence or a mapping with the same keys.
_COPIES = frozenset(
    {"copy", "deepcopy", "dict", "list", "tuple", "map_arg", "retrieve_args", "_retrieve_args"}
)
_INSPECTORS = frozenset({"bool", "hasattr", "isinstance", "len", "type"})
# Fields of an `fx.Node` that lead to none of its arguments.
_NODE_FIELDS = frozenset({"graph", "meta", "name", "op", "stack_trace", "target", "users"})


class Whole(NamedTuple):
    """`term` holds a node, or its operands or attributes.

    `start` is the position of a slice's first operand. `field` is an fx node's "args" or "kwargs".
    With `is_cut`, a slice has left out the last operands.
    """

    kind: Kind
    term: Term
    start: int = 0
    field: object = None
    is_cut: bool = False


class Reads(NamedTuple):
    """`taken` has each operand and attribute that is taken out or tested for, by position or name.

    `used` has every use of a whole, and `lost` those after which any of its items may be read.
    """

    taken: Sequence[Value]
    used: Sequence[Whole]
    lost: Sequence[Whole]

    @property
    def escapes(self) -> frozenset[Kind]:
        """OPERANDS and ATTRIBUTES, if they go where they are not followed or a key is computed."""
        return frozenset(Kind.OPERANDS if e.kind is Kind.NODE else e.kind for e in self.lost)

    def keys(self, kind: Kind) -> set[object]:
        return {each.key for each in self.taken if each.kind is kind}


def reads_from(*given: Whole) -> Reads:
    """`given` are the parameters that the importer passes the node, or its parts, in."""
    taken: dict[Value, None] = {}
    used: dict[Whole, None] = {}
    pending = [*given]
    lost: list[Whole] = []
    for whole in pending:  # The list grows as copies and slices are found.
        for use in (whole._replace(term=each.term) for each in uses(whole.term)):
            if use in used:
                continue
            used[use] = None
            found = _read_by(use)
            lost += [use] if found is None else []
            pending += (each for each in found or () if isinstance(each, Whole))
            taken |= {each: None for each in found or () if isinstance(each, Value)}
    return Reads([*taken], [*used], lost)


def _read_by(use: Whole) -> Sequence[Value | Whole] | None:
    """The items that a use takes, and the wholes that it makes. None if it is not understood."""
    term, user = use.term, Use(use.term).user
    if _only_inspects(term):
        return []
    if parameter := _parameter_beyond(term):
        return [use._replace(term=parameter)]
    if user is None or term.path:
        return None
    return _read_of_node(term, user) if use.kind is Kind.NODE else _read_of_items(use, user)


def _parameter_beyond(argument: Term) -> Term | None:
    """Where an argument goes in a helper that is recursive, or too deep to have been entered."""
    call = Use(argument).user
    if not isinstance(call, ast.Call) or idiom(argument.at(call)) is not None:
        return None
    function = enter_afresh(argument.at(call))
    helper = function.frames[-1].callee if function else None
    parameter = helper.parameter_for(call, argument.node) if helper else None
    return function.at(parameter, argument.path) if function and parameter else None


def _only_inspects(term: Term) -> bool:
    match Use(term).user:
        case ast.Call(ast.Name(name)) if name in _INSPECTORS:
            return True
        case ast.If() | ast.IfExp() | ast.BoolOp() | ast.UnaryOp() | ast.Assert() | ast.Expr():
            return True
        case ast.Compare(_, [ast.Is() | ast.IsNot()]) | ast.Subscript(ctx=ast.Del()):
            return True
        case ast.Subscript(ctx=ast.Store()) as target:
            return not isinstance(term.at(target).parent, ast.AugAssign)
    return isinstance(term.module.syntax.statement(term.node), ast.Raise)


def _read_of_node(node: Term, user: ast.AST) -> list[Whole] | None:
    match user:
        case ast.Attribute(_, "args" | "kwargs" as field):
            return [Whole(Kind.OPERANDS, node.at(user), field=field)]
        case ast.Attribute(_, field) if field in _NODE_FIELDS:
            return []
        case ast.Attribute(_, "normalized_arguments") if pair := node.at(user).parent:
            fields = enumerate(("args", "kwargs"))
            return [Whole(Kind.OPERANDS, node.at(pair, (Key(n),)), field=e) for n, e in fields]
        case ast.Call(ast.Attribute(_, "normalized_arguments")):
            return []
        case ast.Call() if isinstance(known := idiom(node.at(user)), Value):
            if known.kind is Kind.OPERANDS:
                return [Whole(Kind.OPERANDS, node.at(user), field="args")]
    return None


def _read_of_items(use: Whole, user: ast.AST) -> Sequence[Value | Whole] | None:
    term, site = use.term, use.term.at(user)
    if isinstance(term.node, ast.Tuple | ast.List):
        return _unpacked(use, term.node.elts)
    match user:
        case ast.Subscript(whole, ast.Slice() as bounds) if whole is term.node:
            return _sliced(use._replace(term=site), bounds)
        case ast.Subscript(_, key) | ast.Compare(key, [ast.In() | ast.NotIn()]):
            return _looked_up(use, site, key)
        case ast.Attribute(_, method) if isinstance(call := site.parent, ast.Call):
            return _read_by_method(use, method, call) if call.func is user else None
        case ast.Call(_, [first, *_]) if first is term.node and callee_name(site) in _COPIES:
            return [use._replace(term=site)]
        case ast.BinOp(left, ast.Add()) if left is term.node:
            return [use._replace(term=site)]
    return None


def _read_by_method(use: Whole, method: str, call: ast.Call) -> Sequence[Value | Whole] | None:
    site = use.term.at(call)
    if method in ("copy", "keys"):
        return [use._replace(term=site)]
    if method in ("append", "extend", "update"):
        return []
    if call.args and (method in ("pop", "setdefault") or method.partition("_")[0] == "get"):
        found = _looked_up(use, site, call.args[0])
        moves_the_rest = method == "pop" and any(isinstance(e.key, int) for e in found or ())
        return None if moves_the_rest else found
    return None


def _looked_up(use: Whole, site: Term, index: ast.expr) -> list[Value] | None:
    found = []
    for place in in_closure(site):
        for key in map(constant, sources(place.at(index))):
            if isinstance(key, int) and key >= 0:
                key += use.start
            elif not isinstance(key, str):
                return None
            found.append(Value(_ITEM_KINDS[use.kind], place, key=key))
    return found or None


def in_closure(site: Term) -> list[Term]:
    """`site` in the frame of each call, if it is in a closure that is only ever called."""
    module = site.module
    closure = module.syntax.enclosing(site.node, ast.FunctionDef, ast.Lambda)
    if not isinstance(closure, ast.FunctionDef | ast.Lambda):
        return [site]
    if any(each.scope is closure for each in site.frames) or not is_called_closure(module, closure):
        return [site]
    return [site._replace(frames=(*site.frames, each)) for each in calls_of(module, closure)]


def _sliced(part: Whole, bounds: ast.Slice) -> Sequence[Value | Whole] | None:
    first = literal(part.term.at(bounds.lower)) if bounds.lower else 0
    if bounds.step or not isinstance(first, int) or not 0 <= first < MAX_POSITION - part.start:
        return None
    stop = literal(part.term.at(bounds.upper)) if bounds.upper else None
    moved = part._replace(start=part.start + first, is_cut=part.is_cut or bool(bounds.upper))
    if not isinstance(stop, int) or not 0 <= stop < MAX_POSITION:
        return [moved]
    later = [each.term for each in uses(part.term)]
    if later and all(isinstance(each.node, ast.Tuple | ast.List) for each in later):
        return [moved]  # The targets that it is unpacked to take the operands.
    return [Value(Kind.OPERAND, part.term, key=part.start + n) for n in range(first, stop)]


def _unpacked(use: Whole, targets: list[ast.expr]) -> Sequence[Value | Whole] | None:
    found: list[Value | Whole] = []
    for position, target in enumerate(targets, use.start):
        if not isinstance(target, ast.Starred):
            found.append(Value(Kind.OPERAND, use.term.at(target), key=position))
        elif target is targets[-1] and position < MAX_POSITION:
            found.append(use._replace(term=use.term.at(target.value), start=position))
        else:
            return None
    return found if use.kind is Kind.OPERANDS else None
