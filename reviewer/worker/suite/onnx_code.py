"""An ONNX model as the calls of `onnx.helper` that a person would write."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..literals import nested
from .onnx_oracle import COMMON_OPSET

WriteArray = Callable[[Any], str]


def at_common_opset(model: Any) -> Any:
    """The model at an opset that upstream's ONNX Runtime also has, if it is valid there."""
    older = copy.deepcopy(model)
    older.opset_import[0].version = min(model.opset_import[0].version, COMMON_OPSET)
    try:
        onnx.checker.check_model(older, full_check=True)
    except Exception:
        return model
    return older


def model_code(model: Any, array: WriteArray, *, states_ir_version: bool) -> str:
    """Source that binds `model`. The formatter breaks its lines later."""
    opsets = _list(f'helper.make_opsetid("{e.domain}", {e.version})' for e in model.opset_import)
    version = f"ir_version={model.ir_version}, " if states_ir_version else ""
    lines: list[str] = []
    graph = _graph(model.graph, "test", array, lines)
    making = f"model = helper.make_model(graph, {version}opset_imports={opsets})"
    return "\n".join([*lines, f"graph = {graph}", making])


def _graph(graph: Any, name: str, array: WriteArray, before: list[str]) -> str:
    """Its subgraphs are defined in `before`."""

    def attribute(key: str, value: Any) -> str:
        if isinstance(value, list):
            return _list(attribute(key, each) for each in value)
        if isinstance(value, onnx.GraphProto):
            before.append(f"{key} = {_graph(value, key, array, before)}")
            return key
        if isinstance(value, onnx.TensorProto):
            return f"numpy_helper.from_array({array(numpy_helper.to_array(value))})"
        if isinstance(value, int) and (key == "to" or key.endswith("dtype")):
            return f"TensorProto.{onnx.TensorProto.DataType.Name(value)}"
        if isinstance(value, float):
            return nested(np.float32(value))
        return repr(value.decode() if isinstance(value, bytes) else value)

    def node(each: Any) -> str:
        keywords = {e.name: helper.get_attribute_value(e) for e in each.attribute}
        keywords.update({"domain": each.domain} if each.domain else {})
        arguments = [repr(each.op_type), repr(list(each.input)), repr(list(each.output))]
        arguments += [f"{key}={attribute(key, value)}" for key, value in keywords.items()]
        return f"helper.make_node({', '.join(arguments)})"

    parts = [_list(map(node, graph.node)), repr(name)]
    parts.append(f"inputs={_list(map(_declaration, graph.input))}")
    parts.append(f"outputs={_list(map(_declaration, graph.output))}")
    if graph.initializer:
        tensors = ((array(numpy_helper.to_array(each)), each.name) for each in graph.initializer)
        calls = (f"numpy_helper.from_array({values}, {its_name!r})" for values, its_name in tensors)
        parts.append(f"initializer={_list(calls)}")
    return f"helper.make_graph({', '.join(parts)})"


def _declaration(value: Any) -> str:
    is_sequence = value.type.HasField("sequence_type")
    tensor = (value.type.sequence_type.elem_type if is_sequence else value.type).tensor_type
    if not tensor.elem_type:
        return f"helper.make_empty_tensor_value_info({value.name!r})"
    sizes = [
        e.dim_value if e.HasField("dim_value") else e.dim_param or None for e in tensor.shape.dim
    ]
    kind = f"TensorProto.{onnx.TensorProto.DataType.Name(tensor.elem_type)}"
    function = "make_tensor_sequence_value_info" if is_sequence else "make_tensor_value_info"
    return (
        f"helper.{function}({value.name!r}, {kind}, {sizes if tensor.HasField('shape') else None})"
    )


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
