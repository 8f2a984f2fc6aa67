from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from reviewer.analysis import vocabulary
from reviewer.analysis.bounds import upper_bounds, whole_number
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term, per_term
from reviewer.api import (
    IR,
    Example,
    Finding,
    Fix,
    Framework,
    Frontend,
    Module,
    NoFix,
    frontend,
    rule,
    unpacks_arguments,
)
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.labels import names_given
from reviewer.converters.operators import (
    CASTS,
    CONSTANTS,
    GIVE_SIZES,
    NARROW_INTEGERS,
    RANKINGS,
    Call,
    Role,
    describe,
    dtype_name,
    operators_with,
)
from reviewer.converters.ranges import Input, is_capped, largest, model_inputs
from reviewer.converters.signatures import contexts
from reviewer.converters.values import mentions, spelling, tracing, uses, values

from .._destinations import End, destinations, indexed_by
from ._origins import Origin, origins
from ._widening import follows_a_partner, narrow_dtype, result, widen

_INT64_INDICES = {Framework.ONEFLOW, Framework.ONNX, Framework.PADDLE, Framework.PYTORCH}
# Indices arrive as floats, so a cast to int32 narrows nothing.
_FLOAT_INDICES = {
    Framework.CAFFE,
    Framework.COREML,
    Framework.DARKNET,
    Framework.KERAS,
    Framework.MXNET,
}
# Each node says which integer type its sizes have.
_DECLARED_SIZES = {Framework.TENSORFLOW, Framework.TFLITE}
# A search of the text for these finds the unsigned types too.
_SIGNED = ("int32", "int16", "int8")


def _narrow_calls(module: Module) -> Iterator[ast.Call]:
    if not any(word in module.source.text for word in (*_SIGNED, "shape_of", *RANKINGS)):
        return
    if (converter := frontend(module)) is None:
        return
    looked_up = [module.syntax.parent(each) for each in module.names.calls("get_relay_op")]
    for node in [*module.names.calls(*operators_with(Role.DTYPE), *NARROW_INTEGERS), *looked_up]:
        if isinstance(node, ast.Call) and _is_narrow(describe(Term(module, node)), converter):
            yield node


def _is_narrow(call: Call, converter: Frontend) -> bool:
    has_float_indices = bool(converter.frameworks & _FLOAT_INDICES)
    if call.dtype or not call.ir or has_float_indices:
        bits = NARROW_INTEGERS.get(dtype_name(call.dtype) or "", 64)
        return bits < (32 if has_float_indices else 64)
    is_shape = (call.ir, call.name, *converter.frameworks) == (IR.RELAY, "shape_of", Framework.ONNX)
    return (call.name in RANKINGS or is_shape) and not unpacks_arguments(call.node)


@rule(
    "int32-index",
    on=_narrow_calls,
    bad=[
        Example(
            """
            from tvm import relay

            def convert_lookup(inputs, input_types):
                rows = inputs[1]
                if input_types[1] != "int32":
                    rows = relay.cast(rows, "int32")
                return relay.take(inputs[0], rows, axis=0)
            """,
            fixed="""
            from tvm import relay

            def convert_lookup(inputs, input_types):
                rows = inputs[1]
                if input_types[1] != "int64":
                    rows = relay.cast(rows, "int64")
                return relay.take(inputs[0], rows, axis=0)
            """,
        ),
        Example(
            """
            from torch import fx
            from tvm import relax

            def convert_order(env, node: fx.Node):
                return relax.op.argsort(env[node.args[0]], axis=-1)
            """,
            fixed="""
            from torch import fx
            from tvm import relax

            def convert_order(env, node: fx.Node):
                return relax.op.argsort(env[node.args[0]], axis=-1, dtype="int64")
            """,
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay

            def convert_dequantize(inputs, input_types):
                offset = relay.cast(inputs[2], "int32")
                return relay.qnn.op.dequantize(inputs[0], inputs[1], offset)

            def convert_first_row(inputs, input_types):
                return relay.take(inputs[0], relay.const(0, "int32"), axis=0)
            """
        ),
    ],
)
def int32_index(node: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter narrows an index, size or shape from the model to int32, or to less.

    ## Why it matters

    PyTorch and ONNX keep indices and sizes in int64. In int32 a large value wraps around without
    an error, and the largest int64, which exporters write for "slice to the end", becomes -1.
    An int32 output also fails TVM's type check as soon as the model combines it with an int64.
    Int16 wraps around at 32,768 and int8 at 128. An unsigned type wraps every negative index.

    The rule follows each hard-coded integer type of 8, 16 or 32 bits (`cast`, `astype`, `const`,
    `dtype=`, `np.int16(...)`) back to where the value comes from and on to where it goes. It
    reports a value from the model that an operator takes as an index or a shape, and a size or an
    index that becomes the converter's output. That includes `topk` and `argsort` left at their
    int32 default where the framework gives int64, and Relay's `shape_of` for ONNX.

    It does not report:

    - literals, counters, quantised values, and casts or counts of floats, booleans or a mask;
    - values that reach an operator that needs int32, such as non-maximum suppression;
    - 8 bits for quantised data that indexes a lookup table, unlike the rows of a model's tensor;
    - a dtype that the model asked for, or that comes with a warning;
    - a value that fits, after `mod`, `bitwise_and` or `minimum` with a small enough number;
    - a cast after a test against the dtype's limit, or against any smaller bound on the value or
      on the size of the tensor that it indexes;
    - 32 bits in frameworks whose indices are floats, such as MXNet and Caffe;
    - 32 bits for a TensorFlow or TFLite index, unless a test shows that the converter admits int64;
    - NumPy values that stay out of the graph, and code that is not a converter;
    - operators that give int32 and take no dtype, such as Relay's `argmax` and `unique`. No code
      asks for int32 there, and a probe shows the wrong dtype.

    ## Fix

    The fix writes int64, there and in the comparison that guards the cast. Operators reject mixed
    dtypes, so it also widens the constants and shapes that the value is combined with; when one of
    those is out of its reach, there is no fix. Nor is there in a helper that another caller uses
    for something else, or for a size that a Relay converter outputs, which other converters
    combine with int32 constants. The fix is unsafe because the graph's dtypes change.
    """
    for term in contexts(Term(module, node)):
        if finding := _finding(term):
            yield finding
            return


def _finding(term: Term) -> Finding | None:
    call = describe(term)
    finding = _narrowing(call)
    return finding if finding and not _is_subordinate(call) and not _is_deliberate(call) else None


def _is_reported(cast: Term) -> bool:
    converter = frontend(cast.module)
    return bool(converter and _is_narrow(describe(cast), converter) and _finding(cast))


def _widen_for_every_caller(module: Module, node: ast.Call) -> Fix:
    for call in map(describe, contexts(Term(module, node))):
        if call.term.caller and not _narrowing(call):
            dtype = narrow_dtype(call)
            raise NoFix(f"`{call.term.caller.code}` runs this code too, and may need {dtype}.")
    return widen(module, node, _is_reported)


def _narrowing(call: Call) -> Finding | None:
    frameworks = converter.frameworks if (converter := frontend(call.term.module)) else frozenset()
    ends = destinations(value) if (value := result(call)) else {}
    if End.NEEDS_INT32 in ends or ends.keys().isdisjoint([End.OUTPUT, End.INDEX]):
        return None
    origin = set(origins(call.term))
    if not origin or Origin.NOT_AN_INTEGER in origin:
        return None
    fix = partial(_widen_for_every_caller, call.term.module, call.node)
    if End.OUTPUT in ends and (message := _wrong_output(call, origin, frameworks)):
        if frameworks & _DECLARED_SIZES:
            return Finding(call.node, message, _no_fixed_dtype)
        is_relay_size = _is_size(call, origin) and call.ir is not IR.RELAX
        return Finding(call.node, message, _meets_int32_constants if is_relay_size else fix)
    if End.INDEX in ends and _narrows_index(call, End.TENSOR in ends, frameworks):
        dtype = narrow_dtype(call)
        wrapping = "large or negative" if dtype.startswith("u") else "large"
        return Finding(
            call.node,
            f"This value from the model is narrowed to {dtype} before `{ends[End.INDEX]}` uses "
            f"it as an index or size, so a {wrapping} one wraps around. Use int64.",
            fix,
        )
    return None


def _wrong_output(call: Call, origin: set[Origin], frameworks: frozenset[Framework]) -> str | None:
    """The message, if the model expects another dtype from this converter."""
    source = " and ".join(sorted(each.value for each in frameworks)) or "the model"
    dtype, gives_int64 = narrow_dtype(call), frameworks <= _INT64_INDICES
    if call.dtype is None:
        if frameworks and gives_int64:
            return (
                f"`{call.name}` returns int32 by default, but {source} gives int64. "
                'Pass `dtype="int64"`.'
            )
    elif origin == {Origin.INDEX} and gives_int64:
        return f"These indices are output as {dtype}, but {source} gives int64. Use int64."
    elif _is_size(call, origin) and frameworks & _DECLARED_SIZES:
        return (
            f"This size is output as {dtype} even when the {source} node asks for int64. "
            "Use the node's `out_type`."
        )
    elif _is_size(call, origin) and gives_int64 and Framework.PADDLE not in frameworks:
        return f"This size is output as {dtype}, but {source} gives int64. Use int64."
    return None


def _is_size(call: Call, origin: set[Origin]) -> bool:
    return origin == {Origin.SIZE} and call.name in CASTS | CONSTANTS | GIVE_SIZES


def _narrows_index(call: Call, becomes_tensor: bool, frameworks: frozenset[Framework]) -> bool:
    if call.name in RANKINGS or call.dtype is None:  # These indices are not the model's.
        return False
    if not call.ir and not becomes_tensor and mentions(call.term, _is_numpy):
        return False
    # These have int32 indices unless the converter admits more.
    is_as_declared = frameworks & _DECLARED_SIZES and _bits(call) == 32
    return not is_as_declared or bool(find_condition(call.term, _names, _is_int64))


def _is_subordinate(call: Call) -> bool:
    """Whether a constant is narrow only to match something else."""
    if call.name not in CONSTANTS:
        return False
    users = (each.term.at(each.user) for each in uses(call.term) if isinstance(each.user, ast.Call))
    is_argument = any(dtype_name(describe(each).dtype) for each in users)
    return is_argument or bool(follows_a_partner(call.term))


def _bits(call: Call) -> int:
    return NARROW_INTEGERS.get(narrow_dtype(call), 64)


def _is_deliberate(call: Call) -> bool:
    """Whether the code has looked at the dtype or the range, or warns of what it does."""
    term, bits = call.term, _bits(call)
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
    is_range = mentions(test, _LimitOf(narrow)) and not mentions(test, _is_int64)
    return is_range and place is not Place.NESTED


def _names(condition: Condition, question: Callable[[Value], bool]) -> bool:
    return mentions(condition.test, question)


def _is_numpy(value: Value) -> bool:
    name = describe(value.term).name if value.kind is Kind.CALL else ""
    return value.kind is Kind.ARRAY or (name.startswith("numpy.") and name != "numpy.dtype")


def _is_dtype(value: Value) -> bool:
    is_function = value.kind in (Kind.CALL, Kind.OTHER)  # As `int` is.
    return not is_function and vocabulary.NUMBER_TYPE.fits(spelling(value))


def _is_int64(value: Value) -> bool:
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


def _meets_int32_constants() -> Fix:
    raise NoFix(
        "Other converters do arithmetic on sizes with int32 constants, and must change too."
    )


def _no_fixed_dtype() -> Fix:
    raise NoFix("The right dtype differs from node to node.")
