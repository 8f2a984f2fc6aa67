"""One form for ONNX's schemas and for those of ONNX Runtime's own operators."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

import onnx
import onnxruntime

MICROSOFT = "com.microsoft"
# NumPy's name and ONNX's, for each dtype that TVM computes with. The first allowed is the plainest.
TYPE_NAMES = {
    "float32": "float",
    "int64": "int64",
    "int32": "int32",
    "float64": "double",
    "float16": "float16",
    "uint8": "uint8",
    "int8": "int8",
    "int16": "int16",
    "uint16": "uint16",
    "uint32": "uint32",
    "uint64": "uint64",
    "bool": "bool",
}
# Descriptions quote these too, but they are no values to try. The oracles would not reject one for
# an attribute that another attribute switches off.
_NOT_CHOICES = {"mode", "sizes", "scales", "axes"}


class Formal(NamedTuple):
    """An input or output, as the schema declares it."""

    name: str
    variable: str
    types: frozenset[str]
    dtypes: tuple[str, ...]
    is_optional: bool
    is_variadic: bool
    is_sequence: bool
    description: str


class Attribute(NamedTuple):
    kind: str
    default: Any
    is_required: bool
    description: str


class Schema(NamedTuple):
    domain: str
    since: int
    inputs: dict[str, Formal]
    outputs: list[Formal]
    attributes: dict[str, Attribute]
    doc: str

    def takes(self, name: str) -> bool:
        return name in self.inputs or name in self.attributes


@lru_cache(maxsize=None)
def schema_at(operator: str, opset: int) -> Schema | None:
    """None if the operator does not exist at this opset of the default domain."""
    if onnx.defs.has(operator):
        if not onnx.defs.has(operator, opset):
            return None
        found = onnx.defs.get_schema(operator, opset)
    else:
        # ONNX Runtime promises nothing before opset 7.
        found = _microsoft_schemas().get(operator) if opset >= 7 else None
    if found is None or found.deprecated:
        return None
    # A formal's own `types` cannot be read in every release of onnx.
    types = {each.type_param_str: each.allowed_type_strs for each in found.type_constraints}
    return Schema(
        found.domain,
        found.since_version,
        {each.name: _formal(each, types) for each in found.inputs},
        [_formal(each, types) for each in found.outputs],
        {name: _attribute(each) for name, each in sorted(found.attributes.items())},
        found.doc or "",
    )


@lru_cache(maxsize=None)
def known_opsets(operator: str) -> tuple[int, ...]:
    newest = onnx.defs.onnx_opset_version()
    return tuple(each for each in range(1, newest + 1) if schema_at(operator, each))


def attribute_value(proto: Any) -> Any:
    value = onnx.helper.get_attribute_value(proto)
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


@lru_cache(maxsize=None)
def named_choices(description: str) -> tuple[str, ...]:
    """The words that may be values of a string attribute. The oracles reject most others."""
    quoted = re.findall(r"""["'`](\w+)["'`]""", description)
    capitals = re.findall(r"\b[A-Z][A-Z_]{2,}\b", description)
    listed = re.findall(r"(?::|,|,? and) (\w+)(?= \(|[,.]| and)", description.split(". ")[0] + ".")
    return tuple(sorted({*quoted, *capitals, *listed} - _NOT_CHOICES))


def described_sizes(formal: Formal) -> list[str]:
    """From a description such as "2D with shape (batch_size, hidden_size)"."""
    match = re.search(r"shape \(([\w, ]+)", formal.description)
    return [each.strip() for each in match.group(1).split(",")] if match else []


@lru_cache(maxsize=None)
def _microsoft_schemas() -> dict[str, Any]:
    schemas = onnxruntime.capi._pybind_state.get_all_operator_schema()
    return {each.name: each for each in schemas if each.domain == MICROSOFT}


def _formal(found: Any, constraints: dict[str, list[str]]) -> Formal:
    variable = found.type_str if hasattr(found, "type_str") else found.typeStr
    types = frozenset(constraints.get(variable, [variable]))
    names = {each.rstrip(")").rpartition("(")[2] for each in types}
    return Formal(
        found.name,
        variable,
        types,
        tuple(dtype for dtype, name in TYPE_NAMES.items() if name in names),
        found.option.name == "Optional",
        found.option.name == "Variadic",
        all(each.startswith("seq") for each in types),
        found.description,
    )


def _attribute(found: Any) -> Attribute:
    proto = onnx.AttributeProto.FromString(_serialized_default(found))
    default = attribute_value(proto) if proto.type else None
    return Attribute(found.type.name, default, found.required, found.description)


def _serialized_default(found: Any) -> Any:
    if hasattr(found, "default_value"):
        return found.default_value.SerializeToString()
    return found._default_value
