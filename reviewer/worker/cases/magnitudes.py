"""Values that a narrower type, or a naive formula, gets wrong. They are made from small ones."""

from __future__ import annotations

from random import Random
from typing import Any, Collection, Sequence

import numpy as np

# What float64, int32, float32, int16 and int8 can hold. A source tries the first that is valid.
INTEGER_BITS = (53, 32, 24, 16, 8)
_FLOAT_BITS = (53, 24)
# Below this a float32 is nearly subnormal, and kernels differ in how they lose its digits.
LEAST_RESULT = 1e-30
# A factor and an offset, for floats of 2, 4 and 8 bytes.
FLOAT_STYLES: dict[str, dict[int, tuple[float, float]]] = {
    # An exponential overflows for some elements, and vanishes for others.
    "huge": {2: (8, 0), 4: (64, 0), 8: (512, 0)},
    # An exponential overflows or vanishes for all elements, though they differ little.
    "far above zero": {2: (1, 16), 4: (1, 100.1), 8: (1, 1000.1)},
    "far below zero": {2: (1, -24), 4: (1, -110.1), 8: (1, -1000.1)},
    # A square overflows.
    "vast": {2: (128, 0), 4: (2.0**70, 0), 8: (2.0**520, 0)},
    # Adding 1 loses them.
    "tiny": {2: (2.0**-9, 0), 4: (2.0**-20, 0), 8: (2.0**-40, 0)},
    # The mean of squares cancels against the square of the mean.
    "close together": {2: (1, 32), 4: (1, 400.1), 8: (1, 100_000.1)},
}


def past_bits(rng: Random, values: Any, bits: int) -> Any:
    """Half of the integers move past 2**bits. A dtype without room keeps its values."""
    if values.dtype.kind not in "iu" or np.iinfo(values.dtype).max < 2 ** (bits + 1):
        return values
    # Go three bits further for a float's limit, so that rounding to it also loses their order.
    step = 2 ** (bits + 3 if bits in _FLOAT_BITS else bits)
    moved = values.ravel().tolist()
    for place in rng.sample(range(len(moved)), (len(moved) + 1) // 2):
        # Make it odd, which a float with that many bits cannot represent.
        moved[place] = (moved[place] | 1) + (step if moved[place] >= 0 else -step)
    return np.array(moved, values.dtype).reshape(values.shape)


def in_style(values: Any, style: str) -> Any:
    """Floats of about 1, in one of the FLOAT_STYLES. Other dtypes keep their values."""
    if values.dtype.kind != "f":
        return values
    factor, offset = FLOAT_STYLES[style][values.itemsize]
    return np.asarray(values.astype("float64") * factor + offset, values.dtype)


def is_beyond_need(styles: Collection[object], outputs: Sequence[Any]) -> bool:
    """Whether these values may break a textbook formula, though no real model would suffer."""
    largest = [np.abs(each).max(initial=0) for each in outputs if each.dtype.kind == "f"]
    is_negligible = min(largest, default=1) < 1e-3
    return any(e in ("vast", "tiny") or (is_negligible and e in FLOAT_STYLES) for e in styles)


def nudged(rng: Random, values: Any) -> Any:
    """Move each non-zero float to an adjacent one. A well-conditioned result hardly changes."""
    if values.dtype.kind != "f":
        return values
    towards = np.array(rng.choices([-np.inf, np.inf], k=values.size), values.dtype)
    return np.where(values == 0, values, np.nextafter(values, towards.reshape(values.shape)))
