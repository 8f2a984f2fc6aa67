"""Pooling, resizing and the operators that fold an image's pixels into its other axes."""

from __future__ import annotations

import numpy as np

from ..activations import fused_activation
from ..draw import Draw, Redraw
from ..model import Enum, Model, Operator, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    any_kind,
    constant,
    data,
    kind,
    mapped,
    parameter,
    result_like,
)
from ..registry import generates


def _image_shape(draw: Draw, *sizes: int) -> list[int]:
    return [draw.integer("batch", [1, 1, 2]), *sizes, draw.length("channels", 1, 3, 2)]


def _with_levels(draw: Draw, x: Tensor, size: float, is_signed: bool) -> Tensor:
    """Add a level for each channel and a slope, since pooled noise gives nearly equal results."""
    _, height, width, channels = x.value.shape
    slope = np.add.outer(np.arange(height) * width, np.arange(width)) / max(height * width - 1, 1)
    turns = np.array(draw.random("levels").sample([-1, 1, 0.3], channels))
    levels = (2 * slope[..., None] - 1) * turns * size * 1.1
    factor = 1 if is_signed else abs(levels + size * turns) / (2 * size)
    return mapped(x, lambda v: np.round(0.25 * v + levels if is_signed else v * factor, 2))


@generates("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
def pool(draw: Draw) -> Model:
    is_l2 = draw.operator == "L2_POOL_2D"
    dtype = "float32" if is_l2 else kind(draw, *QUANTIZED, floats=4)
    padding, (activation, size) = draw.choice("padding", ["VALID", "SAME"]), fused_activation(draw)
    sizes: list[int] = []
    fields = {}
    for axis in ("Height", "Width"):
        width = fields[f"filter{axis}"] = draw.integer(f"filter {axis[0]}", [2, 1, 2, 3, 3, 4])
        if (axis, padding) == ("Width", "VALID"):
            # A global pool sums a whole long axis.
            width = fields[f"filter{axis}"] = width + draw.length("longer filter", 0, 0)
        fields[f"stride{axis[0]}"] = draw.integer(f"stride {axis[0]}", [2, 1, 1, 2, 3])
        least = width if padding == "VALID" else width // 2 + 1
        sizes.append(least + draw.length(f"size {axis[0]}", 0, 4, 2 + len(sizes) * 2))
    most = size * (2.5 if is_l2 else 1.5)
    x = data(draw, dtype, _image_shape(draw, *sizes), (-most, most))
    x = x if draw.long_axis else _with_levels(draw, x, size, is_signed=not is_l2)
    options = table(
        "Pool2DOptions",
        padding=Enum("Padding", padding),
        **fields,
        fusedActivationFunction=activation,
    )
    # A fused activation's bounds are rounded to steps.
    steps = draw.operator == "AVERAGE_POOL_2D" or activation.member not in ("NONE", "RELU")
    return model_of(Operator(draw.operator, [x], [result_like(x)], options), steps=int(steps))


def _may_round_across(before: int, after: int, mode: str) -> bool:
    """Whether a sample lies exactly between two pixels, by a ratio that no float holds exactly."""
    shift = int(mode == "align corners" and after > 1)
    above, below = before - shift, after - shift
    is_exact = (above * 64) % below == 0
    # Twice each position, in units of 1 / below, from which the kernel rounds down.
    extra = {"asymmetric": 0, "half pixel": above, "align corners": below}[mode]
    return not is_exact and any((2 * n * above + extra) % (2 * below) == 0 for n in range(1, after))


@generates("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(draw: Draw) -> Model:
    is_bilinear = draw.operator == "RESIZE_BILINEAR"
    dtype = kind(draw, *QUANTIZED, floats=4 if is_bilinear else 16)
    mode = draw.choice("coordinates", ["asymmetric", "half pixel", "align corners"])
    before = [draw.size("input H", 1, 5, 2), draw.size("input W", 1, 5, 3)]
    after = [draw.size("output H", 1, 7, 4), draw.size("output W", 1, 7, 6)]
    if not is_bilinear and any(_may_round_across(*pair, mode) for pair in zip(before, after)):
        raise Redraw("the nearest pixel depends on rounding")
    x = data(draw, dtype, _image_shape(draw, *before))
    options = table(
        "ResizeBilinearOptions" if is_bilinear else "ResizeNearestNeighborOptions",
        alignCorners=mode == "align corners",
        halfPixelCenters=mode == "half pixel",
    )
    operator = Operator(
        draw.operator, [x, parameter(draw, "size", after)], [result_like(x)], options
    )
    # The integer kernels place their samples to ten binary digits.
    return model_of(operator, steps=is_bilinear * (128 if dtype == "qint16" else 1))


@generates("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def depth_and_space(draw: Draw) -> Model:
    block = draw.integer("block", [2, 2, 3])
    batch, height, width, channels = _image_shape(
        draw, draw.size("H", 1, 2), draw.size("W", 1, 3, 3)
    )
    if draw.operator == "DEPTH_TO_SPACE":
        name, shape = "DepthToSpaceOptions", [batch, height, width, channels * block**2]
    else:
        name, shape = "SpaceToDepthOptions", [batch, height * block, width * block, channels]
    x = data(draw, any_kind(draw), shape)
    return model_of(Operator(draw.operator, [x], [result_like(x)], table(name, blockSize=block)))


@generates("BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND")
def batch_and_space(draw: Draw) -> Model:
    blocks, margins, counts, sizes = [], [], [], []
    has_margins = draw.choice("margins", [False, True, True])
    for axis in "HW"[: draw.integer("spatial axes", [2, 2, 2, 1])]:
        block, count = (
            draw.integer(f"block {axis}", [2, 1, 2, 3]),
            draw.size(f"blocks {axis}", 1, 3),
        )
        most = min(block * count - 1, 3) * has_margins
        first = draw.size(f"margin before {axis}", 0, min(most, 2))
        last = draw.size(f"margin after {axis}", 0, most - first)
        blocks.append(block)
        margins.append([first, last])
        counts.append(count)
        sizes.append(block * count - first - last)
    is_to_space = draw.operator == "BATCH_TO_SPACE_ND"
    shape = _image_shape(draw, *(counts if is_to_space else sizes))
    shape[0] *= int(np.prod(blocks)) if is_to_space else 1
    x = data(draw, any_kind(draw), shape)
    edges = constant("crops" if is_to_space else "paddings", margins)
    inputs = [x, parameter(draw, "block_shape", blocks), edges]
    return model_of(Operator(draw.operator, inputs, [result_like(x)]))
