"""Arrays as Python source."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .cases.long_axes import formula_of

# A long array with this period is written as one period. It is a multiple of a box's 4 or 5
# numbers.
PERIOD = 60
_WIDTH = 88


def expression(array: Any) -> str:
    """The shortest known expression for the array."""
    formula = formula_of(array)
    if formula:
        return formula
    start = array.ravel()[:PERIOD]
    if array.size > 2 * PERIOD and np.resize(start, array.shape).tobytes() == array.tobytes():
        return f"np.resize({literal(start)}, {array.shape})"
    return literal(array)


def nested(array: Any) -> str:
    """As lists on one line, with the fewest digits that give the same values in its dtype."""
    if array.dtype.kind == "f":
        array = np.reshape([float(str(each)) for each in array.flat], array.shape)
    return re.sub(r"\b(inf|nan)\b", r'float("\1")', repr(array.tolist()))


def literal(array: Any) -> str:
    is_numpys = array.dtype.type.__module__ == "numpy"
    dtype = f'"{array.dtype.name}"' if is_numpys else f"ml_dtypes.{array.dtype.name}"
    if not array.size:
        return f"np.zeros({array.shape}, {dtype})"
    text = np.array2string(
        array if is_numpys else array.astype("float32"),
        max_line_width=_WIDTH,
        threshold=array.size,
        separator=", ",
        prefix=" " * 4,
        formatter={"all": str},
    )
    text = re.sub(r"\n\n+", "\n", re.sub(r"\b(nan|inf)\b", r"np.\1", text))
    if "\n" in text:
        return f"np.array(\n    {text},\n    {dtype},\n)"
    return f"np.array({text}, {dtype})"
