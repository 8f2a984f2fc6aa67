"""Operators that change how numbers are represented."""

from __future__ import annotations

import numpy as np

from ..draw import Draw, Redraw
from ..model import Model, Operator, Quantization, Tensor, model_of, table, tensor_type
from ..operands import (
    ALWAYS,
    QUANTIZED,
    data,
    kind,
    mapped,
    operand,
    parameter,
    result,
)
from ..quantization import covering, short
from ..registry import generates
from ..sparsity import sparse

_CAST = ("float32", "int32", "int64", "bool", "uint8", "int8", "int16", "float16", "uint32")
_BITCAST = ("float32", "int32", "uint32", "int16", "int8", "uint8", "int64")


@generates("CAST")
def cast(draw: Draw) -> Model:
    source = draw.choice("dtype", [*_CAST, "float32", "int32"])
    target = draw.choice("to", [each for each in (*_CAST, "float32") if each != source])
    # Every value fits both types. Fractions are cut off, and some values are zero.
    span = (-3, 3) if target == "bool" else (0 if target.startswith("u") else -100, 100)
    x = data(draw, source, draw.shape("x"), span, step=0.75)
    types = {"inDataType": tensor_type(source), "outDataType": tensor_type(target)}
    options = table("CastOptions", **types) if draw.flag("options") else None
    return model_of(Operator("CAST", [x], [result(target)], options))


@generates("BITCAST")
def bitcast(draw: Draw) -> Model:
    source = draw.choice("dtype", _BITCAST)
    target = draw.choice("to", [each for each in _BITCAST if each != source])
    # The bits are those of ordinary floats, if either side is one, so none is a NaN.
    wide, narrow = sorted([source, target], key=lambda each: -np.dtype(each).itemsize)
    ratio = np.dtype(wide).itemsize // np.dtype(narrow).itemsize
    origin = "float32" if "float32" in (source, target) else wide
    shape = draw.shape("x", [2, 0, 1, 3])
    count = np.dtype(wide).itemsize // np.dtype(origin).itemsize
    span = None if origin == "float32" else (0 if origin[0] == "u" else -120, 120)
    x = data(draw, origin, (*shape, count), span)
    last = [ratio] if source == narrow and ratio > 1 else []
    value = x.value.view(source).reshape([*shape, *last])
    x = x._replace(dtype=source, shape=value.shape, value=value)
    return model_of(Operator("BITCAST", [x], [result(target)]))


def _per_axis(draw: Draw, shape: tuple[int, ...]) -> Quantization | None:
    axes = [axis for axis, size in enumerate(shape) if 1 < size < 10]
    if not axes or not draw.flag("per axis", 3):
        return None
    axis = draw.choice("quantized axis", axes)
    scales = tuple(short(0.033 * 1.25**n) for n in range(shape[axis]))
    return Quantization(scales, (0,) * len(scales), axis)


@generates("QUANTIZE")
def quantize(draw: Draw) -> Model:
    source, shape = kind(draw, *QUANTIZED, floats=4), draw.shape("x")
    # No kernel converts between uint8 and int16.
    target = draw.choice("to", [to for to in QUANTIZED if {source, to} != {"quint8", "qint16"}])
    x, y = data(draw, source, shape), result(target)
    if draw.flag("saturates", 4):
        y = y._replace(quantization=covering(-1.5, 2.5, y.dtype))
    elif source == "float32" and target == "qint8":
        y = y._replace(quantization=_per_axis(draw, shape) or y.quantization)
    return model_of(Operator("QUANTIZE", [x], [y]), steps=1)


def _used(draw: Draw, making: Operator) -> Model:
    """A model that multiplies an input by the weight that `making` decodes, so that it is used."""
    w = making.outputs[0]
    x = operand(draw, "x", "float32", w.shape or ())
    return model_of(making, Operator("MUL", [x, w], [result("float32")], table("MulOptions")))


@generates("DEQUANTIZE")
def dequantize(draw: Draw) -> Model:
    dtype, shape = draw.choice("dtype", [*QUANTIZED, "float16", "float16"]), draw.shape("x")
    is_weight = not draw.flag("half input", 4) if dtype == "float16" else draw.flag("weight", 4)
    x = operand(draw, "stored" if is_weight else "x", dtype, shape, one_in=int(is_weight))
    if dtype == "qint8":
        x = x._replace(quantization=_per_axis(draw, shape) or x.quantization)
    if is_weight:
        return _used(draw, Operator("DEQUANTIZE", [x], [Tensor("w", "float32", shape)]))
    return model_of(Operator("DEQUANTIZE", [x], [result("float32")]))


@generates("DENSIFY")
def densify(draw: Draw) -> Model:
    shape = draw.shape("w", [2, 2, 3, 4])
    stored = sparse(draw, operand(draw, "w", "float32", shape, one_in=ALWAYS))
    return _used(draw, Operator("DENSIFY", [stored], [Tensor("w", "float32", shape)]))


@generates("FAKE_QUANT")
def fake_quant(draw: Draw) -> Model:
    spans = [(-2.2, 3.1), (-2.2, 3.1), (-3.0, 0.7), (0.0, 3.0), (0.4, 3.3), (-3.4, -0.6)]
    low, high = draw.choice("range", spans)
    bits = draw.choice("bits", [8, 8, 2, 4, 5, 16])
    # The kernel has no narrow range, which is for weights that the converter folds.
    is_narrow = draw.flag("narrow range", 5)
    count = 2**bits - 1 - is_narrow
    step = (high - low) / count
    # The range is shifted so that zero is representable. Values near a rounding tie are avoided.
    below = min(max(round(-low / step), 0), count)
    x = data(draw, "float32", draw.shape("x"))
    x = mapped(x, lambda v: np.where(abs(v / step % 1 - 0.5) < 0.1, 0, v))
    if 0 < -low / step < count and abs(-low / step % 1 - 0.5) < 0.01:
        raise Redraw("zero lies halfway between two steps")
    rounded = np.clip(np.rint(x.value / step), -below, count - below) * step
    options = table("FakeQuantOptions", min=low, max=high, numBits=bits, narrowRange=is_narrow)
    model = model_of(
        Operator(draw.operator, [x], [result("float32")], options), is_optional=is_narrow
    )
    return model._replace(specified=[np.array(rounded, "float32")], has_kernel=not is_narrow)


@generates("REAL", "IMAG", "COMPLEX_ABS")
def complex_part(draw: Draw) -> Model:
    x = data(draw, "complex64", draw.shape("x"))
    return model_of(Operator(draw.operator, [x], [result("float32")]))


@generates("RFFT2D")
def rfft2d(draw: Draw) -> Model:
    # The kernel has only lengths that are powers of two, though TensorFlow's has any.
    is_odd = draw.flag("other lengths", 4)
    heights, widths = ([3, 2, 5], [5, 3, 6]) if is_odd else ([2, 1, 2, 4, 8], [4, 2, 4, 8])
    lengths = [draw.integer("height", heights), draw.integer("width", widths)]
    more = draw.choice("input is longer by", [0] * 6 + [1, -1])
    batch = [draw.size(f"batch {n}", 1, 2) for n in range(draw.integer("batch axes", [0, 1, 1, 2]))]
    x = data(draw, "float32", [*batch, lengths[0], lengths[1] + more], (-1, 1))
    inputs = [x, parameter(draw, "fft_length", lengths)]
    model = model_of(Operator("RFFT2D", inputs, [result("complex64")]), is_optional=is_odd)
    spectrum = np.fft.rfft2(x.value.astype("float64"), lengths).astype("complex64")
    return model._replace(specified=[spectrum], has_kernel=not is_odd)
