"""TFLite models, whose parts are written with LiteRT's schema."""

from __future__ import annotations

import re
from typing import Any, Iterable

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ..cases.case import Case
from ..cases.models.tflite_file import integers_of, interpreter_of, operator_name, outputs_of
from ..graph import Graph, Node, Value
from .format import Excerpt, Format, GraphBuilder, Named, one_per_line

_DEFINITION = """\
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite.Model import Model

buffers, codes, tensors, subgraphs = [schema.BufferT()], [], [], []

def buffer(array):
    buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), "uint8")))
    return len(buffers) - 1

def code(**fields):
    codes.append(schema.OperatorCodeT(**fields))
    return len(codes) - 1

def tensor(sizes, **fields):
    tensors.append(schema.TensorT(**{{"shape": sizes, "name": f"t{{len(tensors)}}", **fields}}))
    return len(tensors) - 1

{tensors}
operators = []
{statements}
subgraphs.insert(0, schema.SubGraphT(tensors, [{inputs}], [{outputs}], operators))
builder = flatbuffers.Builder()
builder.Finish(schema.ModelT(3, codes, subgraphs, buffers=buffers).Pack(builder), b"TFL3")
content = bytes(builder.Output())
model = Model.GetRootAs(content)
"""
_TYPES = {number: name for name, number in vars(schema.TensorType).items()}
_DATA_DEPENDENT = ("WHERE", "UNIQUE", "IF", "WHILE")
_RANDOM = re.compile("RANDOM|MULTINOMIAL")
_SUBGRAPH_FIELD = re.compile("subgraph|computations", re.IGNORECASE)


class TfliteFormat(Format):
    can_be_resized = False

    def read(self, case: Case, arguments: list[Any], builder: GraphBuilder) -> Graph:
        model = schema.ModelT.InitFromPackedBuf(arguments[0]._tab.Bytes, 0)
        return _Reader(model, builder).read(case.examples[0].inputs)

    def definition(self, excerpt: Excerpt) -> str:
        tensors = (*excerpt.inputs, *excerpt.constants, *excerpt.results)
        return _DEFINITION.format(
            tensors="\n".join(map(_declaration, tensors)),
            statements="\n".join(excerpt.statements),
            inputs=", ".join(each.name for each in excerpt.inputs),
            outputs=", ".join(each.name for each in excerpt.outputs),
        )

    def run(self, names: dict[str, Any], inputs: list[Any]) -> list[Any]:
        return outputs_of(interpreter_of(model_content=names["content"]), inputs)

    def slack(self, outputs: Iterable[Value]) -> float:
        """One step, if it is quantised."""
        return float(any("scale=" in each.form and "int" in each.dtype for each in outputs))


class _Reader:
    def __init__(self, model: Any, builder: GraphBuilder) -> None:
        self._model = model
        self._builder = builder

    def read(self, inputs: list[Any]) -> Graph:
        main = self._model.subgraphs[0]
        given = dict(zip(integers_of(main.inputs), inputs))
        results = {
            each for operator in main.operators or () for each in integers_of(operator.outputs)
        }
        values = [
            self._value(tensor, given.get(place), is_result=place in results)
            for place, tensor in enumerate(main.tensors)
        ]
        for place, operator in enumerate(main.operators or ()):
            self._builder.nodes.append(self._node(operator, values, place))
        return self._builder.graph(values[each] for each in integers_of(main.outputs))

    def _value(self, tensor: Any, given: Any, *, is_result: bool) -> int:
        shape, builder = tuple(integers_of(tensor.shape)), self._builder
        fields = {"type": f"schema.TensorType.{_TYPES[tensor.type]}"}
        fields.update(_fields(tensor, "quantization", "isVariable", "sparsity"))
        if is_result or given is not None:
            value = Value("" if is_result else "data", shape=shape, form=_keywords(fields))
            return builder.add_value(value, given)
        array = self._array(tensor)
        if array.shape != shape:
            fields["shape"] = str(list(shape))
        return builder.add_value(Value("constant", form=_keywords(fields)), array)

    def _array(self, tensor: Any) -> Any:
        """The tensor's data: flat if it is sparse or empty, and bytes if NumPy has no such type."""
        data, dtype = self._model.buffers[tensor.buffer].data, _TYPES[tensor.type].lower()
        data = np.asarray([] if data is None else data, "uint8")
        if dtype not in np.sctypeDict or tensor.sparsity or not data.size:
            return data.view(dtype) if tensor.sparsity else data
        return data.view(dtype).reshape(integers_of(tensor.shape))

    def _node(self, operator: Any, values: list[int], place: int) -> Node:
        def names(indices: Any) -> str:
            return (
                f"[{', '.join(f'${values[e]}' if e >= 0 else '-1' for e in integers_of(indices))}]"
            )

        name = operator_name(self._model, operator)
        ends = {each: names(getattr(operator, each)) for each in ("inputs", "outputs")}
        if operator.intermediates is not None:
            ends["intermediates"] = names(operator.intermediates)
        text = f"operators.append({self._operator(operator, ends)})"
        options = (vars(e) for e in (operator.builtinOptions, operator.builtinOptions2) if e)
        if any(_SUBGRAPH_FIELD.search(field) for each in options for field in each):
            others = one_per_line(map(self._subgraph, self._model.subgraphs[1:]))
            text = f"subgraphs = subgraphs or [\n{others}]\n{text}"
        taken = (*integers_of(operator.inputs), *integers_of(operator.intermediates))
        results = integers_of(operator.outputs)
        label = self._model.subgraphs[0].tensors[results[0]].name if results else None
        return Node(
            label.decode(errors="replace") if label else f"operator {place}",
            name,
            text,
            tuple(values[each] for each in taken if each >= 0),
            tuple(values[each] for each in results),
            reads_only_sizes=name in ("SHAPE", "RANK"),
            has_data_dependent_shape=name in _DATA_DEPENDENT,
            is_random=bool(_RANDOM.match(name)),
        )

    def _operator(self, operator: Any, ends: dict[str, str]) -> str:
        code = self._model.operatorCodes[operator.opcodeIndex]
        written = {**_fields(operator), **ends, "opcodeIndex": f"code({_keywords(_fields(code))})"}
        return f"schema.OperatorT({_keywords(written)})"

    def _subgraph(self, subgraph: Any) -> str:
        def tensor(each: Any) -> str:
            fields, array = _fields(each), self._array(each)
            fields.pop("buffer", None)
            if array.size:
                fields["buffer"] = f"buffer(@{self._builder.add_value(Value('constant'), array)})"
            return f"schema.TensorT({_keywords(fields)})"

        operators = (self._operator(each, {}) for each in subgraph.operators or ())
        fields = {
            **_fields(subgraph, "inputs", "outputs"),
            "tensors": f"[\n{one_per_line(map(tensor, subgraph.tensors))}]",
            "operators": f"[\n{one_per_line(operators)}]",
        }
        return f"schema.SubGraphT({_keywords(fields)})"


def _declaration(named: Named) -> str:
    name, value, source = named
    # State and intermediates have a shape and no data.
    data = f", buffer=buffer({source})" if source and value.size else ""
    return f"{name} = tensor({list(value.shape)}, {value.form}{data})"


def _fields(table: Any, *names: str) -> dict[str, str]:
    """The fields that differ from their defaults, as source."""
    usual, own = vars(type(table)()), vars(table)
    written = {name: _literal(own[name]) for name in names or own}
    return {name: text for name, text in written.items() if text != _literal(usual[name])}


def _keywords(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}={text}" for name, text in fields.items())


def _literal(value: Any) -> str:
    if isinstance(value, (list, np.ndarray)):
        return f"[{', '.join(map(_literal, value))}]"
    if hasattr(value, "Pack"):
        return f"schema.{type(value).__name__}({_keywords(_fields(value))})"
    if isinstance(value, (bytes, str)):
        return ascii(value)
    return re.sub("inf|nan", r"np.\g<0>", str(value))
