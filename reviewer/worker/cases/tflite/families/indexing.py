"""Operators that read or write at indices, which are always in range."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..draw import Draw
from ..model import Enum, Model, Operator, model_of, table
from ..operands import (
    any_kind,
    data,
    given,
    index_type,
    kind,
    operand,
    parameter,
    result,
    result_like,
)
from ..registry import generates


def _coordinates(draw: Draw, within: Sequence[int], count: int, distinct: bool = False) -> Any:
    """A row for each of `count` places, or of as many as there are if they are `distinct`."""
    chance, every = draw.random("places"), range(int(np.prod(within)))
    count = min(count, len(every)) if distinct else count
    places = chance.sample(every, count) if distinct else chance.choices(every, k=count)
    if draw.long_axis and every[-1] not in places:
        places[-1] = every[-1]
    return np.stack(np.unravel_index(places, within), -1)


def _index_sizes(draw: Draw, ranks: Sequence[int]) -> list[int]:
    rank = draw.integer("indices.rank", ranks)
    return [draw.size(f"indices.{n}", 1, 3 + (rank == 1), 2 + n) for n in range(rank)]


@generates("GATHER")
def gather(draw: Draw) -> Model:
    shape = draw.shape("x", [2, 1, 2, 3, 3, 4])
    x, axis = (
        operand(draw, "x", any_kind(draw, "bool"), shape, one_in=5),
        draw.axis("axis", len(shape)),
    )
    batch = draw.integer("batch dims", [0, 0, 0, *range(axis % len(shape) + 1)])
    sizes = [*shape[:batch], *_index_sizes(draw, [1, 0, 1, 2])]
    indices = operand(draw, "indices", index_type(draw), sizes, (0, shape[axis] - 1), one_in=2)
    options = table("GatherOptions", axis=axis, batchDims=batch)
    return model_of(Operator("GATHER", [x, indices], [result_like(x)], options))


@generates("GATHER_ND")
def gather_nd(draw: Draw) -> Model:
    shape = draw.shape("x", [3, 1, 2, 2, 3, 4])
    x = operand(draw, "x", any_kind(draw, "bool"), shape, one_in=5)
    depth = draw.size("indexed axes", 1, len(shape))
    sizes = _index_sizes(draw, [1, 0, 1, 1, 2])
    places = _coordinates(draw, shape[:depth], int(np.prod(sizes))).reshape(*sizes, depth)
    indices = given(draw, "indices", places, index_type(draw), one_in=2)
    return model_of(Operator(draw.operator, [x, indices], [result_like(x)]))


@generates("SCATTER_ND")
def scatter_nd(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32", "int64", "int8", floats=4), draw.shape("y", [2, 1, 2, 3])
    depth, sizes = draw.size("indexed axes", 1, len(shape), 1), _index_sizes(draw, [1, 1, 1, 2])
    count = int(np.prod(sizes))
    # Updates of one place are specified to add up.
    places = _coordinates(draw, shape[:depth], count, distinct=not draw.flag("repeats", 4))
    sizes = sizes if len(places) == count else [len(places)]
    inputs = [
        given(draw, "indices", places.reshape(*sizes, depth), "int32", one_in=2),
        operand(draw, "updates", dtype, [*sizes, *shape[depth:]], (-9, 9), one_in=6),
        parameter(draw, "shape", shape, one_in=5),
    ]
    return model_of(Operator(draw.operator, inputs, [result(dtype)]))


@generates("SPARSE_TO_DENSE")
def sparse_to_dense(draw: Draw) -> Model:
    dtype, index = kind(draw, "int32", "int64", "int8"), index_type(draw)
    shape = draw.shape("y", [2, 1, 1, 3, 4])
    places = np.unique(_coordinates(draw, shape, draw.size("entries", 1, 4)), axis=0)
    form = draw.choice("indices", ["matrix", "vector", "scalar"] if len(shape) == 1 else ["matrix"])
    places = {"matrix": places, "vector": places[:, 0], "scalar": places[0, 0]}[form]
    count = () if draw.flag("one value", 3) else np.shape(places)[:1]
    inputs = [
        given(draw, "indices", places, index, one_in=2),
        parameter(draw, "shape", shape, index),
        operand(draw, "values", dtype, count, one_in=4),
        operand(draw, "default", dtype, (), one_in=2),
    ]
    options = table("SparseToDenseOptions", validateIndices=draw.flag("validates"))
    return model_of(Operator(draw.operator, inputs, [result(dtype)], options))


@generates("EMBEDDING_LOOKUP")
def embedding_lookup(draw: Draw) -> Model:
    shape = draw.shape("table", [2, 2, 3])
    ids = operand(draw, "ids", "int32", [draw.size("ids", 1, 5)], (0, shape[0] - 1), one_in=5)
    rows = operand(draw, "table", "float32", shape, one_in=2)
    return model_of(Operator(draw.operator, [ids, rows], [result("float32")]))


@generates("EMBEDDING_LOOKUP_SPARSE")
def embedding_lookup_sparse(draw: Draw) -> Model:
    shape = draw.shape("table", [2, 2, 3])
    dense = [draw.size(f"dense {n}", 2, 3) for n in range(draw.integer("dense rank", [2, 2, 3]))]
    places = np.unique(_coordinates(draw, dense, draw.size("entries", 1, 7, 5)), axis=0)
    inputs = [
        operand(draw, "ids", "int32", [len(places)], (0, shape[0] - 1), one_in=3),
        given(draw, "indices", places, "int32", one_in=2),
        parameter(draw, "dense_shape", dense),
        operand(draw, "weights", "float32", [len(places)], (0.25, 3), one_in=3),
        operand(draw, "table", "float32", shape, one_in=3),
    ]
    combiner = Enum("CombinerType", draw.choice("combiner", ["SUM", "MEAN", "SQRTN"]))
    options = table("EmbeddingLookupSparseOptions", combiner=combiner)
    return model_of(Operator(draw.operator, inputs, [result("float32")], options))


@generates("SEGMENT_SUM")
def segment_sum(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32"), draw.shape("x", [2, 1, 2, 3])
    # The kernel takes ids that start at 0 and have no gaps.
    steps = draw.random("ids").choices([0, 1], k=shape[0] - 1)
    ids = parameter(draw, "segment_ids", np.cumsum([0, *steps]), one_in=6)
    return model_of(Operator(draw.operator, [data(draw, dtype, shape), ids], [result(dtype)]))


@generates(*(f"UNSORTED_SEGMENT_{each}" for each in ("SUM", "PROD", "MAX", "MIN")))
def unsorted_segment(draw: Draw) -> Model:
    dtype, shape = kind(draw, "int32"), draw.shape("x", [2, 1, 2, 3])
    count, rank = draw.length("segments", 1, 4, 2), draw.size("ids.rank", 1, min(len(shape), 2), 1)
    # A negative id is specified to drop its data.
    span = (-1 if draw.flag("negative ids", 8) else 0, count - 1)
    inputs = [
        data(draw, dtype, shape, (-2, 2) if draw.operator.endswith("PROD") else None),
        operand(draw, "segment_ids", "int32", shape[:rank], span, one_in=2),
        parameter(draw, "num_segments", [count] if draw.flag("count in a list", 4) else count),
    ]
    return model_of(Operator(draw.operator, inputs, [result(dtype)]))


@generates("BUCKETIZE")
def bucketize(draw: Draw) -> Model:
    dtype = kind(draw, "int32", "int64", floats=4)
    boundaries = sorted(draw.random("boundaries").sample(range(-3, 4), draw.size("buckets", 1, 4)))
    # A value on a boundary is specified to go in the upper bucket.
    shift = 0.0 if draw.flag("on boundaries", 3) else 0.25
    x = data(draw, dtype, draw.shape("x"), step=0.5, span=(-4, 4))
    options = table("BucketizeOptions", boundaries=[each + shift for each in boundaries])
    return model_of(Operator(draw.operator, [x], [result("int32")], options))
