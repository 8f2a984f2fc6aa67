"""STRIDED_SLICE, which encodes a Python subscript in three vectors and five masks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..draw import Draw
from ..model import Model, Operator, model_of, table
from ..operands import constant, data, kind, parameter, result_like
from ..registry import generates

_MOST_AXES = 5


class _Index(NamedTuple):
    """One item of a subscript, and the masks in which it has its bit."""

    begin: int = 0
    end: int = 0
    stride: int = 1
    masks: tuple[str, ...] = ()

    def in_python(self) -> Any:
        begin = None if "beginMask" in self.masks else self.begin
        end = None if "endMask" in self.masks else self.end
        meanings = {"ellipsisMask": ..., "newAxisMask": None, "shrinkAxisMask": self.begin}
        special = [meanings[each] for each in self.masks if each in meanings]
        return special[0] if special else slice(begin, end, self.stride)


def _range(draw: Draw, name: str, size: int, may_mask: bool) -> _Index:
    """A slice that selects something. Either end may be counted from the back, or be open."""
    stride = draw.choice(f"{name}.stride", [1, 1, 1, 2, -1, -2, 3])
    first = draw.size(f"{name}.skipped", 0, min(size - 1, 2), min(size - 1, 1))
    last = size - 1 - draw.size(f"{name}.dropped", 0, min(size - 1 - first, 2), 0)
    ends = {"begin": first, "end": last + 1} if stride > 0 else {"begin": last, "end": first - 1}
    masks = []
    for key, place in ends.items():
        forms = ["plain"] * 3 + ["negative"] * 2 + ["beyond"] + (["masked"] * 3 if may_mask else [])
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
    rest = draw.choice("other axes", ["none"] * 2 + ["ellipsis"] * 3 + ["left out"])
    if rest == "ellipsis":
        start = draw.size("ellipsis.start", 0, len(items) - 1, 0)
        least = int(not draw.flag("ellipsis for no axis", 6))
        stop = start + draw.size("ellipsis.axes", least, len(items) - start, 1)
        items[start:stop] = [_Index(masks=("ellipsisMask",))]
    elif rest == "left out":
        del items[draw.size("indexed axes", 1, len(items), 1) :]
    room = _MOST_AXES - max(len(shape), len(items))
    for n in range(min(draw.integer("new axes", [0, 0, 1, 1, 2]), room)):
        items.insert(draw.size(f"new axis {n}", 0, len(items)), _Index(masks=("newAxisMask",)))
    return items


def _window(draw: Draw, name: str, size: int) -> _Index:
    first = draw.size(f"{name}.skipped", 0, size - 1)
    return _Index(first, first + draw.size(f"{name}.length", 1, size - first))


@generates("STRIDED_SLICE")
def strided_slice(draw: Draw) -> Model:
    shape, has_offset = draw.shape("x", (2, 1, 2, 3, 3, 4, 5)), draw.flag("offset", 20)
    x = data(draw, kind(draw, "int32", "int64", "bool", "qint8", "quint8", floats=12), shape)
    windows = (_window(draw, f"axis {n}", size) for n, size in enumerate(shape))
    items = list(windows) if has_offset else _subscript(draw, shape)
    fields: dict[str, int] = {"offset": True} if has_offset else {}
    for place, item in enumerate(items):
        for mask in item.masks:
            fields[mask] = fields.get(mask, 0) | 1 << place
    inputs = [
        x,
        parameter(draw, "begin", [each.begin for each in items], one_in=30),
        # With an offset, the end is counted from the beginning.
        constant("end", [each.end - each.begin * has_offset for each in items]),
        constant("strides", [each.stride for each in items]),
    ]
    options = table("StridedSliceOptions", **fields)
    model = model_of(Operator(draw.operator, inputs, [result_like(x)], options))
    # The kernel misreads some subscripts, such as those whose ellipsis stands for no axis.
    return model._replace(specified=[np.asarray(x.value[tuple(e.in_python() for e in items)])])
