"""Elementwise operators of two or more operands, which broadcast."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..activations import fused_activation, perhaps_unfused
from ..draw import Draw
from ..model import Model, Operator, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    any_kind,
    broadcast_shapes,
    data,
    is_quantized,
    kind,
    mapped,
    operand,
    perhaps_empty,
    perhaps_not_finite,
    result,
    result_like,
)
from ..registry import generates

_BITS = ("int32", "int8", "uint8", "int16", "uint32", "int32", "int8", "uint16")


def _pair(
    draw: Draw,
    dtype: str,
    first: tuple[float, float] | None = None,
    second: tuple[float, float] | None = None,
    shares_scale: bool = False,
    **how: Any,
) -> tuple[Tensor, Tensor]:
    shapes = broadcast_shapes(draw, "ab", draw.shape("y"))
    a = operand(draw, "a", dtype, shapes[0], first, one_in=8, **how)
    shared = a.quantization if shares_scale else None
    b = operand(draw, "b", dtype, shapes[1], second or first, one_in=3, quantization=shared, **how)
    return a, b._replace(is_constant=b.is_constant and not a.is_constant)


def _not_near_zero(tensor: Tensor, least: float) -> Tensor:
    return mapped(tensor, lambda v: np.where(abs(v) < least, v + np.where(v < 0, -least, least), v))


@generates("ADD", "SUB", "MUL")
def arithmetic(draw: Draw) -> Model:
    others = ("uint32", "complex64") if draw.operator == "MUL" else ()
    dtype = kind(draw, *QUANTIZED, "int32", "int32", "int64", *others, floats=6)
    is_real = dtype == "float32" or is_quantized(dtype)
    fields: dict[str, Any] = {}
    span = None
    if dtype not in others:
        fields["fusedActivationFunction"], size = fused_activation(draw)
        most = 1.5 * size**0.5 if draw.operator == "MUL" else size
        span = (-most, most) if is_real else (-most - 2, most + 2)
    if dtype == "qint16" and draw.operator != "MUL":
        fields["potScaleInt16"] = False
    options = table(f"{draw.operator.title()}Options", **fields)
    operator = Operator(draw.operator, _pair(draw, dtype, span), [result(dtype)], options)
    return perhaps_unfused(draw, model_of(operator, steps=1), ["TANH"], 12)


@generates("DIV")
def div(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int32", "quint8", "qint8", floats=4)
    activation, size = fused_activation(draw)
    a, b = _pair(draw, dtype, (-2 * size - 2, 2 * size + 2), (-4, 4))
    options = table("DivOptions", fusedActivationFunction=activation)
    return model_of(Operator("DIV", [a, _not_near_zero(b, 1)], [result(dtype)], options), steps=1)


@generates("FLOOR_DIV", "FLOOR_MOD")
def floor_division(draw: Draw) -> Model:
    wide = ["int64"] if draw.operator == "FLOOR_MOD" else []
    dtype = kind(draw, "int32", "int32", "int16", "int8", *wide, floats=3)
    # Multiples of 0.25 are exact, so rounding cannot move a quotient across a whole number.
    a, b = _pair(draw, dtype, (-20, 20), (-5, 5), step=0.25)
    return model_of(Operator(draw.operator, [a, _not_near_zero(b, 1)], [result(dtype)]))


@generates("POW")
def power(draw: Draw) -> Model:
    dtype = kind(draw, "int32", floats=4)
    if dtype == "int32" or draw.flag("whole exponents", 3):
        a, b = _pair(draw, dtype, (-4, 4), (0, 4) if dtype == "int32" else (-2, 3), step=1)
        a = _not_near_zero(a, 1)
    else:
        a, b = _pair(draw, dtype, (0.3, 3), (-2, 2))
    return model_of(Operator("POW", [a, b], [result(dtype)]))


@generates("MAXIMUM", "MINIMUM")
def extremum(draw: Draw) -> Model:
    a, b = _pair(draw, kind(draw, *QUANTIZED, "int32", "int64", floats=4), shares_scale=True)
    return model_of(Operator(draw.operator, [perhaps_not_finite(draw, a), b], [result_like(a)]))


@generates("SQUARED_DIFFERENCE")
def squared_difference(draw: Draw) -> Model:
    dtype = kind(draw, "qint8", "qint8", "int32", floats=3)
    return model_of(Operator(draw.operator, _pair(draw, dtype), [result(dtype)]), steps=1)


@generates("ATAN2")
def atan2(draw: Draw) -> Model:
    dtype, shape = kind(draw, "float64", floats=11), draw.shape("y")
    a, b = operand(draw, "a", dtype, shape), operand(draw, "b", dtype, shape, one_in=3)
    return model_of(Operator("ATAN2", [_not_near_zero(a, 0.25), b], [result(dtype)]))


@generates("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
def comparison(draw: Draw) -> Model:
    is_ordering = draw.operator not in ("EQUAL", "NOT_EQUAL")
    others = [] if is_ordering else ["bool"]
    dtype = kind(draw, "int32", "int64", "qint8", "qint8", "quint8", *others, floats=3)
    # Whether numbers with two scales are equal depends on how they are rounded.
    shares_scale = not (is_quantized(dtype) and is_ordering and draw.flag("own scales"))
    a, b = _pair(draw, dtype, (-2, 2), shares_scale=shares_scale, step=1)
    if a.quantization and shares_scale:
        # Few values make many pairs equal.
        a, b = mapped(a, np.rint), mapped(b, np.rint)
    return model_of(Operator(draw.operator, [a, b], [result("bool")]))


@generates("LOGICAL_AND", "LOGICAL_OR")
def logical(draw: Draw) -> Model:
    return model_of(Operator(draw.operator, _pair(draw, "bool"), [result("bool")]))


@generates("BITWISE_XOR", "RIGHT_SHIFT")
def bitwise(draw: Draw) -> Model:
    dtype = draw.choice("dtype", _BITS)
    limits = np.iinfo(dtype)
    whole = (int(limits.min), int(limits.max))
    shifts = (0, limits.bits - 1) if draw.operator == "RIGHT_SHIFT" else None
    return model_of(Operator(draw.operator, _pair(draw, dtype, whole, shifts), [result(dtype)]))


@generates("ADD_N")
def add_n(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32"), perhaps_empty(draw, draw.shape("x"))
    count = draw.integer("operands", [3, 2, 4])
    terms = [operand(draw, f"x{n}", dtype, shape, one_in=4 if n else 12) for n in range(count)]
    return model_of(Operator("ADD_N", terms, [result(dtype)]))


@generates("PRELU")
def prelu(draw: Draw) -> Model:
    dtype, shape = kind(draw, "qint8", "quint8", floats=8), draw.shape("x", [4, 2, 3, 4])
    x = operand(draw, "x", dtype, shape)
    # Keras gives the slopes no batch axis, and size 1 along the axes that share one.
    sizes = [1 if draw.flag(f"shared axis {n}") else size for n, size in enumerate(shape) if n]
    sizes = sizes[-1:] if draw.flag("vector of slopes", 4) else sizes
    alpha = operand(draw, "alpha", dtype, sizes, (-0.5, 1.5))
    alpha = alpha._replace(is_constant=not draw.flag("alpha.runtime", 3))
    return model_of(Operator("PRELU", [x, alpha], [result(dtype)]), steps=1)


@generates("SELECT", "SELECT_V2")
def select(draw: Draw) -> Model:
    dtype, shape = any_kind(draw, "bool", "int16"), draw.shape("y")
    if draw.operator == "SELECT_V2":
        shapes = broadcast_shapes(draw, "cab", shape)
        shape = np.broadcast_shapes(*shapes)
    else:
        # A vector of conditions picks along the first axis, and not the last.
        form = draw.choice("condition", ["elementwise"] * 4 + ["vector", "scalar"])
        shapes = [{"elementwise": shape, "vector": shape[:1], "scalar": ()}[form], shape, shape]
    condition = operand(draw, "condition", "bool", shapes[0], one_in=5)
    a = operand(draw, "a", dtype, shapes[1], one_in=5)
    b = operand(draw, "b", dtype, shapes[2], one_in=4, quantization=a.quantization)
    # With one element in each operand, the kernel keeps whatever shape is declared.
    y = result_like(a)._replace(shape=tuple(shape))
    return model_of(Operator(draw.operator, [condition, a, b], [y]))


@generates("WHERE")
def where(draw: Draw) -> Model:
    """It has one operand, and gives the coordinates of its non-zero elements."""
    dtype = draw.choice("dtype", ["bool", "bool", "float32", "int32", "int64"])
    x = data(draw, dtype, draw.shape("x", [2, 1, 3, 4]), (-1, 1), step=1)
    return model_of(Operator("WHERE", [x], [result("int64")]))
