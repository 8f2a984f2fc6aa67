"""A case on disk. Another interpreter may open it, with an older NumPy and without the source."""

from __future__ import annotations

import hashlib
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ..protocol import PICKLE_PROTOCOL, CaseInfo
from .case import Case, Example
from .long_axes import with_room_for_long_sums


def save_case(case: Case, file: str) -> CaseInfo:
    write_case(with_room_for_long_sums(case) if case.is_small else case, file)
    digest = hashlib.sha256(f"{case.code} {sorted(case.options.items())} {case.content}".encode())
    for example in case.examples:
        for array in (*example.inputs, *example.expected):
            digest.update(f"{array.dtype} {array.shape}".encode() + array.tobytes())
    for data in case.files.values():
        digest.update(data)
    return CaseInfo(
        digest.hexdigest()[:32],
        sorted(case.traits),
        case.size,
        case.is_optional,
        has_empty_input=not all(each.size for each in case.examples[0].inputs),
        is_small=case.is_small,
        is_planned=case.is_planned,
        excuses_a_crash=case.excuses_a_crash,
        is_trivial=case.is_trivial,
        features=sorted(case.features),
        chosen_inputs=case.chosen_inputs,
        why_no_evidence=case.why_no_evidence,
        has_uniform_outputs=all(
            (e.ravel() == e.ravel()[:1]).all() for e in case.examples[0].expected
        ),
    )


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
