"""Draws tensors. A "kind" is a dtype, or one with a "q" in front if it is quantized."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

import numpy as np

from .draw import Draw, Redraw
from .model import CALIBRATED, Quantization, Tensor
from .quantization import covering, in_float, quantized

FLOAT = ("float32",)
QUANTIZED = ("qint8", "qint8", "quint8", "qint16")
# For `one_in`: how rarely an operand is constant.
NEVER, ALWAYS = 0, 1


def kind(draw: Draw, *others: str, floats: int = 2) -> str:
    """float32, which counts `floats` times, or one of the `others`."""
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
    if distinct and count > len(pool):
        raise Redraw("there are too few distinct values")
    value = np.array(chance.sample(pool, count) if distinct else chance.choices(pool, k=count))
    if dtype.startswith("complex"):
        value = value + 1j * np.array(chance.choices(pool, k=count))
    if is_real and not quantization:
        value = value * step
    tensor = given(draw, name, value.reshape(shape), dtype, one_in=one_in)
    return tensor._replace(quantization=quantization)


def given(draw: Draw, name: str, value: Any, dtype: str, *, one_in: int = NEVER) -> Tensor:
    """As `operand`, with these values."""
    is_constant = draw.flag(f"{name}.constant", one_in) if one_in > ALWAYS else bool(one_in)
    return constant(name, value, dtype)._replace(is_constant=is_constant)


def mapped(tensor: Tensor, change: Callable[[Any], Any]) -> Tensor:
    """`change` is applied to the real values, which a quantized tensor only stands for."""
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
