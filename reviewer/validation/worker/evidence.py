"""Whether a model's outputs can show anything, and which of them are only rounding noise."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from .tolerance import relative_tolerance

_NUDGES = 4


def why_no_evidence(outputs: list[Any], detections: int) -> str | None:
    """Agreement on an empty or a tied result would show nothing."""
    if detections:
        scores = outputs[1]
        if scores.size == 0 or not scores.max() > 0:
            return "it detects nothing"
        if scores.size > 1 and len(np.unique(scores.round(6))) * 2 <= scores.size:
            return "its scores are tied"
    values = [each[np.isfinite(each)] for each in outputs]
    if not any(len(np.unique(each)) > 1 or (each.size == 1 and each.item()) for each in values):
        return "its outputs are empty, constant or not finite"
    return None


def right_outputs(reference: Callable[[list[Any]], list[Any]], inputs: list[Any]) -> list[Any]:
    """What `reference` gives, with zeros for an output that is nothing but its own rounding.

    Such an output is tiny, and changes wholly when the last bits of the inputs do.
    """
    outputs = reference(inputs)
    tiny = {
        index
        for index, each in enumerate(outputs)
        if 0 < _largest(each) < relative_tolerance(each.dtype, inputs)
    }
    generator = np.random.RandomState(0)
    for _ in range(_NUDGES if tiny else 0):
        nudged = reference([_nudged(each, generator) for each in inputs])
        for index in tiny:
            ours, theirs = outputs[index], nudged[index]
            if ours.shape == theirs.shape and _largest(ours - theirs) >= _largest(ours) / 2:
                outputs[index] = np.zeros_like(ours)
    return outputs


def _largest(array: Any) -> float:
    return float(np.abs(array).max(initial=0))


def _nudged(array: Any, generator: Any) -> Any:
    if array.dtype.kind != "f":
        return array
    steps = generator.randint(-2, 3, array.shape) * float(np.finfo(array.dtype).eps)
    return np.asarray(array * (1 + steps), array.dtype)
