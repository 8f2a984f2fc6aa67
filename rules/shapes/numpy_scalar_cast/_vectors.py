"""Which tensor of the model an array holds, and how tests come out if it has the shape [1]."""

import ast
from collections.abc import Iterable

from reviewer.analysis import vocabulary
from reviewer.analysis.terms import Found, Term
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import ORDERS, Supposition, Verdict
from reviewer.converters.operators import describe
from reviewer.converters.values import ANY_ITEM, mentions, owner, spelling, tracing, values


class Vector(Supposition):
    def is_instance(self, term: Term, classes: frozenset[str]) -> Verdict:
        return Verdict.UNRELATED

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        if not mentions(left, self._is_measure) and not mentions(right, self._is_measure):
            return Verdict.UNRELATED
        numbers = [n for each in (left, right) if (n := self._number(each)) is not None]
        if len(numbers) == 2 and type(how) in ORDERS:
            return Verdict.of(ORDERS[type(how)](*numbers))
        is_shape = isinstance(how, ast.Eq) and owner(left, "shape")
        is_same = is_shape and [each.key for each in values(right.at(right.node, ANY_ITEM))] == [1]
        return Verdict.TRUE if is_same else Verdict.UNSURE

    def decide(self, test: Value) -> Verdict:
        return Verdict.UNSURE if mentions(test.term, self._is_measure) else Verdict.UNRELATED

    def _is_measure(self, value: Value) -> bool:
        is_named_so = value.key == "size" or vocabulary.RANK.fits(spelling(value))
        return is_named_so and mentions(value.term, self.is_subject)

    def _number(self, term: Term) -> int | None:
        """A literal, or the rank, the size or the length of the subject."""
        match [*values(term)]:
            case [Value(Kind.LITERAL, key=int(number))]:
                return number
            case [Value(Kind.FIELD, key="ndim" | "size") as field] if self._is_measure(field):
                return 1
            case [Value(Kind.ITEM, of=Term() as shape, key=0 | -1)] if owner(shape, "shape"):
                return 1 if mentions(shape, self._is_measure) else None
            case [Value(Kind.CALL, call)] if callee_name(call) == "len":
                return 1 if mentions(call, self._is_measure) else None
        return None


@tracing
def tensors_behind(value: Value) -> Iterable[Term | Found | None]:
    """The tensors that an array may be read from. None is for a path without an array."""
    match value:
        case Value(Kind.ARRAY, of=Term() as tensor):
            return [Found(owner(tensor, "data", "value") or tensor)]
        case Value(Kind.CALL, Term(node=ast.Call(ast.Attribute(whole, "astype" | "copy"))) as call):
            return [call.at(whole)]
        case Value(Kind.CALL, call) if describe(call).name == "numpy.array":
            return []
    return [None]


@tracing
def model_tensors(value: Value) -> Iterable[Term | Value]:
    """The operands and weights that a tensor may be, or be inferred from."""
    infer = value.term.module.project.settings.resolver.infer
    if value.kind is Kind.CALL and callee_name(value.term) == infer:
        return filter(None, [first_argument(value.term)])
    return [value] if value.kind in (Kind.OPERAND, Kind.WEIGHT) else []
