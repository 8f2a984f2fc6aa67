"""Flattens a model's outputs into a list of arrays, and saves and prints such lists."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

_SHOWN_VALUES = 12


def flatten_outputs(value: Any) -> list[Any]:
    if value is None:
        return []
    for method in ("numpy", "asnumpy"):
        if hasattr(type(value), method):
            return [getattr(value, method)()]
    if isinstance(value, (int, float)):
        return [np.asarray(value)]
    if type(value).__name__ in ("Shape", "ShapeTuple"):  # It stands for a tensor of sizes.
        return [np.array(list(value), "int64")]
    return [array for index in range(len(value)) for array in flatten_outputs(value[index])]


def shown(arrays: list[Any], place: int = 0) -> str:
    """The first few values of each array, or those from the flat index `place` if that is later."""
    start = place if place >= _SHOWN_VALUES else 0

    def one(array: Any) -> str:
        first = array.ravel()[start : start + _SHOWN_VALUES].tolist()
        listed = ", ".join(f"{e:.6g}" if isinstance(e, float) else str(e) for e in first)
        if start:
            listed = f"..., from {start}: {listed}"
        if array.size > start + _SHOWN_VALUES:
            listed += ", ..."
        return f"{array.dtype.name}[{','.join(map(str, array.shape))}] {{{listed}}}"

    return ", ".join(map(one, arrays))


def save_arrays(file: Path, arrays: list[Any]) -> None:
    """NumPy forgets a dtype that it does not define, such as bfloat16, so the key holds that."""
    named = {}
    for index, array in enumerate(arrays):
        if array.dtype.type.__module__ == "ml_dtypes":
            named[f"arr_{index}:{array.dtype.name}"] = array.view(f"u{array.dtype.itemsize}")
        else:
            named[f"arr_{index}"] = array
    np.savez(str(file), **named)


def load_arrays(file: Path) -> list[Any]:
    with np.load(str(file)) as archive:
        return [_with_dtype(archive[key], key.partition(":")[2]) for key in archive.files]


def _with_dtype(array: Any, name: str) -> Any:
    if not name:
        return array
    import ml_dtypes

    return array.view(getattr(ml_dtypes, name))
