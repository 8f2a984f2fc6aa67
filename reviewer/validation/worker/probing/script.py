"""Writes a case as a test that needs only TVM and the model's own framework."""

from __future__ import annotations

import re
import textwrap
from typing import Any, Iterator

import numpy as np

from .. import channel
from ..routes import ROUTES
from ..sources.case import Case, Example
from ..tolerance import absolute_tolerance, relative_tolerance
from .cases import read_case
from .trying import shown

_WIDTH = 88
_IMPORT = re.compile(r"(import|from) \S")
_HANG_SECONDS = 60
_TEMPLATE = """\
{imports}


def {name}():
    def arrays(value):
        if hasattr(type(value), "numpy"):
            return [value.numpy()]
        if isinstance(value, (int, float, tvm.runtime.ShapeTuple)):
            return [np.array(value, "int64" if np.ndim(value) else None)]
        return [array for item in value for array in arrays(item)]

{body}


if __name__ == "__main__":
    {name}()
"""


def write_script(
    file: str, route: str, operator: str, ignored: list[list[Any]], hangs: bool
) -> None:
    """`ignored` has the outputs and aspects that were wrong before, which it must not check."""
    case, way = read_case(file), ROUTES["relax"][route]
    lines = case.code.strip("\n").split("\n")
    imports = {"import numpy as np", "import tvm", "from tvm import relax"}
    imports |= {f"from {way.package} import {way.function}", *filter(_IMPORT.match, lines)}
    code = "\n".join(line for line in lines if not _IMPORT.match(line)).strip("\n")
    body = [re.sub(r"\n{3,}", "\n\n", code), *_building(case, way.function, way.parameters)]
    if hangs:
        imports.add("import faulthandler")
        body.insert(0, f"faulthandler.dump_traceback_later({_HANG_SECONDS}, exit=True)")
    for example in case.examples:
        body += ["", *_checking(example, _keeps_weights(case), ignored)]
    if hangs:
        body.append("faulthandler.cancel_dump_traceback_later()")
    if any("ml_dtypes." in line for line in body):
        imports.add("import ml_dtypes")
    script = _TEMPLATE.format(
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        name="test_" + re.sub(r"[^a-z0-9]+", "_", f"{route} {operator}".lower()).strip("_"),
        body=textwrap.indent("\n".join(body), "    "),
    )
    first = case.examples[0]
    inputs, right = shown(first.inputs), shown(first.expected)
    channel.tell(script=script, summary=case.summary, inputs=inputs, right=right)


def _keeps_weights(case: Case) -> bool:
    return any(name.startswith("keep_params") and value for name, value in case.options.items())


def _building(case: Case, importer: str, parameters: tuple[str, ...]) -> Iterator[str]:
    arguments = [*parameters, *(f"{name}={value!r}" for name, value in case.options.items())]
    yield f"module = {importer}({', '.join(arguments)})"
    if _keeps_weights(case):
        yield "module, weights = relax.frontend.detach_params(module)"
    yield "module = relax.transform.DecomposeOpsForInference()(module)"
    yield 'main = relax.VirtualMachine(relax.build(module, "llvm"), tvm.cpu())["main"]'


def _checking(example: Example, keeps_weights: bool, ignored: list[list[Any]]) -> Iterator[str]:
    yield "inputs = ["
    yield from (textwrap.indent(f"{_literal(each)},", "    ") for each in example.inputs)
    yield "]"
    weights = ', *weights.get("main", [])' * keeps_weights
    yield f"outputs = arrays(main(*map(tvm.runtime.tensor, inputs){weights}))"
    yield f"assert len(outputs) == {len(example.expected)}, len(outputs)"
    for number, right in enumerate(example.expected):
        output = f"outputs[{number}]"
        if [number, "values"] not in ignored:
            yield f"assert {output}.shape == {right.shape}, {output}.shape"
            yield f"right = {_literal(right)}"
            yield _comparison(output, right, relative_tolerance(right.dtype, example.inputs))
        if [number, "dtype"] not in ignored:
            yield f'assert {output}.dtype.name == "{right.dtype.name}", {output}.dtype'


def _comparison(output: str, right: Any, tolerance: float) -> str:
    if not tolerance:
        return f"np.testing.assert_array_equal({output}, right)"
    widen = "" if right.dtype.kind in "fc" else '.astype("float64")'
    limits = f"rtol={tolerance:g}, atol={absolute_tolerance(right, tolerance):.2g}"
    return f"np.testing.assert_allclose({output}{widen}, right{widen}, {limits})"


def _literal(array: Any) -> str:
    is_numpys = array.dtype.type.__module__ == "numpy"
    dtype = f'"{array.dtype.name}"' if is_numpys else f"ml_dtypes.{array.dtype.name}"
    if not array.size:
        return f"np.zeros({array.shape}, {dtype})"
    text = np.array2string(
        array if is_numpys else array.astype("float32"),
        max_line_width=_WIDTH,
        threshold=array.size,
        separator=", ",
        prefix=" " * 4,
        formatter={"all": str},
    )
    text = re.sub(r"\n\n+", "\n", re.sub(r"\b(nan|inf)\b", r"np.\1", text))
    if "\n" in text:
        return f"np.array(\n    {text},\n    {dtype},\n)"
    return f"np.array({text}, {dtype})"
