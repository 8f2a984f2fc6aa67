from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term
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
    per_module,
    rule,
    unpacks_arguments,
)
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.operators import (
    CASTS,
    CONSTANTS,
    GIVE_SIZES,
    RANKINGS,
    Call,
    Role,
    describe,
    dtype_name,
    operators_with,
)
from reviewer.converters.signatures import contexts
from reviewer.converters.values import mentions, spelling, uses

from .._destinations import End, destinations
from ._origins import Origin, origins
from ._widening import follows_a_partner, result, widen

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
# A dtype, and whether a test found it equal.
_ADMITS_INT64 = {("int32", False), ("int64", True)}


def _int32_calls(module: Module) -> Iterator[ast.Call]:
    if not any(word in module.source.text for word in ("int32", "shape_of", *RANKINGS)):
        return
    converter = frontend(module)
    if converter is None or converter.frameworks & _FLOAT_INDICES:
        return
    looked_up = [module.syntax.parent(each) for each in module.names.calls("get_relay_op")]
    for node in [*module.names.calls(*operators_with(Role.DTYPE)), *looked_up]:
        if isinstance(node, ast.Call) and _is_int32(describe(Term(module, node)), converter):
            yield node


def _is_int32(call: Call, converter: Frontend) -> bool:
    if call.dtype or not call.ir:
        return dtype_name(call.dtype) == "int32"
    is_shape = (call.ir, call.name, *converter.frameworks) == (IR.RELAY, "shape_of", Framework.ONNX)
    return (call.name in RANKINGS or is_shape) and not unpacks_arguments(call.node)


@rule(
    "int32-index",
    on=_int32_calls,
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
    """A converter narrows an index, size or shape from the model to int32.

    ## Why it matters

    PyTorch and ONNX keep indices and sizes in int64. In int32 a large value wraps around without
    an error, and the largest int64, which exporters write for "slice to the end", becomes -1.
    An int32 output also fails TVM's type check as soon as the model combines it with an int64.

    The rule follows each hard-coded int32 (`cast`, `astype`, `const`, `dtype=`) back to where the
    value comes from and on to where it goes. It reports a value from the model that an operator
    takes as an index or a shape, and a size or an index that becomes the converter's output. That
    includes `topk` and `argsort` left at their int32 default where the framework gives int64,
    and Relay's `shape_of` for ONNX.

    It does not report:

    - literals, counters, quantised values, and casts or counts of floats, booleans or a mask;
    - values that reach an operator that needs int32, such as non-maximum suppression;
    - int32 that the model asked for, that follows a range check, or that comes with a warning;
    - frameworks whose indices are floats, such as MXNet and Caffe;
    - a TensorFlow or TFLite index, unless a test shows that the converter admits int64;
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
    return finding if finding and not _is_subordinate(call) and not _is_deliberate(term) else None


def _is_reported(cast: Term) -> bool:
    return dtype_name(describe(cast).dtype) == "int32" and _finding(cast) is not None


def _widen_for_every_caller(module: Module, node: ast.Call) -> Fix:
    for call in map(describe, contexts(Term(module, node))):
        if call.term.caller and not _narrowing(call):
            raise NoFix(f"`{call.term.caller.code}` runs this code too, and may need int32.")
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
        return Finding(
            call.node,
            f"This value from the model is narrowed to int32 before `{ends[End.INDEX]}` uses "
            "it as an index or size, so a large one wraps around. Use int64.",
            fix,
        )
    return None


def _wrong_output(call: Call, origin: set[Origin], frameworks: frozenset[Framework]) -> str | None:
    """The message, if the model expects something else than int32 from this converter."""
    source = " and ".join(sorted(each.value for each in frameworks)) or "the model"
    gives_int64 = frameworks <= _INT64_INDICES
    if call.dtype is None:
        if frameworks and gives_int64:
            return (
                f"`{call.name}` returns int32 by default, but {source} gives int64. "
                'Pass `dtype="int64"`.'
            )
    elif origin == {Origin.INDEX} and gives_int64:
        return f"These indices are output as int32, but {source} gives int64. Use int64."
    elif _is_size(call, origin) and frameworks & _DECLARED_SIZES:
        return (
            f"This size is output as int32 even when the {source} node asks for int64. "
            "Use the node's `out_type`."
        )
    elif _is_size(call, origin) and gives_int64 and Framework.PADDLE not in frameworks:
        return f"This size is output as int32, but {source} gives int64. Use int64."
    return None


def _is_size(call: Call, origin: set[Origin]) -> bool:
    return origin == {Origin.SIZE} and call.name in CASTS | CONSTANTS | GIVE_SIZES


def _narrows_index(call: Call, becomes_tensor: bool, frameworks: frozenset[Framework]) -> bool:
    if call.name in RANKINGS or call.dtype is None:  # The converter's own, unseen by the model.
        return False
    if not call.ir and not becomes_tensor and mentions(call.term, _is_numpy):
        return False
    # These have int32 indices unless the converter admits more.
    return not frameworks & _DECLARED_SIZES or bool(find_condition(call.term, _names, _is_int64))


def _is_subordinate(call: Call) -> bool:
    """Whether a constant is int32 only to match something else."""
    if call.name not in CONSTANTS:
        return False
    users = (each.term.at(each.user) for each in uses(call.term) if isinstance(each.user, ast.Call))
    is_argument = any(dtype_name(describe(each).dtype) for each in users)
    return is_argument or bool(follows_a_partner(call.term))


def _is_deliberate(term: Term) -> bool:
    """Whether the code has looked at the dtype or the range, or warns of what it does."""
    blocks = (module.syntax.block(module.syntax.statement(node)) for module, node in term.places)
    warns = any(each[0] in _blocks_that_warn(term.module) for each in blocks)
    return warns or bool(find_condition(term, _excuses, None))


def _excuses(condition: Condition, _: None) -> bool:
    test, holds, place = condition
    match (found := source(test)).node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [right]):
            dtype = dtype_name(found.at(right)) or dtype_name(found.at(left))
            if (dtype, isinstance(comparison, ast.Eq) == holds) in _ADMITS_INT64:
                return False
    if place is Place.AROUND and not tested_classes(test) and mentions(test, _is_dtype):
        return True
    is_range = mentions(test, _is_int32_limit) and not mentions(test, _is_int64)
    return is_range and place is not Place.NESTED


def _names(condition: Condition, question: Callable[[Value], bool]) -> bool:
    return mentions(condition.test, question)


def _is_numpy(value: Value) -> bool:
    is_call = value.kind is Kind.CALL
    return value.kind is Kind.ARRAY or (is_call and describe(value.term).name.startswith("numpy."))


def _is_dtype(value: Value) -> bool:
    is_function = value.kind in (Kind.CALL, Kind.OTHER)  # As `int` is.
    return not is_function and vocabulary.NUMBER_TYPE.fits(spelling(value))


def _is_int64(value: Value) -> bool:
    return "int64" in spelling(value).lower()


def _is_int32_limit(value: Value) -> bool:
    is_number = value.kind is Kind.LITERAL and value.key in (31, 2**31 - 1, 2**31)
    return is_number or "int32" in spelling(value).lower()


@per_module
def _blocks_that_warn(module: Module) -> set[ast.stmt]:
    """The first statement of each block that has a warning about 32 bits."""
    calls = module.names.calls("warn", "warning")
    fitting = (each for each in calls if mentions(Term(module, each), _says_32))
    return {module.syntax.block(module.syntax.statement(each))[0] for each in fitting}


def _says_32(value: Value) -> bool:
    return "32" in spelling(value)


def _meets_int32_constants() -> Fix:
    raise NoFix(
        "Other converters do arithmetic on sizes with int32 constants, and must change too."
    )


def _no_fixed_dtype() -> Fix:
    raise NoFix("The right dtype differs from node to node.")
