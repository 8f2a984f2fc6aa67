"""Operators that take parts of a tensor, or join tensors."""

from __future__ import annotations

from typing import NamedTuple

from ..draw import Draw
from ..model import Model, Operator, Tensor, model_of, table
from ..operands import (
    QUANTIZED,
    any_kind,
    constant,
    data,
    index_type,
    kind,
    operand,
    parameter,
    result,
    result_like,
)
from ..registry import generates

_RANKS = (2, 1, 2, 3, 3, 4, 5)
_MOST_AXES = 5


class _Index(NamedTuple):
    """One item of a subscript, and the masks in which it has its bit."""

    begin: int = 0
    end: int = 0
    stride: int = 1
    masks: tuple[str, ...] = ()


def _range(draw: Draw, name: str, size: int, may_mask: bool) -> _Index:
    """A slice that selects something. Either end may be counted from the back, or be open."""
    stride = draw.choice(f"{name}.stride", [1, 1, 1, 2, -1, -2, 3])
    first = draw.size(f"{name}.skipped", 0, min(size - 1, 2), min(size - 1, 1))
    last = size - 1 - draw.size(f"{name}.dropped", 0, min(size - 1 - first, 2), 0)
    ends = {"begin": first, "end": last + 1} if stride > 0 else {"begin": last, "end": first - 1}
    masks = []
    for key, place in ends.items():
        forms = ["plain"] * 3 + ["negative"] * 2 + ["beyond"] + ["masked"] * 3 * may_mask
        form = draw.choice(f"{name}.{key}", forms)
        if place < 0 or (form == "negative" and place < size):
            ends[key] = place - size
        if form == "beyond":
            ends[key] = size + 2 if (key == "end") == (stride > 0) else -size - 2
        if form == "masked":
            masks.append(f"{key}Mask")
    return _Index(ends["begin"], ends["end"], stride, tuple(masks))


def _element(draw: Draw, name: str, size: int) -> _Index:
    place = draw.size(f"{name}.element", 0, size - 1, size // 2)
    place -= size * draw.flag(f"{name}.from the end")
    return _Index(place, place + 1, 1, ("shrinkAxisMask",))


def _subscript(draw: Draw, shape: tuple[int, ...]) -> list[_Index]:
    may_mask = draw.choice("masks", [False, True, True, True])
    shrinks = (
        draw.choice("shrinks", ["none", "none", "some", "some", "all"]) if may_mask else "none"
    )
    items = [
        _element(draw, f"axis {n}", size)
        if shrinks == "all" or (shrinks == "some" and draw.flag(f"axis {n}.shrunk"))
        else _range(draw, f"axis {n}", size, may_mask)
        for n, size in enumerate(shape)
    ]
    if not may_mask:
        return items
    rest = draw.choice("other axes", ["none"] * 3 + ["ellipsis"] * 2 + ["left out"])
    if rest == "ellipsis":
        start = draw.size("ellipsis.start", 0, len(items))
        stop = start + draw.size("ellipsis.axes", 0, len(items) - start)
        items[start:stop] = [_Index(masks=("ellipsisMask",))]
    elif rest == "left out":
        del items[draw.size("indexed axes", 1, len(items), 1) :]
    room = _MOST_AXES - max(len(shape), len(items))
    for n in range(min(draw.integer("new axes", [0, 0, 0, 1, 1, 2]), room)):
        items.insert(draw.size(f"new axis {n}", 0, len(items)), _Index(masks=("newAxisMask",)))
    return items


@generates("STRIDED_SLICE")
def strided_slice(draw: Draw) -> Model:
    shape = draw.shape("x", _RANKS)
    x, items = data(draw, any_kind(draw, "bool"), shape), _subscript(draw, shape)
    fields: dict[str, int] = {}
    for place, item in enumerate(items):
        for mask in item.masks:
            fields[mask] = fields.get(mask, 0) | 1 << place
    begin, end, strides, _ = map(list, zip(*items))
    is_plain = not fields and min(*begin, *end, *strides) >= 0
    if is_plain and draw.flag("offset", 3):
        # The end is then a length.
        fields["offset"] = True
        end = [min(last, size) - first for first, last, size in zip(begin, end, shape)]
    limits = [parameter(draw, "begin", begin, one_in=30), constant("end", end)]
    inputs = [x, *limits, constant("strides", strides)]
    options = table("StridedSliceOptions", **fields)
    return model_of(Operator(draw.operator, inputs, [result_like(x)], options))


@generates("SLICE")
def slice_(draw: Draw) -> Model:
    shape, dtype = draw.shape("x", _RANKS), index_type(draw)
    x = data(draw, any_kind(draw, "bool"), shape)
    begin = [draw.size(f"begin {n}", 0, size - 1, min(size - 1, 1)) for n, size in enumerate(shape)]
    sizes = [
        -1 if draw.flag(f"size {n}.open", 3) else draw.size(f"size {n}", 1, size - begin[n])
        for n, size in enumerate(shape)
    ]
    inputs = [x, parameter(draw, "begin", begin, dtype), constant("size", sizes, dtype)]
    return model_of(Operator("SLICE", inputs, [result_like(x)]))


def _with_size(shape: tuple[int, ...], axis: int, size: int) -> list[int]:
    sizes = list(shape)
    sizes[axis] = size
    return sizes


def _parts(x: Tensor, count: int) -> list[Tensor]:
    return [result_like(x, f"y{n}") for n in range(count)]


@generates("SPLIT")
def split(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [2, 1, 2, 3])
    axis = draw.axis("axis", len(shape))
    x = data(draw, any_kind(draw), _with_size(shape, axis, count * draw.size("part", 1, 3)))
    options = table("SplitOptions", numSplits=count)
    return model_of(
        Operator("SPLIT", [parameter(draw, "axis", axis), x], _parts(x, count), options)
    )


@generates("SPLIT_V")
def split_v(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [3, 1, 2, 2, 3])
    axis = draw.axis("axis", len(shape))
    sizes = [draw.size(f"part {n}", 1, 3, 1 + n) for n in range(count)]
    x = data(draw, any_kind(draw), _with_size(shape, axis, sum(sizes)))
    if draw.flag("open part", 4):
        sizes[draw.size("open place", 0, count - 1)] = -1
    inputs = [x, parameter(draw, "sizes", sizes, one_in=3), parameter(draw, "axis", axis)]
    options = table("SplitVOptions", numSplits=count)
    return model_of(Operator("SPLIT_V", inputs, _parts(x, count), options))


@generates("UNPACK")
def unpack(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("parts", [2, 1, 2, 3])
    axis = draw.axis("axis", len(shape))
    dtype = kind(draw, "int32", "bool", "qint8", "quint8", floats=6)
    x = data(draw, dtype, _with_size(shape, axis, count))
    options = table("UnpackOptions", num=count, axis=axis)
    return model_of(Operator("UNPACK", [x], _parts(x, count), options))


@generates("PACK")
def pack(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 0, 1, 2, 3]), draw.integer("operands", [2, 1, 2, 3])
    dtype, axis = any_kind(draw), draw.axis("axis", len(shape) + 1)
    inputs = [operand(draw, "x0", dtype, shape, one_in=12)]
    for n in range(1, count):
        shared = inputs[0].quantization
        inputs.append(operand(draw, f"x{n}", dtype, shape, one_in=3, quantization=shared))
    options = table("PackOptions", valuesCount=count, axis=axis)
    return model_of(Operator("PACK", inputs, [result_like(inputs[0])], options))


@generates("CONCATENATION")
def concatenation(draw: Draw) -> Model:
    shape, count = draw.shape("x", [2, 1, 3, 4]), draw.integer("operands", [2, 1, 2, 3])
    dtype = kind(draw, *QUANTIZED, "quint8", "int32", "int64", "bool", floats=5)
    axis = draw.axis("axis", len(shape))
    # Only the older, unsigned scheme lets the operands have scales of their own.
    rescales = dtype == "quint8" and draw.flag("own scales")
    inputs: list[Tensor] = []
    for n in range(count):
        sizes = _with_size(shape, axis, draw.size(f"part {n}", 1, 3, 1 + n))
        shared = inputs[0].quantization if inputs and not rescales else None
        one_in = 3 if n else 12
        inputs.append(operand(draw, f"x{n}", dtype, sizes, one_in=one_in, quantization=shared))
    y = result(dtype) if rescales else result_like(inputs[0])
    options = table("ConcatenationOptions", axis=axis)
    return model_of(Operator(draw.operator, inputs, [y], options), steps=int(rescales))
