"""What a converter reads of its node: itself, and through its helpers, closures and bases.

`uses` finds each use of the operands or the attributes. `steps`, from `sources`, then says which
item that use takes, or where the items are in the copy or the slice that it makes.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from reviewer.analysis.consumers import Use
from reviewer.analysis.helpers import calls_of, enter_afresh, is_called_closure
from reviewer.analysis.sources import MAX_POSITION, key, keys, literal, steps
from reviewer.analysis.syntax import last_name
from reviewer.analysis.terms import Key, Term
from reviewer.converters.idioms import FX_OPERANDS, idiom
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import uses

_FIRST_ITEM = (Key(0),)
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

    @property
    def item_kind(self) -> Kind:
        return Kind.ATTRIBUTE if self.kind is Kind.ATTRIBUTES else Kind.OPERAND

    @property
    def has_names(self) -> bool:
        """Whether its items go by name, and not by position."""
        return self.kind is Kind.ATTRIBUTES or self.field == "kwargs"

    def at(self, term: Term) -> Whole:
        return Whole(self.kind, term, self.start, self.field, self.is_cut)


class Length(NamedTuple):
    """A call of `len` that counts the operands from `start`, and with `is_cut` not to the end."""

    call: ast.AST
    start: int = 0
    is_cut: bool = False


class Change(NamedTuple):
    """A use of `whole` that puts in an item of the converter's own, or removes one."""

    whole: Whole
    key: Key
    is_removal: bool = False


@dataclass(frozen=True, eq=False)
class Reads:
    """`taken` has each operand and attribute that is taken out or tested for, by position or name.

    `used` has every use of a whole, and `lost` those after which any of its items may be read.
    """

    taken: Sequence[Value]
    used: Sequence[Whole]
    lost: Sequence[Whole]

    def of(self, place: object) -> Sequence[Value]:
        """The reads of one position or name."""
        return self._by_place.get(place, ())

    def keys(self, kind: Kind) -> set[object]:
        return {each.key for each in self.taken if each.kind is kind}

    @property
    def escapes(self) -> frozenset[Kind]:
        """OPERANDS and ATTRIBUTES, if they go where they are not followed or a key is computed."""
        return frozenset(Kind.OPERANDS if e.kind is Kind.NODE else e.kind for e in self.lost)

    @cached_property
    def lengths(self) -> frozenset[Length]:
        """Each `len` of the positional operands, or of a slice of them."""
        return frozenset(Length(call.node, e.start, e.is_cut) for e, call in self._counted)

    @cached_property
    def counts(self) -> list[Term]:
        """The calls of `lengths`, in their contexts."""
        return [call for _, call in self._counted]

    @cached_property
    def _counted(self) -> list[tuple[Whole, Term]]:
        operands = (e for e in self.used if e.kind is Kind.OPERANDS and not e.has_names)
        users = ((each, each.term.parent) for each in operands)
        return [(each, each.term.at(call)) for each, call in users if call and is_length(call)]

    @cached_property
    def changes(self) -> list[Change]:
        return list(filter(None, map(_change_by, self.used)))

    @cached_property
    def _by_place(self) -> dict[object, list[Value]]:
        found: dict[object, list[Value]] = {}
        for read in self.taken:
            found.setdefault(read.key, []).append(read)
        return found


def reads_from(*given: Whole) -> Reads:
    """`given` are the parameters that the importer passes the node, or its parts, in."""
    taken: dict[Value, None] = {}
    used: dict[Whole, None] = {}
    pending = [*given]
    lost: list[Whole] = []
    for whole in pending:  # The list grows as copies and slices are found.
        for (term,) in uses(whole.term):
            if (use := whole.at(term)) in used:
                continue
            used[use] = None
            if (found := _read_by(use)) is None:
                lost.append(use)
            for each in found or ():
                if isinstance(each, Whole):
                    pending.append(each)
                else:
                    taken[each] = None
    return Reads([*taken], [*used], lost)


def is_length(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "len"


def in_closure(site: Term) -> list[Term]:
    """`site` in the frame of each call, if it is in a closure that is only ever called."""
    module = site.module
    closure = module.syntax.enclosing(site.node, ast.FunctionDef, ast.Lambda)
    if not isinstance(closure, ast.FunctionDef | ast.Lambda):
        return [site]
    if any(each.scope is closure for each in site.frames) or not is_called_closure(module, closure):
        return [site]
    return [site._replace(frames=(*site.frames, each)) for each in calls_of(module, closure)]


def _change_by(use: Whole) -> Change | None:
    match user := use.term.parent:
        case ast.Subscript(_, index, ast.Store() | ast.Del() as how):
            return Change(use, key(use.term, index), isinstance(how, ast.Del))
        case ast.Attribute(_, "pop" | "setdefault" as method):
            given = getattr(use.term.at(user).parent, "args", ())
            return Change(use, key(use.term, next(iter(given), None)), method == "pop")
        case ast.Attribute(_, "append" | "extend" | "insert" | "update"):
            return Change(use, Key(None))
    return None


def _read_by(use: Whole) -> Sequence[Value | Whole] | None:
    """The items that a use takes, and the wholes that it makes. None if it is not understood."""
    term, user = use.term, Use(use.term).user
    if _only_inspects(term, user):
        return []
    if isinstance(user, ast.Call):
        if (known := idiom(term.at(user))) is None:
            if parameter := _parameter_beyond(term, user):
                return [use.at(parameter)]
        elif isinstance(known, Value) and known.kind is Kind.OPERANDS and not term.path:
            return [use._replace(kind=known.kind, term=known.term, field=use.field or "args")]
    if user is None or term.path:
        return None
    return _read_of_node(term, user) if use.kind is Kind.NODE else _read_of_items(use, user)


def _parameter_beyond(argument: Term, call: ast.Call) -> Term | None:
    """Where an argument goes in a helper that is recursive, or too deep to have been entered."""
    function = enter_afresh(argument.at(call))
    helper = function.frames[-1].callee if function else None
    parameter = helper.parameter_for(call, argument.node) if helper else None
    return function.at(parameter, argument.path) if function and parameter else None


def _only_inspects(term: Term, user: ast.AST | None) -> bool:
    match user:
        case ast.Subscript(_, _, ast.Del()) | ast.Compare(_, [ast.Is() | ast.IsNot()]):
            return True
        case ast.Subscript(_, _, ast.Store()):
            return not isinstance(term.at(user).parent, ast.AugAssign)
        case ast.Call(ast.Name(name)) if name in _INSPECTORS:
            return True
        case ast.If() | ast.IfExp() | ast.BoolOp() | ast.UnaryOp() | ast.Assert() | ast.Expr():
            return True
    return isinstance(term.module.syntax.statement(term.node), ast.Raise)


def _read_of_node(node: Term, user: ast.AST) -> list[Whole] | None:
    match user:
        case ast.Attribute(_, field) if field in FX_OPERANDS:
            return [Whole(Kind.OPERANDS, node.at(user), field=field)]
        case ast.Attribute(_, field) if field in _NODE_FIELDS:
            return []
        case ast.Attribute(_, "normalized_arguments") if pair := node.at(user).parent:
            fields = enumerate(FX_OPERANDS)
            return [Whole(Kind.OPERANDS, node.at(pair, (Key(n),)), field=e) for n, e in fields]
        case ast.Call(ast.Attribute(_, "normalized_arguments")):
            return []
    return None


def _read_of_items(use: Whole, user: ast.AST) -> Sequence[Value | Whole] | None:
    site = use.term.at(user)
    if isinstance(use.term.node, ast.Tuple | ast.List):
        return _unpacked(use, use.term.node.elts)
    match user:
        case ast.Subscript(_, ast.Slice(_, stop)) if stop:
            return _cut(use, site, stop)
        case ast.Compare(name, [ast.In() | ast.NotIn()]):
            return _items(use, [e for place in in_closure(site) for e in keys(place, name)])
        case ast.Attribute(_, method) if isinstance(call := site.parent, ast.Call):
            return _read_by_method(use, method, site.at(call)) if call.func is user else None
    return _taken_by(use, site) or _copied_by(use, site)


def _read_by_method(use: Whole, method: str, call: Term) -> Sequence[Value | Whole] | None:
    if method == "keys":
        return [use.at(call)]
    if method in ("append", "extend", "update"):
        return []
    if method == "pop" and not use.has_names:
        return None  # It moves the later operands.
    return _taken_by(use, call) or _copied_by(use, call)


def _unpacked(use: Whole, targets: list[ast.expr]) -> Sequence[Value | Whole] | None:
    found: list[Value | Whole] = []
    for target in map(use.term.at, targets):
        if isinstance(target.node, ast.Starred):
            part: Sequence[Value | Whole] | None = _copied_by(use, target)
        else:
            part = _taken_by(use, target)
        if part is None or use.has_names:
            return None
        found += part
    return found


def _cut(use: Whole, site: Term, upper: ast.expr) -> Sequence[Value | Whole] | None:
    """A slice with a literal end takes just the operands in it, wherever it goes."""
    parts = [each._replace(is_cut=True) for each in _copied_by(use, site) or ()]
    stop = literal(site.at(upper))
    if not parts or not isinstance(stop, int) or not 0 <= stop < MAX_POSITION:
        return parts or None
    later = [each.term for each in uses(site)]
    if later and all(isinstance(each.node, ast.Tuple | ast.List) for each in later):
        return parts  # The targets that it is unpacked to take the operands.
    return [Value(Kind.OPERAND, site, key=n) for n in range(parts[0].start, use.start + stop)]


def _taken_by(use: Whole, site: Term) -> list[Value] | None:
    """The items that `site` may be."""
    return _items(use, [each for place in in_closure(site) for each in _keys_in(use, place)])


def _copied_by(use: Whole, site: Term) -> list[Whole] | None:
    """`site` as a whole, if it has the same items in the same order, from some position on."""
    match _keys_in(use, site.at(site.node, _FIRST_ITEM)):
        case [Key(int(offset))] if use.start + offset < MAX_POSITION:
            holder = site.node.value if isinstance(site.node, ast.Starred) else site.node
            return [use._replace(term=site.at(holder), start=use.start + offset)]
    return None


def _keys_in(use: Whole, term: Term) -> list[Key]:
    """The keys under which the whole has what `term` holds."""
    earlier = steps(term) or ()
    return [each.path[0] for each in earlier if each.node is use.term.node and len(each.path) == 1]


def _items(use: Whole, picked: list[Key]) -> list[Value] | None:
    """None unless every key is known. A position from the end is not."""
    found = []
    for place, site in picked:
        if site and isinstance(place, str) and use.has_names:
            found.append(Value(use.item_kind, site, key=place))
        elif site and isinstance(place, int) and place >= 0 and not use.has_names:
            found.append(Value(use.item_kind, site, key=use.start + place))
        else:
            return None
    return found or None
