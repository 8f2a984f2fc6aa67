"""How far each element of an output may be from the right value."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

# Relative errors. Integers, booleans and floats of under 16 bits must be equal.
_TOLERANCES = {
    "bfloat16": 5e-2,
    "float16": 1e-2,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float64": 1e-9,
    "complex128": 1e-9,
}
_DOUBLES = {"float64", "complex128"}
_MASK_RATIO = 100


def relative_tolerance(dtype: Any, inputs: Sequence[Any]) -> float:
    """A double is held to double precision only if the model takes no narrower float."""
    floats = {each.dtype.name for each in inputs} & _TOLERANCES.keys()
    if dtype.name in _DOUBLES and not (floats and floats <= _DOUBLES):
        return _TOLERANCES["float32"]
    return _TOLERANCES.get(dtype.name, 0.0)


def allowed_errors(expected: Any, tolerance: float) -> Any:
    """An element near zero may be a difference of typical ones, and so has their rounding."""
    magnitudes = np.where(np.isfinite(expected), np.abs(expected), 0)
    return tolerance * np.maximum(magnitudes, _typical(np.unique(magnitudes)))


def _typical(magnitudes: Any) -> float:
    """Of distinct magnitudes in ascending order: the largest, up to 1, or else the median.

    Those that tower over the rest, as the -1e9 of a mask does, do not count.
    """
    jumps = magnitudes[1:] / _MASK_RATIO > np.maximum(magnitudes[:-1], 1)
    if jumps.any():
        magnitudes = magnitudes[: jumps.argmax() + 1]
    if not magnitudes.any():
        return 1.0
    return float(max(min(magnitudes[-1], 1), magnitudes[(len(magnitudes) - 1) // 2]))
