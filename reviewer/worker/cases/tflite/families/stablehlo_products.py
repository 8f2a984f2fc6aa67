"""StableHLO's dot_general and convolution. A layout is a string with a letter for each axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..draw import Draw
from ..model import Enum, Model, Operator, Tensor, table
from ..operands import constant, data, kind, operand, result_like
from ..registry import generates
from .stablehlo import StandIn, with_defaults

# The batch axis is "a", the contracted ones "kl", and the free ones "mp" and "n".
_DOTS = ("mk,kn",) * 14 + (
    *("mk,nk", "km,kn", "k,kn", "mk,k", "mpk,kn"),
    *("amk,akn", "mak,nka", "mkl,lnk", "m,n"),
)
_CONVOLUTIONS = ("NHWC,HWIO,NHWC",) * 17 + ("NCHW,OIHW,NCHW", "NHWC,OHWI,NHWC", "NHWC,HWIO,NCHW")


def _places(layout: str, axes: str) -> list[int]:
    return [layout.index(each) for each in axes]


def _precision(draw: Draw) -> dict[str, Any]:
    name = draw.choice("precision", ["none", "DEFAULT", "HIGH", "HIGHEST"])
    return (
        {} if name == "none" else {"precisionConfig": [Enum("StablehloPrecisionConfig", name)] * 2}
    )


@generates("STABLEHLO_DOT_GENERAL")
def dot_general(draw: Draw) -> Model:
    left, right = draw.choice("layout", _DOTS).split(",")
    usual = {"a": 2, "m": 3, "k": 4, "n": 5, "l": 2, "p": 2}
    sizes = {each: draw.size(each, 1, 5, usual[each]) for each in dict.fromkeys(left + right)}
    dtype, steps = kind(draw, "int32", "int64", floats=6), StandIn()
    a = operand(draw, "lhs", dtype, [sizes[each] for each in left], one_in=12)
    b = operand(draw, "rhs", dtype, [sizes[each] for each in right], one_in=2)
    batch, summed, rows, columns = (
        "".join(each for each in group if each in sizes) for group in ("a", "kl", "mp", "n")
    )

    def spread(tensor: Tensor, layout: str) -> Tensor:
        groups = [batch, rows, columns, summed]
        own = ["".join(each for each in group if each in layout) for group in groups]
        moved = steps.add("TRANSPOSE", steps.widened(tensor), _places(layout, "".join(own)))
        return steps.add("RESHAPE", moved, [np.prod([sizes[each] for each in g]) for g in own])

    products = steps.add("MUL", spread(a, left), spread(b, right))
    sums = steps.add("SUM", products, [3], options=table("ReducerOptions"))
    whole = steps.add("RESHAPE", sums, [sizes[each] for each in batch + rows + columns])
    options = table(
        "StablehloDotGeneralOptions",
        lhsBatchingDimensions=_places(left, batch),
        rhsBatchingDimensions=_places(right, batch),
        lhsContractingDimensions=_places(left, summed),
        rhsContractingDimensions=_places(right, summed),
        **_precision(draw),
    )
    return steps.model(Operator(draw.operator, [a, b], [result_like(a)], options), whole)


@generates("STABLEHLO_CONVOLUTION")
def convolution(draw: Draw) -> Model:
    source, kernel, target = draw.choice("layout", _CONVOLUTIONS).split(",")
    extra = draw.choice("extra", ["none"] * 17 + ["groups", "transposed", "reversed"])
    groups = 1 + (extra == "groups")
    sizes = {"N": draw.size("batch", 1, 2, 1), "I": draw.size("inputs", 1, 3, 2)}
    sizes.update(C=groups * sizes["I"], O=groups * draw.size("outputs", 1, 3, 3))
    is_dilated, is_padded = draw.flag("dilated", 3), draw.flag("padded")
    window, strides, dilations, padding = {}, [], [], []
    for axis in "HW":
        window[axis] = draw.size(f"window.{axis}", 1, 3, 2 + (axis == "W"))
        strides.append(draw.integer(f"stride.{axis}", [1, 1, 2, 3]))
        dilations.append(draw.size(f"dilation.{axis}", 1, 1 + is_dilated))
        padding += [draw.size(f"{end}.{axis}", 0, 2 * is_padded) for end in ("low", "high")]
        sizes[axis] = (window[axis] - 1) * dilations[-1] + draw.size(f"room.{axis}", 1, 4)
    x = data(draw, "float32", [sizes[each] for each in source])
    w = operand(draw, "w", "float32", [{**sizes, **window}[e] for e in kernel], (-1, 1), one_in=2)
    holes = [2, 3] if extra == "transposed" else [1, 1]

    steps = StandIn()
    image = steps.add("TRANSPOSE", x, _places(source, "NHWC"))
    if extra == "transposed":
        image = steps.add("DILATE", image, [1, *holes, 1], constant("hole", 0, "float32"))
    image = steps.add("PAD", image, [[0, 0], padding[:2], padding[2:], [0, 0]])
    filters = steps.add("TRANSPOSE", w, _places(kernel, "OHWI"))
    if extra == "reversed":
        filters = steps.add("REVERSE_V2", filters, [2])
    classic = table(
        "Conv2DOptions",
        padding=Enum("Padding", "VALID"),
        strideH=strides[0],
        strideW=strides[1],
        dilationHFactor=dilations[0],
        dilationWFactor=dilations[1],
    )
    bias = constant("bias", [0] * sizes["O"], "float32")
    convolved = steps.add("CONV_2D", image, filters, bias, options=classic)

    options = table(
        "StablehloConvolutionOptions",
        **with_defaults(
            draw,
            windowStrides=(strides, 1),
            padding=(padding, 0),
            lhsDilation=(holes, 1),
            rhsDilation=(dilations, 1),
            windowReversal=([False, extra == "reversed"], False),
        ),
        **_dimension_numbers(source, kernel, target),
        featureGroupCount=groups,
        batchGroupCount=1,
        **_precision(draw),
    )
    operator = Operator(draw.operator, [x, w], [result_like(x)], options)
    return steps.model(operator, steps.add("TRANSPOSE", convolved, _places("NHWC", target)))


def _dimension_numbers(source: str, kernel: str, target: str) -> dict[str, Any]:
    return {
        "inputBatchDimension": source.index("N"),
        "inputFeatureDimension": source.index("C"),
        "inputSpatialDimensions": _places(source, "HW"),
        "kernelInputFeatureDimension": kernel.index("I"),
        "kernelOutputFeatureDimension": kernel.index("O"),
        "kernelSpatialDimensions": _places(kernel, "HW"),
        "outputBatchDimension": target.index("N"),
        "outputFeatureDimension": target.index("C"),
        "outputSpatialDimensions": _places(target, "HW"),
    }
