"""Signs that a narrow cast is meant: a range check, a warning, a mask or a lookup table."""

import ast
from dataclasses import dataclass

from reviewer.analysis import vocabulary
from reviewer.analysis.bounds import upper_bounds, whole_number
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term, per_term
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.labels import names_given
from reviewer.converters.operators import (
    CONSTANTS,
    NARROW_INTEGERS,
    Call,
    Role,
    describe,
    dtype_name,
)
from reviewer.converters.ranges import Input, is_capped, largest, model_inputs
from reviewer.converters.values import mentions, spelling, tracing, values

from .._destinations import indexed_by
from ._origins import Origin, origins
from ._widening import narrow_dtype


def bits_of(call: Call) -> int:
    return NARROW_INTEGERS.get(narrow_dtype(call), 64)


def is_deliberate(call: Call) -> bool:
    """Whether the code has looked at the dtype or the range, or warns of what it does."""
    term, bits = call.term, bits_of(call)
    if bits == 8 and (_is_named_as_bytes(term) or _indexes_lookup_table(term)):
        return True
    blocks = (module.syntax.block(module.syntax.statement(node)) for module, node in term.places)
    warned = _blocks_that_warn(Term(term.module, term.module.tree), bits)
    warns = any(each[0] in warned for each in blocks)
    dtype = narrow_dtype(call)
    return warns or bool(find_condition(term, _excuses, dtype)) or _fits(call, largest(dtype))


def _fits(cast: Call, limit: int) -> bool:
    """Whether arithmetic or a test bounds the value, or a test bounds the size that it indexes."""
    if any(is_capped(each, limit) for each in cast.having(Role.CONVERTED)):
        return True
    indexed = frozenset(each for tensor in indexed_by(cast.term) for each in model_inputs(tensor))
    own = frozenset(model_inputs(cast.term))
    return bool(find_condition(cast.term, _bounds, (limit, own, indexed)))


def _bounds(condition: Condition, index: tuple[int, frozenset[Input], frozenset[Input]]) -> bool:
    (test, holds, place), (limit, own, indexed) = condition, index
    is_sure = holds is not None and place is not Place.NESTED
    for subject, bound in upper_bounds(test, bool(holds)) if is_sure else ():
        origin = origins(subject)  # A rank or a length has none.
        related = indexed if Origin.SIZE in origin else own
        if origin and 0 < bound <= limit and not related.isdisjoint(model_inputs(subject)):
            return True
    return False


def _is_named_as_bytes(term: Term) -> bool:
    """Quantised values are bytes, and so are PyTorch's old masks. `mask_index` is neither."""
    names = [*vocabulary.spellings(term.node), *names_given(term)]
    kept = [each for each in names if not vocabulary.INDEX.fits(each)]
    return vocabulary.MASK.fits(*kept) or vocabulary.QUANTIZED.fits(*kept)


def _indexes_lookup_table(term: Term) -> bool:
    """Bytes index a table that the converter makes. A tensor of the model may be any size."""
    functions = [Term(module, module.syntax.function(node) or node) for module, node in term.places]
    if any(_speaks_of(each, vocabulary.LOOKUP_TABLE) for each in functions):
        return True
    tables = indexed_by(term)
    parts = (part for table in tables for e in values(table) for part in arguments(e.term))
    is_full = any(mentions(each, _LimitOf("uint8")) for each in parts)
    is_quantized = any(_speaks_of(each, vocabulary.QUANTIZED) for each in functions)
    return (is_full or is_quantized) and not any(map(_model_tensors, tables))


@tracing
def _model_tensors(tensor: Value) -> list[Term] | list[Value]:
    """The operands that a tensor is, or that operators make it of."""
    if tensor.kind is Kind.CALL and (call := describe(tensor.term)).ir:
        return [] if call.name in CONSTANTS else arguments(call.term)[:1]
    return [tensor] if tensor.kind in (Kind.OPERAND, Kind.WEIGHT) else []


@per_term
def _speaks_of(function: Term, words: vocabulary.Words) -> bool:
    return words.fits(getattr(function.node, "name", None), *vocabulary.spellings(function.node))


def _excuses(condition: Condition, narrow: str) -> bool:
    test, holds, place = condition
    match (found := source(test)).node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [right]):
            dtype = dtype_name(found.at(right)) or dtype_name(found.at(left))
            is_equal = isinstance(comparison, ast.Eq) == holds
            admits_int64 = dtype == "int64" if is_equal else dtype in (narrow, "int32")
            if admits_int64:
                return False
    if place is Place.AROUND and not tested_classes(test) and mentions(test, _is_dtype):
        return True
    is_range = mentions(test, _LimitOf(narrow)) and not mentions(test, is_int64)
    return is_range and place is not Place.NESTED


def _is_dtype(value: Value) -> bool:
    is_function = value.kind in (Kind.CALL, Kind.OTHER)  # As `int` is.
    return not is_function and vocabulary.NUMBER_TYPE.fits(spelling(value))


def is_int64(value: Value) -> bool:
    return "int64" in spelling(value).lower()


@dataclass(frozen=True)
class _LimitOf:
    """Asks whether a value names the dtype, its largest number or the next, or counts bits."""

    dtype: str

    def __call__(self, value: Value) -> bool:
        name, limit = spelling(value).lower(), largest(self.dtype)
        is_number = value.kind in (Kind.LITERAL, Kind.OTHER)
        is_limit = is_number and whole_number(value.term) in (limit, limit + 1)
        return is_limit or self.dtype in name or name == "bit_length"


@per_term
def _blocks_that_warn(file: Term, bits: int) -> set[ast.stmt]:
    """The first statement of each block that has a warning about so many bits."""

    def says_bits(value: Value) -> bool:
        return str(bits) in spelling(value)

    syntax, calls = file.module.syntax, file.module.names.calls("warn", "warning")
    fitting = (each for each in calls if mentions(file.at(each), says_bits))
    return {syntax.block(syntax.statement(each))[0] for each in fitting}
