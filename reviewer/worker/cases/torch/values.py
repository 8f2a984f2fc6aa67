"""Values for operands."""

from __future__ import annotations

from random import Random
from typing import Any, Sequence

import numpy as np

from .recipe import Operand

# The lowest and highest value, and the step between values.
SPREADS = {
    "usual": (-4, 4, 0.01),
    # The next four lie inside the domains of logarithms, roots and inverse functions.
    "positive": (0.1, 4, 0.01),
    "unit": (-0.95, 0.95, 0.001),
    "probability": (0.05, 0.95, 0.001),
    "above one": (1.1, 5, 0.01),
    # Exact in binary, so that they meet each other, thresholds and the halves that are rounded.
    "halves": (-3.5, 3.5, 0.5),
    "whole": (-2, 3, 1),
    # Beyond the points at which activations saturate.
    "wide": (-30, 30, 0.125),
    # Small enough for an epsilon to show.
    "small": (-0.02, 0.02, 0.0001),
    "negative": (-4, -0.1, 0.01),
    # For floats this is only large.
    "limits": (-2000, 2000, 0.125),
}
DOMAINS = ("usual", "positive", "unit", "probability", "above one")


def draw(shape: Sequence[int], dtype: str, spread: str, random: Random) -> Any:
    """The values are distinct if the spread has enough of them."""
    count = int(np.prod(shape))
    choices = _choices(dtype, spread, count)
    if count <= len(choices):
        picked = random.sample(range(len(choices)), count)
    else:
        picked = [each % len(choices) for each in random.sample(range(count), count)]
    return choices[picked].astype(dtype).reshape(shape)


def _choices(dtype: str, spread: str, count: int) -> Any:
    low, high, step = SPREADS[spread]
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        return np.round(np.arange(round(low / step), round(high / step) + 1) * step, 4)
    limits = np.iinfo(dtype)
    if spread == "limits":
        # Beyond 32 bits is enough to show a narrowing cast, and leaves room for arithmetic.
        top = min(limits.max, 2**40)
        near = np.arange(top - 20, top + 1)
        return np.concatenate([near, -near if limits.min else np.arange(3)])
    reach = min(max(9, count // 2 + 1), 100) if spread == "usual" else max(high, 2)
    lowest = 1 if low > 0 else -reach
    return np.arange(max(int(lowest), limits.min), int(reach) + 1 if high > 0 else 0)


def redrawn(
    operand: Operand,
    random: Random,
    shape: Sequence[int] | None = None,
    dtype: str = "",
    spread: str = "",
) -> Operand:
    """With new values where its role allows, or else the old ones repeated to fill the shape."""
    shape = operand.shape if shape is None else tuple(shape)
    dtype = dtype or operand.dtype
    if operand.role in ("data", "mask"):
        spread = spread or operand.spread
        if spread == "negative" and dtype.startswith("u"):
            spread = "positive"
        return operand._replace(values=draw(shape, dtype, spread, random), spread=spread)
    values = operand.values
    if len(shape) == values.ndim and values.size:
        values = values[np.ix_(*(np.arange(new) % old for new, old in zip(shape, values.shape)))]
    else:
        values = np.resize(values, shape)
    return operand._replace(values=np.array(values, dtype))


def new_operand(*shape: int, dtype: str = "float32", spread: str = "usual") -> Operand:
    role = "mask" if dtype == "bool" else "data"
    return Operand(draw(shape, dtype, spread, Random(0)), role, spread)


def fixed_operand(values: Any, dtype: str = "int64") -> Operand:
    return Operand(np.array(values, dtype), "index" if dtype == "int64" else "fixed")
