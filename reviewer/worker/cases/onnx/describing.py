"""What a case says about its recipe: a summary, traits, a size and whether it is optional."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np

from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES, is_beyond_need
from . import text
from .contexts import AS_A_SIZE, SHAPE_CONSUMERS
from .graph import operand_name
from .operands import free_keys
from .oracle import is_too_long_for_reference
from .parameters import is_parameter
from .recipe import CONSTANT, CONSTANTS, FROM_SHAPE, INITIALIZER, INPUT, Recipe, Twin
from .values import LARGE_INTEGERS

# A node needs one of each pair of these, so they are no features: shrinking cannot remove them.
_ALTERNATIVES = ("scales", "sizes", "split", "num_outputs")


def summary(recipe: Recipe) -> str:
    arguments = [_operand(recipe, key) for key in recipe.operands]
    for name, value in recipe.attributes.items():
        is_tensor = isinstance(value, np.ndarray)
        shown = f"{_type(value)} {_values(value)}" if is_tensor else text.attribute(value)
        arguments.append(f"{name}={shown}")
    outputs = [f"y{i}" if has else "_" for i, has in enumerate(recipe.outputs)]
    results = ", ".join(outputs) if len(outputs) > 1 else "y"
    notes = {
        f"{recipe.values} values": recipe.values,
        f"its operand wrapped by {recipe.wrapper}": recipe.wrapper,
        f"in the {recipe.branch} branch of an If": recipe.branch in ("then", "else"),
        "in an If within an If": recipe.branch == "nested",
        f"followed by {recipe.consumer}": recipe.consumer,
        "with an input of unknown rank": recipe.declared == "unknown rank",
        _twin_note(recipe): recipe.twin,
        "its operands read again": recipe.rereads,
        "with keep_params_in_input": recipe.keeps_params,
        "with an empty name for each input left out": recipe.has_empty_names,
    }
    call = f"opset {recipe.opset}: {results} = {recipe.operator}({', '.join(arguments)})"
    return ", ".join([call, *(note for note, applies in notes.items() if applies)])


def _twin_note(recipe: Recipe) -> str:
    arguments, is_first, data, _ = recipe.twin or Twin({})
    parts = [
        f"no {name}" if value is None else f"{name}={np.asarray(value).tolist()}"
        for name, value in arguments.items()
    ]
    differences = " and ".join(filter(None, [*parts, data])) or "the same operands"
    return f"{'after' if is_first else 'before'} another with {differences}"


def _operand(recipe: Recipe, key: str) -> str:
    value, origin, symbolic, same_as = recipe.operands[key]
    name = operand_name(key)
    if same_as:
        return f"{name}={operand_name(same_as)}"
    if origin in FROM_SHAPE:
        return f"{name}={_values(value)} from {origin}" + (
            " of a symbolic size" if symbolic else ""
        )
    if is_parameter(recipe, key):
        dtype = "" if value.dtype.name == recipe.formal(key).dtypes[0] else f"{value.dtype} "
        shown, usual = f"{name}={dtype}{_values(value)}", INITIALIZER
    else:
        sizes = ["?" if i in symbolic else size for i, size in enumerate(value.shape)]
        shown, usual = f"{name}: {text.tensor_type(value.dtype, sizes)}", INPUT
        if value.size <= 6 and key.endswith("indices"):
            shown += f" {_values(value)}"
    return shown if origin == usual else f"{shown} ({origin})"


def _type(value: Any) -> str:
    return text.tensor_type(value.dtype, value.shape)


def _values(value: Any) -> str:
    shown = text.readable(value) if value.size <= 10 else "{...}"
    return shown if value.ndim else shown.strip("{}")


def traits(recipe: Recipe, outputs: list[Any]) -> frozenset[str]:
    found = {
        f"schema={recipe.schema.since}",
        f"outputs={''.join('y' if has else '_' for has in recipe.outputs)}",
        f"rank={recipe.rank}",
        f"values={recipe.values or 'usual'}",
        f"branch={recipe.branch or 'none'}",
        f"consumer={recipe.consumer or 'none'}",
        f"wrapper={recipe.wrapper or 'none'}",
        f"length={recipe.length}",
        f"twin={recipe.twin and (*recipe.twin.arguments, *recipe.twin[1:3])}",
        f"rereads={recipe.rereads}",
        f"keep_params={recipe.keeps_params}",
        f"empty names={recipe.has_empty_names}",
        f"constant={all(each.origin in CONSTANTS for each in recipe.operands.values())}",
        f"empty result={any(not each.size for each in outputs)}",
    }
    for key in recipe.operands:
        found.update(f"{key}.{each}" for each in _operand_traits(recipe, key))
    for name in [*recipe.schema.inputs, *recipe.schema.attributes]:
        if name in recipe.attributes:
            found.add(f"{name}={_kind_of(recipe.attributes[name])}")
        elif not recipe.items(name):
            found.add(f"{name}=absent")
    return frozenset(found)


def features(recipe: Recipe) -> frozenset[str]:
    operands = recipe.operands
    contexts = {
        "symbolic": any(each.symbolic for each in operands.values()),
        "repeated operand": any(each.same_as for each in operands.values()),
        "large values": recipe.values in (LARGE_INTEGERS, "limits", *FLOAT_STYLES),
        "long axis": recipe.length,
        "longest axis": recipe.length == LENGTHS[-1],
        "several nodes": recipe.twin or recipe.rereads or recipe.consumer,
        "branch": recipe.branch,
        "keep_params": recipe.keeps_params,
    }
    found = {name for name, applies in contexts.items() if applies}
    for name, value in recipe.attributes.items():
        found.add(f"{name}={value}" if isinstance(value, str) else name)
    for key, (value, origin, symbolic, _) in operands.items():
        if recipe.formal(key).is_optional:
            found.add(key)
        if origin != (INITIALIZER if is_parameter(recipe, key) else INPUT):
            found.add("constant" if origin in CONSTANTS else "computed")
        if origin in FROM_SHAPE and not symbolic:
            found.add("constant")  # An importer may fold it.
        if key in free_keys(recipe) and value.dtype.name != recipe.formal(key).dtypes[0]:
            found.add("integers" if value.dtype.kind in "iu" else value.dtype.name)
    return frozenset(found - set(_ALTERNATIVES))


def _operand_traits(recipe: Recipe, key: str) -> Iterator[str]:
    value, origin, symbolic, same_as = recipe.operands[key]
    yield f"origin={'repeated' if same_as else origin}"
    yield f"dtype={value.dtype.name}"
    if symbolic:
        yield f"symbolic={recipe.declared}"
    if is_parameter(recipe, key) or key == "indices":
        yield f"value={_kind_of(value.reshape(-1).tolist())}"
    if not is_parameter(recipe, key):
        yield f"rank={value.ndim}"
        yield f"least size={min(2, *value.shape, 2)}"


def _kind_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return str(value.dtype.name)
    if isinstance(value, list):
        if not value:
            return "empty"
        order = (
            "uniform"
            if len(set(value)) == 1
            else "sorted"
            if value == sorted(value)
            else "unsorted"
        )
        return f"{order}, {_kind_of(float(min(value)))}"
    if isinstance(value, float):
        return "negative" if value < 0 else "positive" if value else "zero"
    return str(value)


def size(recipe: Recipe) -> int:
    """How hard the model is to read. Its structure counts most."""
    context = [recipe.branch, recipe.consumer, recipe.wrapper, recipe.keeps_params]
    context += [bool(recipe.twin), recipe.rereads, bool(recipe.twin and recipe.twin.data)]
    total = 100 * sum(map(bool, context)) + 20 * len(recipe.outputs) + 5 * bool(recipe.values)
    total += 20 * len(recipe.attributes) + 20 * (recipe.declared != "named")
    total += 20 * recipe.has_empty_names + recipe.length
    total += 20 * len(recipe.twin.arguments) if recipe.twin else 0
    total += sum(_roughness(np.asarray(each)) for each in recipe.attributes.values())
    for key, (value, origin, symbolic, same_as) in recipe.operands.items():
        is_steering = is_parameter(recipe, key)
        total += 30 + 40 * len(symbolic) + 10 * bool(same_as)
        if origin != (INITIALIZER if is_steering else INPUT):
            total += 40 if origin in (INITIALIZER, INPUT) else 80
        total += 20 * (value.dtype.name != recipe.formal(key).dtypes[0])
        total += 2 * value.size + 4 * value.ndim + sum(value.shape) + _roughness(value)
    return total


def _roughness(value: Any) -> int:
    if value.dtype.kind not in "fi":
        return 0
    with np.errstate(invalid="ignore"):
        return int((value % 1 != 0).any()) * 2 + int((value < 0).any())


def _is_loosely_resized(recipe: Recipe) -> bool:
    """Whether it is a Resize for which the standard does not say where the samples lie."""
    if not recipe.has("scales"):
        return False
    scales, shape = recipe.get("scales"), recipe.operands[recipe.first].value.shape
    axes = recipe.get("axes") if recipe.has("axes") else range(len(shape))
    # For a fractional length, the standard recomputes the scale, but the runtimes use it as given.
    if any(shape[axis] * scale % 1 for axis, scale in zip(axes, scales)):
        return True
    return recipe.opset < 11 and bool(recipe.get("mode") != "nearest" or min(scales) < 1)


def _is_widened(recipe: Recipe, outputs: list[Any]) -> bool:
    """Whether a result is a wider float than an operand, so that its precision is unspecified."""
    values = [each.value for each in recipe.operands.values()]
    taken = [each.itemsize for each in values if each.dtype.kind == "f"]
    made = [each.itemsize for each in outputs if each.dtype.kind == "f"]
    return not recipe.operator.startswith("Cast") and min(taken, default=8) < max(made, default=0)


def _is_beyond_need(recipe: Recipe, outputs: list[Any]) -> bool:
    if recipe.values not in FLOAT_STYLES:
        return recipe.values == "small"
    # ONNX Runtime computes these in float32.
    is_half = any(each.value.dtype == "float16" for each in recipe.operands.values())
    # Nothing can run Microsoft's operators with more precision.
    is_unconfirmed = bool(recipe.schema.domain)
    return is_half or is_unconfirmed or is_beyond_need([recipe.values], outputs)


def has_sizes_for_data(recipe: Recipe) -> bool:
    """Whether a data operand comes from Shape.

    TVM keeps it as a shape, which few operators take.
    """
    return any(recipe.operands[key].origin in FROM_SHAPE for key in free_keys(recipe))


def is_optional(recipe: Recipe, outputs: list[Any]) -> bool:
    """Whether a converter that is right could still fail, through no fault of its own."""
    operands = recipe.operands.values()
    is_symbolic = any(each.symbolic for each in operands)
    is_steered_late = any(
        is_parameter(recipe, key) and each.origin not in (INITIALIZER, CONSTANT)
        for key, each in recipe.operands.items()
    )
    is_double = any(each.value.dtype == "float64" for each in operands)
    return (
        recipe.values == "non-finite"
        or _is_beyond_need(recipe, outputs)
        or is_too_long_for_reference(recipe)
        # Only some converters give a result that is known before the model runs.
        or recipe.consumer in (*SHAPE_CONSUMERS, AS_A_SIZE)
        or bool(recipe.wrapper)
        or _is_widened(recipe, outputs)
        or _is_loosely_resized(recipe)
        # What surrounds the node may fail on a result whose shape is not static.
        or (bool(recipe.branch or recipe.consumer) and (is_symbolic or is_steered_late))
        # Unnamed dimensions cannot be proved equal.
        or (is_symbolic and recipe.declared != "named")
        # Many of TVM's kernels cannot be built for an empty tensor.
        or any(
            0 in each.value.shape
            for key, each in recipe.operands.items()
            if not is_parameter(recipe, key) and each.origin not in FROM_SHAPE
        )
        # A float attribute has 32 bits, and the standard does not say how its default is widened.
        or (is_double and any(each.kind == "FLOAT" for each in recipe.schema.attributes.values()))
        # ONNX Runtime computes its own operators with constants of 32 bits.
        or (is_double and bool(recipe.schema.domain))
        # Both oracles take the largest weighted corner, though the standard interpolates first.
        or (recipe.operator == "RoiAlign" and recipe.get("mode") == "max")
    )
