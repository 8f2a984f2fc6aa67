"""Writes a TFLite model in a few lines, as it has no textual syntax."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


class SmallTflite:
    """A tensor is its number. The result of every operator is an output."""

    def __init__(self, operator_version: int = 1) -> None:
        self._operator_version = operator_version
        self._model, self.graph = schema.ModelT(), schema.SubGraphT()
        self._model.version, self._model.subgraphs = 3, [self.graph]
        self._model.operatorCodes, self._model.buffers = [], [schema.BufferT()]
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs, self.graph.outputs = [], []

    def input(self, like: Any) -> int:
        self.graph.inputs.append(number := self._tensor(like))
        return number

    def constant(self, value: Any) -> int:
        number, buffer = self._tensor(value), schema.BufferT()
        buffer.data = np.frombuffer(value.tobytes(), np.uint8)
        self.graph.tensors[number].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return number

    def operator(
        self, name: str, operands: Sequence[int], like: Any, options: str = "", **fields: Any
    ) -> int:
        """The result has the shape and dtype of `like`. `options` names the table of `fields`."""
        operator, code = schema.OperatorT(), schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = self._operator_version
        operator.opcodeIndex = len(self._model.operatorCodes)
        operator.inputs, operator.outputs = list(operands), [number := self._tensor(like)]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")(**fields)
        self._model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        self.graph.outputs.append(number)
        return number

    def data(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def run(self, inputs: Sequence[Any]) -> None:
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        lite = Interpreter(model_content=self.data(), experimental_op_resolver_type=kernels)
        lite.allocate_tensors()
        for number, value in zip(self.graph.inputs, inputs, strict=True):
            lite.set_tensor(number, value)
        lite.invoke()

    def _tensor(self, like: Any) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(like.shape)
        tensor.type = getattr(schema.TensorType, like.dtype.name.upper())
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1
