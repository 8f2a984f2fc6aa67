"""Elementwise functions of one operand, and the activations that normalize along an axis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..activations import perhaps_unfused
from ..draw import RANKS, Draw
from ..model import Model, Operator, Quantization, Table, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    data,
    dtype_of,
    is_quantized,
    kind,
    mapped,
    perhaps_empty,
    perhaps_not_finite,
    result,
)
from ..registry import generates, has_no_cases

_SIGNED = ("qint8", "qint8", "qint16")
# The 16-bit kernels interpolate in a table of about 512 entries.
_TABLE_STEPS = 32


class _Function(NamedTuple):
    """`kinds` are the dtypes that it takes besides float32."""

    kinds: tuple[str, ...] = ()
    span: tuple[float, float] = (-4, 4)
    step: float = 0.01
    has_table: bool = False
    takes_infinity: bool = False


_FUNCTIONS = {
    "ABS": _Function((*_SIGNED, "int32"), takes_infinity=True),
    "NEG": _Function(("int32", "int64"), takes_infinity=True),
    "SIGN": _Function(("int32",), (-1, 1), step=0.5, takes_infinity=True),
    "SQUARE": _Function(),
    # Quarters are exact, and some lie on a step or halfway between two.
    "CEIL": _Function(step=0.25),
    "FLOOR": _Function(step=0.25),
    "ROUND": _Function(step=0.25),
    "SIN": _Function(),
    "COS": _Function(),
    "EXP": _Function(_SIGNED, (-2, 2), has_table=True, takes_infinity=True),
    "LOG": _Function(_SIGNED, (0.3, 6), has_table=True),
    "SQRT": _Function(_SIGNED, (0.1, 9), has_table=True),
    "RSQRT": _Function(_SIGNED, (0.5, 6), has_table=True),
    "RELU": _Function(QUANTIZED, takes_infinity=True),
    "RELU6": _Function(QUANTIZED, (-5, 10), takes_infinity=True),
    "RELU_N1_TO_1": _Function(("qint8", "quint8"), (-2.5, 2.5), takes_infinity=True),
    "RELU_0_TO_1": _Function(("qint8", "quint8"), (-1, 2), takes_infinity=True),
    "ELU": _Function(("qint8",), (-3, 2)),
    "HARD_SWISH": _Function(("qint8", "quint8"), (-5, 5)),
}
# The specification fixes these results' scales, and their zero points in int8.
_FIXED = {
    "LOGISTIC": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "SOFTMAX": (1 / 256, -128),
    "LOG_SOFTMAX": (1 / 16, 127),
    "L2_NORMALIZATION": (1 / 128, 0),
}

has_no_cases("TFLite has no such builtin operator", "TAN")


def _fixed_result(operator: str, kind: str) -> Tensor:
    if not is_quantized(kind):
        return result(kind)
    scale, zero_point = (2**-15, 0) if kind == "qint16" else _FIXED[operator]
    quantization = Quantization((scale,), (zero_point + 128 * (kind == "quint8"),))
    return Tensor("y", dtype_of(kind), quantization=quantization)


def _applied(draw: Draw, x: Tensor, y: Tensor, options: Table | None, has_table: bool) -> Model:
    steps = _TABLE_STEPS if has_table and x.dtype == "int16" else 1
    return model_of(Operator(draw.operator, [x], [y], options), steps=steps)


@generates(*_FUNCTIONS)
def function(draw: Draw) -> Model:
    kinds, span, step, has_table, takes_infinity = _FUNCTIONS[draw.operator]
    dtype = kind(draw, *kinds, floats=3)
    if dtype.startswith("int"):
        span = (3 * span[0], 3 * span[1])
    x = data(draw, dtype, perhaps_empty(draw, draw.shape("x")), span, step=step)
    x = perhaps_not_finite(draw, x) if takes_infinity else x
    return _applied(draw, x, result(dtype), None, has_table)


@generates("LOGICAL_NOT")
def logical_not(draw: Draw) -> Model:
    return _applied(draw, data(draw, "bool", draw.shape("x")), result("bool"), None, False)


@generates("LEAKY_RELU")
def leaky_relu(draw: Draw) -> Model:
    dtype = kind(draw, *QUANTIZED, floats=4)
    options = table("LeakyReluOptions", alpha=draw.choice("alpha", [0.2, 0.01, 0.5, 1.5]))
    return _applied(draw, data(draw, dtype, draw.shape("x")), result(dtype), options, False)


@generates("GELU")
def gelu(draw: Draw) -> Model:
    dtype = kind(draw, "qint8", "quint8", floats=8)
    options = table("GeluOptions", approximate=draw.flag("approximate", 3))
    # The two formulas differ most, and relative to the result, among negative operands.
    span = (-3.5, -1) if draw.flag("negative operands") else (-4, 4)
    return _applied(draw, data(draw, dtype, draw.shape("x"), span), result(dtype), options, True)


@generates("LOGISTIC", "TANH")
def sigmoid(draw: Draw) -> Model:
    dtype = kind(draw, *QUANTIZED, floats=3)
    x = perhaps_not_finite(draw, data(draw, dtype, draw.shape("x"), (-3, 3)))
    return _applied(draw, x, _fixed_result(draw.operator, dtype), None, True)


def _rows(draw: Draw, dtype: str, span: tuple[float, float]) -> Tensor:
    return data(draw, dtype, draw.shape("x", [rank for rank in RANKS if 0 < rank < 5]), span)


@generates("SOFTMAX")
def softmax(draw: Draw) -> Model:
    dtype = kind(draw, *QUANTIZED, floats=4)
    options = table("SoftmaxOptions", beta=draw.choice("beta", [1.0, 1.0, 1.0, 1.0, 0.5, 2.0]))
    x = _rows(draw, dtype, (-2, 2))
    return _applied(draw, x, _fixed_result("SOFTMAX", dtype), options, True)


@generates("LOG_SOFTMAX")
def log_softmax(draw: Draw) -> Model:
    dtype = kind(draw, "qint8", "quint8")
    x = _rows(draw, dtype, (-4, 4))
    return _applied(draw, x, _fixed_result(draw.operator, dtype), None, True)


@generates("L2_NORMALIZATION")
def l2_normalization(draw: Draw) -> Model:
    dtype = kind(draw, "qint8", "quint8", floats=8)
    # Where the epsilon goes is not specified, so no row is near zero.
    x = mapped(_rows(draw, dtype, (-4, 4)), lambda v: np.where(abs(v) < 0.2, 0.5, v))
    if not x.quantization and draw.flag("small values", 4):
        x = mapped(x, lambda v: np.round(v.astype("float64") / 100, 4))
    model = _applied(draw, x, _fixed_result(draw.operator, dtype), table("L2NormOptions"), False)
    return perhaps_unfused(draw, model, ["RELU"], 8)


@generates("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(draw: Draw) -> Model:
    sizes = [draw.size(name, 1, most) for name, most in (("batch", 2), ("H", 3), ("W", 2))]
    x = data(draw, "float32", [*sizes, draw.size("channels", 1, 7, 5)])
    radius, bias = draw.integer("radius", [2, 0, 1, 1, 5]), draw.choice("bias", [1.0, 2.0, 0.5])
    alpha, beta = draw.choice("alpha", [0.3, 1.0, 0.02]), draw.choice("beta", [0.75, 0.5, 1.0])
    fields = {"radius": radius, "bias": bias, "alpha": alpha, "beta": beta}
    options = Table("LocalResponseNormalizationOptions", fields)
    channels = np.arange(x.value.shape[-1])
    sums = x.value**2 @ (abs(channels[:, None] - channels) <= radius)
    # The reference kernel leaves the last channel out of each window, so use the optimised one.
    return _applied(draw, x, result("float32"), options, False)._replace(
        specified=[x.value / (bias + alpha * sums) ** beta],
        kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    )
