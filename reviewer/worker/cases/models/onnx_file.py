"""A user's own .onnx file. ONNX Runtime says what is right, or else ONNX's reference does."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
import onnx

from ...channel import UserError
from ...errors import summary
from ...tolerance import narrowest_float
from .evidence import ModelFile
from .inputs import Declared, dimension

# Operators whose result holds the same indices as their first operand.
_KEEP_INDICES = "Cast Reshape Flatten Squeeze Unsqueeze Identity Transpose Slice Expand Tile"
_LOOKUPS = ("Gather", "GatherElements")


def read(file: Path) -> ModelFile:
    """External data stays where it is, as a model with it may be too large to be saved whole."""
    model = _load(file)
    external = _external_files(model, file.parent)
    try:
        evaluator = evaluator_of(str(file))
    except Exception as error:
        raise UserError(f"the reference cannot run it: {summary(error)}") from None
    weights = {each.name for each in model.graph.initializer}
    taken = [each for each in model.graph.input if each.name not in weights]
    names, inferred = [each.name for each in taken], _inferred(model)

    def evaluate(values: list[Any]) -> list[Any]:
        results = evaluator.run(None, dict(zip(names, values)))
        return [np.asarray(e) for each in results for e in (each if type(each) is list else [each])]

    shapes = _shapes(inferred)
    # The importer would take -1 for a size.
    told = [e.name for e in taken if any(d.dim_value < 0 for d in e.type.tensor_type.shape.dim)]
    return ModelFile(
        [_declared(each, inferred, shapes) for each in taken],
        evaluate,
        f"import onnx\nmodel = onnx.load(str(folder / {file.name!r}))",
        [file, *external],
        lambda _: _narrowest(inferred),
        lambda _: told,
    )


def evaluator_of(model: Any) -> Any:
    """A session for a model or its file, without the optimiser, which would fuse and requantise."""
    try:
        import onnxruntime
    except ImportError:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, str) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _load(file: Path) -> Any:
    try:
        model = onnx.load(str(file), load_external_data=False)
    except Exception as error:
        raise UserError(f"it is cut short, or is no ONNX model ({summary(error)})") from None
    if not (model.graph.output and model.opset_import):
        raise UserError("it is cut short, or is no ONNX model (it has no outputs or no opset)")
    return model


def _external_files(model: Any, folder: Path) -> list[Path]:
    ends: dict[str, int] = {}
    for tensor in _tensors(model.graph):
        entries = {each.key: each.value for each in tensor.external_data}
        if "location" in entries:
            end = int(entries.get("offset", 0)) + int(entries.get("length", 0))
            ends[entries["location"]] = max(end, ends.get(entries["location"], 0))
    for name, end in ends.items():
        if not (folder / name).is_file():
            raise UserError(f"its external data, {name}, is missing")
        if (folder / name).stat().st_size < end:
            raise UserError(f"its external data, {name}, is cut short or is a Git LFS pointer")
    return [folder / each for each in ends]


def _tensors(graph: Any) -> Iterator[Any]:
    yield from graph.initializer
    for attribute in (each for node in graph.node for each in node.attribute):
        yield from _tensors(attribute.g) if attribute.HasField("g") else [attribute.t]


def _inferred(model: Any) -> Any:
    """Its graph, with the types that ONNX can work out. Copying the weights would be slow."""
    for each in model.graph.initializer:
        if len(each.raw_data) > 1024:
            each.ClearField("raw_data")
    try:
        return onnx.shape_inference.infer_shapes(model).graph
    except Exception:  # Do without types: ONNX Runtime accepts models that shape inference rejects.
        return model.graph


def _shapes(graph: Any) -> dict[str, list[int]]:
    """A size that is not known is 0 or less."""
    shapes = {
        each.name: [size.dim_value for size in each.type.tensor_type.shape.dim]
        for each in (*graph.input, *graph.value_info)
    }
    return {**shapes, **{each.name: list(each.dims) for each in graph.initializer}}


def _declared(value: Any, graph: Any, shapes: Mapping[str, list[int]]) -> Declared:
    name, tensor = value.name, value.type.tensor_type
    if not tensor.elem_type or tensor.elem_type == onnx.TensorProto.STRING:
        raise UserError(f"the input `{name}` is no tensor of numbers, which TVM does not take")
    shape = [dimension(name, n, e.dim_value, e.dim_param) for n, e in enumerate(tensor.shape.dim)]
    dtype = _dtype(value)
    met = (each for node in graph.node if name in node.input for each in node.input[1:])
    parameter = _resize_parameter(name, graph, shapes)
    return Declared(
        name,
        dtype,
        shape if tensor.HasField("shape") else None,
        example=None if parameter is None else np.array(parameter, dtype),
        is_parameter=parameter is not None,
        rows=min(_table_sizes(name, graph, shapes), default=0) if dtype.kind in "iu" else 0,
        hints=[size for each in met for size in shapes.get(each, ()) if size > 0],
    )


def _resize_parameter(name: str, graph: Any, shapes: Mapping[str, list[int]]) -> list[float] | None:
    """Values for an input that is a Resize's `roi` or `scales`, or None for any other input.

    Random ones would crop or scale the batch and the channels, which no real model does.
    """
    node = next((e for e in graph.node if e.op_type == "Resize" and name in e.input[1:3]), None)
    if node is None or len(shapes[name]) != 1 or shapes[name][0] <= 0:
        return None
    # At opset 10 there is no `roi`, and `scales` comes second.
    is_roi = len(node.input) > 2 and node.input[1] == name
    count = shapes[name][0] // 2 if is_roi else shapes[name][0]
    rank = len(shapes.get(node.input[0], ())) or count
    axes = next((each.ints for each in node.attribute if each.name == "axes"), range(count))
    is_spatial = [rank <= 2 or axis % rank >= 2 for axis in axes]
    if not is_roi:
        return [2 if each else 1 for each in is_spatial]
    starts = [0.25 if each else 0 for each in is_spatial]
    return [*starts, *(1 - each for each in starts)]


def _table_sizes(name: str, graph: Any, shapes: Mapping[str, list[int]]) -> Iterator[int]:
    indices, keepers = {name}, _KEEP_INDICES.split()
    for node in graph.node:
        if node.op_type in keepers and node.input[0] in indices:
            indices.update(node.output)
        elif node.op_type in _LOOKUPS and node.input[1] in indices:
            axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
            yield from (each for each in shapes.get(node.input[0], [])[axis:][:1] if each > 0)


def _narrowest(graph: Any) -> list[str | None]:
    """For each output, the least precise float that a node computes on the way to it."""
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
            # Constants are exact, and so are shapes and indices, even when computed from floats.
            if sources and "float" in dtypes.get(name, "float"):
                found[name] = narrowest_float([dtypes.get(name), *map(found.get, sources)])


def _dtype(value: Any) -> Any:
    sample = onnx.helper.make_tensor("", value.type.tensor_type.elem_type, [1], [0])
    return onnx.numpy_helper.to_array(sample).dtype
