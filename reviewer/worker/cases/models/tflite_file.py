"""A user's own .tflite file. LiteRT's reference kernels say what is right."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Iterator

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from ...channel import UserError
from ...errors import summary
from .evidence import ModelFile
from .inputs import Declared, dimension

_CODE = "from tflite.Model import Model\nmodel = Model.GetRootAs((folder / {!r}).read_bytes())"
_OPERATORS = {number: name for name, number in vars(schema.BuiltinOperator).items()}
# By operator, which of its operands are the indices and the table.
_LOOKUPS = {"GATHER": (1, 0), "EMBEDDING_LOOKUP": (0, 1)}
_KEEP_INDICES = ("CAST", "RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE")


def read(file: Path) -> ModelFile:
    try:
        interpreter = interpreter_of(model_path=str(file))
    except ValueError as error:
        raise UserError(f"it is cut short, or is no TFLite model ({summary(error)})") from None
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    declared = [_declared(model, each) for each in interpreter.get_input_details()]
    return ModelFile(
        declared,
        partial(outputs_of, interpreter),
        _CODE.format(file.name),
        [file],
        told=lambda inputs: [e.name for e, x in zip(declared, inputs) if x.shape != e.usual_shape],
        slack=any(each["quantization"][0] for each in interpreter.get_output_details()),
    )


def interpreter_of(**model: Any) -> Any:
    return Interpreter(**model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def outputs_of(interpreter: Any, inputs: list[Any]) -> list[Any]:
    details = interpreter.get_input_details()
    for each, array in zip(details, inputs):
        if tuple(each["shape"]) != array.shape:
            interpreter.resize_tensor_input(each["index"], array.shape)
    interpreter.allocate_tensors()
    interpreter.reset_all_variables()
    for each, array in zip(details, inputs):
        interpreter.set_tensor(each["index"], array)
    interpreter.invoke()
    return [
        np.asarray(interpreter.get_tensor(each["index"]))
        if each["shape"].all()
        else np.zeros(each["shape"], each["dtype"])  # An empty tensor cannot be read.
        for each in interpreter.get_output_details()
    ]


def operator_name(model: Any, operator: Any) -> str:
    code = model.operatorCodes[operator.opcodeIndex]
    name = _OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)]
    return str(code.customCode.decode(errors="replace") if name == "CUSTOM" else name)


def integers_of(vector: Any) -> list[int]:
    return [] if vector is None else list(map(int, vector))


def _declared(model: Any, details: dict[str, Any]) -> Declared:
    name, usual = details["name"], tuple(map(int, details["shape"]))
    shape = [dimension(name, axis, int(e)) for axis, e in enumerate(details["shape_signature"])]
    dtype = np.dtype(details["dtype"])
    rows = min(_table_sizes(model, details["index"]), default=0) if dtype.kind in "iu" else 0
    return Declared(name, dtype, shape, usual_shape=usual, rows=rows)


def _table_sizes(model: Any, tensor: int) -> Iterator[int]:
    graph, indices = model.subgraphs[0], {tensor}
    for operator in graph.operators or ():
        name, operands = operator_name(model, operator), integers_of(operator.inputs)
        if name in _KEEP_INDICES and operands[0] in indices:
            indices.update(integers_of(operator.outputs))
        elif name in _LOOKUPS and operands[_LOOKUPS[name][0]] in indices:
            shape = integers_of(graph.tensors[operands[_LOOKUPS[name][1]]].shape)
            yield from shape[getattr(operator.builtinOptions, "axis", 0) :][:1]
