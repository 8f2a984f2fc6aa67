"""A case on disk. Another interpreter may open it, with an older NumPy and without the source."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ..protocol import PICKLE_PROTOCOL
from .case import Case, Example


def write_case(case: Case, file: str) -> None:
    examples = [[list(map(packed, arrays)) for arrays in each] for each in case.examples]
    fields = {**case._asdict(), "examples": examples, "recipe": pickle.dumps(case.recipe)}
    Path(file).write_bytes(pickle.dumps(fields, PICKLE_PROTOCOL))


def read_case(file: str, *, with_recipe: bool = False) -> Case:
    fields = pickle.loads(Path(file).read_bytes())
    examples = [Example(*(list(map(unpacked, e)) for e in each)) for each in fields["examples"]]
    recipe = pickle.loads(fields["recipe"]) if with_recipe else None
    return Case(**{**fields, "examples": examples, "recipe": recipe})


def packed(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.name, array.shape, array.tobytes()


def unpacked(fields: tuple[str, tuple[int, ...], bytes]) -> Any:
    dtype, shape, data = fields
    if dtype not in np.sctypeDict:
        import ml_dtypes  # noqa: F401 - teaches NumPy the name
    return np.frombuffer(data, dtype).reshape(shape).copy()
