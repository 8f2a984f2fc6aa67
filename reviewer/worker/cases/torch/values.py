"""Values for operands."""

from __future__ import annotations

from random import Random
from typing import Any, Sequence

import numpy as np

from ..long_axes import LENGTHS, MAX_LITERAL_ELEMENTS, long_values
from ..magnitudes import in_style, past_bits
from .recipe import Operand

# The lowest and highest value, and the step between values.
SPREADS = {
    "usual": (-4, 4, 0.01),
    # The next four lie inside the domains of logarithms, roots and inverse functions.
    "positive": (0.1, 4, 0.01),
    "unit": (-0.95, 0.95, 0.001),
    "probability": (0.05, 0.95, 0.001),
    "above one": (1.1, 5, 0.01),
    # Exact in binary, so that they tie with each other, with thresholds and in rounding.
    "halves": (-3.5, 3.5, 0.5),
    "whole": (-2, 3, 1),
    # Beyond the points at which activations saturate.
    "wide": (-30, 30, 0.125),
    # Small enough for an epsilon to show.
    "small": (-0.02, 0.02, 0.0001),
    "negative": (-4, -0.1, 0.01),
}
DOMAINS = ("usual", "positive", "unit", "probability", "above one")


def draw(shape: Sequence[int], dtype: str, spread: str, random: Random) -> Any:
    """The values are distinct if the spread has enough of them."""
    count = int(np.prod(shape))
    choices = _choices(dtype, spread, count)
    if is_long(shape):
        return long_values(shape, dtype, *_ends(choices, random))
    if count <= len(choices):
        picked = random.sample(range(len(choices)), count)
    else:
        picked = [each % len(choices) for each in random.sample(range(count), count)]
    return choices[picked].astype(dtype).reshape(shape)


def is_long(shape: Sequence[int]) -> bool:
    """Whether its values must come from a formula."""
    count = int(np.prod(shape))
    return count > MAX_LITERAL_ELEMENTS or (count > 0 and max(shape, default=0) >= LENGTHS[0])


def _ends(choices: Any, random: Random) -> list[float]:
    """The ends of a long array's range: lopsided, so that its sum does not cancel, and exact."""
    lowest = choices[int(len(choices) * random.uniform(0.05, 0.25))]
    return random.sample(
        [float(np.round(each * 1024.0) / 1024) for each in (lowest, choices[-1])], 2
    )


def _choices(dtype: str, spread: str, count: int) -> Any:
    low, high, step = SPREADS[spread]
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        return np.round(np.arange(round(low / step), round(high / step) + 1) * step, 4)
    limits = np.iinfo(dtype)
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
        drawn = operand._replace(values=draw(shape, dtype, spread, random), spread=spread)
        return magnified(drawn, random, operand.magnitude)
    values = operand.values
    if operand.role == "index" and is_long(shape) and values.size:
        return operand._replace(values=long_values(shape, dtype, values.min(), values.max()))
    if len(shape) == values.ndim and values.size:
        values = values[np.ix_(*(np.arange(new) % old for new, old in zip(shape, values.shape)))]
    else:
        values = np.resize(values, shape)
    return operand._replace(values=np.array(values, dtype))


def magnified(operand: Operand, random: Random, magnitude: int | str) -> Operand:
    """The operand with floats in that style, or integers past that many bits, where possible."""
    values = operand.values
    # TVM rounds each step in half precision, so an equally good formula may overflow there.
    if not magnitude or is_long(operand.shape) or operand.dtype in ("float16", "bool"):
        return operand._replace(magnitude=0)
    if isinstance(magnitude, str):
        values = in_style(values, magnitude)
    else:
        # Double them first, as making them odd would otherwise tie neighbouring values.
        doubled = np.array(values * 2, values.dtype)
        moved = past_bits(random, doubled, magnitude)
        values = np.where(moved == doubled, values, moved)
    is_same = np.array_equal(values, operand.values, equal_nan=True)
    return operand._replace(values=values, magnitude=0 if is_same else magnitude)


def new_operand(*shape: int, dtype: str = "float32", spread: str = "usual") -> Operand:
    role = "mask" if dtype == "bool" else "data"
    return Operand(draw(shape, dtype, spread, Random(0)), role, spread)


def fixed_operand(values: Any, dtype: str = "int64") -> Operand:
    return Operand(np.array(values, dtype), "index" if dtype == "int64" else "fixed")
