import ast
from collections.abc import Callable, Iterator
from functools import partial

from reviewer.analysis.conditions import Condition, find_condition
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
    rule,
    unpacks_arguments,
)
from reviewer.converters.kinds import Kind, Value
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
from reviewer.converters.signatures import contexts
from reviewer.converters.values import mentions, uses

from .._destinations import End, destinations
from ._intent import bits_of, is_deliberate, is_int64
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
    return finding if finding and not _is_subordinate(call) and not is_deliberate(call) else None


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
    is_as_declared = frameworks & _DECLARED_SIZES and bits_of(call) == 32
    return not is_as_declared or bool(find_condition(call.term, _names, is_int64))


def _is_subordinate(call: Call) -> bool:
    """Whether a constant is narrow only to match something else."""
    if call.name not in CONSTANTS:
        return False
    users = (each.term.at(each.user) for each in uses(call.term) if isinstance(each.user, ast.Call))
    is_argument = any(dtype_name(describe(each).dtype) for each in users)
    return is_argument or bool(follows_a_partner(call.term))


def _names(condition: Condition, question: Callable[[Value], bool]) -> bool:
    return mentions(condition.test, question)


def _is_numpy(value: Value) -> bool:
    name = describe(value.term).name if value.kind is Kind.CALL else ""
    return value.kind is Kind.ARRAY or (name.startswith("numpy.") and name != "numpy.dtype")


def _meets_int32_constants() -> Fix:
    raise NoFix(
        "Other converters do arithmetic on sizes with int32 constants, and must change too."
    )


def _no_fixed_dtype() -> Fix:
    raise NoFix("The right dtype differs from node to node.")
