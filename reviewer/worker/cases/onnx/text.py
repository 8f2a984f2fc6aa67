"""Values and types in ONNX's textual syntax."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from .schemas import TYPE_NAMES


def tensor_type(dtype: Any, sizes: Sequence[Any]) -> str:
    name = TYPE_NAMES[dtype.name]
    return f"{name}[{','.join(map(str, sizes))}]" if len(sizes) else name


def elements(array: Any) -> str:
    """For the parser, which takes a float16 as its bits."""
    return readable(array.view("uint16") if array.dtype == "float16" else array)


def readable(array: Any) -> str:
    if array.dtype.kind == "f":
        texts = [_shortest(each) for each in array.reshape(-1)]
    else:
        texts = [str(int(each)) for each in array.reshape(-1).tolist()]
    return "{" + ", ".join(texts) + "}"


def attribute(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{tensor_type(value.dtype, value.shape)} {elements(value)}"
    if isinstance(value, list):
        return "[" + ", ".join(map(attribute, value)) + "]"
    if isinstance(value, str):
        return f'"{value}"'
    # The point in a float tells the parser the attribute's kind.
    return str(np.float32(value) if isinstance(value, float) else value)


def attributes(values: dict[str, Any]) -> str:
    listed = ", ".join(f"{name} = {attribute(value)}" for name, value in values.items())
    return f" <{listed}>" if values else ""


def _shortest(number: Any) -> str:
    text = str(number)
    return text[:-2] if text.endswith(".0") else text
