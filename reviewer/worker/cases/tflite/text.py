"""Writes a model as Python that binds `content` to its bytes and `model` to a `tflite.Model`."""

from __future__ import annotations

import json
import textwrap
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .model import Enum, Model, Operator, Subgraph, Table, Tensor

# TFLite's converter gives every tensor a quantization table, if only an empty one. Its tools can
# strip names, and before version 2.4 it had only the 8-bit field for an operator's code.
STYLES = ("plain",) * 9 + ("empty quantization tables",) * 3 + ("no names", "8-bit codes")

# The code is later indented into a function.
_WIDTH = 92
_LAST_SHORT_CODE = 127
# PyPI's `tflite` also has the class as `tflite.Model`, but flatc's bare output does not.
_HEAD = """\
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite.Model import Model

buffers = [schema.BufferT()]

def tensor(name, dtype, shape, data=None, **fields):
    if data is not None:
        fields["buffer"] = len(buffers)
        buffers.append(schema.BufferT({data}))
{extra}    return schema.TensorT(shape, getattr(schema.TensorType, dtype.upper()), {name}**fields)
"""
_NUMBERS = "np.array(data, dtype).tobytes()"
_STRINGS = """\
def encoded(data, dtype):
    if dtype != "string":
        return np.array(data, dtype).tobytes()
    offsets = np.cumsum([4 * len(data) + 8, *(len(each.encode()) for each in data)])
    return np.array([len(data), *offsets], "int32").tobytes() + "".join(data).encode()
"""
_EMPTY_TABLE = '    fields.setdefault("quantization", schema.QuantizationParametersT())\n'
_TAIL = """\
builder = flatbuffers.Builder()
builder.Finish(schema.ModelT(3, codes, {subgraphs}, buffers=buffers).Pack(builder), b"TFL3")
content = bytes(builder.Output())
model = Model.GetRootAs(content)
"""


class _Raw(NamedTuple):
    text: str


class _Call(NamedTuple):
    function: str
    arguments: Sequence[Any]
    keywords: dict[str, Any]


def code(model: Model) -> str:
    operators = [each for subgraph in model.subgraphs for each in subgraph.operators]
    codes = list({each.code: each for each in operators}.values())
    names = ["graph", *(f"subgraph_{n}" for n in range(1, len(model.subgraphs)))]
    parts = [*_head(model)]
    for name, subgraph in zip(names, model.subgraphs):
        parts += _subgraph(name, subgraph, [each.code for each in codes])
    parts.append(_written([_operator_code(each, model.style) for each in codes], "codes = "))
    parts.append(_TAIL.format(subgraphs=f"[{', '.join(names)}]"))
    if any(each.custom_options is not None for each in operators):
        parts.insert(0, "from flatbuffers import flexbuffers")
    return "\n".join(parts)


def _head(model: Model) -> Iterator[str]:
    tensors = [each for subgraph in model.subgraphs for each in subgraph.tensors]
    has_strings = any(each.dtype == "string" and each.is_constant for each in tensors)
    yield _HEAD.format(
        data="encoded(data, dtype)" if has_strings else _NUMBERS,
        extra=_EMPTY_TABLE if model.style == "empty quantization tables" else "",
        name="" if model.style == "no names" else "name=name, ",
    )
    if has_strings:
        yield _STRINGS


def _subgraph(name: str, subgraph: Subgraph, codes: list[str]) -> Iterator[str]:
    tensors = subgraph.tensors
    places = {each.name: place for place, each in enumerate(tensors)}

    def indices(chosen: Sequence[Tensor | None]) -> list[int]:
        return [places[each.name] if each else -1 for each in chosen]

    operators = []
    for each in subgraph.operators:
        fields: dict[str, Any] = {"opcodeIndex": codes.index(each.code)} if codes[1:] else {}
        fields.update(inputs=indices(each.inputs), outputs=indices(each.outputs), **_options(each))
        if each.intermediates:
            fields["intermediates"] = indices(each.intermediates)
        operators.append(Table("Operator", fields))
    ends = {"inputs": indices(subgraph.inputs), "outputs": indices(subgraph.outputs)}
    buffers = ["", *(each.name for each in tensors if each.is_constant and not each.buffer_of)]
    yield _written([_tensor(each, buffers) for each in tensors], "tensors = ")
    yield _written(operators, "operators = ")
    whole = _Call("schema.SubGraphT", [_Raw("tensors")], {**ends, "operators": _Raw("operators")})
    yield _written(whole, f"{name} = ")


def _tensor(tensor: Tensor, buffers: list[str]) -> _Call:
    arguments = [tensor.name, tensor.dtype, list(tensor.shape or ())]
    fields: dict[str, Any] = {}
    if tensor.buffer_of:
        fields["buffer"] = buffers.index(tensor.buffer_of)
    elif tensor.is_constant:
        fields["data"] = list(tensor.value.ravel())
    if tensor.signature:
        fields["shapeSignature"] = list(tensor.signature)
    if tensor.quantization and not tensor.quantization.is_implied:
        scales, zero_points, axis, _ = tensor.quantization
        table = {"scale": list(np.array(scales, "float32")), "zeroPoint": list(zero_points)}
        along = {"quantizedDimension": axis} if axis else {}
        fields["quantization"] = Table("QuantizationParameters", {**table, **along})
    if tensor.is_variable:
        fields["isVariable"] = True
    if tensor.sparsity:
        fields["sparsity"] = tensor.sparsity
    return _Call("tensor", arguments, fields)


def _options(operator: Operator) -> dict[str, Any]:
    if operator.custom_options is not None:
        return {"customOptions": _Call("flexbuffers.Dumps", [operator.custom_options], {})}
    if not operator.options:
        return {}
    kind = operator.options.kind
    union = "" if hasattr(schema.BuiltinOptions, kind) else "2"
    return {
        f"builtinOptions{union}Type": Enum(f"BuiltinOptions{union}", kind),
        f"builtinOptions{union}": operator.options,
    }


def _operator_code(operator: Operator, style: str) -> Table:
    is_custom = operator.custom_options is not None
    name = Enum("BuiltinOperator", "CUSTOM" if is_custom else operator.code)
    fields: dict[str, Any] = {"builtinCode": name, "deprecatedBuiltinCode": name}
    if getattr(schema.BuiltinOperator, name.member) > _LAST_SHORT_CODE:
        fields["deprecatedBuiltinCode"] = name._replace(member="PLACEHOLDER_FOR_GREATER_OP_CODES")
    elif style == "8-bit codes":
        del fields["builtinCode"]
    if is_custom:
        fields["customCode"] = operator.code
    if operator.version != 1:
        fields["version"] = operator.version
    return Table("OperatorCode", fields)


def literal(value: Any) -> str:
    if isinstance(value, _Raw):
        return value.text
    if isinstance(value, Enum):
        return f"schema.{value.kind}.{value.member}"
    if isinstance(value, str):
        return json.dumps(value)
    # NumPy prints the fewest digits that give the same number back.
    text = str(value)
    return {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}.get(text, text)


def _written(value: Any, lead: str = "", depth: int = 0) -> str:
    """On one line if it fits, or else with an item on each line. Numbers fill their lines."""
    indent = "    " * depth
    if isinstance(value, Table):
        value = _Call(f"schema.{value.kind}T", (), value.fields)
    if isinstance(value, _Call):
        items = [("", each) for each in value.arguments]
        items += [(f"{name}=", each) for name, each in value.keywords.items()]
        opening, closing = f"{value.function}(", ")"
    elif isinstance(value, dict):
        items, opening, closing = [(f'"{name}": ', each) for name, each in value.items()], "{", "}"
    elif type(value) in (list, tuple):
        items, opening, closing = [("", each) for each in value], "[", "]"
    else:
        return f"{indent}{lead}{literal(value)}"
    lines = [_written(each, name, depth + 1) for name, each in items]
    joined = ", ".join(each.lstrip() for each in lines)
    whole = f"{indent}{lead}{opening}{joined}{closing}"
    if len(whole) < _WIDTH and "\n" not in whole:
        return whole
    body = ",\n".join(lines)
    if all(
        not name and isinstance(each, (int, float, np.number, np.bool_)) for name, each in items
    ):
        wrapped = textwrap.fill(joined, _WIDTH - len(indent) - 5, break_on_hyphens=False)
        body = textwrap.indent(wrapped, f"{indent}    ")
    return f"{indent}{lead}{opening}\n{body},\n{indent}{closing}"
