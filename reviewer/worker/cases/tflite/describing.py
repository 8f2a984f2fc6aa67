"""What a case says about its model: a summary, a size and whether it is optional."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..magnitudes import is_beyond_need
from .draw import Draw
from .model import Enum, Model, Operator, Table, Tensor

_MOST_VALUES = 10


def summary(model: Model) -> str:
    made = {each.name for each in model.main.results}
    line = "; ".join(_call(each, made) for each in model.main.operators)
    for number, subgraph in enumerate(model.subgraphs[1:], 1):
        codes = ", ".join(each.code for each in subgraph.operators)
        line += f"; subgraph {number}: {codes or 'no operators'}"
    return line if model.style == "plain" else f"{line}, with {model.style}"


def _call(operator: Operator, made: set[str]) -> str:
    arguments = [
        "none" if not each else each.name if each.name in made else _operand(each)
        for each in operator.inputs
    ]
    fields = operator.options.fields if operator.options else operator.custom_options or {}
    shown = {name: _field(value) for name, value in fields.items()}
    arguments += [f"{name}={text}" for name, text in shown.items() if text not in ("NONE", "False")]
    results = ", ".join(f"{each.name}: {_type(each)}" for each in operator.outputs)
    return f"{results}{' = ' if results else ''}{operator.code}({', '.join(arguments)})"


def _operand(tensor: Tensor) -> str:
    is_short = tensor.value is not None and tensor.value.size <= _MOST_VALUES
    if tensor.is_constant and is_short and tensor.dtype == "int32" and not tensor.quantization:
        return f"{tensor.name}={tensor.value.tolist()}"
    notes = {"sparse": tensor.sparsity, "constant": tensor.is_constant, "state": tensor.is_variable}
    note = next((f" ({name})" for name, applies in notes.items() if applies), "")
    return f"{tensor.name}: {_type(tensor)}{note}"


def _type(tensor: Tensor) -> str:
    scales = tensor.quantization.scales if tensor.quantization else ()
    prefix = "per-axis quantized " if scales[1:] else "quantized " if scales else ""
    return f"{prefix}{tensor.dtype}[{','.join(map(str, tensor.shape or ()))}]"


def _field(value: Any) -> str:
    if isinstance(value, Enum):
        return value.member
    if isinstance(value, Table):
        return value.kind
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_field, value))}]"
    return str(value)


def size(draw: Draw, model: Model) -> int:
    """Unusual choices count most, and then the numbers that a reader must look at."""
    values = [each.value for subgraph in model.subgraphs for each in subgraph.tensors]
    elements = sum(each.size for each in values if each is not None)
    return int(4 * sum(each.cost for each in draw.picks.values()) + elements + 10 * len(values))


def is_optional(draw: Draw, model: Model, outputs: list[Any]) -> bool:
    # Scalar constants are skipped, as an infinite one is the initial value of a maximum or minimum.
    operands = (e for e in model.main.tensors if e.value is not None)
    arrays = [e.value for e in operands if e.value.ndim or not e.is_constant] + outputs
    return (
        model.is_optional
        or is_beyond_need((draw.large_values or ())[:1], outputs)
        # LiteRT takes this, but TFLite's converter never writes it.
        or any(each.quantization and each.quantization.is_implied for each in model.main.tensors)
        or any(not np.isfinite(each).all() for each in arrays if each.dtype.kind in "fc")
        # Empty constants do not count: they are only a list of no axes, or the shape of a scalar.
        or any(not each.size for each in [*(each.value for each in model.main.inputs), *outputs])
    )
