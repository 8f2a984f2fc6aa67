"""Tensors of data. Floats are binary fractions, so they are short and exact in every dtype."""

from __future__ import annotations

from random import Random
from typing import Any, Sequence

import numpy as np

from ..long_axes import LENGTHS, MAX_LONG_ELEMENTS, long_values

SIGNED = (-4, 4)
POSITIVE = (0, 4)
# Open intervals, narrowest first. Each is the domain of some operators.
_RANGES = ((0, 1), (1, 5), (-1, 1), POSITIVE)


def count(shape: Sequence[int]) -> int:
    total = 1
    for size in shape:
        total *= size
    return total


def draw(rng: Random, shape: Sequence[int], dtype: Any, bounds: tuple[int, int] = SIGNED) -> Any:
    """Random values without zeros and, for floats, without ties."""
    size, (low, high), kind = count(shape), bounds, np.dtype(dtype).kind
    if max(shape, default=0) >= LENGTHS[0] and size:
        return _long(rng, shape, dtype, bounds)
    if kind == "b":
        return pick(rng, shape, dtype, [False, True])
    if kind != "f":
        lowest = -9 if low < 0 and kind == "i" else 1
        return pick(rng, shape, dtype, [each for each in range(lowest, 8) if each])
    steps = 4
    while (high - low) * steps < size + 4:
        steps *= 2
    numerators = rng.sample([each for each in range(low * steps + 1, high * steps) if each], size)
    return np.array([each / steps for each in numerators], dtype).reshape(shape)


def _long(rng: Random, shape: Sequence[int], dtype: Any, bounds: tuple[int, int]) -> Any:
    if count(shape) > MAX_LONG_ELEMENTS:
        raise ValueError("it has several long axes")
    kind, (low, high) = np.dtype(dtype).kind, bounds
    if kind == "f":
        ends = [low + rng.choice([0.125, 0.25]), high - rng.choice([0.125, 0.25])]
    else:
        ends = [0, 1] if kind == "b" else [rng.choice([1, -9]) if kind == "i" else 1, 7]
    return long_values(shape, dtype, *rng.sample(ends, 2))


def pick(rng: Random, shape: Sequence[int], dtype: Any, choices: Sequence[Any]) -> Any:
    return np.array(rng.choices(choices, k=count(shape)), dtype).reshape(shape)


def draw_like(rng: Random, old: Any, shape: Sequence[int], dtype: Any = None) -> Any:
    """In the same range as the old values, since that may be the operator's domain."""
    return draw(rng, shape, dtype or old.dtype, range_of(old))


def range_of(array: Any) -> tuple[int, int]:
    if not array.size or array.dtype.kind == "b":
        return SIGNED
    least, most = array.min(), array.max()
    for low, high in _RANGES:
        if low <= least and most <= high:
            return low, high
    return POSITIVE if least >= 0 else SIGNED


def restyled(rng: Random, old: Any, style: str) -> Any:
    """Values of one of the STYLES, or the old ones if their dtype has no such values."""
    kind = old.dtype.kind
    if kind == "b":
        return np.full_like(old, rng.random() < 0.5) if style == "zeros" else old
    if style == "ties":
        halves = [-2.5, -1.5, -1, -0.5, 0, 0.5, 1, 1, 1.5, 2, 2.5]
        choices = halves if kind == "f" else [-2, -1, 0, 1, 2, 3]
        usable = [each for each in choices if each > 0 or (kind != "u" and range_of(old)[0] < 0)]
        return pick(rng, old.shape, old.dtype, rng.sample(usable, min(len(usable), 4)))
    if style == "zeros":
        return _sprinkled(rng, old, [0])
    if kind != "f":
        is_limit = style == "limits" and old.itemsize <= 2
        return _sprinkled(rng, old, _limits(old.dtype)) if is_limit else old
    if style == "non-finite":
        return _sprinkled(rng, old, rng.choice([[np.inf, -np.inf], [np.nan, np.inf, -np.inf]]))
    factor = {"small": 1 / 256, "negative": -1}.get(style, 1)
    return np.asarray((np.abs(old) if style == "negative" else old) * factor, old.dtype)


STYLES = ("ties", "ties", "zeros", "negative", "limits", "small", "non-finite")
LARGE_INTEGERS = "large integer"


def _limits(dtype: Any) -> list[int]:
    info = np.iinfo(dtype)
    return [info.max, info.max - 1, info.max // 2 + 1, info.min + 1]


def _sprinkled(rng: Random, old: Any, choices: Sequence[Any]) -> Any:
    new = old.copy().reshape(-1)
    for turn, place in enumerate(rng.sample(range(new.size), (new.size + 1) // 2)):
        new[place] = choices[turn % len(choices)]
    return new.reshape(old.shape)
