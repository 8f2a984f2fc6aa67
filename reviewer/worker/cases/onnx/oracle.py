"""The right result of a node. ONNX Runtime validates the node, and the reference must agree."""

from __future__ import annotations

from random import Random
from typing import Any, Iterator, NamedTuple

import numpy as np

from ..case import NoOracle
from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES, LEAST_RESULT, nudged
from .graph import Graph
from .operands import data_keys, free_keys
from .opsets import at_opset, nearest_opset
from .parameters import is_parameter
from .recipe import INITIALIZER, INPUT, Operand, Recipe
from .runtimes import NotImplementedHere, agree, flat, infer, parse, run_onnxruntime, run_reference
from .schemas import TYPE_NAMES, known_opsets
from .validity import is_specified, most_elements
from .values import LARGE_INTEGERS, count

# Before these opsets the reference is wrong, so ONNX Runtime stands alone.
REFERENCE_RIGHT_FROM = {
    # It does not flatten the input to two dimensions.
    "Softmax": 13,
    "LogSoftmax": 13,
    "Hardmax": 13,
    # It takes the second operand for `roi`, and has the coordinates of opset 11.
    "Resize": 11,
    # It has the half-pixel shift of opset 16.
    "RoiAlign": 16,
    # It counts the padding.
    "AveragePool": 7,
    # It fails on all but whole scales in nearest mode. The operator ends at opset 10.
    "Upsample": 10,
    # It mixes the batch's statistics into the stored ones even for inference.
    "BatchNormalization": 14,
}
# The opsets that ONNX Runtime is sure to have kernels for.
_RUNTIME_OPSETS = range(7, 22)
_MAX_OUTPUTS = 40
# Two values that cancel may move the same way by chance.
_NUDGES = 3


class Result(NamedTuple):
    # Arrays, and lists of arrays for sequences.
    outputs: list[Any]
    # ONNX Runtime lacks the dtype or the opset, so it ran the nearest node that it has.
    is_substitute: bool


def attempt(recipe: Recipe) -> Result:
    """Run the node on ONNX Runtime alone: a quick test of validity, which `confirmed` completes."""
    if not is_specified(recipe):
        raise NoOracle("the standard does not say what it gives")
    model, feeds = _bare(recipe)
    if any(count(each) > most_elements(recipe) for each in infer(model)):
        raise NoOracle("an output would be too large")
    try:
        result = Result(run_onnxruntime(model, feeds), False)
    except NotImplementedHere:
        result = Result(_run_substitute(recipe), True)
    if len(flat(result.outputs)) > _MAX_OUTPUTS:
        raise NoOracle("it has too many outputs")
    for array in flat(result.outputs):
        if (
            array is None
            or array.size > most_elements(recipe)
            or array.dtype.name not in TYPE_NAMES
        ):
            raise NoOracle("an output is too large, or no tensor that TVM has")
        if recipe.values != "non-finite" and not np.isfinite(array).all():
            raise NoOracle("the input is outside the operator's domain")
    _check_range(recipe, result)
    if recipe.values in FLOAT_STYLES or recipe.length:
        _check_conditioning(recipe, result)
    return result


def confirmed(recipe: Recipe, result: Result) -> Result:
    if _is_reference_wrong(recipe) or is_too_long_for_reference(recipe):
        return _alone(result)
    try:
        outputs = run_reference(*_bare(recipe))
    except NotImplementedHere:
        return _alone(result)
    if recipe.operator == "Optional" or recipe.wrapper == "Optional":
        # The reference holds an optional in a list, so its result is only fit for comparing.
        result = _alone(result)
    if not agree(outputs, result.outputs, any_dtype=result.is_substitute):
        raise NoOracle("the oracles disagree")
    return Result(outputs, True) if result.is_substitute else result


def is_too_long_for_reference(recipe: Recipe) -> bool:
    """Whether the reference would be too slow: it loops in Python over windows and samples."""
    loops = any(map(recipe.schema.takes, ("kernel_shape", "scales", "mode", "size")))
    return recipe.length == LENGTHS[-1] and loops


def _alone(result: Result) -> Result:
    if result.is_substitute:
        raise NoOracle("neither oracle runs it")
    return result


def _bare(recipe: Recipe) -> tuple[Any, dict[str, Any]]:
    """The node alone. Parameters are constants, so that shape inference checks them."""
    operands = {
        key: Operand(each.value, INITIALIZER if is_parameter(recipe, key) else INPUT)
        for key, each in recipe.operands.items()
    }
    graph = Graph(
        recipe._replace(operands=operands, branch="", consumer="", twin=None, rereads=False)
    )
    return parse(graph.text()), graph.feeds


def _run_substitute(recipe: Recipe) -> list[Any]:
    if recipe.schema.domain or _is_reference_wrong(recipe):
        raise NoOracle("neither oracle runs it")
    for each in _substitutes(recipe):
        try:
            model, feeds = _bare(each)
            infer(model)
            return run_onnxruntime(model, feeds)
        except NoOracle:
            continue
    raise NoOracle("ONNX Runtime runs nothing like it")


def _substitutes(recipe: Recipe) -> Iterator[Recipe]:
    """The node with wider dtypes, and at the nearest opset that ONNX Runtime has in full."""
    opsets = known_opsets(recipe.operator)
    usable = [each for each in opsets if each in _RUNTIME_OPSETS] or opsets[:1]
    nearest = nearest_opset(usable, recipe.opset)
    if nearest != recipe.opset:
        if recipe.opset - 1 > nearest:
            yield at_opset(recipe, recipe.opset - 1) if recipe.opset - 1 in opsets else recipe
        recipe = at_opset(recipe, nearest)
        yield recipe
    yield _widened(recipe, "int64", "float32")
    yield _widened(recipe, "float32", "float32")


def _is_reference_wrong(recipe: Recipe) -> bool:
    if recipe.opset < REFERENCE_RIGHT_FROM.get(recipe.operator, 0):
        return True
    if recipe.operator not in ("ConvTranspose", "MaxPool") or recipe.values:
        return False
    # With these, ONNX Runtime has been wrong too.
    doubtful = ("output_shape", "ceil_mode", "storage_order")
    if recipe.get("auto_pad") != "NOTSET" or any(map(recipe.get, doubtful)):
        return False
    # The reference mixes up ConvTranspose's groups, and MaxPool's pads and indices.
    return bool(recipe.get("group", 1) > 1 or recipe.operator == "MaxPool")


def _widened(recipe: Recipe, for_integers: str, for_floats: str) -> Recipe:
    variables = {recipe.formal(key).variable for key in data_keys(recipe)}
    for key, operand in recipe.operands.items():
        formal = recipe.formal(key)
        dtype = for_floats if operand.value.dtype.kind == "f" else for_integers
        if formal.variable in variables and dtype in formal.dtypes:
            recipe = recipe.with_value(key, operand.value.astype(dtype))
    return recipe


def _check_range(recipe: Recipe, result: Result) -> None:
    """Reject an integer result that overflows.

    Both oracles wrap, but the standard does not say so.
    """
    output = next(iter(flat(result.outputs)), None)
    if output is None or output.dtype.kind not in "iu" or not recipe.operands:
        return
    first, made = recipe.formal(recipe.first), recipe.schema.outputs[0]
    if recipe.operator.startswith("Cast"):
        exact = recipe.operands[recipe.first].value.astype("float64")
    elif first.variable == made.variable and "float64" in first.dtypes:
        try:
            run = run_onnxruntime if is_too_long_for_reference(recipe) else run_reference
            exact = flat(run(*_bare(_widened(recipe, "float64", "float64"))))[0]
        except NoOracle:
            return
    else:
        return
    limits = np.iinfo(output.dtype)
    if not ((exact >= max(limits.min, -(2**62))) & (exact <= min(limits.max, 2**62))).all():
        raise NoOracle("an integer overflows")
    if recipe.values == LARGE_INTEGERS and not np.allclose(output, exact, rtol=1e-9, atol=64):
        raise NoOracle("an integer overflows on the way to the result")


def _check_conditioning(recipe: Recipe, result: Result) -> None:
    """The result must survive a nudge to each float, and be what more precision gives.

    Otherwise a converter that is right may differ, or both oracles may share a naive formula.
    """
    if result.is_substitute:
        raise NoOracle("ONNX Runtime cannot try its neighbours")
    rng, others = Random(0), []
    # The longest sums have a tolerance of their own.
    for _ in range(_NUDGES if recipe.length < LENGTHS[-1] else 0):
        moved = recipe
        for key in free_keys(recipe):
            moved = moved.with_value(key, nudged(rng, recipe.operands[key].value))
        others.append(run_onnxruntime(*_bare(moved)))
    if recipe.values in FLOAT_STYLES and not recipe.schema.domain:
        others.append(_in_double_precision(recipe))
    if not all(agree(result.outputs, each, any_dtype=True) for each in others):
        raise NoOracle("the result depends on rounding")
    if any(0 < np.abs(each).max(initial=0) < LEAST_RESULT for each in _floats(result)):
        raise NoOracle("the result is nearly too small for its type")


def _in_double_precision(recipe: Recipe) -> list[Any]:
    for key, operand in recipe.operands.items():
        if operand.value.dtype.kind == "f":
            recipe = recipe.with_value(key, operand.value.astype("float64"))
    is_fit = not _is_reference_wrong(recipe) and not is_too_long_for_reference(recipe)
    return (run_reference if is_fit else run_onnxruntime)(*_bare(recipe))


def _floats(result: Result) -> list[Any]:
    return [each.astype("float64") for each in flat(result.outputs) if each.dtype.kind == "f"]
