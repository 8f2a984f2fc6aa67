"""ONNX models, whose parts are written with `onnx.helper`."""

from __future__ import annotations

import re
from collections import ChainMap
from itertools import count
from typing import Any, MutableMapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..cases.case import Case
from ..cases.models.onnx_file import evaluator_of
from ..graph import Graph, Node, Value
from .format import Excerpt, Format, GraphBuilder, Named, one_per_line

_DEFINITION = """\
import numpy as np
from onnx import TensorProto, helper, numpy_helper

nodes = [
{nodes}]
inputs = [
{inputs}]
outputs = [
{outputs}]
constants = [
{constants}]
graph = helper.make_graph(nodes, "part", inputs, outputs, constants)
model = helper.make_model(graph, {context})
"""
_READ_ONLY_SIZES = ("Shape", "Size")
_DATA_DEPENDENT = ("NonZero", "NonMaxSuppression", "Unique", "Compress", "If", "Loop")
_RANDOM = re.compile("Random|Bernoulli|Multinomial")
_TYPE_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}
# With an earlier one, every initializer must be an input too.
_OLDEST_IR_VERSION = 4

# Maps a name in the model to its value's number, or to a local name inside a copied subgraph.
_Scope = MutableMapping[str, Any]


class OnnxFormat(Format):
    name_template = '"{}"'
    needs_second_run = True

    def read(self, case: Case, arguments: list[Any], builder: GraphBuilder) -> Graph:
        (model,) = arguments
        told = {name for each in case.options.values() for name in each}
        declared = {each.name: each.type.tensor_type.shape.dim for each in model.graph.input}
        scope: _Scope = {}
        for name, array in zip(case.names, case.examples[0].inputs):
            symbols = tuple("" if e.dim_value or name in told else "n" for e in declared[name])
            scope[name] = builder.add_value(Value("data", symbols=symbols), array)
        _Reader(builder).read_nodes(model.graph, scope, None)
        return builder.graph((scope[each.name] for each in model.graph.output), _context(model))

    def definition(self, excerpt: Excerpt) -> str:
        symbols = dict.fromkeys(e for each in excerpt.inputs for e in each.value.symbols if e)
        short = {symbol: f"n{number}" for number, symbol in enumerate(symbols)}
        inputs = [
            _declaration(each, [short.get(*pair) for pair in each.value.axes])
            for each in excerpt.inputs
        ]
        return _DEFINITION.format(
            nodes=one_per_line(excerpt.statements),
            inputs=one_per_line(inputs),
            outputs=one_per_line(
                _declaration(e, [None] * len(e.value.shape)) for e in excerpt.outputs
            ),
            constants=one_per_line(
                f'numpy_helper.from_array({e.source}, "{e.name}")' for e in excerpt.constants
            ),
            context=excerpt.context,
        ).replace("[\n]", "[]")

    def run(self, names: dict[str, Any], inputs: list[Any]) -> list[Any]:
        model = names["model"]
        for each in model.graph.output:
            each.ClearField("type")
        feeds = {each.name: array for each, array in zip(model.graph.input, inputs)}
        results = evaluator_of(model).run(None, feeds)
        return [np.asarray(each) if hasattr(each, "dtype") else None for each in results]


class _Reader:
    def __init__(self, builder: GraphBuilder) -> None:
        self._builder = builder
        self._inner_names = (f"inner{number}" for number in count())

    def read_nodes(self, graph: Any, scope: _Scope, owner: int | None) -> None:
        builder = self._builder
        self._add_initializers(graph, scope)
        for place, node in enumerate(graph.node):
            outer = ChainMap({}, scope)
            results = {name: builder.add_value(Value()) for name in node.output if name}
            code = self._code(node, ChainMap(dict(results), scope))
            used = (int(each) for each in re.findall(r"\$(\d+)", re.sub("'[^']*'", "", code)))
            builder.nodes.append(
                Node(
                    node.name or next(iter(results), f"node {place}"),
                    node.op_type,
                    code,
                    tuple(each for each in used if each not in results.values()),
                    tuple(results.values()),
                    owner,
                    reads_only_sizes=node.op_type in _READ_ONLY_SIZES,
                    has_data_dependent_shape=node.op_type in _DATA_DEPENDENT,
                    is_random=bool(_RANDOM.match(node.op_type)),
                    ranked_operand=1 if node.op_type == "NonMaxSuppression" else None,
                )
            )
            self._read_subgraphs(node, outer, len(builder.nodes) - 1)
            scope.update(results)

    def _read_subgraphs(self, node: Any, outer: _Scope, owner: int) -> None:
        """Both branches of an If, and the first turn of a Loop."""
        given = []
        if node.op_type == "Loop":
            starts = np.array(0, "int64"), np.array(True)
            given = [self._builder.add_value(Value("data"), each) for each in starts]
            given += [outer[each] for each in node.input[2:]]
        for graph in (each.g for each in node.attribute if each.HasField("g")):
            if len(graph.input) == len(given):
                own = dict(zip((each.name for each in graph.input), given))
                self.read_nodes(graph, ChainMap(own, outer), owner)

    def _add_initializers(self, graph: Any, scope: _Scope) -> None:
        scope.update((each.name, self._constant(each)) for each in graph.initializer)

    def _constant(self, tensor: Any) -> int:
        return self._builder.add_value(Value("constant"), numpy_helper.to_array(tensor))

    def _code(self, node: Any, scope: _Scope) -> str:
        def names(group: Any) -> str:
            return f"[{', '.join(_reference(scope[each]) if each else repr('') for each in group)}]"

        arguments = [_quoted(node.op_type), names(node.input), names(node.output)]
        # Name the node after its first output. Errors quote the name, and must read alike to be
        # grouped.
        arguments += [_reference(scope[each]) for each in node.output if each][:1]
        if node.domain:
            arguments.append(f"domain={_quoted(node.domain)}")
        for each in node.attribute:
            value = helper.get_attribute_value(each)
            if not isinstance(value, list) or value:  # An empty list cannot show its type.
                text = self._attribute(value, scope)
                is_plain = re.fullmatch(r"(?!from$|in$|lambda$)[A-Za-z_]\w*", each.name)
                arguments.append(
                    f"{each.name}={text}" if is_plain else f"**{{{each.name!a}: {text}}}"
                )
        return f"helper.make_node({', '.join(arguments)})"

    def _attribute(self, value: Any, scope: _Scope) -> str:
        if isinstance(value, list):
            return f"[{', '.join(self._attribute(each, scope) for each in value)}]"
        if isinstance(value, onnx.TensorProto):
            return f"numpy_helper.from_array(@{self._constant(value)})"
        if isinstance(value, onnx.GraphProto):
            return self._subgraph(value, ChainMap({}, scope))
        if isinstance(value, float):
            return re.sub("inf|nan", r"np.\g<0>", str(np.float32(value)))
        return ascii(value) if isinstance(value, (int, bytes)) else _serialized(value)

    def _subgraph(self, graph: Any, scope: _Scope) -> str:
        """Source for a subgraph. Its initializers move to the outer graph."""
        own = [*(e.name for e in graph.input), *(e for node in graph.node for e in node.output)]
        scope.update(zip(filter(None, own), self._inner_names))
        self._add_initializers(graph, scope)

        def declared(values: Any) -> str:
            return one_per_line(
                f"helper.make_value_info({_reference(scope[e.name])}, {_type(e.type)})"
                for e in values
            )

        nodes = one_per_line(self._code(each, scope) for each in graph.node)
        ends = f"[\n{declared(graph.input)}], [\n{declared(graph.output)}]"
        return f'helper.make_graph([\n{nodes}], "subgraph", {ends})'.replace("[\n]", "[]")


def _reference(value: int | str) -> str:
    return f"${value}" if isinstance(value, int) else f'"{value}"'


def _quoted(name: str) -> str:
    return f'"{name}"' if re.fullmatch(r"[A-Za-z0-9_.]*", name) else ascii(name)


def _type(declared: Any) -> str:
    if not declared.HasField("tensor_type"):
        return _serialized(declared)
    tensor = declared.tensor_type
    shape = [None] * len(tensor.shape.dim) if tensor.HasField("shape") else None
    name = onnx.TensorProto.DataType.Name(tensor.elem_type)
    return f"helper.make_tensor_type_proto(TensorProto.{name}, {shape})"


def _serialized(message: Any) -> str:
    kind = type(message).__name__
    return f'__import__("onnx").{kind}.FromString({message.SerializeToString()!r})'


def _context(model: Any) -> str:
    opsets = (f"helper.make_opsetid({_quoted(e.domain)}, {e.version})" for e in model.opset_import)
    text = f"ir_version={max(model.ir_version, _OLDEST_IR_VERSION)}"
    text += f", opset_imports=[{', '.join(opsets)}]"
    functions = list(map(_serialized, getattr(model, "functions", ())))
    return f"{text}, functions=[{', '.join(functions)}]" if functions else text


def _declaration(named: Named, sizes: list[Any]) -> str:
    name, dtype = named.name, named.value.dtype
    if not dtype:
        return f'helper.make_empty_tensor_value_info("{name}")'
    kind = _TYPE_NAMES.get(dtype, dtype.upper().replace("_", ""))
    return f'helper.make_tensor_value_info("{name}", TensorProto.{kind}, {sizes})'.replace("'", '"')
