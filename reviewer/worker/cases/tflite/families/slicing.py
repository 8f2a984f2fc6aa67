"""Operators that take parts of a tensor, or join tensors."""

from __future__ import annotations

from ..activations import perhaps_unfused
from ..draw import Draw
from ..model import Model, Operator, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    any_kind,
    constant,
    data,
    index_type,
    kind,
    operand,
    parameter,
    result,
    result_like,
)
from ..registry import generates

_RANKS = (2, 1, 2, 3, 3, 4, 5)


@generates("SLICE")
def slice_(draw: Draw) -> Model:
    shape, dtype = draw.shape("x", _RANKS), index_type(draw)
    x = data(draw, any_kind(draw, "bool"), shape)
    begin = [draw.size(f"begin {n}", 0, size - 1, min(size - 1, 1)) for n, size in enumerate(shape)]
    sizes = [
        -1 if draw.flag(f"size {n}.open", 3) else draw.size(f"size {n}", 1, size - begin[n])
        for n, size in enumerate(shape)
    ]
    inputs = [x, parameter(draw, "begin", begin, dtype), constant("size", sizes, dtype)]
    return model_of(Operator("SLICE", inputs, [result_like(x)]))


def _with_size(shape: tuple[int, ...], axis: int, size: int) -> list[int]:
    sizes = list(shape)
    sizes[axis] = size
    return sizes


def _parts(x: Tensor, count: int) -> list[Tensor]:
    return [result_like(x, f"y{n}") for n in range(count)]


@generates("SPLIT")
def split(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [2, 1, 2, 3])
    axis = draw.axis("axis", len(shape))
    x = data(draw, any_kind(draw), _with_size(shape, axis, count * draw.length("part", 1, 3)))
    options = table("SplitOptions", numSplits=count)
    return model_of(
        Operator("SPLIT", [parameter(draw, "axis", axis), x], _parts(x, count), options)
    )


@generates("SPLIT_V")
def split_v(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [3, 1, 2, 2, 3])
    axis = draw.axis("axis", len(shape))
    sizes = [draw.length(f"part {n}", 1, 3, 1 + n) for n in range(count)]
    x = data(draw, any_kind(draw), _with_size(shape, axis, sum(sizes)))
    if draw.flag("open part", 4):
        sizes[draw.size("open place", 0, count - 1)] = -1
    inputs = [x, parameter(draw, "sizes", sizes, one_in=3), parameter(draw, "axis", axis)]
    options = table("SplitVOptions", numSplits=count)
    return model_of(Operator("SPLIT_V", inputs, _parts(x, count), options))


@generates("UNPACK")
def unpack(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [2, 1, 2, 3])
    axis = draw.axis("axis", len(shape))
    dtype = kind(draw, "int32", "bool", "qint8", "quint8", floats=6)
    x = data(draw, dtype, _with_size(shape, axis, count))
    options = table("UnpackOptions", num=count, axis=axis)
    return model_of(Operator("UNPACK", [x], _parts(x, count), options))


@generates("PACK")
def pack(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 0, 1, 2, 3]), draw.integer("operands", [2, 1, 2, 3])
    dtype, axis = any_kind(draw), draw.axis("axis", len(shape) + 1)
    inputs = [operand(draw, "x0", dtype, shape, one_in=12)]
    for n in range(1, count):
        shared = inputs[0].quantization
        inputs.append(operand(draw, f"x{n}", dtype, shape, one_in=3, quantization=shared))
    options = table("PackOptions", valuesCount=count, axis=axis)
    return model_of(Operator("PACK", inputs, [result_like(inputs[0])], options))


@generates("CONCATENATION")
def concatenation(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("operands", [2, 1, 2, 3])
    dtype = kind(draw, *QUANTIZED, "quint8", "int32", "int64", "bool", floats=5)
    axis = draw.axis("axis", len(shape))
    # Only the older, unsigned scheme lets the operands have scales of their own.
    rescales = dtype == "quint8" and draw.flag("own scales")
    inputs: list[Tensor] = []
    for n in range(count):
        sizes = _with_size(shape, axis, draw.length(f"part {n}", 1, 3, 1 + n))
        shared = inputs[0].quantization if inputs and not rescales else None
        one_in = 3 if n else 12
        inputs.append(operand(draw, f"x{n}", dtype, sizes, one_in=one_in, quantization=shared))
    y = result(dtype) if rescales else result_like(inputs[0])
    options = table("ConcatenationOptions", axis=axis)
    model = model_of(Operator(draw.operator, inputs, [y], options), steps=int(rescales))
    return perhaps_unfused(draw, model, ["RELU", "RELU_N1_TO_1"], 8)
