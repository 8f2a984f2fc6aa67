"""Convolutions, forward and transposed, in two and three dimensions."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..activations import fused_activation
from ..draw import Draw
from ..model import Enum, Model, Operator, Tensor, model_of, table
from ..operands import QUANTIZED, kind, operand, parameter, result
from ..registry import generates
from ..weights import bias, magnitude, weights


class _Window(NamedTuple):
    """`taps` is the number of weights between one input channel and one output channel."""

    kernel: list[int]
    taps: int
    options: dict[str, Any]

    @property
    def is_same(self) -> bool:
        return bool(self.options["padding"].member == "SAME")

    def reach(self, axes: str, axis: str) -> int:
        dilation: int = self.options.get(f"dilation{axis}Factor", 1)
        return (self.kernel[axes.index(axis)] - 1) * dilation + 1


def _window(draw: Draw, axes: str, dilates: bool = True) -> _Window:
    padding = draw.choice("padding", ["VALID", "SAME"])
    options: dict[str, Any] = {"padding": Enum("Padding", padding)}
    # TensorFlow has no convolution that is both strided and dilated.
    is_dilated = dilates and draw.flag("dilated", 3)
    kernel, taps = [], 1
    for axis in axes:
        width = draw.integer(f"kernel {axis}", [2, 1, 2, 3, 3, 4] if axes == "HW" else [2, 1, 2, 3])
        stride = 1 if is_dilated else draw.integer(f"stride {axis}", [1, 2, 2, 3])
        dilation = draw.integer(f"dilation {axis}", [2, 1, 2, 3]) if is_dilated else 1
        options[f"stride{axis}"] = stride
        if dilation > 1:
            options[f"dilation{axis}Factor"] = dilation
        kernel.append(width)
        taps *= width
    return _Window(kernel, taps, options)


def _sizes(draw: Draw, window: _Window, axes: str) -> list[int]:
    """With SAME padding, the input may be smaller than the window."""
    sizes = []
    for place, axis in enumerate(axes):
        reach = window.reach(axes, axis)
        more = draw.length(f"size {axis}", 0, 4 if axes == "HW" else 2, min(place + 1, 2))
        sizes.append(more + (reach // 2 + 1 if window.is_same else reach))
    return sizes


def _batch(draw: Draw) -> int:
    return draw.integer("batch", [1, 1, 1, 2])


def _optional(draw: Draw, tensor: Tensor) -> list[Tensor | None]:
    form = draw.choice("bias", ["given"] * 4 + ["left out", "-1"])
    if form == "given":
        return [tensor]
    return [None] if form == "-1" else []


@generates("CONV_2D")
def conv_2d(draw: Draw) -> Model:
    dtype, (activation, size) = kind(draw, *QUANTIZED, floats=4), fused_activation(draw)
    window, groups = _window(draw, "HW"), draw.integer("groups", [1, 1, 1, 1, 2, 3])
    inner = draw.size("input channels", 1, 3 if groups == 1 else 2, 2)
    outer = groups * draw.size("output channels", 1, 4 if groups == 1 else 2)
    x = operand(draw, "x", dtype, [_batch(draw), *_sizes(draw, window, "HW"), groups * inner])
    w = weights(draw, x, [outer, *window.kernel, inner], 0, magnitude(size, window.taps * inner))
    inputs = [x, w.tensor, bias(draw, x, w.tensor, outer, size / 2)]
    options = table("Conv2DOptions", **window.options, fusedActivationFunction=activation)
    return model_of(*w.operators, Operator("CONV_2D", inputs, [result(dtype)], options), steps=1)


@generates("DEPTHWISE_CONV_2D")
def depthwise_conv_2d(draw: Draw) -> Model:
    dtype, (activation, size) = kind(draw, *QUANTIZED, floats=4), fused_activation(draw)
    window, inner = _window(draw, "HW"), draw.integer("channels", [3, 1, 2])
    multiplier = draw.integer("depth multiplier", [1, 1, 2, 3])
    x = operand(draw, "x", dtype, [_batch(draw), *_sizes(draw, window, "HW"), inner])
    w = weights(draw, x, [1, *window.kernel, inner * multiplier], 3, magnitude(size, window.taps))
    inputs = [x, w.tensor, bias(draw, x, w.tensor, inner * multiplier, size / 2)]
    options = table(
        "DepthwiseConv2DOptions",
        **window.options,
        depthMultiplier=multiplier,
        fusedActivationFunction=activation,
    )
    layer = Operator(draw.operator, inputs, [result(dtype)], options)
    return model_of(*w.operators, layer, steps=1)


@generates("CONV_3D")
def conv_3d(draw: Draw) -> Model:
    window, (activation, size) = _window(draw, "DHW"), fused_activation(draw)
    inner, outer = draw.size("input channels", 1, 2), draw.size("output channels", 1, 3, 3)
    x = operand(draw, "x", "float32", [_batch(draw), *_sizes(draw, window, "DHW"), inner])
    w = weights(draw, x, [*window.kernel, inner, outer], 4, magnitude(size, window.taps * inner))
    inputs = [x, w.tensor, *_optional(draw, bias(draw, x, w.tensor, outer, size / 2))]
    options = table("Conv3DOptions", **window.options, fusedActivationFunction=activation)
    return model_of(*w.operators, Operator("CONV_3D", inputs, [result("float32")], options))


def _transposed_sizes(draw: Draw, window: _Window, axes: str) -> tuple[list[int], list[int]]:
    """The input's and the output's sizes. With a stride, several outputs fit the same input."""
    is_same, is_uneven = window.is_same, draw.flag("uneven size", 5)
    inputs, outputs = [], []
    for axis in axes:
        size = draw.length(f"input {axis}", 1, 3, 2 + axes.index(axis) % 2)
        stride = window.options[f"stride{axis}"]
        reach = window.reach(axes, axis)
        odd = draw.size(f"remainder {axis}", 0, stride - 1) if is_uneven else 0
        inputs.append(size)
        outputs.append(size * stride - odd if is_same else (size - 1) * stride + reach + odd)
    return inputs, outputs


@generates("TRANSPOSE_CONV")
def transpose_conv(draw: Draw) -> Model:
    dtype, window = kind(draw, *QUANTIZED, floats=4), _window(draw, "HW", dilates=False)
    # This field was added to the schema late, and most models do not have it.
    activation, size = fused_activation(draw) if draw.flag("may activate") else (None, 3)
    (before, after), batch = _transposed_sizes(draw, window, "HW"), _batch(draw)
    inner, outer = draw.size("input channels", 1, 3, 2), draw.size("output channels", 1, 3, 3)
    x = operand(draw, "x", dtype, [batch, *before, inner])
    w = weights(draw, x, [outer, *window.kernel, inner], 0, magnitude(size, 2 * inner))
    inputs = [parameter(draw, "output_shape", [batch, *after, outer]), w.tensor, x]
    if not draw.flag("no bias", 3):
        inputs.append(bias(draw, x, w.tensor, outer, size / 2))
    fused = {"fusedActivationFunction": activation} if activation else {}
    options = table("TransposeConvOptions", **window.options, **fused)
    layer = Operator(draw.operator, inputs, [result(dtype)], options)
    return model_of(*w.operators, layer, steps=1)


@generates("CONV_3D_TRANSPOSE")
def conv_3d_transpose(draw: Draw) -> Model:
    window, (activation, size) = _window(draw, "DHW"), fused_activation(draw)
    (before, after), batch = _transposed_sizes(draw, window, "DHW"), _batch(draw)
    inner, outer = draw.size("input channels", 1, 3, 3), draw.size("output channels", 1, 2)
    x = operand(draw, "x", "float32", [batch, *before, inner])
    w = weights(draw, x, [*window.kernel, outer, inner], 3, magnitude(size, 2 * inner))
    inputs = [parameter(draw, "output_shape", [batch, *after, outer]), w.tensor, x]
    added = _optional(draw, bias(draw, x, w.tensor, outer, size / 2))
    options = table("Conv3DOptions", **window.options, fusedActivationFunction=activation)
    layer = Operator(draw.operator, [*inputs, *added], [result("float32")], options)
    return model_of(*w.operators, layer)
