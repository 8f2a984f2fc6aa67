"""What a converter does with the arguments of its PyTorch node."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from reviewer.analysis import vocabulary
from reviewer.analysis.consumers import Use
from reviewer.analysis.sources import key
from reviewer.analysis.terms import Term
from reviewer.api import Function, last_name
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.reads import Whole, reads_from
from reviewer.converters.values import mentions, spelling, uses

from ._counts import Count, is_refused


class Arguments:
    """Whatever goes where it cannot be followed counts as read."""

    def __init__(self, function: Term, given: Whole) -> None:
        self.function = function
        self.taken, self._used, self._lost = reads_from(given)
        self._by_place: dict[object, list[Value]] = {}
        for read in self.taken:
            self._by_place.setdefault(read.key, []).append(read)

    def of(self, place: int | str) -> list[Value]:
        return self._by_place.get(place, [])

    def has_position(self, position: int | None) -> bool:
        if position is None:
            return False
        return bool(self.of(position)) or any(start <= position for start in self._open_from)

    def has_keyword(self, name: str) -> bool:
        return self.reads_any_keyword or bool(self.of(name))

    @cached_property
    def reads_any_keyword(self) -> bool:
        """A test of whether there are keywords at all counts."""
        is_lost = any(each.kind is Kind.NODE or each.field == "kwargs" for each in self._lost)
        return is_lost or any(_is_tested_as_whole(each.user) for each in self._keyword_uses())

    def changes_keyword(self, name: str) -> bool:
        for use in self._keyword_uses():
            match use.user:
                case ast.Subscript(_, index, ast.Store() | ast.Del()):
                    if key(use.term, index).may_be(name):
                        return True
                case ast.Attribute(_, "update"):
                    return True
        calls = (each.term.node for each in self.of(name) if isinstance(each.term.node, ast.Call))
        return any(last_name(each.func) in ("pop", "setdefault") for each in calls)

    def fields(self, name: str) -> list[Term]:
        """Each `node.name`."""
        users = ((each.term, each.term.parent) for each in self._used if each.kind is Kind.NODE)
        return [term.at(user) for term, user in users if user and last_name(user) == name]

    @cached_property
    def tells_overloads_apart(self) -> bool:
        """Whether `node.target` is used for anything but finding an `nn.Module`."""
        found = (use for each in self.fields("target") for use in uses(each))
        return not all(use.user and mentions(use.term.at(use.user), is_modules) for use in found)

    def count(self, number: int) -> Count:
        return Count(self.function, frozenset(), frozenset(e.node for e in self.lengths), number)

    def refuses(self, number: int) -> bool:
        """Whether a node with that many positional arguments raises an error."""
        count = self.count(number)
        return any(is_refused(each, count) for each in self._checks)

    @cached_property
    def lengths(self) -> list[Term]:
        """Each `len(node.args)`."""
        operands = (each for each in self._used if each.kind is Kind.OPERANDS)
        whole = (e.term for e in operands if not (e.start or e.is_cut or e.field == "kwargs"))
        return [each.at(each.parent) for each in whole if each.parent and _is_len(each.parent)]

    @cached_property
    def _checks(self) -> list[Term]:
        """Each `assert` and `raise` in the functions that the count gets to, and their callers."""
        functions: dict[Term, Function] = {}
        for use in (use for each in self.lengths for use in uses(each)):
            term: Term | None = use.term
            while term:
                around = term.module.syntax.ancestors(term.node)
                functions |= {term.at(each): each for each in around if isinstance(each, Function)}
                term = term.caller
        return [
            term.at(each)
            for term, function in functions.items()
            for each in term.module.syntax.nodes_in(function, ast.Assert, ast.Raise)
        ]

    @cached_property
    def _open_from(self) -> set[int]:
        """The positions from which any argument may be read, tested for, or too many to unpack."""
        starts = {each.start for each in self._lost if each.field != "kwargs"}
        for whole in self._used:
            match whole.term.node:
                case ast.Tuple(targets) | ast.List(targets) if not whole.is_cut:
                    if not any(isinstance(each, ast.Starred) for each in targets):
                        starts.add(whole.start + len(targets))
                case _ if whole.start and _is_tested_as_whole(Use(whole.term).user):
                    starts.add(whole.start)
        return starts

    def _keyword_uses(self) -> Iterator[Use]:
        return (Use(each.term) for each in self._used if each.field == "kwargs")


def is_modules(value: Value) -> bool:
    return vocabulary.SUBMODULES.fits(spelling(value))


def _is_len(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "len"


def _is_tested_as_whole(user: ast.AST | None) -> bool:
    tests = ast.If | ast.IfExp | ast.BoolOp | ast.UnaryOp | ast.Assert
    return isinstance(user, tests) or _is_len(user)
