"""Stores a constant in TFLite's sparse format, in which each level is dense or compressed."""

from __future__ import annotations

from typing import Any

import numpy as np

from .draw import Draw
from .model import Enum, Table, Tensor, table


def sparse(draw: Draw, dense: Tensor) -> Tensor:
    """With about half of the values pruned."""
    chance, rank = draw.random("pruning"), dense.value.ndim
    kept = np.reshape([chance.random() < 0.55 for _ in range(dense.value.size)], dense.value.shape)
    kept.flat[chance.randrange(kept.size)] = True
    value = (dense.value * kept + 0).astype(dense.dtype)
    even = [axis for axis, size in enumerate(value.shape) if size % 2 == 0]
    blocked = even[len(even) - draw.integer("sparse.block axes", range(min(len(even), 2) + 1)) :]
    order = list(range(rank))
    if not blocked and draw.flag("sparse.reordered", 3):
        order = order[1:] + order[:1]
    order += range(rank, rank + len(blocked))
    levels = _in_blocks(value, blocked).transpose(order)
    compressed = {rank - 1, 0} if draw.flag("sparse.outer level", 3) else {rank - 1}
    vectors = ["Int32Vector", "Uint16Vector"]
    if value.size < 256:
        vectors.append("Uint8Vector")
    vector = draw.choice("sparse.index type", vectors)
    metadata, nodes = [], [levels]
    for level, size in enumerate(levels.shape):
        children = [
            [i for i in range(size) if level not in compressed or n[i].any()] for n in nodes
        ]
        nodes = [node[i] for node, indices in zip(nodes, children) for i in indices]
        is_dense = level not in compressed
        metadata.append(_dense_level(size) if is_dense else _compressed_level(children, vector))
    blocks = {"blockMap": blocked} if blocked else {}
    sparsity = table("SparsityParameters", traversalOrder=order, **blocks, dimMetadata=metadata)
    stored = np.array(nodes, dense.dtype)
    return dense._replace(name=f"{dense.name}_sparse", value=stored, sparsity=sparsity)


def _in_blocks(value: Any, blocked: list[int]) -> Any:
    """Each blocked axis is halved, and gets an axis of size 2 at the end."""
    for axis in blocked:
        shape = (*value.shape[:axis], -1, 2, *value.shape[axis + 1 :])
        value = np.moveaxis(value.reshape(shape), axis + 1, -1)
    return value


def _dense_level(size: int) -> Table:
    return table("DimensionMetadata", format=Enum("DimensionType", "DENSE"), denseSize=size)


def _compressed_level(children: list[list[int]], vector: str) -> Table:
    return table(
        "DimensionMetadata",
        format=Enum("DimensionType", "SPARSE_CSR"),
        arraySegmentsType=Enum("SparseIndexVector", vector),
        arraySegments=table(vector, values=np.cumsum([0, *map(len, children)]).tolist()),
        arrayIndicesType=Enum("SparseIndexVector", vector),
        arrayIndices=table(vector, values=[index for each in children for index in each]),
    )
