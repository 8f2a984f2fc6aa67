"""A drawn model on operands that its generator does not offer: bools, or an empty input."""

from __future__ import annotations

from typing import Any

import numpy as np

from .draw import Inapplicable, Redraw
from .model import Model, Tensor
from .oracle import Solved, solve


def on_bools(model: Model) -> Solved:
    """The kernel must give what it gives for floats that are 0 or 1."""
    if model.stand_in or model.subgraphs[1:] or model.specified is not None:
        raise Inapplicable("only a kernel can tell whether it takes bools")

    def truths(dtype: str) -> Model:
        def changed(tensor: Tensor) -> Tensor:
            value = None if tensor.value is None else np.array(tensor.value > 0, dtype)
            return tensor._replace(dtype=dtype, value=value)

        return model.changed(lambda each: changed(each) if each.dtype == "float32" else each)

    if not any(each.dtype == "float32" for each in model.main.inputs):
        raise Inapplicable("it takes no floats")
    solved = _solve_once(truths("bool"))
    if not all(map(np.array_equal, solved.outputs, solve(truths("float32")).outputs)):
        raise Inapplicable("it does arithmetic, which bools do not have")
    return solved


def on_empty_input(model: Model, axis: int) -> Solved:
    """The first input loses its elements along `axis`, and so do the operands that match it."""
    shape = next((each.value.shape for each in model.main.inputs if each.value.ndim), ())
    if not shape or model.subgraphs[1:]:
        raise Inapplicable("it has no input that could be empty")

    def cut(value: Any) -> Any:
        return value.take([], axis) if value.ndim and value.shape[axis] == shape[axis] else value

    def emptied(tensor: Tensor) -> Tensor:
        is_per_axis = tensor.quantization and tensor.quantization.scales[1:]
        if tensor.value is None or tensor.is_constant or is_per_axis:
            return tensor
        return tensor._replace(value=cut(tensor.value), shape=cut(tensor.value).shape)

    stand_in = model.stand_in and model.stand_in.changed(emptied)
    specified = model.specified and [cut(each) for each in model.specified]
    solved = _solve_once(model.changed(emptied)._replace(stand_in=stand_in, specified=specified))
    # Results that a kernel computes from an empty input are seldom specified.
    if any(each.size for each in solved.outputs):
        raise Inapplicable("a result is not empty")
    return solved


def _solve_once(model: Model) -> Solved:
    try:
        return solve(model)
    except Redraw as error:
        raise Inapplicable(str(error)) from error
