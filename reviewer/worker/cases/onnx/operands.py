"""Keeps a node's other operands in step when one of its shapes or arguments changes."""

from __future__ import annotations

from random import Random
from typing import Any, Callable, Sequence

import numpy as np

from ..long_axes import FAR_END, LENGTHS
from .parameters import EXCLUSIVE, SHAPE_DEPENDENT, axis_of, is_parameter, kernel_of
from .recipe import Operand, Recipe
from .values import POSITIVE, count, draw, draw_like, pick

# How an operand's shape may follow from the first operand's shape and the axis.
RELATIONS: tuple[Callable[[tuple[int, ...], int], tuple[int, ...]], ...] = (
    lambda shape, axis: shape,
    lambda shape, axis: shape[axis:],
    lambda shape, axis: shape[axis : axis + 1],
    lambda shape, axis: shape[1:2],
    lambda shape, axis: shape[-1:],
    lambda shape, axis: (),
)


def data_keys(recipe: Recipe) -> list[str]:
    """The operands that are data, and not parameters such as axes or sizes."""
    return [key for key in recipe.operands if not is_parameter(recipe, key)]


def free_keys(recipe: Recipe) -> list[str]:
    """The operands that may hold any values."""
    return [key for key in data_keys(recipe) if key not in _CONSTRAINED]


def reshaped(recipe: Recipe, rng: Random, shapes: dict[str, Sequence[int]]) -> Recipe:
    """With new values of these shapes."""
    for key, shape in shapes.items():
        recipe = recipe.with_value(key, draw_like(rng, recipe.operands[key].value, shape))
    for key in shapes:
        if key in _CONSTRAINED:
            recipe = _constrained(recipe, rng, key)
    return recipe


def with_new_operand(recipe: Recipe, rng: Random, key: str, shape: Sequence[int]) -> Recipe:
    recipe = recipe.with_operand(key, Operand(draw(rng, shape, recipe.dtype_for(key))))
    return _constrained(recipe, rng, key) if key in _CONSTRAINED else recipe


def with_argument(recipe: Recipe, name: str, value: Any) -> Recipe:
    rivals = [each for group in EXCLUSIVE if name in group for each in group if each != name]
    recipe = recipe.without(*rivals).put(name, value)
    if name in ("split", "num_outputs") and recipe.schema.outputs[0].is_variadic:
        return recipe._replace(outputs=(True,) * (len(value) if name == "split" else value))
    return recipe


def refitted(old: Recipe, new: Recipe, rng: Random, after: str = "") -> Recipe:
    """Draw again the arguments that depend on the first shape, or on the argument `after`."""
    names = list(SHAPE_DEPENDENT)
    for name in names[names.index(after) + 1 :] if after else names:
        if new.has(name) and is_parameter(new, name) and new.get(name) != []:
            new = with_argument(new, name, SHAPE_DEPENDENT[name](new, rng))
    return followed(old, new, rng)


def followed(old: Recipe, new: Recipe, rng: Random) -> Recipe:
    """Reshape the other operands so that each keeps its relation to the first operand's shape."""
    before, after = (old.shape, axis_of(old)), (new.shape, axis_of(new))
    for key in data_keys(new)[1:] if before != after else ():
        if key in old.operands and old.operands[key].value is new.operands[key].value:
            shape = old.operands[key].value.shape
            held = [each for each in RELATIONS if each(*before) == shape]
            if held:
                new = reshaped(new, rng, {key: rng.choice(held)(*after)})
            elif "#" in key:
                new = reshaped(new, rng, {key: _joinable(new, rng)})
    if new.schema.takes("group") and "W" in new.operands:
        new = _with_filters(new, rng)
    return with_constraints(new, rng)


def with_constraints(recipe: Recipe, rng: Random) -> Recipe:
    for key in recipe.operands:
        if key in _CONSTRAINED:
            recipe = _constrained(recipe, rng, key)
    return recipe


def _joinable(recipe: Recipe, rng: Random) -> list[int]:
    axis = axis_of(recipe) if recipe.schema.takes("axis") else None
    return [rng.randint(1, 3) if i == axis else size for i, size in enumerate(recipe.shape)]


def _with_filters(recipe: Recipe, rng: Random) -> Recipe:
    """A convolution's weights and bias."""
    groups, channels, each = recipe.get("group"), recipe.shape[1], rng.randint(1, 3)
    kernel = kernel_of(recipe)
    if len(kernel) != recipe.rank - 2:
        kernel = SHAPE_DEPENDENT["kernel_shape"](recipe, rng)
    is_transposed = recipe.schema.takes("output_padding")
    front = [channels, each] if is_transposed else [each * groups, channels // groups]
    shapes = {"W": [*front, *kernel], "B": [each * groups]}
    return reshaped(recipe, rng, {key: shapes[key] for key in shapes if key in recipe.operands})


def _constrained(recipe: Recipe, rng: Random, key: str) -> Recipe:
    old = recipe.operands[key].value
    value = np.asarray(_CONSTRAINED[key](recipe, rng, old.shape)).astype(old.dtype)
    recipe = recipe.with_value(key, value)
    if key == "indices" and "updates" in recipe.operands:
        shape = value.shape
        if recipe.operator.endswith("ND"):
            shape = shape[:-1] + recipe.shape[shape[-1] :]
        return reshaped(recipe, rng, {"updates": shape})
    return recipe


def _indices(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    if recipe.first == "indices":
        limits: Any = int(np.ravel(recipe.get("depth"))[0])
        indices = pick(rng, shape, "int64", _places(limits))
    elif recipe.operator.endswith("ND"):
        indices, limits = _coordinates(recipe, rng, shape)
    elif recipe.operator.endswith("Elements") or "updates" in recipe.operands:
        indices, limits = _element_indices(recipe, rng, shape), recipe.shape[axis_of(recipe)]
    else:
        limits = recipe.shape[axis_of(recipe)]
        indices = pick(rng, shape, "int64", _places(limits))
    if recipe.opset >= 11 and recipe.dtype_for("indices")[0] != "u" and rng.random() < 0.4:
        return indices - limits * pick(rng, indices.shape, "int64", [0, 1, 1])
    return indices


def _places(length: int) -> range:
    """The indices to draw from. On a long axis that is the far end, where narrowing shows."""
    return range(length)[-FAR_END:] if length >= LENGTHS[0] else range(length)


def _coordinates(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> tuple[Any, Any]:
    batch = recipe.get("batch_dims", 0)
    limits = recipe.shape[batch : batch + max(shape[-1], 1)]
    outer = recipe.shape[:batch] + shape[batch:-1]
    cells = _places(count(limits))
    if count(outer) <= len(cells) and recipe.get("reduction", "none") == "none":
        chosen = rng.sample(cells, count(outer))
    else:
        chosen = rng.choices(cells, k=count(outer))
    columns = np.unravel_index(np.array(chosen, "int64"), limits)
    return np.stack(columns, -1).reshape(*outer, len(limits)), np.array(limits)


def _element_indices(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    sizes = list(map(min, shape if len(shape) == recipe.rank else recipe.shape, recipe.shape))
    axis = axis_of(recipe)
    choices, length = _places(recipe.shape[axis]), sizes.pop(axis)
    may_repeat = "updates" not in recipe.operands or recipe.get("reduction", "none") != "none"
    rows = [
        rng.choices(choices, k=length) if may_repeat else rng.sample(choices, length)
        for _ in range(count(sizes))
    ]
    return np.moveaxis(np.array(rows, "int64").reshape(*sizes, length), -1, axis)


def _pooled_indices(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    """Where a pool found its maxima: one place in each window."""
    kernel, spatial = kernel_of(recipe), recipe.rank - 2
    strides, pads = recipe.get("strides", [1] * spatial), recipe.get("pads", [0] * 2 * spatial)
    places, sizes = list(np.indices(recipe.shape)), list(recipe.shape)
    for i, (stride, width) in enumerate(zip(strides, kernel)):
        sizes[i + 2] = (sizes[i + 2] - 1) * stride + width - pads[i] - pads[i + spatial]
        offsets = pick(rng, recipe.shape, "int64", range(min(stride, width)))
        places[i + 2] = places[i + 2] * stride + offsets - pads[i]
    return np.ravel_multi_index(places, sizes, mode="clip")


def _regions(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    batches, _, height, width = recipe.shape
    rows = []
    for _ in range(shape[0]):
        x, y = (sorted(rng.sample(range(4 * size - 3), 2)) for size in (width, height))
        # Off the grid of quarters, so that no edge lands on a rounding boundary.
        corners = [x[0] / 4 + 1 / 32, y[0] / 4 + 1 / 32, x[1] / 4 - 1 / 16, y[1] / 4 - 1 / 16]
        rows.append(
            corners if recipe.schema.takes("batch_indices") else [rng.randrange(batches), *corners]
        )
    return rows


def _boxes(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    near = pick(rng, (*shape[:-1], 2), "float32", [0, 0.25, 0.5, 1, 2])
    return np.concatenate([near, near + pick(rng, near.shape, "float32", [1, 1.5, 2])], -1)


def _rows_of(table: str) -> Callable[[Recipe, Random, tuple[int, ...]], Any]:
    return lambda recipe, rng, shape: pick(
        rng, shape, "int64", _places(len(recipe.operands[table].value))
    )


def _positive(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    return draw(rng, shape, "float32", POSITIVE)


def _quantization_scale(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    # Dividing by a power of two is exact, so a tie is a tie in every implementation.
    return pick(rng, shape, "float32", [1 / 64, 0.125, 0.25, 0.5, 2])


def _grid(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    # Some points lie outside, and an odd numerator is never midway between two pixels.
    return pick(rng, shape, "float32", range(-95, 96, 2)) / 64


def _mask(recipe: Recipe, rng: Random, shape: tuple[int, ...]) -> Any:
    return np.arange(shape[-1]) < pick(rng, (*shape[:-1], 1), "int64", range(1, shape[-1] + 1))


# Operands that are data, but only some values make sense for them.
_CONSTRAINED: dict[str, Callable[[Recipe, Random, tuple[int, ...]], Any]] = {
    "indices": _indices,
    "I": _pooled_indices,
    "rois": _regions,
    "boxes": _boxes,
    "scores": lambda recipe, rng, shape: draw(rng, shape, "float32", (0, 1)),
    "batch_indices": _rows_of("X"),
    "input_ids": _rows_of("word_embedding"),
    "segment_ids": _rows_of("segment_embedding"),
    "position_ids": _rows_of("position_embedding"),
    "mask": _mask,
    "grid": _grid,
    "var": _positive,
    "input_var": _positive,
    "x_scale": _quantization_scale,
    "y_scale": _quantization_scale,
}
