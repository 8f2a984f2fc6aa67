"""Fused activations, and whether a result shows their effect."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from .draw import Draw
from .model import Enum, Model, Operator, model_of

_FEW = 6
_CLAMPS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def fused_activation(draw: Draw) -> tuple[Enum, float]:
    """Draw an activation, with the magnitude of results that it would clamp only in part."""
    sizes = {"NONE": 3.0, "RELU": 3.0, "RELU6": 7.0, "RELU_N1_TO_1": 1.4}
    name = draw.choice("activation", ["NONE", *sizes])
    return Enum("ActivationFunctionType", name), sizes[name]


def perhaps_unfused(draw: Draw, model: Model, activations: Sequence[str], one_in: int) -> Model:
    """The model with an activation that the schema has, but that its kernel ignores or rejects.

    The oracle then runs the activation as an operator of its own, and the case is optional.
    """
    *others, last = model.main.operators
    (y,), options = last.outputs, last.options
    if not options or y.dtype != "float32" or not draw.flag("activation without kernel", one_in):
        return model
    name, linear = draw.choice("unfused activation", activations), y._replace(name="linear")

    def fused(member: str) -> Operator:
        activation = Enum("ActivationFunctionType", member)
        fields = {**options.fields, "fusedActivationFunction": activation}
        return last._replace(options=options._replace(fields=fields))

    apart = [fused("NONE")._replace(outputs=[linear]), Operator(name, [linear], [y])]
    whole = model_of(*others, fused(name), is_optional=True)
    return whole._replace(stand_in=model_of(*others, *apart))


def is_telling(operator: Operator, result: Any) -> bool:
    """Whether the fused activation clamps some results at each end, and leaves others alone."""
    activation = operator.options and operator.options.fields.get("fusedActivationFunction")
    if not activation or activation.member not in _CLAMPS or result.size < _FEW:
        return True
    low, high = _CLAMPS[activation.member]
    is_low, is_high = result < low + 0.05, result > high - 0.05
    # A root of squares is never negative.
    reaches_low = is_low.any() or operator.code == "L2_POOL_2D"
    reaches_high = is_high.any() or high == np.inf
    return bool(reaches_low and reaches_high and not (is_low | is_high).all())
