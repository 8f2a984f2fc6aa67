"""Turns a recipe into a case, by running the very text that the case carries."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..case import Case, Example, NoOracle, is_trivial
from . import describing
from .contexts import AS_A_SIZE, SHAPE_CONSUMERS, at_second_size
from .graph import Graph
from .oracle import Result, attempt, confirmed
from .recipe import CONSTANTS, Recipe
from .runtimes import agree, check, flat, parse, run_onnxruntime, run_reference
from .twins import twin_of
from .validity import check_context
from .values import LARGE_INTEGERS, count


def sizes_of(recipe: Recipe) -> list[Recipe]:
    """The recipe at each size that it is run at: two if it has a symbolic size."""
    is_symbolic = any(each.symbolic for each in recipe.operands.values())
    sized = [recipe, at_second_size(recipe)] if is_symbolic else [recipe]
    return [_with_repeats(each) for each in sized]


def _with_repeats(recipe: Recipe) -> Recipe:
    for key, operand in recipe.operands.items():
        if operand.same_as:
            original = recipe.operands[operand.same_as]
            recipe = recipe.with_operand(key, original._replace(same_as=operand.same_as))
    return recipe


def make_case(recipe: Recipe, first: Result | None = None) -> Case:
    """`first` is what `attempt` gave for this node, if that is known."""
    sized = sizes_of(recipe)
    recipe = sized[0]
    for each in sized:
        check_context(each)
    attempts = [first or attempt(recipe), *map(attempt, sized[1:])]
    results = [confirmed(*pair) for pair in zip(sized, attempts)]
    outputs = [each.outputs for each in results]
    finals = [graph_outputs(recipe, e) + _other_outputs(at) for at, e in zip(sized, outputs)]
    graphs = [Graph(each, outputs, run) for run, each in enumerate(sized)]
    text = graphs[0].text(finals)
    model = parse(text)
    if recipe.declared == "unknown rank":
        # The checker wants every input to have a rank.
        check(parse(Graph(recipe._replace(declared="unnamed"), outputs).text(finals)))
    else:
        check(model)
    run = run_reference if results[0].is_substitute else run_onnxruntime
    examples = []
    for graph, final in zip(graphs, finals):
        expected = run(model, graph.feeds)
        if not agree(final, expected):
            raise NoOracle("the graph does not give what its node does")
        examples.append(Example(list(graph.feeds.values()), flat(expected)))
    # A float64 result that ONNX Runtime computed in float32 is confirmed only to that precision.
    is_unconfirmed = results[0].is_substitute and any(
        each.dtype == "float64" for each in examples[0].expected
    )
    nodes = [recipe, twin_of(recipe)] if recipe.twin else [recipe]
    return Case(
        _code(recipe, text),
        {"keep_params_in_input": True} if recipe.keeps_params else {},
        examples,
        describing.summary(recipe),
        describing.traits(recipe, examples[0].expected),
        describing.size(recipe),
        recipe,
        any(describing.is_optional(each, examples[0].expected) for each in nodes) or is_unconfirmed,
        excuses_a_crash=describing.has_sizes_for_data(recipe),
        is_trivial=is_trivial([e.value for e in recipe.operands.values()], flat(outputs[0])),
        features=describing.features(recipe),
    )


def _other_outputs(recipe: Recipe) -> list[Any]:
    """The outputs besides the node's: its twin's, and the operands that are read again."""
    outputs = []
    if recipe.twin:
        twin = twin_of(recipe)
        outputs += confirmed(twin, attempt(twin)).outputs
    return outputs + [each.value for each in recipe.operands.values() if recipe.rereads]


def _code(recipe: Recipe, text: str) -> str:
    operands = recipe.operands.values()
    has_bits = any(each.value.dtype == "float16" and each.origin in CONSTANTS for each in operands)
    note = "# A float16 constant is written as its bits.\n" if has_bits else ""
    return f'import onnx.parser\n\n{note}model = onnx.parser.parse_model("""\n{text}\n""")\n'


def graph_outputs(recipe: Recipe, outputs: list[Any]) -> list[Any]:
    """The graph's outputs, given the node's."""
    first, consumer = outputs[0], recipe.consumer
    if recipe.branch and any(isinstance(each, list) for each in outputs):
        raise NoOracle("the other branch would need a sequence as an input")
    if not consumer:
        return outputs
    if isinstance(first, list) != consumer.startswith("Sequence"):
        raise NoOracle("the consumer takes another type")
    listed = np.atleast_1d(first) if consumer == "Reshape" else first
    if consumer in SHAPE_CONSUMERS and not _is_shape(listed):
        raise NoOracle("the result is no shape")
    if consumer == AS_A_SIZE and not abs(float(first.flat[0])) < 100:
        raise NoOracle("the size would depend on rounding")
    if consumer == "Add" and first.dtype.name not in ("float32", "float64", "int32", "int64"):
        raise NoOracle("the sum could overflow")
    if consumer in ("Add", "Cast") and recipe.values in (LARGE_INTEGERS, "vast"):
        raise NoOracle("the consumer could overflow or round")
    if consumer == "Cast" and first.dtype.name in ("float16", "float32"):
        raise NoOracle("the result would be less precise than its dtype")
    with np.errstate(all="ignore"):
        made = _CONSUMERS[consumer](first)
    return [np.asarray(made), *outputs[1:]]


def _is_shape(array: Any) -> bool:
    is_vector = array.dtype == "int64" and array.ndim == 1 and 0 < array.size < 6
    return bool(is_vector and array.min() > 0 and count(array.tolist()) <= 500)


_CONSUMERS: dict[str, Any] = {
    "Add": lambda x: x + x,
    "Cast": lambda x: x.astype("float32" if x.dtype.kind == "f" else "float64"),
    "Concat": lambda x: np.concatenate([x, x]),
    "Shape": lambda x: np.array(x.shape, "int64"),
    "Transpose": lambda x: x.T,
    "ConstantOfShape": lambda x: np.zeros(x, "float32"),
    "Expand": lambda x: np.full(x, 2, "float32"),
    "Reshape": lambda x: np.zeros(np.atleast_1d(x), "float32"),
    AS_A_SIZE: lambda x: np.float32([1, 2]),
    "Flatten": lambda x: x.reshape(len(x), count(x.shape[1:])),
    "Shape+ConstantOfShape": lambda x: np.zeros(x.shape, "float32"),
    "Gather": lambda x: x[0],
    "SequenceAt": lambda x: x[0],
    "SequenceLength": lambda x: np.int64(len(x)),
    "OptionalGetElement": lambda x: x,
}
