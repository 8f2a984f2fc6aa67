"""Draws tensors. A "kind" is a dtype, or one with a "q" in front if it is quantized."""

from __future__ import annotations

import math
from random import Random
from typing import Any, Callable, Sequence

import numpy as np

from ..long_axes import MAX_LITERAL_ELEMENTS, MAX_LONG_ELEMENTS, formula_of, long_values
from ..magnitudes import in_style, past_bits
from .draw import WIDE, Draw, Inapplicable, Redraw
from .model import CALIBRATED, Quantization, Tensor
from .quantization import covering, in_float, quantized

FLOAT = ("float32",)
QUANTIZED = ("qint8", "qint8", "quint8", "qint16")
# Special values of `one_in`, where an operand is constant in one case of `one_in`.
NEVER, ALWAYS = 0, 1


def kind(draw: Draw, *others: str, floats: int = 2) -> str:
    """Draw float32, which has the weight `floats`, or one of the `others`."""
    return draw.choice("dtype", FLOAT * floats + others)


def is_quantized(kind: str) -> bool:
    return kind.startswith("q")


def dtype_of(kind: str) -> str:
    return kind.lstrip("q")


def operand(
    draw: Draw,
    name: str,
    kind: str,
    shape: Sequence[int],
    span: tuple[float, float] | None = None,
    *,
    one_in: int = NEVER,
    step: float = 0.01,
    distinct: bool = False,
    quantization: Quantization | None = None,
) -> Tensor:
    """Random values within `span`: integers, or floats that are multiples of `step`.

    It is a constant in one case of `one_in`, and otherwise a runtime input.
    """
    dtype, chance = dtype_of(kind), draw.random(name)
    is_real = is_quantized(kind) or dtype.startswith(("float", "complex"))
    low, high = span or ((-4, 4) if is_real else (-40, 40))
    if is_quantized(kind):
        # Uneven room at the two ends gives each operand its own scale and zero point.
        room = chance.sample([chance.uniform(1, 1.1), chance.uniform(1.3, 1.7)], 2)
        quantization = quantization or covering(low * room[0], high * room[1], dtype)
        low, high = quantized([low, high], quantization, dtype).tolist()
    elif is_real:
        low, high = round(low / step), round(high / step)
    elif dtype == "bool":
        low, high = 0, 1
    elif dtype.startswith("uint"):
        low = max(low, 0)
    pool, count = range(int(low), int(high) + 1), int(np.prod(shape))
    unit = step if is_real and not quantization else 1
    # An index, a count or a shift is never below -1.
    is_data = is_real or (dtype != "bool" and (span is None or span[0] < -1))
    if draw.long_axis and count > WIDE:
        value = _by_formula(chance, shape, dtype, (low * unit, high * unit), is_data, distinct)
    elif distinct and count > len(pool):
        raise Redraw("there are too few distinct values")
    else:
        value = np.array(chance.sample(pool, count) if distinct else chance.choices(pool, k=count))
        if dtype.startswith("complex"):
            value = value + 1j * np.array(chance.choices(pool, k=count))
        if draw.long_axis and not is_data and len(pool) > WIDE:
            value[-1:] = high
        value = (value * unit if is_real else value).reshape(shape)
    if is_data:
        draw.data.append(name)
        value = _magnified(draw, chance, np.array(value, dtype))
    return given(draw, name, value, dtype, one_in=one_in)._replace(quantization=quantization)


def _by_formula(
    chance: Random,
    shape: Sequence[int],
    dtype: str,
    span: tuple[float, float],
    is_data: bool,
    distinct: bool,
) -> Any:
    count, (low, high) = np.prod(shape), span
    if count > MAX_LONG_ELEMENTS or dtype.startswith("complex"):
        raise Inapplicable("no formula gives such a tensor")
    if distinct and dtype in ("int32", "int64"):
        low, high = -MAX_LONG_ELEMENTS, MAX_LONG_ELEMENTS
    elif is_data:
        # Trim the span at random, as two operands with one span would get the same formula.
        cuts = [chance.uniform(0, 0.3) * (high - low) for _ in span]
        low, high = round(low + cuts[0], 3), round(high - cuts[1], 3)
    value = long_values(shape, dtype, low, high)
    if distinct and np.unique(value).size < count:
        raise Inapplicable("there are too few distinct values")
    return value


def _magnified(draw: Draw, chance: Random, value: Any) -> Any:
    if not draw.large_values:
        return value
    magnitude, is_for_first = draw.large_values
    if is_for_first and draw.data[1:]:
        return value
    if not isinstance(magnitude, int):
        return in_style(value, magnitude)
    # Some operands already span their whole type.
    is_small = all(abs(each) < 2**magnitude for each in value.ravel().tolist())
    return past_bits(chance, value, magnitude) if is_small else value


def given(draw: Draw, name: str, value: Any, dtype: str, *, one_in: int = NEVER) -> Tensor:
    """As `operand`, with these values."""
    is_constant = draw.flag(f"{name}.constant", one_in) if one_in > ALWAYS else bool(one_in)
    draw.operands.append(name)
    tensor = constant(name, value, dtype)
    if is_constant and tensor.value.size > MAX_LITERAL_ELEMENTS:
        raise Inapplicable(f"{name} is too long to write out")
    return tensor._replace(is_constant=is_constant)


def mapped(tensor: Tensor, change: Callable[[Any], Any]) -> Tensor:
    """`change` is applied to the real values, which a quantized tensor only stands for."""
    if tensor.value.size > MAX_LITERAL_ELEMENTS and formula_of(tensor.value):
        # A long array must stay a formula. Most changes only move values away from zero, so use
        # positive ones, which they leave alone.
        top = tensor.value.max()
        upper = long_values(tensor.value.shape, tensor.dtype, top / 2, top)
        tensor = tensor._replace(value=upper)
    value = change(in_float(tensor).value)
    if tensor.quantization:
        value = quantized(value, tensor.quantization, tensor.dtype)
    return tensor._replace(value=np.array(value, tensor.dtype))


def constant(name: str, value: Any, dtype: str = "int32") -> Tensor:
    array = np.array(value, str if dtype == "string" else dtype)
    return Tensor(name, dtype, array.shape, array, is_constant=True)


def parameter(draw: Draw, name: str, value: Any, dtype: str = "int32", one_in: int = 16) -> Tensor:
    """An axis, a shape or the like. It is a runtime input in one case of `one_in`."""
    is_runtime = draw.flag(f"{name}.runtime", one_in)
    return constant(name, value, dtype)._replace(is_constant=not is_runtime)


def index_type(draw: Draw, name: str = "index type") -> str:
    return draw.choice(name, ["int32", "int32", "int64"])


def result(kind: str, name: str = "y") -> Tensor:
    """If it is quantized, it has a scale of its own."""
    return Tensor(name, dtype_of(kind), quantization=CALIBRATED if is_quantized(kind) else None)


def result_like(tensor: Tensor, name: str = "y") -> Tensor:
    return Tensor(name, tensor.dtype, quantization=tensor.quantization)


def any_kind(draw: Draw, *others: str) -> str:
    """For an operator that only moves its elements."""
    return kind(draw, "int32", "int32", "int64", "qint8", "quint8", *others, floats=7)


def data(
    draw: Draw,
    kind: str,
    shape: Sequence[int],
    span: tuple[float, float] | None = None,
    **how: Any,
) -> Tensor:
    """The main operand, `x`. It is seldom constant, as that leaves little to run."""
    return operand(draw, "x", kind, shape, span, one_in=24, **how)


def perhaps_empty(draw: Draw, shape: tuple[int, ...]) -> tuple[int, ...]:
    return (0, *shape[1:]) if draw.flag("empty", 40) else shape


def perhaps_not_finite(draw: Draw, tensor: Tensor) -> Tensor:
    """With an infinity of each sign. What kernels do with NaN is not specified."""
    if tensor.dtype != "float32" or tensor.value.size < 2 or not draw.flag("infinite", 30):
        return tensor
    value = tensor.value.copy()
    value.flat[:2] = [np.inf, -np.inf]
    return tensor._replace(value=value)


def broadcast_shapes(draw: Draw, names: str, shape: Sequence[int]) -> list[tuple[int, ...]]:
    """One for each letter of `names`. They broadcast together, to `shape` or less."""
    shapes = []
    for name in names:
        form = draw.choice(f"{name}.broadcast", ["no"] * 4 + ["lower rank", "units", "scalar"])
        chance = draw.random(f"{name}.broadcast")
        sizes = list(shape)
        if form == "scalar":
            sizes = []
        elif form == "lower rank":
            sizes = sizes[chance.randint(1, max(len(sizes) - 1, 1)) :]
        elif form == "units":
            for axis in chance.sample(range(len(sizes)), math.ceil(len(sizes) / 2)):
                sizes[axis] = 1
        shapes.append(tuple(sizes))
    return shapes
