"""Whether a result can be trusted where the operands are large or long."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Callable, Collection

import numpy as np

from ...compare import compare
from ..magnitudes import LEAST_RESULT, nudged
from .draw import Draw, Inapplicable, Redraw
from .model import Model, Subgraph, Tensor
from .oracle import Solved, outputs_of

# The share of the tolerance by which a nudge may move a result.
_NUDGE_MARGIN = 0.25
# By a float's width in bytes, a factor that scales vast values down until their squares fit.
_DOWNSCALING = {2: 2.0**-4, 4: 2.0**-40, 8: 2.0**-300}


def require_well_conditioned(draw: Draw, solved: Solved) -> None:
    model = solved.model.stand_in or solved.model
    if not model.has_kernel:
        raise Inapplicable("there is no kernel to try other operands on")
    if not all(_is_in_range(each) for each in solved.outputs if each.dtype.kind in "fc"):
        raise Redraw("a result is beyond the range of its floats")
    if any(map(_is_integer, model.main.results)):
        _require_no_wrapping(draw, model)
    if any(map(_has_floats, model.main.tensors)):
        _require_steadiness(draw, model, solved.outputs)
    if draw.large_values and draw.large_values[0] == "vast":
        # A kernel that divides by an overflowed square gives zero, which nudging does not reveal.
        milder = outputs_of(
            _with_floats(model, lambda v: v * v.dtype.type(_DOWNSCALING[v.itemsize]))
        )
        if any(np.count_nonzero(a) < np.count_nonzero(b) for a, b in zip(solved.outputs, milder)):
            raise Inapplicable("the kernel's own formula overflows")


def _is_in_range(floats: Any) -> bool:
    """A kernel with a fused activation, even NONE, clamps infinity to the largest float."""
    largest = float(np.abs(floats).max(initial=0))
    return not largest or LEAST_RESULT < largest < float(np.finfo(floats.dtype).max) / 2


def _is_integer(tensor: Tensor) -> bool:
    return "int" in tensor.dtype and not tensor.quantization


def _has_floats(tensor: Tensor) -> bool:
    return tensor.value is not None and tensor.dtype.startswith("float")


def _with_floats(model: Model, change: Callable[[Any], Any]) -> Model:
    def changed(tensor: Tensor) -> Tensor:
        value = np.where(np.isfinite(tensor.value), change(tensor.value), tensor.value)
        return tensor._replace(value=value)

    return model.changed(lambda each: changed(each) if _has_floats(each) else each)


def _require_steadiness(draw: Draw, model: Model, outputs: list[Any]) -> None:
    chance = draw.random("nudges")
    inputs = [each.value for each in model.main.inputs]
    # One nudge may cancel out among a few elements.
    for _ in range(1 if draw.long_axis else 2):
        moved = outputs_of(_with_floats(model, lambda value: nudged(chance, value)))
        if compare(outputs, moved, 0, inputs, _NUDGE_MARGIN, model.slack).faults:
            raise Redraw("the last digits of the operands decide the result")


def _require_no_wrapping(draw: Draw, model: Model) -> None:
    """The same model in float must give about the same, and that must fit the integers."""
    results = [each for each in model.main.results if _is_integer(each)]
    model = model.with_main(model.main._replace(outputs=results))
    names = [each.name for each in results]
    # Results after the first may be indices, which a kernel has no float for.
    for chosen in (names, names[:1]):
        rough = None
        with suppress(Redraw):
            rough = outputs_of(_in_float(model, {*draw.data, *chosen}))
        if rough is not None:
            operands = [each.value for each in model.main.tensors if each.name in draw.data]
            for pair in zip(outputs_of(model), rough):
                _require_near(*pair, [each for each in operands if each is not None])
            return
    if draw.large_values:
        raise Inapplicable("no float kernel tells whether it overflows")


def _require_near(exact: Any, rough: Any, operands: list[Any]) -> None:
    limits, rough = np.iinfo(exact.dtype), rough.astype("float64")
    integers = [each.astype("float64") for each in operands if each.dtype.kind in "iu"]
    noise = 1 + 1e-5 * max(np.abs(each).max(initial=0) for each in (rough, *integers))
    fits = ((rough >= limits.min) & (rough <= limits.max)).all()
    if not fits or exact.shape != rough.shape or (np.abs(exact - rough) > noise).any():
        raise Redraw("an integer overflows")


def _in_float(model: Model, names: Collection[str]) -> Model:
    """The model with float32 for the named integer tensors, and for their dtypes in subgraphs."""
    dtypes = {e.dtype for e in model.main.tensors if e.name in names and _is_integer(e)}

    def floated(tensor: Tensor) -> Tensor:
        value = None if tensor.value is None else tensor.value.astype("float32")
        return tensor._replace(dtype="float32", value=value)

    def region(subgraph: Subgraph) -> Subgraph:
        return subgraph.changed(lambda each: floated(each) if each.dtype in dtypes else each)

    main = model.main.changed(lambda e: floated(e) if e.name in names and _is_integer(e) else e)
    return model._replace(subgraphs=[main, *map(region, model.subgraphs[1:])])
