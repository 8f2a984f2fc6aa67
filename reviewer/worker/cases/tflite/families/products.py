"""Matrix products."""

from __future__ import annotations

from ..activations import fused_activation
from ..draw import Draw
from ..model import Model, Operator, Tensor, model_of, table
from ..operands import QUANTIZED, broadcast_shapes, kind, operand, result
from ..registry import generates
from ..weights import bias, magnitude, quantize, weights


@generates("FULLY_CONNECTED")
def fully_connected(draw: Draw) -> Model:
    dtype, (activation, size) = kind(draw, *QUANTIZED, floats=4), fused_activation(draw)
    units, depth = draw.length("units", 1, 6, 5), draw.length("depth", 1, 4, 3)
    shape = [*draw.shape("batch", [1, 1, 1, 1, 2, 2, 3]), depth]
    shape[0] = min(shape[0], 4)
    keeps_rank = draw.flag("keep num dims")
    if not keeps_rank and draw.flag("flattens", 6):
        # The converter folds a reshape in, so a row may span several axes.
        shape, depth = [shape[0], 2, depth], 2 * depth
    x = operand(draw, "x", dtype, shape)
    w = weights(draw, x, [units, depth], 0, magnitude(size, depth))
    is_hybrid = dtype == "float32" and w.tensor.is_constant and draw.flag("dynamic range", 8)
    inputs: list[Tensor | None] = [x, quantize(draw, w.tensor, dtype, 0) if is_hybrid else w.tensor]
    form = draw.choice("bias", ["given"] * 4 + ["-1", "left out"])
    if form != "left out":
        inputs.append(bias(draw, x, w.tensor, units, size / 2) if form == "given" else None)
    options = table(
        "FullyConnectedOptions", fusedActivationFunction=activation, keepNumDims=keeps_rank
    )
    layer = Operator(draw.operator, inputs, [result(dtype)], options)
    model = model_of(*w.operators, layer, steps=1)
    # The kernel for float inputs and quantized weights rounds the inputs to 8 bits too.
    return model._replace(slack=size / 50) if is_hybrid else model


@generates("BATCH_MATMUL")
def batch_matmul(draw: Draw) -> Model:
    dtype, batch = kind(draw, "qint8", "qint16", floats=12), draw.shape("batch", [1, 0, 0, 1, 2, 3])
    left, right = broadcast_shapes(draw, "ab", [min(size, 3) for size in batch])
    rows, depth = draw.length("rows", 1, 3, 2), draw.length("depth", 1, 4, 4)
    columns = draw.size("columns", 1, 5, 5)
    turns_a, turns_b = draw.flag("adj x"), draw.flag("adj y")
    a = operand(draw, "a", dtype, [*left, *([depth, rows] if turns_a else [rows, depth])])
    sizes = [*right, *([columns, depth] if turns_b else [depth, columns])]
    b = operand(draw, "b", dtype, sizes, (-1, 1), one_in=6)
    options = table("BatchMatMulOptions", adjX=turns_a, adjY=turns_b)
    return model_of(Operator(draw.operator, [a, b], [result(dtype)], options), steps=1)
