"""Operators that give random numbers."""

from __future__ import annotations

from ..draw import Draw
from ..model import Enum, Model, Operator, Table, Tensor, graph, model_of, shape_only, table
from ..operands import given, operand, parameter
from ..registry import generates


def _seeds(draw: Draw) -> Table:
    """Two zeros ask for a seed that differs from run to run."""
    seed, second = draw.choice("seeds", [(7, 11), (0, 0), (5, 0), (0, 3), (87654321, 2**31 - 1)])
    return table("RandomOptions", seed=seed, seed2=second)


def _shape_and_dtype_of(operator: Operator) -> Model:
    """Check only the result's shape and dtype. It needs no input, as it is never folded."""
    return Model([graph(operator, shape_only(operator.outputs[0]))])


@generates("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL")
def sample(draw: Draw) -> Model:
    shape = draw.shape("y", (2, 1, 3, 4))
    sizes = parameter(draw, "shape", shape, one_in=3)
    y = Tensor("y", "float32", shape)
    return _shape_and_dtype_of(Operator(draw.operator, [sizes], [y], _seeds(draw)))


@generates("MULTINOMIAL")
def multinomial(draw: Draw) -> Model:
    batch, count = draw.size("batch", 1, 3, 2), draw.size("samples", 1, 5, 3)
    logits = operand(draw, "logits", "float32", (batch, draw.size("classes", 1, 6, 4)), one_in=8)
    inputs = [logits, parameter(draw, "samples", count, one_in=3)]
    y = Tensor("y", draw.choice("dtype", ["int64", "int32"]), (batch, count))
    return _shape_and_dtype_of(Operator(draw.operator, inputs, [y], _seeds(draw)))


@generates("STABLEHLO_RNG_BIT_GENERATOR")
def random_bits(draw: Draw) -> Model:
    """The bits are a function of the state alone, so they are compared."""
    algorithm = draw.choice("algorithm", ["THREEFRY", "PHILOX", "THREEFRY", "PHILOX", "DEFAULT"])
    words = 2 if algorithm == "THREEFRY" else draw.integer("state.size", [2, 3])
    chance, bits = draw.random("state"), draw.choice("state.bits", [8, 63, 63])
    value = [chance.getrandbits(bits) for _ in range(words)]
    state = given(draw, "state", value, "uint64", one_in=8)
    dtype = draw.choice("dtype", ["uint32", "uint64", "int32", "int64"])
    y = Tensor("y", dtype, draw.shape("y", (2, 1, 1, 3)))
    options = table("StablehloRngBitGeneratorOptions", algorithm=Enum("RngAlgorithm", algorithm))
    outputs = [Tensor("next_state", "uint64", (words,)), y]
    return model_of(Operator(draw.operator, [state], outputs, options))
