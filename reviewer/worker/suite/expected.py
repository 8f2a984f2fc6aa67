"""An IRModule as the class `Expected` of a structural test."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
from tvm import relax

from ..literals import nested

_CONSTANT = re.compile(r'metadata\["[\w.]*Const\w*"\]\[(\d+)\]')
_SIGNATURE = re.compile(r"(def main\(.*?)(\) -> .*:|\):)$", re.MULTILINE)
_TYPED_NAME = re.compile(r"^( +\w+): .*? = ", re.MULTILINE)
_LONG_FLOAT = re.compile(r"\b\d+\.\d{12,}(e[-+]\d+)?")
_MAX_WRITTEN_ELEMENTS = 24
# TVM's line length, less a test's indentation.
_WIDTH = 96


class Expected(NamedTuple):
    """`bound` has the values of the parameters that stand for constants, by name."""

    code: str
    bound: dict[str, Any]


def expected_class(module: Any, is_bound: Callable[[Any], bool] | None = None) -> Expected:
    """Write the module as source, with the constant tensors that TVMScript does not print.

    Short ones are written out and long ones become parameters, unless `is_bound` chooses.
    """
    constants = _constants(module)
    bound: dict[str, Any] = {}

    def written(match: re.Match[str]) -> str:
        array = constants[int(match.group(1))]
        if not (is_bound(array) if is_bound else array.size > _MAX_WRITTEN_ELEMENTS):
            values = nested(array) if array.size else f"np.zeros({array.shape})"
            return f'R.const({values}, "{array.dtype.name}")'
        name = next((n for n, each in bound.items() if each is array), f"w{len(bound) + 1}")
        bound[name] = array
        return name

    lines = (each for each in module.script().splitlines() if not each.startswith("#"))
    code = _CONSTANT.sub(written, "\n".join(lines).strip())
    code = re.sub(r"(?<![\w\".])(inf|nan)\b", r'float("\1")', code)
    code = _LONG_FLOAT.sub(lambda each: repr(float(each.group())), code)
    code = re.sub(r"(class|cls =) Module\b", r"\1 Expected", code)
    added = "".join(f', {n}: R.Tensor({e.shape}, dtype="{e.dtype}")' for n, e in bound.items())
    code = _SIGNATURE.sub(rf"\1{added}\2", code, count=1).replace("main(, ", "main(")
    return Expected(code, bound)


def shortened(code: str) -> str:
    """Drop the type annotations of all bindings if any of them would overflow its line."""
    bindings = [each for each in code.splitlines() if _TYPED_NAME.match(each)]
    return _TYPED_NAME.sub(r"\1 = ", code) if max(map(len, bindings), default=0) > _WIDTH else code


def _constants(module: Any) -> list[Any]:
    """Those that TVMScript leaves out, in the order in which it numbers them."""
    nodes: list[Any] = []
    for function in module.functions.values():
        if isinstance(function, relax.Function):
            relax.analysis.post_order_visit(function, nodes.append)
    distinct = {hash(each): each for each in nodes if "Const" in type(each).__name__}
    held: Iterator[Any] = (
        getattr(each, "data", getattr(each, "value", None)) for each in distinct.values()
    )
    return [each.numpy() for each in held if np.size(getattr(each, "shape", ()))]
