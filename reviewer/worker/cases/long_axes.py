"""Tensors with one long axis. Their values come from a formula, which a script can repeat."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from .case import Case

# Past 8 bits and past 16, signed or not. Both are prime, so a wrapped index lands elsewhere.
LENGTHS = (263, 65_543)
# The number of last positions that count as the far end of a long axis.
FAR_END = 7
MAX_LONG_ELEMENTS = 2**18
# A larger array is never written as a literal, so it must be an input made by `long_values`.
MAX_LITERAL_ELEMENTS = 1000
_MAX_SHORT_ELEMENTS = 100


def long_values(shape: Sequence[int], dtype: Any, low: float, high: float) -> Any:
    """Values scattered from `low` to `high`, with those two last so that the far end matters.

    Floats of 32 bits or more are distinct. Negating such an array gives another of this form.
    """
    low, high = np.array([low, high]).astype(dtype).tolist()
    return eval(_formula(tuple(map(int, shape)), np.dtype(dtype), low, high), {"np": np})


def formula_of(array: Any) -> str | None:
    """An expression for a long array that is an `arange` or came from `long_values`, or None."""
    if array.size <= _MAX_SHORT_ELEMENTS or array.dtype.kind not in "biuf":
        return None
    if np.array_equal(array, np.arange(array.size)):
        return f'np.arange({array.size}, dtype="{array.dtype.name}")'
    low, high = (float(each) for each in array.ravel()[-2:])
    if not np.isfinite([low, high]).all():
        return None
    is_made = np.array_equal(array, long_values(array.shape, array.dtype, low, high))
    return _formula(array.shape, array.dtype, low, high) if is_made else None


def with_room_for_long_sums(case: Case) -> Case:
    """Give a long case float16's tolerance, as a sum of 65,000 floats may lose that many digits."""
    first = case.examples[0]
    if all(each.size < LENGTHS[-1] for each in first.inputs):
        return case
    return case._replace(narrowest=["float16"] * len(first.expected))


def _formula(shape: tuple[int, ...], dtype: Any, low: float, high: float) -> str:
    if low == high:
        return f'np.full({shape}, {float(low)}, "{dtype.name}")'
    # The multiplier is 2**18 over the golden ratio, which spreads any run of indices evenly.
    shares = f"np.r_[np.arange(1, {int(np.prod(shape)) - 1}) * 162013 % 2**18 / 2**18, 0, 1]"
    values = f"({float(low)} + {float(high) - float(low)} * {shares})"
    rounding = ".round()" if dtype.kind == "b" else ""
    return f'{values}{rounding}.astype("{dtype.name}").reshape({shape})'
