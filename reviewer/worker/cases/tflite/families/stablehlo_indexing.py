"""StableHLO's gather, scatter and sort."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..draw import Draw
from ..model import Model, Operator, Subgraph, Tensor, table
from ..operands import constant, data, given, index_type, kind, operand, result_like
from ..registry import generates
from .stablehlo import StandIn, any_type, model_with, reducer, scalars
from .stablehlo_elementwise import comparison

_BATCHES = ((5,), (2, 3), (1,), (3, 1), ())


def _indices(draw: Draw, vectors: Any, batch: Sequence[int]) -> tuple[Tensor, int]:
    """The operand that holds these index vectors, and the axis along which each lies."""
    value = np.reshape(vectors, (*batch, -1))
    form = draw.choice("index vectors", ["last"] * 12 + ["first", "implicit"])
    if form == "first":
        value = np.moveaxis(value, -1, 0)
    elif form == "implicit" and batch and value.shape[-1] == 1:
        value = value[..., 0]
    indices = given(draw, "indices", value, index_type(draw), one_in=3)
    return indices, 0 if form == "first" else len(batch)


@generates("STABLEHLO_GATHER")
def gather(draw: Draw) -> Model:
    """LiteRT's kernel crashes on some valid models, so it has a stand-in."""
    x = data(draw, any_type(draw, "bool"), draw.shape("x", (2, 1, 3, 3, 4)))
    shape, chance = x.value.shape, draw.random("indices")
    form = draw.choice("form", ["take"] * 12 + ["batch first", "windows", "two axes"])
    axes = [draw.choice("axis", range(len(shape)))]
    if form == "two axes" and shape[1:]:
        axes.append((axes[0] + 1) % len(shape))
    collapsed = [] if form == "windows" else sorted(axes)
    sizes = [
        1 if axis in collapsed else (size + 1) // 2 if form == "windows" else size
        for axis, size in enumerate(shape)
    ]
    batch = draw.choice("batch", _BATCHES)
    # Starts are clamped. With few possible values, a read out of bounds could be right by luck.
    beyond = 2 * (x.dtype == "float32" and draw.flag("out of range", 6))
    vectors = [
        [chance.randint(-beyond, shape[axis] - sizes[axis] + beyond) for axis in axes]
        for _ in range(int(np.prod(batch)))
    ]
    is_sorted = draw.flag("sorted", 5)
    vectors = sorted(vectors) if is_sorted else vectors
    indices, vector_axis = _indices(draw, vectors, batch)
    before = axes[0] if form == "take" else 0
    kept = [size for axis, size in enumerate(sizes) if axis not in collapsed]

    steps, slices = StandIn(), []
    wide = steps.widened(x)
    for vector in vectors:
        start = [dict(zip(axes, vector)).get(axis, 0) for axis in range(len(shape))]
        slices.append(steps.add("SLICE", wide, np.clip(start, 0, np.subtract(shape, sizes)), sizes))
    joined = steps.add("CONCATENATION", *slices, options=table("ConcatenationOptions"))
    by_vector = steps.add("RESHAPE", joined, [len(vectors), int(np.prod(kept[:before])), -1])
    moved = steps.add("TRANSPOSE", by_vector, [1, 0, 2])
    gathered = steps.add("RESHAPE", moved, [*kept[:before], *batch, *kept[before:]])

    options = table(
        "StablehloGatherOptions",
        offsetDims=[each + len(batch) * (each >= before) for each in range(len(kept))],
        collapsedSliceDims=collapsed,
        startIndexMap=axes,
        indexVectorDim=vector_axis,
        sliceSizes=sizes,
        indicesAreSorted=is_sorted,
    )
    return steps.model(Operator(draw.operator, [x, indices], [result_like(x)], options), gathered)


@generates("STABLEHLO_SCATTER")
def scatter(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int64", floats=4)
    x = data(draw, dtype, draw.shape("x", (2, 1, 3, 2)), (-9, 9))
    shape, chance = x.value.shape, draw.random("indices")
    form = draw.choice("form", ["points"] * 10 + ["rows", "axes reversed"])
    axes = [0] if form == "rows" else list(range(len(shape)))
    if form == "axes reversed":
        axes.reverse()
    name = draw.choice("update", ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"] * 2 + ["replace"])
    places = list(np.ndindex(*(shape[axis] for axis in axes)))
    batch = draw.choice("batch", _BATCHES)
    # The order of updates is unspecified, so an index may repeat only if the updates commute.
    is_unique = name == "replace" or draw.flag("unique", 3)
    if is_unique and np.prod(batch) > len(places):
        batch = (len(places),)
    count = int(np.prod(batch))
    vectors = chance.sample(places, count) if is_unique else chance.choices(places, k=count)
    is_sorted = draw.flag("sorted", 5) and form != "axes reversed"
    vectors = sorted(vectors) if is_sorted else vectors
    indices, vector_axis = _indices(draw, vectors, batch)
    window = shape[len(axes) :]
    updates = operand(draw, "updates", dtype, (*batch, *window), (-6, 6), one_in=4)
    options = table(
        "StablehloScatterOptions",
        indicesAreSorted=is_sorted,
        updateWindowDims=[len(batch) + each for each in range(len(window))],
        insertedWindowDims=sorted(axes),
        scatterDimsToOperandDims=axes,
        indexVectorDim=vector_axis,
        uniqueIndices=is_unique,
        updateComputationSubgraphIndex=1,
    )
    old, new = scalars(dtype)
    region = Subgraph([old, new], [], [new]) if name == "replace" else reducer(name, dtype)
    operator = Operator(draw.operator, [x, indices, updates], [result_like(x)], options)
    # LiteRT's kernel crashes on some layouts of the indices, so it is given a plain list of them.
    listed = updates._replace(shape=(count, *window), value=updates.value.reshape(count, *window))
    plain = {"indexVectorDim": 1, "updateWindowDims": list(range(1, len(window) + 1))}
    stand_in = operator._replace(
        inputs=[x, constant("indices", vectors), listed],
        options=options._replace(fields={**options.fields, **plain}),
    )
    return model_with(operator, region)._replace(stand_in=model_with(stand_in, region))


@generates("STABLEHLO_SORT")
def sort(draw: Draw) -> Model:
    """With one operand, the order of equal elements does not show."""
    x = data(draw, any_type(draw), draw.shape("x", (2, 1, 3, 4, 3)))
    rank = x.value.ndim
    axis = draw.axis("dimension", rank)
    direction, is_swapped = draw.choice("direction", ["LT", "GT"]), draw.flag("swapped", 10)
    arguments, is_before = scalars(x.dtype), Tensor("is_before", "bool", ())
    compared = arguments[::-1] if is_swapped else arguments
    order = comparison(draw, direction, x.dtype)
    compare = Operator("STABLEHLO_COMPARE", compared, [is_before], order)

    steps, swap = StandIn(), list(range(rank))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    moved = steps.add("TRANSPOSE", steps.widened(x), swap)
    ranked, count = Tensor("ranked", moved.dtype), constant("count", x.value.shape[axis])
    steps.operators.append(Operator("TOPK_V2", [moved, count], [ranked, Tensor("from", "int32")]))
    if (direction == "LT") != is_swapped:
        ranked = steps.add("REVERSE_V2", ranked, [rank - 1])

    options = table(
        "StablehloSortOptions",
        dimension=axis,
        isStable=draw.flag("stable", 7),
        comparatorSubgraphIndex=1,
    )
    operator = Operator(draw.operator, [x], [result_like(x)], options)
    comparator = Subgraph(arguments, [compare], [is_before])
    return steps.model(operator, steps.add("TRANSPOSE", ranked, swap), comparator)
