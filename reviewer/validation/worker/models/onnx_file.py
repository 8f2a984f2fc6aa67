"""A user's own .onnx file. ONNX Runtime says what is right, or else ONNX's reference does."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..evidence import right_outputs

_UNKNOWN_SIZE = 2


def adopt(source: Path, copy: Path) -> tuple[list[str], list[Any], list[Any]]:
    """The names of its inputs, random values for them, and its outputs."""
    model = onnx.load(str(source))
    onnx.save(model, str(copy))  # With any external weights inside.
    weights = {each.name for each in model.graph.initializer}
    generator = np.random.RandomState(0)
    feed = {e.name: _random(e, generator) for e in model.graph.input if e.name not in weights}
    evaluator, inputs = _evaluator(model), list(feed.values())

    def evaluate(values: list[Any]) -> list[Any]:
        return [np.asarray(each) for each in evaluator.run(None, dict(zip(feed, values)))]

    return list(feed), inputs, right_outputs(evaluate, inputs)


def _random(value: Any, generator: Any) -> Any:
    tensor = value.type.tensor_type
    shape = [each.dim_value or _UNKNOWN_SIZE for each in tensor.shape.dim]
    sample = onnx.helper.make_tensor("", tensor.elem_type, [1], [0])
    dtype = onnx.numpy_helper.to_array(sample).dtype
    numbers = generator.randn(*shape) if "float" in dtype.name else generator.randint(0, 2, shape)
    return np.asarray(numbers, dtype)


def _evaluator(model: Any) -> Any:
    try:
        from onnxruntime import InferenceSession
    except ImportError:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(model)
    return InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
