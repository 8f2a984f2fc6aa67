"""How far each element of an output may be from the right value."""

from __future__ import annotations

from typing import Any, Iterable, Sequence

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
_FEW = 3
# Errors are a bias if those in one direction outnumber the others by this share of all.
ONE_WAY = 0.9


def relative_tolerance(dtype: Any, inputs: Sequence[Any], narrowest: str | None = None) -> float:
    """An output is no more precise than the best float that the model takes, or than float32.

    Nor is it more precise than the `narrowest` float that was computed on the way to it.
    """
    taken = (_TOLERANCES[each.dtype.name] for each in inputs if each.dtype.name in _TOLERANCES)
    own = _TOLERANCES.get(dtype.name, 0.0)
    on_the_way = _TOLERANCES.get(narrowest or "", 0.0)
    return own and max(own, on_the_way, min(taken, default=_TOLERANCES["float32"]))


def narrowest_float(names: Iterable[str | None]) -> str | None:
    """The least precise of these dtypes, of those that have a tolerance."""
    floats = (each for each in names if each and each in _TOLERANCES)
    return max(floats, key=_TOLERANCES.__getitem__, default=None)


def fewest_biased(count: int) -> float:
    """How many errors among `count` rounded values show a bias. Truncating gets half wrong."""
    return max(4, count / 24)


def allowed_errors(expected: Any, tolerance: float) -> Any:
    """The error allowed for each element. One near zero gets that of a typical element.

    It may be the difference of two typical values, and so carry their rounding errors.
    """
    return np.maximum(tolerance * _magnitudes(expected), absolute_tolerance(expected, tolerance))


def absolute_tolerance(expected: Any, tolerance: float) -> float:
    return tolerance * _typical(np.unique(_magnitudes(expected)), tolerance)


def _magnitudes(expected: Any) -> Any:
    return np.where(np.isfinite(expected), np.abs(expected), 0).astype("float64")


def _typical(magnitudes: Any, tolerance: float) -> float:
    """The typical one of these sorted, distinct values: the largest up to 1, or else the median."""
    if not magnitudes.any():
        return 1.0
    rest = _unmasked(magnitudes)
    # What is left without the mask values may be too few, or mere rounding noise, to set the scale.
    is_doubtful = len(rest) < len(magnitudes) and (len(rest) < _FEW or rest[-1] < tolerance)
    return float(max(1 if is_doubtful else min(rest[-1], 1), rest[(len(rest) - 1) // 2]))


def _unmasked(magnitudes: Any) -> Any:
    """Drop mask values such as -1e9: those 100 times the rest, or 10 times if clustered."""
    above = magnitudes[1:]
    steps = above / np.maximum(magnitudes[:-1], 1)
    is_mask = (steps > 100) | ((steps > 10) & (above > magnitudes[-1] / 10))
    return _unmasked(magnitudes[: is_mask.argmax() + 1]) if is_mask.any() else magnitudes
