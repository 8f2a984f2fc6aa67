"""Whether two sets of outputs are the same, taking detections as detections.

`detections` is how many of the outputs, from the first, are boxes, scores, labels and perhaps
masks. The rest are compared element by element. Values count, and dtypes do not.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# Of an output's largest magnitude. Rounding in the reference models is a tenth of this or less.
TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 1e-2
_SAME_BOX_OVERLAP = 0.5
_PARTS = ("boxes", "scores", "labels", "masks")


class Comparison(NamedTuple):
    """`difference` is None if they agree. `wrong` is the share of values that do not."""

    difference: str | None
    error: float = 0.0
    wrong: float = 0.0


def load_arrays(file: Path) -> list[Any]:
    with np.load(str(file)) as archive:
        return [archive[f"arr_{index}"] for index in range(len(archive.files))]


def why_no_evidence(outputs: list[Any], detections: int) -> str | None:
    """Agreement on an empty or a tied result would show nothing."""
    if detections:
        scores = outputs[1]
        if len(scores) == 0 or scores.max() <= 0:
            return "it detects nothing"
        if len(scores) > 1 and len(np.unique(scores.round(6))) * 2 <= len(scores):
            return "its scores are tied"
    values = [each[np.isfinite(each)] for each in outputs]
    if not any(len(np.unique(each)) > 1 or (each.size == 1 and each.item()) for each in values):
        return "its outputs are empty, constant or not finite"
    return None


def compare(expected: list[Any], actual: list[Any], detections: int) -> Comparison:
    if len(expected) != len(actual):
        return Comparison(f"it has {len(actual)} outputs, not {len(expected)}", wrong=1.0)
    parts = _compare_detections(expected[:detections], actual[:detections]) if detections else []
    parts += [
        _compare_arrays(f"output {index}", expected[index], actual[index])
        for index in range(detections, len(expected))
    ]
    difference = next((each.difference for each in parts if each.difference), None)
    return Comparison(difference, max(e.error for e in parts), max(e.wrong for e in parts))


def _compare_detections(expected: list[Any], actual: list[Any]) -> list[Comparison]:
    for name, want, got in zip(_PARTS, expected, actual):
        if got.ndim != want.ndim or got.shape != actual[0].shape[:1] + want.shape[1:]:
            return [Comparison(f"the shape of {name} is {got.shape}, not {want.shape}", wrong=1.0)]
    pairs = _match(expected, actual)
    total = max(len(expected[0]), len(actual[0]))
    left, right = [index for index, _ in pairs], [index for _, index in pairs]
    parts = [_compare_arrays(n, a[left], b[right]) for n, a, b in zip(_PARTS, expected, actual)]
    if len(pairs) == total:
        return parts
    unmatched = 1 - len(pairs) / total
    wrong = unmatched + (1 - unmatched) * max(each.wrong for each in parts)
    difference = f"{total - len(pairs)} of {total} detections have no match"
    return [Comparison(difference, _error_in_order(expected, actual), wrong), *parts]


def _match(expected: list[Any], actual: list[Any]) -> list[tuple[int, int]]:
    """Pairs with one label and nearly one box, the nearest first."""
    ours, theirs = expected[0][:, None], actual[0][None]
    distance = np.abs(ours - theirs).max(axis=2) + np.abs(expected[1][:, None] - actual[1][None])
    corners = np.minimum(ours[..., 2:], theirs[..., 2:]) - np.maximum(
        ours[..., :2], theirs[..., :2]
    )
    shared = corners.clip(0).prod(axis=2)
    areas = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (ours, theirs))
    is_near = (shared > _SAME_BOX_OVERLAP * (areas - shared)) | (distance < 1)
    candidates = np.argwhere(is_near & (expected[2][:, None] == actual[2][None]))
    pairs: dict[int, int] = {}
    for left, right in sorted(candidates.tolist(), key=lambda pair: distance[pair[0], pair[1]]):
        if left not in pairs and right not in pairs.values():
            pairs[left] = right
    return list(pairs.items())


def _error_in_order(expected: list[Any], actual: list[Any]) -> float:
    """With no match to go by, boxes are taken rank for rank."""
    shared = min(len(expected[0]), len(actual[0]))
    return _compare_arrays("boxes", expected[0][:shared], actual[0][:shared]).error


def _compare_arrays(name: str, expected: Any, actual: Any) -> Comparison:
    if expected.shape != actual.shape:
        return Comparison(f"the shape of {name} is {actual.shape}, not {expected.shape}", wrong=1.0)
    want, got = expected.astype("float64").ravel(), actual.astype("float64").ravel()
    is_same = (want == got) | (np.isnan(want) & np.isnan(got))
    with np.errstate(invalid="ignore"):
        errors = np.where(is_same, 0, np.abs(want - got))
    allowed = 0.0
    if expected.dtype.kind == "f":
        tolerance = TOLERANCE if expected.dtype.itemsize > 2 else _HALF_PRECISION_TOLERANCE
        allowed = tolerance * np.abs(want[np.isfinite(want)]).max(initial=0)
    is_finite = np.isfinite(errors)
    wrong = int((errors[is_finite] > allowed).sum() + (~is_finite).sum())
    error = float(errors[is_finite].max(initial=0))
    if not wrong:
        return Comparison(None, error)
    kind = "differ" if is_finite.all() else "differ or are not finite"
    return Comparison(f"{wrong} of {want.size} values of {name} {kind}", error, wrong / want.size)
