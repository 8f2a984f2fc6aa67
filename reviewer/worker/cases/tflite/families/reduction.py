"""Operators that combine the elements along some axes."""

from __future__ import annotations

import numpy as np

from ..draw import Draw
from ..model import Model, Operator, Tensor, model_of, table, tensor_type
from ..operands import (
    QUANTIZED,
    data,
    index_type,
    kind,
    mapped,
    parameter,
    result,
    result_like,
)
from ..registry import generates

_RANKS = (3, 1, 2, 2, 3, 4, 4, 5)


def _axes(draw: Draw, rank: int) -> Tensor:
    form = draw.choice("axes", ["list"] * 8 + ["scalar"] * 3 + ["repeated"])
    if form == "scalar":
        return parameter(draw, "axis", draw.axis("axis", rank))
    count = draw.integer("axis count", [n for n in (1, 1, 2, 2, 3, 4) if n <= rank])
    first = draw.choice("first axis", range(rank))
    others = draw.random("axes").sample([n for n in range(rank) if n != first], count - 1)
    axes = [n - rank * draw.flag(f"axis {i}.negative", 3) for i, n in enumerate([first, *others])]
    if form == "repeated":
        axes.append(axes[0])
    return parameter(draw, "axes", axes)


def _reduced(draw: Draw, x: Tensor, y: Tensor, steps: int = 0) -> Model:
    axes, keeps = _axes(draw, x.value.ndim), draw.flag("keep dims")
    is_bare = not keeps and draw.flag("no options", 4)
    options = None if is_bare else table("ReducerOptions", keepDims=keeps)
    # The kernel takes an axis twice, but TensorFlow does not.
    is_repeated = np.unique(axes.value).size < axes.value.size
    operator = Operator(draw.operator, [x, axes], [y], options)
    return model_of(operator, steps=steps, is_optional=is_repeated)


@generates("SUM", "MEAN")
def total(draw: Draw) -> Model:
    dtype = kind(draw, *QUANTIZED, "int32", "int64", floats=5)
    x = data(draw, dtype, draw.shape("x", _RANKS))
    keeps_scale = draw.operator == "MEAN" and x.quantization and draw.flag("same scale", 3)
    return _reduced(draw, x, result_like(x) if keeps_scale else result(dtype), steps=1)


@generates("REDUCE_MAX", "REDUCE_MIN")
def extremum(draw: Draw) -> Model:
    x = data(draw, kind(draw, *QUANTIZED, "int32", "int64", floats=5), draw.shape("x", _RANKS))
    return _reduced(draw, x, result_like(x))


@generates("REDUCE_PROD")
def product(draw: Draw) -> Model:
    dtype = kind(draw, "qint8", "qint8", "int32", "int64", floats=4)
    x = data(draw, dtype, draw.shape("x", [2, 1, 2, 3]), (-2, 2))
    # No factor is near zero, and 2 to the number of elements fits an int32.
    x = mapped(x, lambda v: np.where(abs(v) < 0.5, 1, v))
    return _reduced(draw, x, result(dtype), steps=1)


@generates("REDUCE_ALL", "REDUCE_ANY")
def logical(draw: Draw) -> Model:
    x, chance = data(draw, "bool", draw.shape("x", _RANKS)), draw.random("exceptions")
    # Make exceptions rare. With even odds, nearly every result would be the same.
    is_rare = np.reshape([chance.random() < 0.2 for _ in range(x.value.size)], x.shape)
    x = mapped(x, lambda _: is_rare ^ (draw.operator == "REDUCE_ALL"))
    return _reduced(draw, x, result("bool"))


@generates("ARG_MAX", "ARG_MIN")
def arg_extremum(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32", "qint8", "quint8", floats=7), draw.shape("x", _RANKS)
    x, axis = data(draw, dtype, shape, distinct=True), draw.axis("axis", len(shape))
    place = parameter(
        draw, "axis", [axis] if draw.flag("axis in a list", 4) else axis, index_type(draw)
    )
    output = draw.choice("output type", ["int64", "int64", "int32"])
    name = "ArgMaxOptions" if draw.operator == "ARG_MAX" else "ArgMinOptions"
    options = table(name, outputType=tensor_type(output))
    return model_of(Operator(draw.operator, [x, place], [result(output)], options))


@generates("CUMSUM")
def cumsum(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32", "int64"), draw.shape("x", _RANKS)
    inputs = [data(draw, dtype, shape), parameter(draw, "axis", draw.axis("axis", len(shape)))]
    options = table(
        "CumsumOptions", exclusive=draw.flag("exclusive"), reverse=draw.flag("reverse", 4)
    )
    return model_of(Operator("CUMSUM", inputs, [result(dtype)], options))


@generates("TOPK_V2")
def top_k(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int64", "qint8", "quint8", floats=10)
    shape = draw.shape("x", [2, 1, 3, 4])
    x = data(draw, dtype, shape, distinct=True)
    k = parameter(draw, "k", draw.size("k", 1, shape[-1]))
    outputs = [result_like(x, "values"), result("int32", "indices")]
    return model_of(Operator("TOPK_V2", [x, k], outputs))


@generates("UNIQUE")
def unique(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int64", "int16", "int8", "uint8", floats=3)
    x, index = data(draw, dtype, draw.shape("x", [1]), (-2, 3), step=1), index_type(draw)
    options = table("UniqueOptions", idxOutType=tensor_type(index))
    outputs = [result_like(x, "values"), result(index, "indices")]
    return model_of(Operator("UNIQUE", [x], outputs, options))
