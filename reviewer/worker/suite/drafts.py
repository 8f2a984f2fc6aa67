"""Writes a generated case as the parts of a test. The host fits them to a file's helpers."""

from __future__ import annotations

import ast
import warnings
from typing import Any, Callable, Iterator

import numpy as np

from .. import import_hook
from ..backends import BACKENDS
from ..cases.case import Case
from ..cases.files import read_case
from ..cases.long_axes import formula_of
from ..literals import nested
from ..protocol import Draft, DraftTest
from ..routes import ROUTES
from ..tolerance import relative_tolerance
from .expected import expected_class, shortened

_IMPORTS = """\
import numpy as np
import torch
import tvm
from typing import TypeVar
from onnx import TensorProto, helper, numpy_helper
from tvm import relax
from tvm.script import ir as I, relax as R, tirx as T
"""
_DROPPING_WEIGHTS = 'mod["main"] = mod["main"].without_attr("params")'
_MAX_PLAIN_ELEMENTS = 6


def draft_test(request: DraftTest) -> list[Draft]:
    warnings.simplefilter("ignore")
    import_hook.serve(request.frontend)
    route, case = ROUTES["relax"][request.route], read_case(request.file, with_recipe=True)
    arguments = route.load(case)
    module = route.importer()(*arguments, **case.options)
    options = {name: repr(value) for name, value in case.options.items()}
    call = ", ".join([*route.parameters, *map("=".join, options.items())])
    importing = f"mod = {route.function}({call})"
    if "params" in (module["main"].attrs or {}):
        module["main"] = module["main"].without_attr("params")
        importing += f"\n{_DROPPING_WEIGHTS}"
    imports = _imports(f"{_IMPORTS}from {route.package} import {route.function}\n{case.code}")
    calls = sum(BACKENDS["relax"].count_operators(module).values())
    drafts = []
    for is_exact in (False, True):
        draft = _WRITERS[request.route](case, arguments[0], module, is_exact)
        draft = draft if is_exact else draft._replace(expected=shortened(draft.expected))
        values = {**draft.values, **options, **(_tolerances(case) if is_exact else {})}
        whole = draft._replace(
            standalone=f"{draft.standalone}\n{importing}", imports=imports, calls=calls
        )
        if not is_exact:
            drafts.append(whole)
        drafts.append(whole._replace(values=values))
    return drafts


def _onnx(case: Case, model: Any, module: Any, is_exact: bool) -> Draft:
    from .onnx_code import at_common_opset, model_code

    model = model if is_exact else at_common_opset(model)
    names = [each.name for each in model.graph.input]
    arrays = (_array(each, is_exact) for each in case.examples[0].inputs)
    inputs = ", ".join(f'"{name}": {array}' for name, array in zip(names, arrays))
    opset = str(model.opset_import[0].version)
    values = {"model": "model", "inputs": f"{{{inputs}}}", "opset": opset, "check_dtypes": "True"}
    values.update({"ir_version": str(model.ir_version)} if is_exact else {})
    code = model_code(model, _array, states_ir_version=is_exact)
    return Draft(code, values, code, {}, expected_class(module, lambda _: False).code)


def _torch(case: Case, _: Any, module: Any, is_exact: bool) -> Draft:
    from ..cases.torch.text import model_text

    building, inputs = model_text(case.recipe), case.examples[0].inputs
    names: dict[str, Any] = {}
    exec(case.code, names)
    weights = {f"model.{key}": e.detach().numpy() for key, e in names["model"].state_dict().items()}

    def weight_with(array: Any) -> str | None:
        return next((key for key, each in weights.items() if np.array_equal(each, array)), None)

    expected = expected_class(module, lambda each: bool(weight_with(each)))
    bound = (f'"{name}": {weight_with(e)}.detach().numpy()' for name, e in expected.bound.items())
    values = {
        "model": "model",
        "inputs": _tuple(_tensor(each, is_exact) for each in inputs),
        "examples": _tuple(map(_example, inputs)),
        "binding": f"{{{', '.join(bound)}}}",
    }
    if not weights:
        building = building.rpartition("\n\n\n")[0]
        values["model"] = "Model().eval()" if case.recipe.call.form == "module" else "Model()"
    for line in case.code.splitlines():
        name, _, value = line.partition(" = ")
        if name == "n" and not case.recipe.uses_dynamo:
            building += f"\n\n{line}"
        elif name in ("shapes", "input_info"):
            values["dynamic_shapes" if name == "shapes" else name] = value
    return Draft(building, values, _without_imports(case.code), {}, expected.code)


def _tflite(case: Case, _: Any, module: Any, is_exact: bool) -> Draft:
    code, expected = _without_imports(case.code), expected_class(module, lambda _: False)
    return Draft(code, {"model": "model"}, code, {}, expected.code)


_WRITERS: dict[str, Callable[[Case, Any, Any, bool], Draft]] = {
    "onnx": _onnx,
    "torch": _torch,
    "fx": _torch,
    "tflite": _tflite,
}


def _tolerances(case: Case) -> dict[str, str]:
    inputs, expected = case.examples[0]
    tolerance = max((relative_tolerance(each.dtype, inputs) for each in expected), default=0)
    return (
        dict.fromkeys(("rtol", "atol"), f"{tolerance:.0e}".replace("-0", "-")) if tolerance else {}
    )


def _array(array: Any, is_exact: bool = True) -> str:
    dtype = f'dtype="{array.dtype.name}"'
    if not array.size or (_is_long(array) and not array.any()):
        return f"np.zeros({array.shape}, {dtype})"
    if not is_exact and _is_long(array):
        return f"np.linspace({_span(array)}, {dtype}){_reshaping(array)}"
    return formula_of(array) or f"np.array({nested(array)}, {dtype})"


def _tensor(array: Any, is_exact: bool) -> str:
    if not array.size:
        return _example(array)
    if not is_exact and _is_long(array):
        return f"torch.linspace({_span(array)}{_torch_dtype(array)}){_reshaping(array)}"
    formula = formula_of(array)
    if formula:
        return f"torch.from_numpy({formula})"
    dtype = "" if array.dtype in ("bool", "int64") else _torch_dtype(array)
    return f"torch.tensor({nested(array)}{dtype})"


def _example(array: Any) -> str:
    """Source for an example input, of which only the shape and dtype matter."""
    function = "randn" if array.dtype.kind == "f" else "zeros"
    sizes = ", ".join(map(str, array.shape)) or "()"
    return f"torch.{function}({sizes}{_torch_dtype(array)})"


def _is_long(array: Any) -> bool:
    return bool(array.dtype.kind == "f" and array.size > _MAX_PLAIN_ELEMENTS)


def _span(array: Any) -> str:
    """The array's range and size, as source.

    Keeping the range stays within the operator's domain.
    """
    return f"{float(array.min()):.2g}, {float(array.max()):.2g}, {array.size}"


def _reshaping(array: Any) -> str:
    return f".reshape{array.shape}" if array.ndim > 1 else ""


def _torch_dtype(array: Any) -> str:
    return "" if array.dtype == "float32" else f", dtype=torch.{array.dtype.name}"


def _tuple(items: Iterator[str]) -> str:
    listed = list(items)
    return f"({listed[0]},)" if len(listed) == 1 else f"({', '.join(listed)})"


def _without_imports(code: str) -> str:
    lines = (each for each in code.splitlines() if not each.startswith(("import ", "from ")))
    return "\n".join(lines).strip()


def _imports(code: str) -> dict[str, str]:
    found = {}
    for node in ast.parse(code).body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            for each in node.names:
                renaming = f" as {each.asname}" if each.asname else ""
                found[each.asname or each.name] = f"{start} {each.name}{renaming}"
    return found
