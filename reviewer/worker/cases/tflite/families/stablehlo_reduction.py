"""StableHLO's reductions, over whole axes and over windows."""

from __future__ import annotations

import numpy as np

from ..draw import Draw
from ..model import Model, Operator, Tensor, table
from ..operands import data, kind, mapped, parameter, result_like
from ..registry import generates
from .stablehlo import StandIn, model_with, reducer, with_defaults

_CLASSIC = {
    "ADD": "SUM",
    "MULTIPLY": "REDUCE_PROD",
    "MAXIMUM": "REDUCE_MAX",
    "MINIMUM": "REDUCE_MIN",
    "AND": "REDUCE_MIN",
    "OR": "REDUCE_MAX",
}
_ARITHMETIC = ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM")


def _initial(draw: Draw, name: str, dtype: str) -> tuple[Tensor, bool]:
    """The initial value, and whether it bounds the result.

    It may be applied any number of times, so only MAXIMUM and MINIMUM take other than an identity.
    """
    value: float = name in ("MULTIPLY", "AND")
    is_bound = name in ("MAXIMUM", "MINIMUM") and draw.flag("bounded", 10)
    if is_bound:
        value = 1
    elif name in ("MAXIMUM", "MINIMUM"):
        is_float = dtype == "float32"
        ends = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        value = ends[name == "MINIMUM"]
    return parameter(draw, "initial", value, dtype), is_bound


@generates("STABLEHLO_REDUCE")
def reduce(draw: Draw) -> Model:
    name = draw.choice("reducer", _ARITHMETIC * 4 + ("AND", "OR"))
    dtype = kind(draw, "int32", "int32", "int64", floats=4) if name in _ARITHMETIC else "bool"
    span = (-2, 2) if name == "MULTIPLY" else None
    x, steps = data(draw, dtype, draw.shape("x", (2, 1, 3, 4, 3)), span), StandIn()
    if name == "MULTIPLY":
        # A zero would hide the other factors, and many large ones would overflow.
        x = mapped(x, lambda values: np.where(abs(values) < 0.5, -1, values))
    rank = x.value.ndim
    count = min(draw.integer("axes", [1, 1, 2, 2, 4]), rank)
    axes = draw.random("axes").sample(range(rank), count)
    initial, is_bound = _initial(draw, name, dtype)
    reduced = steps.add(_CLASSIC[name], steps.widened(x), axes, options=table("ReducerOptions"))
    if is_bound:
        reduced = steps.add(name, reduced, steps.widened(initial))
    options = table("StablehloReduceOptions", dimensions=axes, bodySubgraphIndex=1)
    operator = Operator(draw.operator, [x, initial], [result_like(x)], options)
    return steps.model(operator, reduced, reducer(name, dtype))


@generates("STABLEHLO_REDUCE_WINDOW")
def reduce_window(draw: Draw) -> Model:
    name = draw.choice("reducer", ["MAXIMUM"] * 12 + ["ADD", "MINIMUM"])
    dtype = kind(draw, "int32", "int8" if name != "ADD" else "int64")
    layout = draw.choice("layout", ["NHWC"] * 14 + ["NCHW", "NWC", "HW"])
    is_dilated, is_padded = draw.flag("dilated", 3), draw.flag("padded")
    has_holes = draw.flag("base dilated", 16)
    shape, windows, strides, bases, dilations, padding = [], [], [], [], [], []
    for axis in layout:
        slides = axis in "HW"
        windows.append(draw.size(f"window.{axis}", 1, 3, 2 + (axis == "W")) if slides else 1)
        strides.append(draw.integer(f"stride.{axis}", [1, 1, 2, 3]) if slides else 1)
        dilations.append(draw.size(f"dilation.{axis}", 1, 2) if slides and is_dilated else 1)
        bases.append(2 if slides and has_holes else 1)
        extent = (windows[-1] - 1) * dilations[-1] + 1
        shape.append(extent + draw.size(f"room.{axis}", 0, 3 if slides else 1))
        # Less than a window, so that each window holds an element.
        most = min(extent - 1, 2) * is_padded
        padding += [draw.size(f"{end}.{axis}", 0, most) for end in ("low", "high")]
    x = data(draw, dtype, shape)
    initial, _ = _initial(draw, name, dtype)
    optional = with_defaults(
        draw,
        windowStrides=(strides, 1),
        baseDilations=(bases, 1),
        windowDilations=(dilations, 1),
        padding=(padding, 0),
    )
    options = table(
        "StablehloReduceWindowOptions", windowDimensions=windows, **optional, bodySubgraphIndex=1
    )
    operator = Operator(draw.operator, [x, initial], [result_like(x)], options)
    return model_with(operator, reducer(name, dtype))
