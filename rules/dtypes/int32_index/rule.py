from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    IR,
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    NoFix,
    frontend,
    guards,
    last_name,
    per_module,
    per_node,
    rule,
    unpacks_arguments,
)

from .._operators import (
    CASTS,
    CONSTANTS,
    DTYPE_POSITION,
    GIVE_SIZES,
    RANKINGS,
    Call,
    describe,
    dtype_literal,
)
from ._destinations import Destinations, returned_by_topk
from ._origins import Origin, origins
from ._widening import follows_a_partner, widen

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

_CALLEES = {name.removeprefix("numpy.") for name in DTYPE_POSITION}
_INT32_BY_DEFAULT = RANKINGS | {"shape_of"}
_INT32_RANGE = re.compile(r"int32|214748364[78]|2 \*\* 31|1 << 31", re.IGNORECASE)
_ABOUT_DTYPE = re.compile(rf"{_INT32_RANGE.pattern}|int\d|float|bool|'u?int'", re.IGNORECASE)


def _int32_calls(module: Module) -> Iterator[ast.Call]:
    if not any(word in module.source.text for word in ("int32", *_INT32_BY_DEFAULT)):
        return
    converter = frontend(module)
    if converter is None or converter.frameworks & _FLOAT_INDICES:
        return
    looked_up = [module.syntax.parent(each) for each in module.names.calls("get_relay_op")]
    defaulting = {*module.names.calls(*_INT32_BY_DEFAULT), *looked_up}
    for node in [*module.names.calls(*_CALLEES), *looked_up]:
        if isinstance(node, ast.Call) and (node in defaulting or _mentions_int32(module, node)):
            yield from [node] if _is_int32(module, node) else []


def _mentions_int32(module: Module, node: ast.Call) -> bool:
    """A quick test, which spares most calls the work of finding out what they call."""
    last = [*node.args[-1:], *(each.value for each in node.keywords if each.arg == "dtype")]
    return any(dtype_literal(module, each) == "int32" for each in last)


def _is_int32(module: Module, node: ast.Call) -> bool:
    call = describe(module, node)
    if call.dtype is not None:
        return dtype_literal(module, call.dtype) == "int32"
    is_onnx = (converter := frontend(module)) and converter.frameworks == {Framework.ONNX}
    is_shape = bool(is_onnx) and (call.ir, call.name) == (IR.RELAY, "shape_of")
    return call.is_operator and (call.name in RANKINGS or is_shape) and not unpacks_arguments(node)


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

    - literals, counters, quantised values, and casts of floats or booleans;
    - values that reach an operator that needs int32, such as non-maximum suppression;
    - int32 that the model asked for, that follows a range check, or that comes with a warning;
    - frameworks whose indices are floats, such as MXNet and Caffe;
    - NumPy values that stay out of the graph, and code that is not a converter.

    ## Fix

    The fix writes int64, there and in the comparison that guards the cast. Operators reject mixed
    dtypes, so it also widens the constants and shapes that the value is combined with; when one of
    those is out of its reach, there is no fix. Nor is there for a size that a Relay converter
    outputs, which other converters combine with int32 constants. The fix is unsafe because the
    graph's dtypes change.
    """
    converter = frontend(module)
    frameworks = converter.frameworks if converter else frozenset()
    call = describe(module, node)
    origin = _origin(module, call)
    if not origin or Origin.NOT_AN_INTEGER in origin or _is_deliberate(module, call):
        return
    destinations = Destinations(module, call)
    if destinations.needed_by or _is_subordinate(module, call, destinations):
        return
    if destinations.is_output and (message := _wrong_output(call, origin, frameworks)):
        if frameworks & _DECLARED_SIZES:
            yield Finding(node, message, _no_fixed_dtype)
        elif _is_size(call, origin) and call.ir is not IR.RELAX:
            yield Finding(node, message, _meets_int32_constants)
        else:
            yield Finding(node, message, lambda: widen(module, call))
    elif destinations.index_of and _narrows_index(module, call, destinations, frameworks):
        yield Finding(
            node,
            f"This value from the model is narrowed to int32 before `{destinations.index_of}` uses "
            "it as an index or size, so a large one wraps around. Use int64.",
            lambda: widen(module, call),
        )


def _origin(module: Module, call: Call) -> set[Origin]:
    if call.name == "cumsum":  # Counting a mask's true values makes indices of booleans.
        return {Origin.MODEL}
    if call.name == "topk" and returned_by_topk(call) not in ("both", "indices"):
        return set()
    return origins(module, call.node)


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


def _narrows_index(
    module: Module, call: Call, destinations: Destinations, frameworks: frozenset[Framework]
) -> bool:
    if call.name in RANKINGS or call.dtype is None:  # The converter's own, unseen by the model.
        return False
    if _is_numpy(call) and not destinations.becomes_tensor:
        return False
    if frameworks & _DECLARED_SIZES:  # These have int32 indices unless the converter admits more.
        function = module.syntax.function(call.node)
        return function is not None and "int64" in module.code(function).lower()
    return True


def _is_numpy(call: Call) -> bool:
    if call.name == "astype" and not call.is_operator:
        methods = (n.func for n in ast.walk(call.positional[0]) if isinstance(n, ast.Call))
        return any(last_name(each) in ("numpy", "asnumpy", "array", "asarray") for each in methods)
    return call.name.startswith("numpy.")


def _is_subordinate(module: Module, call: Call, destinations: Destinations) -> bool:
    """Whether a constant is int32 only to match something else."""
    if call.name not in CONSTANTS:
        return False
    parent = module.syntax.parent(call.node)
    outer = module.syntax.parent(parent) if isinstance(parent, ast.keyword) else parent
    if isinstance(outer, ast.Call) and dtype_literal(module, describe(module, outer).dtype):
        return True
    return follows_a_partner(module, destinations)


def _is_deliberate(module: Module, call: Call) -> bool:
    """Whether the code has looked at the dtype or the range, or warns of what it does."""
    around = set(module.syntax.ancestors(call.node))
    for test, holds, owner in guards(module, call.node):
        match test:
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as comparison], [right]):
                dtype = dtype_literal(module, right) or dtype_literal(module, left)
                is_equal = isinstance(comparison, ast.Eq) == holds
                if (dtype, is_equal) in (("int32", False), ("int64", True)):
                    continue
        written = _written(module, test)
        if owner in around:
            if _ABOUT_DTYPE.search(written) and not written.startswith("isinstance("):
                return True
        elif _INT32_RANGE.search(written) and "int64" not in written.lower():
            return True
    block = module.syntax.block(module.syntax.statement(call.node))
    return block[0] in _blocks_that_warn(module)


@per_node
def _written(module: Module, test: ast.expr) -> str:
    return ast.unparse(test)


@per_module
def _blocks_that_warn(module: Module) -> set[ast.stmt]:
    """The first statement of each block that has a warning about 32 bits."""
    statements = map(module.syntax.parent, module.names.calls("warn", "warning"))
    warnings = (each for each in statements if isinstance(each, ast.Expr))
    return {module.syntax.block(each)[0] for each in warnings if "32" in module.code(each)}


def _meets_int32_constants() -> Fix:
    raise NoFix(
        "Other converters do arithmetic on sizes with int32 constants, and must change too."
    )


def _no_fixed_dtype() -> Fix:
    raise NoFix("The right dtype differs from node to node.")
