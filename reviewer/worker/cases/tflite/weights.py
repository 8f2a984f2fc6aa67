"""The weights and bias of a convolution or a fully connected layer."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from .draw import Draw
from .model import Operator, Quantization, Tensor
from .operands import ALWAYS, operand
from .quantization import covering, quantized, short
from .sparsity import sparse


class Weights(NamedTuple):
    tensor: Tensor
    # What makes the tensor from the form in which it is stored.
    operators: Sequence[Operator] = ()


def weights(draw: Draw, x: Tensor, shape: Sequence[int], axis: int, most: float) -> Weights:
    """Weights for the input `x`, up to the magnitude `most`, with output channels along `axis`."""
    real = operand(draw, "w", "float32", shape, (-most, most), one_in=ALWAYS)
    forms = ["constant"] * 9 + ["runtime"] * 3
    if not x.quantization:
        forms += ["float16", "sparse"]
    form = draw.choice("w.form", forms)
    if x.quantization:
        real = quantize(draw, real, x.dtype, axis)
    made = Tensor("w", "float32", real.shape)
    if form == "float16":
        half = real._replace(name="w_half", dtype="float16", value=real.value.astype("float16"))
        return Weights(made, [Operator("DEQUANTIZE", [half], [made])])
    if form == "sparse":
        return Weights(made, [Operator("DENSIFY", [sparse(draw, real)], [made])])
    return Weights(real._replace(is_constant=form == "constant"))


def quantize(draw: Draw, real: Tensor, activations: str, axis: int) -> Tensor:
    """`activations` is the dtype of the other operand."""
    value, most = real.value, float(np.abs(real.value).max()) or 1.0
    dtype = "uint8" if activations == "uint8" else "int8"
    if dtype == "uint8":
        quantization = covering(-most, 1.5 * most, dtype)
    elif draw.flag("w.per axis") and value.shape[axis] > 1:
        # Scales that are far apart show when they are applied along another axis.
        count = value.shape[axis]
        factors = draw.random("w.scales").sample([1 + 1.5 * n / count for n in range(count)], count)
        scales = tuple(short(most * each / 127) for each in factors)
        quantization = Quantization(scales, (0,) * count, axis)
    else:
        quantization = Quantization((short(most / 127),), (0,))
    steps = quantized(value, quantization, dtype)
    steps = steps if dtype == "uint8" else np.maximum(steps, -127)
    return real._replace(dtype=dtype, value=steps, quantization=quantization)


def bias(draw: Draw, x: Tensor, w: Tensor, channels: int, most: float) -> Tensor:
    real = operand(draw, "bias", "float32", [channels], (-most, most))
    real = real._replace(is_constant=not draw.flag("bias.runtime", 5))
    if not x.quantization or not w.quantization:
        return real
    scales = tuple(x.quantization.scales[0] * each for each in w.quantization.scales)
    quantization = Quantization(scales, (0,) * len(scales), 0, draw.flag("bias.no scale", 5))
    dtype = "int64" if x.dtype == "int16" else "int32"
    value = quantized(real.value, quantization, dtype)
    return real._replace(dtype=dtype, value=value, quantization=quantization)


def magnitude(result: float, terms: int) -> float:
    """The size of weights for which a sum of `terms` products comes to about `result`."""
    return float(round(max(0.75 * result / terms**0.5, 0.1), 2))
