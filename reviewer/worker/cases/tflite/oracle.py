"""Runs a model with LiteRT's reference kernels, and fills in what only running can tell."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple, Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from . import text
from .draw import Redraw
from .model import CALIBRATED, Model, Tensor
from .quantization import calibrated, dequantized, in_float, in_steps

_CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
# An exact result this close to halfway between two steps may be rounded either way.
_NEAR_A_TIE = 0.05
# So many rounded values are enough to show a bias.
_MOST_ROUNDED = 72


class Solved(NamedTuple):
    """The model with all its shapes and scales, its code, its outputs and a case's `roundings`."""

    model: Model
    code: str
    outputs: list[Any]
    roundings: Sequence[tuple[int, Sequence[int]]] = ()


def solve(model: Model) -> Solved:
    if model.stand_in:
        return _solve_by(model, solve(model.stand_in).outputs)
    if model.specified is not None and not model.has_kernel:
        return _solve_by(model, list(model.specified))
    exact = _in_float(model) if any(each.quantization for each in model.main.tensors) else {}
    model = model.changed(lambda each: _completed(each, exact.get(each.name)))
    if any(each.shape is None for each in model.main.tensors):
        found = _run(model, text.code(model))
        model = model.changed(lambda each: _completed(each, found.get(each.name)))
    code = text.code(model)
    results = _run(model, code)
    for each in model.main.outputs:
        _check(each, results[each.name], exact.get(each.name), model.slack)
    outputs = [results[each.name] for each in model.main.outputs]
    for ours, theirs in zip(model.specified or (), outputs):
        noise = 1e-5 * min(np.abs(ours).max(initial=0) or 1, 1)
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-5, atol=noise):
            raise Redraw("the kernel departs from the specification")
    rounded = model.main.outputs if model.slack == 1 else ()
    roundings = [_rounding(each, results[each.name], exact.get(each.name)) for each in rounded]
    return Solved(model, code, outputs, roundings)


def confirmed(model: Model, outputs: list[Any]) -> str:
    """The code of a model that was built from solved ones. LiteRT must agree, if it can run it."""
    code = text.code(model)
    if model.has_kernel and not model.stand_in:
        results = _run(model, code)
        for each, right in zip(model.main.outputs, outputs):
            if not np.array_equal(results[each.name], right):
                raise Redraw(f"{each.name} is not what it was in a graph of its own")
    return code


def outputs_of(model: Model) -> list[Any]:
    """What the kernels give, unchecked."""
    results = _run(model, text.code(model))
    return [results[each.name] for each in model.main.outputs]


def content_of(code: str) -> bytes:
    names: dict[str, Any] = {}
    exec(code, names)
    return bytes(names["content"])


def _solve_by(model: Model, outputs: list[Any]) -> Solved:
    found = {ours.name: theirs for ours, theirs in zip(model.main.outputs, outputs)}
    model = model.changed(lambda each: _completed(each, found.get(each.name)))
    for each in model.main.outputs:
        _check(each, found[each.name], None, 0)
    return Solved(model, text.code(model), outputs)


def _in_float(model: Model) -> dict[str, Any]:
    """The results of the same model in float, where quantizing and dequantizing only copy."""
    main = model.main.changed(in_float)
    operators = [
        each._replace(code="CAST", options=None) if each.code in _CONVERSIONS else each
        for each in main.operators
    ]
    twin = model.with_main(main._replace(operators=operators))
    return _run(twin, text.code(twin))


def _completed(tensor: Tensor, value: Any) -> Tensor:
    if value is None:
        return tensor
    if tensor.quantization == CALIBRATED:
        if not np.isfinite(value).all():
            raise Redraw(f"{tensor.name} has no finite range")
        tensor = tensor._replace(quantization=calibrated(value, tensor.dtype))
    return tensor._replace(shape=value.shape) if tensor.shape is None else tensor


def _run(model: Model, code: str) -> dict[str, Any]:
    """The outputs, and the other tensors whose shape or scale is not yet known."""
    main, content = model.main, content_of(code)
    places = {each.name: place for place, each in enumerate(main.tensors)}
    wanted = {each.name for each in main.outputs}
    is_open = {e.name for e in main.tensors if e.shape is None or e.quantization == CALIBRATED}
    try:
        with warnings.catch_warnings():
            # It warns that keeping every tensor takes memory.
            warnings.simplefilter("ignore")
            interpreter = Interpreter(
                model_content=content,
                experimental_op_resolver_type=OpResolverType[model.kernels],
                experimental_preserve_all_tensors=bool(is_open - wanted),
            )
        interpreter.allocate_tensors()
        for each in main.inputs:
            interpreter.set_tensor(places[each.name], each.value)
        interpreter.invoke()
        return {name: _read(interpreter, places[name]) for name in wanted | is_open}
    except (RuntimeError, ValueError) as error:
        raise Redraw(f"LiteRT rejects it: {error}") from error


def _read(interpreter: Any, place: int) -> Any:
    try:
        return np.asarray(interpreter.get_tensor(place))
    except ValueError:
        # An empty tensor may have no memory to read.
        (found,) = (each for each in interpreter.get_tensor_details() if each["index"] == place)
        if found["shape"].all():
            raise
        return np.zeros(found["shape"], found["dtype"])


def _check(tensor: Tensor, value: Any, exact: Any, slack: float) -> None:
    """A converter may compute a quantized operator in float, so that must give the same."""
    if value.shape != tensor.shape or (tensor.dtype not in (value.dtype.name, "string")):
        raise Redraw(f"{tensor.name} is {value.dtype}{list(value.shape)}, and not as declared")
    if exact is None:
        return
    if tensor.quantization:
        errors = np.abs(in_steps(exact, tensor.quantization, tensor.dtype) - value)
        agrees = (errors <= slack + 0.5 - _NEAR_A_TIE).all()
    else:
        agrees = np.allclose(value, exact, rtol=1e-5, atol=1e-5 + slack)
    if not agrees:
        raise Redraw(f"the quantized kernel's {tensor.name} is too far from the float kernel's")


def _rounding(tensor: Tensor, value: Any, exact: Any) -> tuple[int, list[int]]:
    """The zero point, and the indices at which rounding to nearest is unambiguous."""
    if exact is None or not tensor.quantization:
        return 0, []
    errors = np.abs(in_steps(exact, tensor.quantization, tensor.dtype) - value)
    places = np.flatnonzero((errors > _NEAR_A_TIE) & (errors < 0.5 - _NEAR_A_TIE))
    return int(tensor.quantization.zero_points[0]), places[:_MOST_ROUNDED].tolist()


def real_outputs(solved: Solved) -> list[Any]:
    pairs = zip(solved.model.main.outputs, solved.outputs)
    return [dequantized(v, each.quantization) if each.quantization else v for each, v in pairs]
