"""Affine quantization, by the rules of TFLite's 8-bit specification and of its 16x8 mode."""

from __future__ import annotations

from typing import Any

import numpy as np

from .model import Quantization, Tensor

# A calibration set has values that one input lacks. Without this room, the ends of the integer
# range would do a fused activation's work, and a converter that dropped it would be right.
_HEADROOM = 0.15


def covering(low: float, high: float, dtype: str) -> Quantization:
    """The range is widened to hold zero, and for 16 bits to be symmetric."""
    low, high = min(low, 0), max(high, 0)
    if dtype == "int16":
        return Quantization((short(max(-low, high) / 32767),), (0,))
    scale = short((high - low) / 255)
    return Quantization((scale,), (int(np.iinfo(dtype).min) + min(round(-low / scale), 255),))


def calibrated(result: Any, dtype: str) -> Quantization:
    low, high = float(result.min(initial=0)), float(result.max(initial=0))
    room = _HEADROOM * (high - low) or 1
    return covering(low - room, high + room, dtype)


def short(scale: float) -> float:
    """Round a scale to three digits, which are easier to read."""
    return float(f"{scale:.3g}")


def in_steps(real: Any, quantization: Quantization, dtype: str) -> Any:
    """`real` in quantized units: saturated, but not rounded."""
    scale, zero_point = _broadcast(quantization, np.ndim(real))
    limits = np.iinfo(dtype)
    return np.clip(np.asarray(real, "float64") / scale + zero_point, limits.min, limits.max)


def quantized(real: Any, quantization: Quantization, dtype: str) -> Any:
    return np.asarray(np.rint(in_steps(real, quantization, dtype)), dtype)


def dequantized(steps: Any, quantization: Quantization) -> Any:
    scale, zero_point = _broadcast(quantization, steps.ndim)
    return np.asarray((steps.astype("float64") - zero_point) * scale, "float32")


def in_float(tensor: Tensor) -> Tensor:
    if not tensor.quantization:
        return tensor
    value = None if tensor.value is None else dequantized(tensor.value, tensor.quantization)
    return tensor._replace(dtype="float32", value=value, quantization=None)


def _broadcast(quantization: Quantization, rank: int) -> tuple[Any, Any]:
    scales, zero_points, axis, _ = quantization
    shape = [-1 if each == axis else 1 for each in range(rank)] if scales[1:] else []
    return np.reshape(np.array(scales, "float32"), shape), np.reshape(zero_points, shape)
