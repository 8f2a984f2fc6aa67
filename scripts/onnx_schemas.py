"""Writes the inputs and attributes of ONNX's operators, from the installed onnx package.

Usage: python scripts/onnx_schemas.py
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx
import onnx.defs

TARGET = Path(__file__).parents[1] / "rules/spec/onnx/schemas.json"
MARKS = {"Single": "", "Optional": "?", "Variadic": "*"}


def default(attribute: Any) -> object:
    """A number or a string, if the schema has one. A list is left out."""
    if not attribute.default_value.name:
        return None
    value = onnx.helper.get_attribute_value(attribute.default_value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        return float(f"{value:g}")
    return value if isinstance(value, int) else None


def signature(schema: Any) -> list[Any]:
    """The names of the inputs, each with its mark, and what is said of each attribute."""
    inputs = [each.name + MARKS[each.option.name] for each in schema.inputs]
    attributes = {
        name: [each.type.name, each.required, default(each)]
        for name, each in sorted(schema.attributes.items())
    }
    return [inputs, attributes]


def histories() -> dict[str, list[list[Any]]]:
    """For each operator of the default domain, a row for each opset that changes its signature."""
    rows: defaultdict[str, list[list[Any]]] = defaultdict(list)
    schemas = onnx.defs.get_all_schemas_with_history()
    for schema in sorted(schemas, key=lambda each: (each.name, each.since_version)):
        if schema.domain:
            continue
        history, fields = rows[schema.name], signature(schema)
        if not history or history[-1][1:] != fields:
            history.append([schema.since_version, *fields])
    return rows


def main() -> None:
    lines = [
        f"{json.dumps(name)}:{json.dumps(history, separators=(',', ':'))}"
        for name, history in histories().items()
    ]
    head = f'"onnx":"{onnx.__version__}","opset":{onnx.defs.onnx_opset_version()}'
    operators = ",\n".join(lines)
    TARGET.write_text(f'{{{head},"operators":{{\n{operators}\n}}}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
