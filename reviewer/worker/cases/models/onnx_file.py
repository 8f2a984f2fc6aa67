"""A user's own .onnx file. ONNX Runtime says what is right, or else ONNX's reference does."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ...tolerance import narrowest_float
from .evidence import Reference, right_outputs

_UNKNOWN_SIZE = 2


def adopt(source: str, copy: Path) -> Reference:
    """It is run on random inputs."""
    model = onnx.load(source)
    onnx.save(model, str(copy))  # With any external weights inside.
    weights = {each.name for each in model.graph.initializer}
    generator = np.random.RandomState(0)
    feed = {e.name: _random(e, generator) for e in model.graph.input if e.name not in weights}
    evaluator, inputs = _evaluator(model), list(feed.values())

    def evaluate(values: list[Any]) -> list[Any]:
        return [np.asarray(each) for each in evaluator.run(None, dict(zip(feed, values)))]

    return Reference(list(feed), inputs, right_outputs(evaluate, inputs), _narrowest(model))


def _narrowest(model: Any) -> list[str | None]:
    """For each output, the least precise float that a node computes on the way to it."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    found: dict[str, str | None] = {}
    _propagate(graph, found)
    return [found.get(each.name) for each in graph.output]


def _propagate(graph: Any, found: dict[str, str | None]) -> None:
    typed = (e for e in (*graph.value_info, *graph.output) if e.type.tensor_type.elem_type)
    dtypes = {each.name: _dtype(each).name for each in typed}
    for node in graph.node:
        sources = list(node.input)
        for subgraph in (each.g for each in node.attribute if each.HasField("g")):
            _propagate(subgraph, found)
            sources += [each.name for each in subgraph.output]
        for name in node.output:
            # A constant is exact, and so are the shapes and indices that come of a float.
            if sources and "float" in dtypes.get(name, "float"):
                found[name] = narrowest_float([dtypes.get(name), *map(found.get, sources)])


def _dtype(value: Any) -> Any:
    sample = onnx.helper.make_tensor("", value.type.tensor_type.elem_type, [1], [0])
    return onnx.numpy_helper.to_array(sample).dtype


def _random(value: Any, generator: Any) -> Any:
    shape = [each.dim_value or _UNKNOWN_SIZE for each in value.type.tensor_type.shape.dim]
    dtype = _dtype(value)
    numbers = generator.randn(*shape) if "float" in dtype.name else generator.randint(0, 2, shape)
    return np.asarray(numbers, dtype)


def _evaluator(model: Any) -> Any:
    try:
        from onnxruntime import InferenceSession
    except ImportError:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(model)
    return InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
