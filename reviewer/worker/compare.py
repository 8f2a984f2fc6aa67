"""How two sets of outputs differ, taking detections as detections.

`detections` is how many of the outputs, from the first, are boxes, scores, labels and perhaps
masks. The rest are compared element by element.
"""

from __future__ import annotations

from itertools import product, zip_longest
from typing import Any, NamedTuple, Sequence

import numpy as np

from .tolerance import ONE_WAY, allowed_errors, fewest_biased, relative_tolerance

_SAME_BOX_OVERLAP = 0.5
_PLACES_NAMED = 3
_PARTS = ("boxes", "scores", "labels", "masks")


class Fault(NamedTuple):
    """One output's wrong "dtype" or "values".

    `distance` has the share of wrong values, the largest error, and the largest finite error. A
    wrong shape has the greatest distance. `places` has the first and last few wrong flat indices.
    """

    output: int
    aspect: str
    text: str
    distance: tuple[float, float, float] = (np.inf, np.inf, 0.0)
    places: tuple[int, ...] = ()
    is_bias: bool = False


class Differences(NamedTuple):
    """`error` is the largest finite one, whether it is allowed or not."""

    faults: list[Fault]
    error: float = 0.0

    @property
    def difference(self) -> str | None:
        return self.faults[0].text if self.faults else None


def compare(
    expected: list[Any],
    actual: list[Any],
    detections: int,
    inputs: Sequence[Any] = (),
    margin: float = 1,
    slack: float = 0,
    narrowest: Sequence[str | None] = (),
    roundings: Sequence[tuple[int, Sequence[int]]] = (),
) -> Differences:
    """The dtypes of the `inputs`, and each output's `narrowest` float, bound the precision.

    `slack` is an error that any element may have besides, and `margin` scales the whole tolerance.
    An output with `roundings`, as a case has them, must not use its slack all in one direction.
    """
    if len(expected) != len(actual):
        text = f"it has {len(actual)} outputs, not {len(expected)}"
        aspects = product(range(max(len(expected), len(actual))), ("values", "dtype"))
        return Differences([Fault(number, aspect, text) for number, aspect in aspects])
    names = [*_PARTS[:detections], *(f"output {n}" for n in range(detections, len(expected)))]
    tolerances = [
        margin * relative_tolerance(want.dtype, inputs, dtype)
        for want, dtype in zip_longest(expected, narrowest[: len(expected)])
    ]
    outputs = [
        _Output(number, name, want, got, tolerances[number], margin * slack)
        for number, (name, want, got) in enumerate(zip(names, expected, actual))
    ]
    matched = detections if _can_be_matched(expected[:detections]) else 0
    parts = _compare_detections(outputs[:matched]) if matched else []
    parts += [_compare_values(each) for each in outputs[matched:]]
    faults = [fault for each in parts for fault in each.faults]
    wrong = {each.output for each in faults}
    for output, rounding in zip(outputs, roundings):
        if output.number not in wrong:
            faults += _bias(output, *rounding, margin)
    for number, name, want, got, *_ in outputs:
        if want.dtype != got.dtype:
            text = f"the dtype of {name} is {got.dtype.name}, not {want.dtype.name}"
            faults.append(Fault(number, "dtype", text, (1.0, 0.0, 0.0)))
    return Differences(faults, max((each.error for each in parts), default=0.0))


class _Output(NamedTuple):
    number: int
    name: str
    expected: Any
    actual: Any
    tolerance: float
    slack: float

    def rows(self, ours: Any, theirs: Any) -> _Output:
        return self._replace(expected=self.expected[ours], actual=self.actual[theirs])

    def wrong_shape(self) -> str:
        return f"the shape of {self.name} is {self.actual.shape}, not {self.expected.shape}"


def _can_be_matched(parts: list[Any]) -> bool:
    if len(parts) < 3:
        return False
    boxes, scores, labels = parts[:3]
    has_shapes = boxes.shape[1:] == (4,) and scores.ndim == labels.ndim == 1
    is_aligned = len({each.shape[:1] for each in parts}) == 1
    return has_shapes and is_aligned and bool(np.isfinite(boxes).all())


def _compare_detections(outputs: list[_Output]) -> list[Differences]:
    boxes = outputs[0]
    for each in outputs:
        shape = boxes.actual.shape[:1] + each.expected.shape[1:]
        if each.actual.ndim != each.expected.ndim or each.actual.shape != shape:
            return [Differences([Fault(e.number, "values", each.wrong_shape()) for e in outputs])]
    pairs = _match([each.expected for each in outputs], [each.actual for each in outputs])
    left, right = [index for index, _ in pairs], [index for _, index in pairs]
    parts = [_compare_values(each.rows(left, right)) for each in outputs]
    fewer, total = sorted([len(boxes.expected), len(boxes.actual)])
    if len(pairs) == total:
        return parts

    # Some boxes have no match, so measure the error between boxes in the same position.
    error = _compare_values(boxes.rows(slice(fewer), slice(fewer))).error
    text = f"{total - len(pairs)} of {total} detections have no match"
    matched = len(pairs) / total
    faults = []
    for output, part in zip(outputs, parts):
        wrong = 1 - matched + sum(matched * each.distance[0] for each in part.faults)
        faults.append(Fault(output.number, "values", text, (float(wrong), np.inf, 0.0)))
    return [Differences(faults, max(error, *(each.error for each in parts)))]


def _match(expected: list[Any], actual: list[Any]) -> list[tuple[int, int]]:
    """Pair up detections that have the same label and nearly the same box, the nearest first."""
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


def _compare_values(output: _Output) -> Differences:
    number, name, expected, actual, tolerance, slack = output
    if expected.shape != actual.shape:
        return Differences([Fault(number, "values", output.wrong_shape())])
    errors = _errors(expected.ravel(), actual.ravel())
    is_finite = np.isfinite(errors)
    allowed = allowed_errors(_widened(expected.ravel()), tolerance) + slack
    is_wrong = ~(errors <= allowed)
    wrong = int(is_wrong.sum())
    error = float(errors[is_finite].max(initial=0))
    if not wrong:
        return Differences([], error)
    kind = "differ" if is_finite.all() else "differ or are not finite"
    text = f"{wrong} of {errors.size} values of {name} {kind}"
    finite = float(errors[is_wrong & is_finite].max(initial=0))
    distance = wrong / errors.size, finite if is_finite.all() else np.inf, finite
    fault = Fault(number, "values", text, distance, _ends(np.flatnonzero(is_wrong)))
    return Differences([fault], error)


def _bias(output: _Output, zero_point: int, places: Sequence[int], margin: float) -> list[Fault]:
    chosen = np.array(places, "int64")
    right = _widened(output.expected.ravel()[chosen])
    errors = _widened(output.actual.ravel()[chosen]) - right
    wrong = int(np.count_nonzero(errors))
    for upward, names in (
        (1, ("down", "up")),
        (np.sign(right), ("toward zero", "away from zero")),
        (np.sign(right - zero_point), ("toward the zero point", "away from the zero point")),
    ):
        net = float((np.sign(errors) * upward).sum())
        if abs(net) >= max(margin * fewest_biased(len(chosen)), ONE_WAY * wrong):
            text = (
                f"{output.name} is rounded {names[net > 0]} and not to nearest:"
                f" {wrong} of {len(chosen)} values that are far from a tie are off"
            )
            error = float(np.abs(errors).max())
            distance = wrong / output.expected.size, error, error
            ends = _ends(chosen[errors != 0])
            return [Fault(output.number, "values", text, distance, ends, is_bias=True)]
    return []


def _ends(places: Any) -> tuple[int, ...]:
    return tuple(sorted({*places[:_PLACES_NAMED].tolist(), *places[-_PLACES_NAMED:].tolist()}))


def _errors(expected: Any, actual: Any) -> Any:
    if expected.dtype.kind in "iu" and actual.dtype.kind in "iu":
        # Subtract as Python integers, which neither overflow nor round.
        return np.abs(expected.astype(object) - actual.astype(object)).astype("float64")
    want, got = _widened(expected), _widened(actual)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((want == got) | (np.isnan(want) & np.isnan(got)), 0, np.abs(want - got))


def _widened(array: Any) -> Any:
    return array.astype("complex128" if array.dtype.kind == "c" else "float64")
