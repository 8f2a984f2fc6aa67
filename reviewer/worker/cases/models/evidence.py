"""Whether a model's outputs can show anything, and which of them are only rounding noise."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from ...protocol import Inputs
from ...tolerance import relative_tolerance
from .inputs import Declared, choose_inputs

_NUDGES = 4


class Reference(NamedTuple):
    """One run of a model in its own framework. Fields that `Case` also has mean the same.

    A user's own file has `code` that loads it from `files`. `told` names the inputs whose shapes
    must be passed to the importer.
    """

    names: list[str]
    inputs: list[Any]
    expected: list[Any]
    narrowest: Sequence[str | None] = ()
    detections: int = 0
    chosen_inputs: str = ""
    slack: float = 0
    code: str = ""
    files: Sequence[Path] = ()
    told: Sequence[str] = ()


class ModelFile(NamedTuple):
    """A saved model, ready to run.

    `narrowest` and `told` take inputs, and give the fields of those names in `Reference`.
    """

    declared: Sequence[Declared]
    evaluate: Callable[[list[Any]], list[Any]]
    code: str
    files: Sequence[Path]
    narrowest: Callable[[list[Any]], Sequence[str | None]] = lambda _: ()
    told: Callable[[list[Any]], Sequence[str]] = lambda _: ()
    slack: float = 0

    def reference(self, asked: Inputs) -> Reference:
        inputs, outputs, chosen = choose_inputs(self.declared, asked, self.evaluate)
        return Reference(
            [each.name for each in self.declared],
            inputs,
            right_outputs(self.evaluate, inputs, outputs),
            self.narrowest(inputs),
            chosen_inputs=chosen,
            slack=self.slack,
            code=self.code,
            files=self.files,
            told=self.told(inputs),
        )


def why_no_evidence(outputs: list[Any], detections: int) -> str | None:
    """Why agreeing on these outputs would prove nothing, as when they are empty; or None."""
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


def right_outputs(
    reference: Callable[[list[Any]], list[Any]], inputs: list[Any], known: list[Any] | None = None
) -> list[Any]:
    """The reference's outputs, or the `known` ones, with zeros for any that is only rounding noise.

    Such an output is tiny, and changes wholly when the inputs are nudged. If nudging does not move
    it at all, as with integer inputs, it must be as small as the other outputs' last bits.
    """
    outputs = known or reference(inputs)
    tiny = [
        index
        for index, each in enumerate(outputs)
        if 0 < _largest(each) < relative_tolerance(each.dtype, inputs)
    ]
    if not tiny:
        return outputs
    nudged = nudged_outputs(reference, inputs)
    scale = min(max(map(_largest, outputs)), 1)
    for index in tiny:
        ours = outputs[index]
        others = (each[index] for each in nudged if each[index].shape == ours.shape)
        moved = max((_largest(ours - each) for each in others), default=0)
        last_bits = scale * relative_tolerance(ours.dtype, inputs) / 100
        if _largest(ours) <= (2 * moved or last_bits):
            outputs[index] = np.zeros_like(ours)
    return outputs


def nudged_outputs(
    reference: Callable[[list[Any]], list[Any]], inputs: list[Any]
) -> list[list[Any]]:
    """The outputs of a few runs on inputs whose last bits differ."""
    generator = np.random.RandomState(0)
    return [reference([_nudged(each, generator) for each in inputs]) for _ in range(_NUDGES)]


def _largest(array: Any) -> float:
    return float(np.abs(array).max(initial=0))


def _nudged(array: Any, generator: Any) -> Any:
    if array.dtype.kind != "f":
        return array
    steps = generator.randint(-2, 3, array.shape) * float(np.finfo(array.dtype).eps)
    return np.asarray(array * (1 + steps), array.dtype)
