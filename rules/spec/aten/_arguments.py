"""What a converter does with the arguments of its PyTorch node."""

import ast
from collections.abc import Iterator
from functools import cached_property

from reviewer.analysis import vocabulary
from reviewer.analysis.consumers import Use
from reviewer.analysis.terms import Term
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.reads import Whole, is_length, reads_from
from reviewer.converters.values import mentions, spelling, uses

from .._absence import Absent, refuses


class Arguments:
    """What one converter reads. Arguments that go to code that is not followed count as read."""

    def __init__(self, function: Term, given: Whole) -> None:
        self.function = function
        self.reads = reads_from(given)
        self.taken, self.of = self.reads.taken, self.reads.of
        self._refusals: dict[int, bool] = {}

    def has_position(self, position: int | None) -> bool:
        if position is None:
            return False
        return bool(self.of(position)) or any(start <= position for start in self._open_from)

    def has_keyword(self, name: str) -> bool:
        return self.reads_any_keyword or bool(self.of(name))

    @cached_property
    def reads_any_keyword(self) -> bool:
        """Whether the keywords go where they are not followed, or are tested for being empty."""
        is_lost = any(each.kind is Kind.NODE or each.field == "kwargs" for each in self.reads.lost)
        return is_lost or any(_is_tested_as_whole(each.user) for each in self._keyword_uses())

    def changes_keyword(self, name: str) -> bool:
        return any(e.whole.field == "kwargs" and e.key.may_be(name) for e in self.reads.changes)

    @cached_property
    def guarded_keywords(self) -> set[object]:
        """Those that are read in any other way than by a subscript."""
        return {each.key for each in self.taken if not isinstance(each.term.node, ast.Subscript)}

    @cached_property
    def fields(self) -> dict[str, list[Term]]:
        """Each `node.name`, by name."""
        found: dict[str, list[Term]] = {}
        for kind, term, *_ in self.reads.used:
            if kind is Kind.NODE and isinstance(field := term.parent, ast.Attribute):
                found.setdefault(field.attr, []).append(term.at(field))
        return found

    @cached_property
    def tells_overloads_apart(self) -> bool:
        """Whether `node.target` is used for anything but finding an `nn.Module`."""
        found = (use for each in self.fields.get("target", ()) for use in uses(each))
        return not all(use.user and mentions(use.term.at(use.user), is_modules) for use in found)

    def count(self, number: int) -> Absent:
        """The supposition that the node has that many positional arguments."""
        return Absent.of(number, self.reads.lengths)

    def refuses(self, number: int) -> bool:
        """Whether a node with that many positional arguments raises an error."""
        if number not in self._refusals:
            self._refusals[number] = refuses(self.reads, number)
        return self._refusals[number]

    @cached_property
    def _open_from(self) -> set[int]:
        """The positions from which any argument may be read, tested for, or too many to unpack."""
        starts = {each.start for each in self.reads.lost if each.field != "kwargs"}
        for whole in self.reads.used:
            match whole.term.node:
                case ast.Tuple(targets) | ast.List(targets) if not whole.is_cut:
                    if not any(isinstance(each, ast.Starred) for each in targets):
                        starts.add(whole.start + len(targets))
                case _ if whole.start and _is_tested_as_whole(Use(whole.term).user):
                    starts.add(whole.start)
        return starts

    def _keyword_uses(self) -> Iterator[Use]:
        return (Use(each.term) for each in self.reads.used if each.field == "kwargs")


def is_modules(value: Value) -> bool:
    return vocabulary.SUBMODULES.fits(spelling(value))


def _is_tested_as_whole(user: ast.AST | None) -> bool:
    tests = ast.If | ast.IfExp | ast.BoolOp | ast.UnaryOp | ast.Assert
    return isinstance(user, tests) or is_length(user)
