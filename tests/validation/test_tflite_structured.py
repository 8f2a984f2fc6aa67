"""The oracles of StableHLO and of LSTMs agree with their specifications, worked out in NumPy."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import pytest

np = pytest.importorskip("numpy")
pytest.importorskip("ai_edge_litert")

from reviewer.worker.cases.tflite.draw import Draw, Recipe, Redraw  # noqa: E402
from reviewer.worker.cases.tflite.model import Model  # noqa: E402
from reviewer.worker.cases.tflite.oracle import solve  # noqa: E402
from reviewer.worker.cases.tflite.registry import generator_of  # noqa: E402

CASES = 20
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "ADD": np.add,
    "AND": np.bitwise_and,
    "CBRT": np.cbrt,
    "CLAMP": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "DIVIDE": lambda a, b: a / b if a.dtype.kind == "f" else np.trunc(a / b),
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "MULTIPLY": np.multiply,
    "OR": np.bitwise_or,
    "REMAINDER": np.fmod,
    "SHIFT_LEFT": np.left_shift,
}


class Call:
    """The one operator of a model: its operands' values, its options and its result's shape."""

    def __init__(self, model: Model) -> None:
        (found,) = model.main.operators
        self.values = [each.value for each in found.inputs if each]
        self.fields = found.options.fields if found.options else {}
        self.shape = found.outputs[0].shape or ()
        self.regions = model.subgraphs[1:]

    def get(self, name: str, default: int, count: int) -> Any:
        return np.array(self.fields.get(name) or [default] * count)

    def reducer(self, old: Any, new: Any) -> Any:
        operators = self.regions[0].operators
        return ELEMENTWISE[operators[0].code.split("_")[1]](old, new) if operators else new

    def each(self, element: Callable[[Any], Any]) -> Any:
        return np.reshape([element(np.array(at, int)) for at in np.ndindex(self.shape)], self.shape)


def padded_element(x: Any, at: Any, low: Any, spacing: Any, fill: Any) -> Any:
    place, rest = np.divmod(at - low, spacing)
    is_inside = not rest.any() and (place >= 0).all() and (place < x.shape).all()
    return x[tuple(place)] if is_inside else fill


def start_and_offset(
    call: Call, at: Any, windows: list[int], dropped: list[int], axes: list[int]
) -> tuple[Any, Any]:
    x, indices = call.values[:2]
    along = call.fields["indexVectorDim"]
    vectors = indices[..., None] if along == indices.ndim else np.moveaxis(indices, along, -1)
    start, offset = np.zeros((2, x.ndim), int)
    start[axes] = vectors[tuple(np.delete(at, windows))]
    offset[[axis for axis in range(x.ndim) if axis not in dropped]] = at[windows]
    return start, offset


def gather(call: Call) -> Any:
    x, fields = call.values[0], call.fields
    numbers = [fields[name] for name in ("offsetDims", "collapsedSliceDims", "startIndexMap")]

    def element(at: Any) -> Any:
        start, offset = start_and_offset(call, at, *numbers)
        return x[tuple(np.clip(start, 0, np.subtract(x.shape, fields["sliceSizes"])) + offset)]

    return call.each(element)


def scatter(call: Call) -> Any:
    result, updates = call.values[0].copy(), call.values[2]
    names = ("updateWindowDims", "insertedWindowDims", "scatterDimsToOperandDims")
    for at in np.ndindex(updates.shape):
        start, offset = start_and_offset(
            call, np.array(at, int), *map(call.fields.__getitem__, names)
        )
        place = tuple(start + offset)
        result[place] = call.reducer(result[place], updates[at])
    return result


def pad(call: Call) -> Any:
    (x, fill), fields = call.values, call.fields
    spacing = np.add(fields["interiorPadding"], 1)
    return call.each(lambda at: padded_element(x, at, fields["edgePaddingLow"], spacing, fill))


def reduce(call: Call) -> Any:
    (x, result), axes = call.values, call.fields["dimensions"]
    for part in np.moveaxis(x, axes, range(len(axes))).reshape(-1, *call.shape):
        result = call.reducer(result, part)
    return result


def reduce_window(call: Call) -> Any:
    x, initial = call.values
    names = ("windowStrides", "windowDilations", "baseDilations")
    strides, dilations, spacing = (call.get(name, 1, x.ndim) for name in names)
    low = call.get("padding", 0, 2 * x.ndim)[::2]

    def element(at: Any) -> Any:
        result = initial
        for offset in np.ndindex(*call.fields["windowDimensions"]):
            place = at * strides + dilations * offset
            result = call.reducer(result, padded_element(x, place, low, spacing, initial))
        return result

    return call.each(element)


def convolution(call: Call) -> Any:
    def order(side: str, first: str, second: str) -> list[int]:
        ends = [call.fields[f"{side}{each}Dimension"] for each in (first, second)]
        return [*ends, *call.fields[f"{side}SpatialDimensions"]]

    x = call.values[0].transpose(order("input", "Batch", "Feature"))
    w = call.values[1].transpose(order("kernel", "OutputFeature", "InputFeature"))
    w = np.flip(w, tuple(2 + np.flatnonzero(call.get("windowReversal", 0, 2))))
    names = ("windowStrides", "rhsDilation", "lhsDilation")
    strides, dilations, spacing = (call.get(name, 1, 2) for name in names)
    low = call.get("padding", 0, 4)[::2]

    def element(at: Any) -> Any:
        image, output, *corner = at[order("output", "Batch", "Feature")]
        first = output * call.fields["featureGroupCount"] // len(w) * w.shape[1]
        planes = np.moveaxis(x[image, first : first + w.shape[1]], 0, -1)
        total = 0
        for row, column in np.ndindex(w.shape[2:]):
            place, rest = np.divmod(corner * strides + dilations * (row, column) - low, spacing)
            if not rest.any() and (place >= 0).all() and (place < planes.shape[:2]).all():
                total += planes[tuple(place)] @ w[output, :, row, column]
        return total

    return call.each(element)


def dot_general(call: Call) -> Any:
    (a, b), fields = call.values, call.fields
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for role in ("Batching", "Contracting"):
        for place, axis in enumerate(fields[f"rhs{role}Dimensions"]):
            right[axis] = fields[f"lhs{role}Dimensions"][place]
    free = [each for each in left + right if (each in left) != (each in right)]
    return np.einsum(a, left, b, right, fields["lhsBatchingDimensions"] + free)


def broadcast_in_dim(call: Call) -> Any:
    x, axes = call.values[0], call.fields["broadcastDimensions"]
    return call.each(lambda at: x[tuple(at[axes] * (np.array(x.shape) > 1))])


def dynamic_slice(call: Call) -> Any:
    x, *starts = call.values
    start = np.clip(starts, 0, np.subtract(x.shape, call.fields["sliceSizes"]))
    return call.each(lambda at: x[tuple(start + at)])


def sort(call: Call) -> Any:
    ((compare,), axis) = call.regions[0].operators, call.fields["dimension"]
    assert compare.options
    holds = getattr(operator, compare.options.fields["comparisonDirection"].member[-2:].lower())
    ascending = np.sort(call.values[0], axis)
    is_ascending = holds(*map(call.regions[0].inputs.index, compare.inputs))
    return ascending if is_ascending else np.flip(ascending, axis)


STRUCTURED = (gather, scatter, pad, reduce, reduce_window, convolution, dot_general)
SPECIFIED = {
    each.__name__.upper(): each for each in (*STRUCTURED, broadcast_in_dim, dynamic_slice, sort)
}


@pytest.mark.parametrize("name", [*SPECIFIED, *ELEMENTWISE])
def test_the_oracle_gives_what_stablehlo_specifies(name: str) -> None:
    code, checked = f"STABLEHLO_{name}", 0
    count = CASES if name in SPECIFIED else CASES // 3
    for number in range(count):
        try:
            model, _, (found,), _ = solve(generator_of(code)(Draw(Recipe(code, number))))
        except Redraw:
            continue
        call = Call(model)
        wanted = SPECIFIED[name](call) if name in SPECIFIED else ELEMENTWISE[name](*call.values)
        tolerance = 2e-3 if found.dtype == "float16" else 1e-5
        assert found.shape == np.shape(wanted), number
        assert np.allclose(found, wanted, rtol=tolerance, atol=tolerance), number
        checked += 1
    assert checked >= 0.9 * count


def lstm_steps(xs: Any, cell: list[Any], state: list[Any], norms: list[Any], fields: Any) -> Any:
    """The outputs for `xs`, which is time-major. `cell` is one direction's 17 weights."""
    ends = {"RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
    clamp = ends.get(fields["fusedActivationFunction"].member)
    peepholes, (projection, offset) = [*cell[8:10], None, cell[10]], cell[15:]

    def activation(value: Any) -> Any:
        return np.clip(value, *clamp) if clamp else np.tanh(value)

    def clipped(value: Any, name: str) -> Any:
        return np.clip(value, -fields[name], fields[name]) if fields[name] else value

    def gate(number: int, x: Any, h: Any, c: Any) -> Any:
        recurrent = cell[4 + number]
        total = x @ cell[number].T + (h @ recurrent.T if recurrent.ndim == 2 else h * recurrent)
        if peepholes[number] is not None:
            total += c * peepholes[number]
        if norms[number] is not None:
            total = (total - total.mean(1)[:, None]) / total.std(1)[:, None] * norms[number]
        total += cell[11 + number]
        return activation(total) if number == 2 else 1 / (1 + np.exp(-total))

    (h, c), outputs = state, []
    for x in xs:
        forget = gate(1, x, h, c)
        admit = 1 - forget if cell[0] is None else gate(0, x, h, c)
        c = clipped(forget * c + admit * gate(2, x, h, c), "cellClip")
        h = gate(3, x, h, c) * activation(c)
        if projection is not None:
            h = clipped(h @ projection.T + (0 if offset is None else offset), "projClip")
        outputs.append(h)
    return np.array(outputs)


@pytest.mark.parametrize("kind", ["", "UNIDIRECTIONAL_SEQUENCE_", "BIDIRECTIONAL_SEQUENCE_"])
def test_the_oracle_follows_the_equations_of_an_lstm(kind: str) -> None:
    code = f"{kind}LSTM"
    for number in range(2 * CASES):
        model, _, outputs, _ = solve(generator_of(code)(Draw(Recipe(code, number))))
        first = model.main.operators[0]
        assert first.options
        fields = first.options.fields
        x, *rest = (
            each and (np.zeros(each.shape) if each.value is None else each.value)
            for each in first.inputs
        )
        swap = (0, int(fields.get("timeMajor") is False))
        xs, none = np.swapaxes(x, *swap) if kind else x[None], [None] * 4
        if kind.startswith("BI"):
            cells = [rest[:17], rest[17:34]]
            if rest[38] is not None:
                xs = np.concatenate([xs, np.swapaxes(rest[38], *swap)], -1)
                for place, extra in enumerate(rest[39:]):
                    if extra is not None:
                        cell = cells[place // 4]
                        cell[place % 4] = np.hstack([cell[place % 4], extra])
            forward = lstm_steps(xs, cells[0], rest[34:36], none, fields)
            backward = lstm_steps(xs[::-1], cells[1], rest[36:38], none, fields)[::-1]
            wanted = np.concatenate([forward, backward], -1)
        else:
            wanted = lstm_steps(xs, rest[:17], rest[17:19], rest[19:] or none, fields)
        found = np.concatenate(outputs[: len(first.outputs)], -1)
        assert np.allclose(found, np.swapaxes(wanted, *swap), rtol=1e-4, atol=1e-4), number
