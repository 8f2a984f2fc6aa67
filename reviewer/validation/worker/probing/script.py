"""Writes a case as a test that needs only TVM and the model's own framework."""

from __future__ import annotations

import json
import re
import textwrap
from typing import Any, Iterator

import numpy as np

from .. import channel
from ..arrays import shown
from ..host import llvm_target
from ..routes import ROUTES
from ..sources.case import Case, Example
from ..tolerance import absolute_tolerance, relative_tolerance
from .files import read_case

_WIDTH = 88
_IMPORT = re.compile(r"(import|from) \S")
_HANG_SECONDS = 60
_FLATTENING = {
    "relax": """\
def arrays(value):
    if hasattr(type(value), "numpy"):
        return [value.numpy()]
    if isinstance(value, (int, float, tvm.runtime.ShapeTuple)):
        return [np.array(value, "int64" if np.ndim(value) else None)]
    return [array for item in value for array in arrays(item)]
""",
    "relay": """\
def arrays(value):
    if isinstance(value, tvm.nd.NDArray):
        return [value.asnumpy()]
    return [array for item in value for array in arrays(item)]
""",
}
_TEMPLATE = """\
{imports}


def {name}():
{body}


if __name__ == "__main__":
    {name}()
"""


def write_script(
    file: str, ir: str, route: str, operator: str, ignored: list[list[Any]], hangs: bool
) -> None:
    """`ignored` has the outputs and aspects that were wrong before, which it must not check."""
    case, way = read_case(file), ROUTES[ir][route]
    lines = case.code.strip("\n").split("\n")
    imports = {"import numpy as np", "import tvm", f"from tvm import {ir}"}
    imports |= {f"from {way.package} import {way.function}", *filter(_IMPORT.match, lines)}
    code = "\n".join(line for line in lines if not _IMPORT.match(line)).strip("\n")
    arguments = [*way.parameters, *(f"{name}={value!r}" for name, value in case.options.items())]
    *building, call = _BUILDERS[ir](case, f"{way.function}({', '.join(arguments)})")
    body = [_FLATTENING[ir], re.sub(r"\n{3,}", "\n\n", code), *building]
    if hangs:
        imports.add("import faulthandler")
        body.insert(1, f"faulthandler.dump_traceback_later({_HANG_SECONDS}, exit=True)")
    for example in case.examples:
        body += ["", *_checking(example, call, case.slack, ignored)]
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


def _with_relax(case: Case, importing: str) -> Iterator[str]:
    """The lines that compile the model, and last an expression that runs it on `inputs`."""
    keeps_weights = any(name.startswith("keep_params") and e for name, e in case.options.items())
    yield f"module = {importing}"
    if keeps_weights:
        yield "module, weights = relax.frontend.detach_params(module)"
    yield "module = relax.transform.DecomposeOpsForInference()(module)"
    yield 'main = relax.VirtualMachine(relax.build(module, "llvm"), tvm.cpu())["main"]'
    weights = ', *weights.get("main", [])' * keeps_weights
    yield f"main(*map(tvm.runtime.tensor, inputs){weights})"


def _with_relay(case: Case, importing: str) -> Iterator[str]:
    yield f"module, weights = {importing}"
    yield f"names = {json.dumps(list(case.names))}"
    yield 'used = {each.name_hint for each in module["main"].params}'
    yield 'with tvm.transform.PassContext(opt_level=3, disabled_pass=["FoldScaleAxis"]):'
    yield f'    executable = relay.vm.compile(module, "{llvm_target()}", params=weights)'
    yield "main = tvm.runtime.vm.VirtualMachine(executable, tvm.cpu()).run"
    yield "main(**{name: x for name, x in zip(names, inputs) if name in used})"


_BUILDERS = {"relax": _with_relax, "relay": _with_relay}


def _checking(example: Example, call: str, slack: float, ignored: list[list[Any]]) -> Iterator[str]:
    yield "inputs = ["
    yield from (textwrap.indent(f"{_literal(each)},", "    ") for each in example.inputs)
    yield "]"
    yield f"outputs = arrays({call})"
    yield f"assert len(outputs) == {len(example.expected)}, len(outputs)"
    for number, right in enumerate(example.expected):
        output = f"outputs[{number}]"
        if [number, "values"] not in ignored:
            yield f"assert {output}.shape == {right.shape}, {output}.shape"
            yield f"right = {_literal(right)}"
            yield _comparison(output, right, relative_tolerance(right.dtype, example.inputs), slack)
        if [number, "dtype"] not in ignored:
            yield f'assert {output}.dtype.name == "{right.dtype.name}", {output}.dtype'


def _comparison(output: str, right: Any, tolerance: float, slack: float) -> str:
    if not tolerance and not slack:
        return f"np.testing.assert_array_equal({output}, right)"
    widen = "" if right.dtype.kind in "fc" else '.astype("float64")'
    limits = f"rtol={tolerance:g}, atol={absolute_tolerance(right, tolerance) + slack:.2g}"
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
