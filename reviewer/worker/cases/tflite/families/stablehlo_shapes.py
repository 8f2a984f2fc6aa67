"""StableHLO's operators that lay out, cut or join tensors."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from ..draw import Draw, Redraw
from ..model import Model, Operator, Tensor, model_of, table
from ..operands import constant, data, index_type, kind, operand, parameter, result_like
from ..registry import generates
from .stablehlo import INTEGERS, StandIn, any_type

_RANKS = (2, 1, 3, 4, 3)


def _x(draw: Draw, ranks: Sequence[int] = _RANKS) -> Tensor:
    return data(draw, any_type(draw, "bool"), draw.shape("x", ranks))


@generates("STABLEHLO_RESHAPE")
def reshape(draw: Draw) -> Model:
    x, steps = _x(draw, (*_RANKS, 0)), StandIn()
    sizes = list(x.value.shape)
    shapes = {
        "flat": [x.value.size],
        "reversed": sizes[::-1],
        "merged": [*sizes[:-2], int(np.prod(sizes[-2:]))],
        "unit added": [*sizes[:1], 1, *sizes[1:]],
        "units dropped": [each for each in sizes if each != 1],
    }
    shape = shapes[draw.choice("form", list(shapes))]
    operator = Operator(draw.operator, [x], [Tensor("y", x.dtype, tuple(shape))])
    return steps.model(operator, steps.add("RESHAPE", steps.widened(x), shape))


@generates("STABLEHLO_TRANSPOSE")
def transpose(draw: Draw) -> Model:
    x = data(draw, any_type(draw, "bool", "complex64", "complex64"), draw.shape("x", _RANKS))
    order, steps = list(range(x.value.ndim))[::-1], StandIn()
    if draw.choice("order", ["reversed", "any", "any"]) == "any":
        draw.random("order").shuffle(order)
    options = table("StablehloTransposeOptions", permutation=order)
    operator = Operator(draw.operator, [x], [result_like(x)], options)
    if x.dtype != "complex64":
        return steps.model(operator, steps.add("TRANSPOSE", steps.widened(x), order))
    # The kernel takes no complex numbers, but it can move their bits.
    bits = steps.add("TRANSPOSE", steps.add("BITCAST", x, dtype="int64"), order)
    return steps.model(operator, steps.add("BITCAST", bits, dtype=x.dtype))


@generates("STABLEHLO_BROADCAST_IN_DIM")
def broadcast_in_dim(draw: Draw) -> Model:
    shape, chance = draw.shape("y", (3, 2, 4, 3, 1)), draw.random("dimensions")
    rank = min(draw.integer("x.rank", [1, 2, 2, 3, 0]), len(shape))
    axes = sorted(chance.sample(range(len(shape)), rank))
    if draw.flag("transposing", 8):
        axes.reverse()
    sizes = [shape[each] for each in axes]
    if sizes and draw.flag("unit size", 3):
        sizes[chance.randrange(rank)] = 1
    x, steps = data(draw, any_type(draw, "bool"), sizes), StandIn()
    moved = steps.widened(x)
    if axes != sorted(axes):
        moved = steps.add("TRANSPOSE", moved, np.argsort(axes))
    spread = [dict(zip(axes, sizes)).get(axis, 1) for axis in range(len(shape))]
    whole = steps.add("BROADCAST_TO", steps.add("RESHAPE", moved, spread), shape)
    options = table("StablehloBroadcastInDimOptions", broadcastDimensions=axes)
    return steps.model(Operator(draw.operator, [x], [Tensor("y", x.dtype, shape)], options), whole)


@generates("STABLEHLO_IOTA")
def iota(draw: Draw) -> Model:
    shape, steps = draw.shape("y", _RANKS), StandIn()
    axis = draw.choice("dimension", range(len(shape)))
    spread = [size if each == axis else 1 for each, size in enumerate(shape)]
    line = steps.add("RESHAPE", steps.add("RANGE", 0, shape[axis], 1), spread)
    y = Tensor("y", draw.choice("dtype", INTEGERS + ("float32",) * 3), shape)
    operator = Operator(draw.operator, [], [y], table("StablehloIotaOptions", iotaDimension=axis))
    # Iota never has an operand, so having none does not make the case optional.
    return steps.model(operator, steps.add("BROADCAST_TO", line, shape))._replace(is_optional=False)


@generates("STABLEHLO_CONCATENATE")
def concatenate(draw: Draw) -> Model:
    dtype, shape, steps = any_type(draw, "bool"), draw.shape("x", _RANKS), StandIn()
    axis, parts = draw.choice("dimension", range(len(shape))), []
    for number in range(draw.integer("count", [2, 2, 3, 1])):
        sizes = [*shape[:axis], draw.size(f"x{number}.size", 1, 3), *shape[axis + 1 :]]
        parts.append(operand(draw, f"x{number}", dtype, sizes, one_in=4 if number else 0))
    wide = [steps.widened(each) for each in parts]
    joined = steps.add("CONCATENATION", *wide, options=table("ConcatenationOptions", axis=axis))
    options = table("StablehloConcatenateOptions", dimension=axis)
    return steps.model(Operator(draw.operator, parts, [result_like(parts[0])], options), joined)


@generates("STABLEHLO_SLICE")
def static_slice(draw: Draw) -> Model:
    x, steps = _x(draw), StandIn()
    starts, limits, strides = [], [], []
    for axis, size in enumerate(x.value.shape):
        starts.append(draw.size(f"start.{axis}", 0, size // 2))
        limits.append(size - draw.size(f"rest.{axis}", 0, min(size - starts[-1] - 1, 1), 0))
        strides.append(draw.integer(f"stride.{axis}", [1, 1, 2, 2, 3]))
    options = table("StablehloSliceOptions", startIndices=starts, limitIndices=limits)
    options.fields["strides"] = strides
    part = steps.add("STRIDED_SLICE", steps.widened(x), starts, limits, strides)
    return steps.model(Operator(draw.operator, [x], [result_like(x)], options), part)


def _window(draw: Draw, x: Tensor, one_in: int) -> tuple[list[int], list[Tensor], list[int]]:
    """The window's sizes, its start operands, and its starts after clamping."""
    dtype, is_runtime = index_type(draw), draw.flag("starts.runtime", one_in)
    beyond = draw.choice("beyond", ["no"] * (2 if is_runtime else 8) + ["start", "end"])
    sizes, starts, clamped = [], [], []
    for axis, size in enumerate(x.value.shape):
        sizes.append(draw.size(f"size.{axis}", 1, size, (size + 1) // 2))
        room = size - sizes[-1]
        start = draw.size(f"start.{axis}", 0, room)
        if beyond != "no" and not draw.flag(f"start.{axis}.inside", 3):
            start = -1 - start if beyond == "start" else room + 1 + start
        is_constant = not is_runtime or draw.flag(f"start.{axis}.constant", 4)
        starts.append(constant(f"start_{axis}", start, dtype)._replace(is_constant=is_constant))
        clamped.append(min(max(start, 0), room))
    return sizes, starts, clamped


@generates("STABLEHLO_DYNAMIC_SLICE")
def dynamic_slice(draw: Draw) -> Model:
    x, steps = _x(draw), StandIn()
    sizes, starts, clamped = _window(draw, x, one_in=5)
    options = table("StablehloDynamicSliceOptions", sliceSizes=sizes)
    operator = Operator(draw.operator, [x, *starts], [result_like(x)], options)
    return steps.model(operator, steps.add("SLICE", steps.widened(x), clamped, sizes))


@generates("STABLEHLO_DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(draw: Draw) -> Model:
    x, steps = _x(draw), StandIn()
    sizes, starts, clamped = _window(draw, x, one_in=2)
    update = operand(draw, "update", x.dtype, sizes, one_in=4)
    updated = steps.add("DYNAMIC_UPDATE_SLICE", steps.widened(x), steps.widened(update), clamped)
    return steps.model(Operator(draw.operator, [x, update, *starts], [result_like(x)]), updated)


@generates("STABLEHLO_PAD")
def pad(draw: Draw) -> Model:
    x = data(draw, kind(draw, "int32", "int64", "int8", floats=5), draw.shape("x", (2, 1, 3, 2)))
    form = draw.choice("form", ["edges"] * 8 + ["interior", "negative"])
    axes = range(x.value.ndim)
    least = -(form == "negative")
    low = [draw.size(f"low.{axis}", least, 2, 1 - axis % 2) for axis in axes]
    high = [draw.size(f"high.{axis}", least, 2, 2) for axis in axes]
    interior = [draw.size(f"interior.{axis}", 0, 2) if form == "interior" else 0 for axis in axes]
    if any(size + min(a, 0) + min(b, 0) < 1 for size, a, b in zip(x.value.shape, low, high)):
        raise Redraw("the whole operand is cropped")
    value = parameter(draw, "value", draw.choice("value", [0, 7, -2.5, 1.25]), x.dtype, 10)
    options = table(
        "StablehloPadOptions", edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=interior
    )
    return model_of(Operator(draw.operator, [x, value], [result_like(x)], options))
