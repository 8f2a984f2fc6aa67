"""Operators that rearrange, repeat or pad a tensor."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from ...long_axes import LENGTHS
from ..draw import Draw
from ..model import Enum, Model, Operator, Table, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    any_kind,
    data,
    given,
    index_type,
    kind,
    operand,
    parameter,
    result_like,
)
from ..registry import generates

_RANKS = (2, 1, 2, 3, 3, 4, 5)


def _moved(draw: Draw, inputs: Sequence[Tensor], options: Table | None = None) -> Model:
    return model_of(Operator(draw.operator, inputs, [result_like(inputs[0])], options))


def _factors(draw: Draw, count: int) -> list[int]:
    """A random shape with `count` elements."""
    rank = draw.integer("y.rank", [1, 2, 2, 3, 4] + ([0] * 3 if count == 1 else []))
    sizes, chance = [1] * rank, draw.random("factors")
    for prime in (2, 3, 5, 7, *LENGTHS):
        while count % prime == 0:
            sizes[chance.randrange(rank)] *= prime
            count //= prime
    return sizes


@generates("RESHAPE")
def reshape(draw: Draw) -> Model:
    x = data(draw, kind(draw, *QUANTIZED, "int32", "int64", "bool", floats=5), draw.shape("x"))
    sizes = _factors(draw, x.value.size)
    if sizes and draw.flag("open size", 3):
        sizes[draw.size("open place", 0, len(sizes) - 1)] = -1
    # Older converters wrote the shape in the options, and some wrote it twice.
    place = draw.choice("shape in", ["operand", "operand", "options", "both"])
    options = table("ReshapeOptions", newShape=sizes) if place != "operand" else None
    shape = [] if place == "options" else [parameter(draw, "shape", sizes, one_in=8)]
    return _moved(draw, [x, *shape], options)


@generates("SQUEEZE")
def squeeze(draw: Draw) -> Model:
    sizes = list(draw.shape("x", [2, 0, 1, 2, 3]))
    for n in range(draw.integer("unit axes", [1, 2, 2])):
        sizes.insert(draw.size(f"unit axis {n}", 0, len(sizes)), 1)
    units = [axis for axis, size in enumerate(sizes) if size == 1]
    named = draw.choice("named axes", ["one", "one", "all", "all", "none"])
    count = {"one": 1, "all": len(units), "none": 0}[named]
    axes = [
        n - len(sizes) * draw.flag("negative", 3) for n in draw.random("axes").sample(units, count)
    ]
    x = data(draw, any_kind(draw, "bool"), sizes)
    return _moved(draw, [x], table("SqueezeOptions", squeezeDims=axes))


@generates("EXPAND_DIMS")
def expand_dims(draw: Draw) -> Model:
    x = data(draw, any_kind(draw, "bool"), draw.shape("x", [2, 0, 1, 3, 4]))
    axis = draw.axis("axis", x.value.ndim + 1)
    return _moved(draw, [x, parameter(draw, "axis", [axis] if draw.flag("in a list", 3) else axis)])


@generates("TRANSPOSE")
def transpose(draw: Draw) -> Model:
    x = data(draw, any_kind(draw, "bool"), draw.shape("x", [3, 1, 2, 3, 4, 4, 5]))
    rank = x.value.ndim
    order = [*range(1, rank), 0]
    if draw.choice("order", ["rotated", "any", "any"]) == "any":
        draw.random("order").shuffle(order)
    if draw.flag("negative", 6):
        order[0] -= rank
    return _moved(draw, [x, parameter(draw, "perm", order)])


@generates("REVERSE_V2")
def reverse(draw: Draw) -> Model:
    x = data(draw, any_kind(draw, "bool"), draw.shape("x", _RANKS))
    axes = [draw.axis("axis", x.value.ndim)]
    # The kernel reverses several axes only if they are neighbours.
    if 0 <= axes[0] < x.value.ndim - 1 and draw.flag("two axes", 3):
        axes.append(axes[0] + 1)
    return _moved(draw, [x, parameter(draw, "axes", axes)])


@generates("REVERSE_SEQUENCE")
def reverse_sequence(draw: Draw) -> Model:
    shape = draw.shape("x", [2, 3, 3, 4])
    x = data(draw, kind(draw, "int32", "int64", "quint8", floats=7), shape)
    batch = draw.choice("batch axis", range(len(shape)))
    along = draw.choice("sequence axis", [n for n in range(len(shape)) if n != batch])
    chance = draw.random("lengths")
    values = [min(chance.randrange(shape[along] + 2), shape[along]) for _ in range(shape[batch])]
    if draw.long_axis:
        values[-1] = shape[along]
    lengths = given(draw, "lengths", values, index_type(draw), one_in=2)
    return _moved(draw, [x, lengths], table("ReverseSequenceOptions", seqDim=along, batchDim=batch))


@generates("TILE")
def tile(draw: Draw) -> Model:
    shape = draw.shape("x", [2, 1, 2, 3])
    x = data(draw, any_kind(draw, "bool"), shape)
    times = [draw.size(f"times {n}", 1, 2 if n else 3, 2 - n % 2) for n in range(len(shape))]
    return _moved(draw, [x, parameter(draw, "multiples", times, index_type(draw))])


@generates("BROADCAST_TO")
def broadcast_to(draw: Draw) -> Model:
    shape = draw.shape("y", _RANKS)
    sizes = [1 if draw.flag(f"axis {n}.repeated") else size for n, size in enumerate(shape)]
    x = data(draw, any_kind(draw, "bool"), sizes[draw.size("added axes", 0, len(shape), 1) :])
    target = parameter(draw, "shape", shape, index_type(draw), one_in=4)
    return model_of(Operator(draw.operator, [x, target], [result_like(x)], version=2))


def _paddings(draw: Draw, most: Sequence[int]) -> Tensor:
    """Two axes at most are padded, so that the result stays small."""
    axes = draw.random("padded axes").sample(range(len(most)), min(len(most), 2))
    pairs = np.zeros((len(most), 2), int)
    for n, axis in enumerate(axes):
        pairs[axis, 0] = draw.size(f"before {n}", 0, most[axis], min(most[axis], 1 + n))
        pairs[axis, 1] = draw.size(f"after {n}", 0, most[axis], min(most[axis], 2 - 2 * n))
    return parameter(draw, "paddings", pairs, index_type(draw))


@generates("PAD", "PADV2")
def pad(draw: Draw) -> Model:
    dtype, shape = any_kind(draw), draw.shape("x", _RANKS)
    inputs = [data(draw, dtype, shape), _paddings(draw, [2] * len(shape))]
    if draw.operator == "PADV2":
        sizes = [1] if draw.flag("value in a list", 4) else []
        value = operand(draw, "value", dtype, sizes, quantization=inputs[0].quantization)
        inputs.append(value._replace(is_constant=not draw.flag("value.runtime", 8)))
    return _moved(draw, inputs)


@generates("MIRROR_PAD")
def mirror_pad(draw: Draw) -> Model:
    mode, shape = draw.choice("mode", ["REFLECT"] * 3 + ["SYMMETRIC"]), draw.shape("x", _RANKS)
    most = [min(size - (mode == "REFLECT"), 3) for size in shape]
    options = table("MirrorPadOptions", mode=Enum("MirrorPadMode", mode))
    return _moved(draw, [data(draw, any_kind(draw), shape), _paddings(draw, most)], options)


@generates("DILATE")
def dilate(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32", "int8", "int64", floats=4), draw.shape("x", [2, 1, 2, 3])
    steps = [draw.size(f"dilation {n}", 1, 2 if n else 3, 3 - min(n, 1)) for n in range(len(shape))]
    value = operand(draw, "value", dtype, (), one_in=2)
    return _moved(
        draw, [data(draw, dtype, shape), parameter(draw, "dilations", steps, one_in=3), value]
    )


@generates("MATRIX_DIAG")
def matrix_diag(draw: Draw) -> Model:
    # The kernel fills with a stored zero and not the zero point, so nothing is quantized.
    dtype = kind(draw, "int32", "int64", "int8", floats=4)
    return _moved(draw, [data(draw, dtype, draw.shape("x", [2, 1, 2, 3]))])


@generates("MATRIX_SET_DIAG")
def matrix_set_diag(draw: Draw) -> Model:
    dtype, shape = any_kind(draw), draw.shape("x", [2, 3, 3, 4])
    x, sizes = operand(draw, "x", dtype, shape, one_in=6), [*shape[:-2], min(shape[-2:])]
    diagonal = operand(draw, "diagonal", dtype, sizes, one_in=3, quantization=x.quantization)
    return _moved(draw, [x, diagonal])
