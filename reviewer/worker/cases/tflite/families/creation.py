"""Operators that make a tensor from a shape or a few scalars, or that give a shape."""

from __future__ import annotations

from ..draw import Draw
from ..model import Model, Operator, model_of, table, tensor_type
from ..operands import (
    any_kind,
    broadcast_shapes,
    constant,
    data,
    given,
    index_type,
    kind,
    operand,
    parameter,
    perhaps_empty,
    result,
    result_like,
)
from ..registry import generates


@generates("SHAPE")
def shape(draw: Draw) -> Model:
    x, output = data(draw, any_kind(draw), draw.shape("x")), index_type(draw, "output type")
    options = table("ShapeOptions", outType=tensor_type(output))
    return model_of(Operator("SHAPE", [x], [result(output)], options))


@generates("RANK")
def rank(draw: Draw) -> Model:
    x = data(draw, any_kind(draw), draw.shape("x"))
    return model_of(Operator("RANK", [x], [result("int32")]))


@generates("BROADCAST_ARGS")
def broadcast_args(draw: Draw) -> Model:
    dtype = index_type(draw, "dtype")
    first, second = broadcast_shapes(draw, "ab", draw.shape("y", [3, 1, 2, 3, 4]))
    a, b = (
        given(draw, "a", first or [1], dtype, one_in=6),
        given(draw, "b", second or [1], dtype, one_in=3),
    )
    return model_of(Operator(draw.operator, [a, b], [result(dtype)]))


@generates("ZEROS_LIKE")
def zeros_like(draw: Draw) -> Model:
    x = data(draw, kind(draw, "int32", "int64"), perhaps_empty(draw, draw.shape("x")))
    return model_of(Operator(draw.operator, [x], [result_like(x)]))


@generates("FILL")
def fill(draw: Draw) -> Model:
    dims = parameter(draw, "dims", draw.shape("y", [2, 1, 3, 4]), index_type(draw), one_in=3)
    dtype = kind(draw, "int32", "int64", "bool", "float16", floats=3)
    value = operand(draw, "value", dtype, (), one_in=4)
    return model_of(Operator("FILL", [dims, value], [result(dtype)]))


@generates("RANGE")
def range_(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int32", "int32", "int64", floats=3)
    # Quarters add up exactly, so the length does not depend on rounding.
    unit = 0.25 if dtype == "float32" else 1
    steps = draw.choice("delta", [2, 1, 3, -1, -2, -3])
    start = draw.choice("start", [1, 0, -5, 7])
    short = draw.size("short by", 0, abs(steps) - 1, 0) * (1 if steps > 0 else -1)
    limit = start + steps * (0 if draw.flag("empty", 20) else draw.length("length", 1, 6))
    limit -= short * (limit != start)
    late = draw.choice("runtime", ["limit", "none", "none", "start", "delta", "all"])
    inputs = [
        constant(name, unit * value, dtype)._replace(is_constant=late not in (name, "all"))
        for name, value in (("start", start), ("limit", limit), ("delta", steps))
    ]
    return model_of(Operator("RANGE", inputs, [result(dtype)]))


@generates("ONE_HOT")
def one_hot(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int64", "bool", "int8", "uint8", floats=5)
    sizes, depth = draw.shape("indices", [1, 0, 1, 2, 2, 3]), draw.length("depth", 1, 5, 4)
    # An index that is out of range is specified to select nothing.
    span = (-1, depth) if draw.flag("out of range", 3) else (0, depth - 1)
    indices = operand(draw, "indices", index_type(draw), sizes, span, one_in=24)
    on, off = (1, 0) if dtype == "bool" or not draw.flag("other values") else (5, 2)
    half = 0.5 * (dtype == "float32" and on != 1)
    values = [parameter(draw, "on", on + half, dtype), constant("off", off - half, dtype)]
    options = table("OneHotOptions", axis=draw.choice("axis", [-1, *range(len(sizes) + 1)]))
    inputs = [indices, parameter(draw, "depth", depth), *values]
    return model_of(Operator("ONE_HOT", inputs, [result(dtype)], options))
