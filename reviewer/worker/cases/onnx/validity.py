"""What the standard forbids or leaves open, but the checker and both oracles let through."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..case import NoOracle
from ..long_axes import MAX_LITERAL_ELEMENTS, MAX_LONG_ELEMENTS, formula_of
from .parameters import axis_of, kernel_of
from .recipe import FROM_SHAPE, INPUT, Recipe
from .schemas import described_sizes, named_choices


def is_specified(recipe: Recipe) -> bool:
    return all(check(recipe) for check in _CHECKS)


def most_elements(recipe: Recipe) -> int:
    return min(max(MAX_LITERAL_ELEMENTS, 16 * recipe.length), MAX_LONG_ELEMENTS)


def check_context(recipe: Recipe) -> None:
    """Raises NoOracle if the graph around the node cannot be written."""
    operands = recipe.operands.values()
    for each in operands:
        is_formula = each.origin == INPUT and each.value.size <= most_elements(recipe)
        if each.value.size > MAX_LITERAL_ELEMENTS and not (is_formula and formula_of(each.value)):
            raise NoOracle("an operand is too large to write out")
        # The model has an input of this shape.
        if each.origin in FROM_SHAPE and not each.can_come_from_shape:
            raise NoOracle("an operand holds no sizes")
    if recipe.branch and recipe.length:
        raise NoOracle("the other branch would need a long input")
    if recipe.twin or recipe.rereads:
        has_own_data = recipe.twin and recipe.twin.data
        if recipe.branch or recipe.consumer or recipe.wrapper or (has_own_data and recipe.length):
            raise NoOracle("a second node goes with no other context")
        if any(
            e.origin in FROM_SHAPE or e.same_as or (e.symbolic and has_own_data) for e in operands
        ):
            raise NoOracle("a second node cannot share these operands")


def _is_small(recipe: Recipe) -> bool:
    return all(each.value.size <= most_elements(recipe) for each in recipe.operands.values())


def _has_no_long_half_sum(recipe: Recipe) -> bool:
    """The standard does not say in which type a long float16 sum is accumulated."""
    return not recipe.length or all(e.value.dtype != "float16" for e in recipe.operands.values())


def _is_deterministic(recipe: Recipe) -> bool:
    if recipe.operator.startswith(("Random", "Bernoulli", "Multinomial")):
        return False
    if recipe.operator == "Dropout" and recipe.get("training_mode"):
        return False
    if recipe.operator == "Dropout" and recipe.opset < 12 and len(recipe.outputs) > 1:
        return False
    # Before `training_mode`, further outputs meant training, which was loosely defined.
    is_old_training = recipe.schema.takes("momentum") and not recipe.get("training_mode")
    return recipe.get("is_test", 1) == 1 and not (is_old_training and len(recipe.outputs) > 1)


def _has_order(recipe: Recipe) -> bool:
    """TopK may return its elements in any order, and a pool may point at any of equal maxima."""
    if recipe.operator == "TopK":
        return bool(recipe.get("sorted", 1))
    if recipe.schema.takes("storage_order") and len(recipe.outputs) > 1:
        return _is_distinct(recipe.operands[recipe.first].value)
    return True


def _has_known_choices(recipe: Recipe) -> bool:
    """Whether its string attributes are valid at this opset.

    The oracles accept newer values too.
    """
    for name, value in recipe.attributes.items():
        description = recipe.schema.attributes[name].description
        is_choice = isinstance(value, str) and named_choices(description)
        if is_choice and value in name.split("_"):
            return False
        if is_choice and not re.search(rf"\b{value}\b", description + recipe.schema.doc):
            return False
    if recipe.get("mode", "constant") != "constant" and min(recipe.get("pads") or [0]) < 0:
        # The standard does not say whether cropping or padding comes first.
        return False
    return bool(recipe.get("auto_pad", "NOTSET") == "NOTSET" or not recipe.has("pads"))


def _has_allowed_signs(recipe: Recipe) -> bool:
    """Counting from the back came with opset 11."""
    names = ("axis", "axes", "indices") if recipe.opset < 11 else ()
    for name in filter(recipe.has, names):
        declared = recipe.schema.attributes.get(name) or recipe.schema.inputs[name]
        if np.min(recipe.get(name), initial=0) < 0 and "egative" not in declared.description:
            return False
    axes = recipe.get("axes", []) if recipe.operator != "Unsqueeze" else []
    return len({each % max(recipe.rank, 1) for each in axes}) == len(axes)


def _has_allowed_broadcast(recipe: Recipe) -> bool:
    shapes = [each.value.shape for each in recipe.operands.values()]
    if recipe.schema.takes("broadcast") or (recipe.operator == "PRelu" and recipe.opset < 7):
        return len(set(shapes)) == 1 and "axis" not in recipe.attributes
    if "All inputs and outputs must\nhave the same shape" in recipe.schema.doc:
        return len(set(shapes)) == 1
    if recipe.operator == "PRelu":
        return bool(np.broadcast_shapes(*shapes) == shapes[0])
    return True


def _has_defined_arithmetic(recipe: Recipe) -> bool:
    values = [each.value for each in recipe.operands.values()]
    if recipe.operator in ("Div", "Mod"):
        return bool(values[1].all())
    if recipe.operator == "BitShift":
        return bool(((values[1] >= 0) & (values[1] < 8 * values[1].itemsize)).all())
    if recipe.operator == "Pow" and values[0].dtype.kind != "f":
        return bool(((values[1] >= 0) & (values[1] % 1 == 0)).all())
    if recipe.has("min") and recipe.has("max") and recipe.opset < 13:
        return bool(recipe.get("min") <= recipe.get("max"))
    return True


def _has_whole_factors(recipe: Recipe) -> bool:
    """With integer data, it is unspecified how a fractional attribute is rounded."""
    values = [each.value for each in recipe.operands.values()]
    has_fraction = any(isinstance(e, float) and e % 1 for e in recipe.attributes.values())
    return not (has_fraction and values and values[0].dtype.kind in "iu")


def _has_distinct_targets(recipe: Recipe) -> bool:
    """Without a reduction, it is unspecified which of two writes to one place wins."""
    if recipe.operator == "MaxUnpool":
        return _is_distinct(recipe.operands["I"].value)
    if "updates" not in recipe.operands or recipe.get("reduction", "none") != "none":
        return True
    indices = recipe.operands["indices"].value
    if recipe.operator.endswith("ND"):
        columns, sizes = list(np.moveaxis(indices, -1, 0)), recipe.shape[: indices.shape[-1]]
    else:
        columns, sizes = list(np.indices(indices.shape)), recipe.shape
        columns[axis_of(recipe)] = indices
    return _is_distinct(np.asarray(np.ravel_multi_index(columns, sizes, mode="wrap")))


def _has_whole_windows(recipe: Recipe) -> bool:
    """The window fits into the padded input, and has some of the input in it."""
    if not recipe.schema.takes("auto_pad"):
        return True
    kernel = kernel_of(recipe)
    if "W" in recipe.operands and list(recipe.operands["W"].value.shape[2:]) != kernel:
        return False
    if recipe.schema.takes("output_padding"):
        return True
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, recipe.get("dilations", [1] * len(kernel)))]
    return all(span <= size for span, size in zip(spans, recipe.shape[2:]))


def _fits_description(recipe: Recipe) -> bool:
    """Whether a Microsoft operator's shapes fit its description. ONNX Runtime hardly checks."""
    if not recipe.schema.domain:
        return True
    sizes: dict[str, int] = {}
    for key, operand in recipe.operands.items():
        names, shape = described_sizes(recipe.formal(key)), operand.value.shape
        if 0 in shape or not shape or (names and len(names) != len(shape)):
            return False
        if any(name and sizes.setdefault(name, n) != n for name, n in zip(names, shape)):
            return False
    # ONNX Runtime does not write the outputs that are for training.
    present = (formal for formal, has in zip(recipe.schema.outputs, recipe.outputs) if has)
    return not any("training" in each.description for each in present)


def _cannot_crash_the_oracle(recipe: Recipe) -> bool:
    """False for nodes that crash some release of ONNX Runtime, or of ONNX's shape inference."""
    weights = recipe.operands.get("W")
    if weights and recipe.schema.takes("auto_pad") and weights.value.ndim != recipe.rank:
        return False
    if weights and 0 in recipe.shape[2:]:
        return False
    empty = [recipe.formal(key) for key, each in recipe.operands.items() if not each.value.size]
    if any("must be a scalar" in each.description for each in empty):
        return False
    if recipe.operator == "Unique" and 0 in recipe.shape:
        return False
    return not recipe.schema.takes("momentum") or all(recipe.outputs)


def _is_distinct(array: Any) -> bool:
    return bool(np.unique(array).size == array.size)


_CHECKS = (
    _is_small,
    _has_no_long_half_sum,
    _cannot_crash_the_oracle,
    _fits_description,
    _is_deterministic,
    _has_order,
    _has_known_choices,
    _has_allowed_signs,
    _has_allowed_broadcast,
    _has_defined_arithmetic,
    _has_whole_factors,
    _has_distinct_targets,
    _has_whole_windows,
)
