"""Vary a call's tensors: their dtypes, shapes and values."""

from __future__ import annotations

import re
from random import Random
from typing import Any, Callable, Sequence

import numpy as np

from ..long_axes import FAR_END
from .arguments import is_unchecked
from .recipe import Operand, Recipe
from .values import SPREADS, redrawn

_DTYPES = (
    *("float64", "float64", "float16", "float16", "float32", "int64", "int64", "int64"),
    *("int32", "int32", "int16", "int8", "uint8", "bool", "bool"),
)
_RARE_DTYPES = ("uint16", "uint32", "uint64")
# Parameters that repeat a dimension of an operand.
SIZES = re.compile(
    r"(normalized_)?shape|sizes?|(in_|num_|input_|hidden_)(channels|features|size)|N|C"
)


def data(recipe: Recipe) -> list[Operand]:
    return [each for each in recipe.operands if each.role == "data"]


def with_spread(recipe: Recipe, random: Random, spread: str) -> Recipe:
    """Redraw the operands from this range, except those that have a special range of their own."""
    common = data(recipe)[0].spread if data(recipe) else ""
    return recipe.mapping(
        lambda each: redrawn(each, random, spread=spread if each.spread == common else "")
    )


def other_values(recipe: Recipe, random: Random) -> Recipe:
    spreads = [*SPREADS, "halves", "whole", "wide", "wide"]
    if "eps" in (each.name for each in recipe.call.parameters):
        spreads += ["small"] * 6
    return with_spread(recipe, random, random.choice(spreads))


def special_values(recipe: Recipe, random: Random) -> Recipe:
    """Zeros, and values that equal a number or another operand in the call."""
    if not recipe.operands:
        return recipe
    chosen = random.choice(data(recipe) or recipe.operands)
    values = chosen.values.copy()
    numbers = [each for each in recipe.call.arguments.values() if type(each) in (int, float)]
    specials = [0, 0, *(each for each in numbers if 0 <= each < 100 or values.dtype.kind == "f")]
    twins = [each for each in data(recipe) if each is not chosen and each.shape == chosen.shape]
    for at in range(0, values.size, 2):
        is_copied = twins and twins[0].dtype == chosen.dtype and random.random() < 0.6
        values.flat[at] = twins[0].values.flat[at] if is_copied else random.choice(specials)
    return recipe.replacing(chosen, chosen._replace(values=values))


def non_finite(recipe: Recipe, random: Random) -> Recipe:
    floats = [each for each in data(recipe) if each.dtype.startswith("float")]
    fills = [name for name in recipe.call.arguments if name in ("value", "fill_value")]
    if fills and random.random() < 0.7:
        return recipe.passing({fills[0]: random.choice([np.inf, -np.inf])})
    if not floats:
        return recipe
    values = floats[0].values.copy()
    for at, value in zip(random.sample(range(values.size), values.size), (np.inf, np.nan, -np.inf)):
        values.flat[at] = value
    return recipe.replacing(floats[0], floats[0]._replace(values=values))


def other_indices(recipe: Recipe, random: Random) -> Recipe:
    """Negative, narrower or higher-rank indices, and masks that select nothing or everything."""
    found = [each for each in recipe.operands if each.role in ("index", "mask")]
    if not found:
        return recipe
    chosen = random.choice(found)
    values = chosen.values
    if chosen.role == "mask":
        values = np.full_like(values, random.random() < 0.5)
    elif random.random() < 0.25:
        values = random.choice([values[None], values[..., None], np.stack([values, values])])
    elif random.random() < 0.6:
        values = np.array(-1 - values.astype("int64"))
    else:
        values = values.astype("int32")
    return recipe.replacing(chosen, chosen._replace(values=values))


def with_dtype(recipe: Recipe, random: Random, dtype: str, spread: str = "") -> Recipe:
    def cast(operand: Operand) -> Operand:
        is_cast = operand.role in ("data", "fixed")
        return redrawn(operand, random, dtype=dtype, spread=spread) if is_cast else operand

    return recipe.mapping(cast)


def other_dtype(recipe: Recipe, random: Random) -> Recipe:
    dtype = random.choice(_RARE_DTYPES if random.random() < 0.03 else _DTYPES)
    # Positive integers are safe divisors.
    return with_dtype(recipe, random, dtype, random.choice(["", "", "positive"]))


def mixed_dtypes(recipe: Recipe, random: Random) -> Recipe:
    if len(data(recipe)) < 2:
        return recipe
    chosen = random.choice(data(recipe))
    spread = random.choice(["", "positive"])
    return recipe.replacing(chosen, redrawn(chosen, random, None, random.choice(_DTYPES), spread))


def python_scalar(recipe: Recipe, random: Random) -> Recipe:
    """A number for an operand, as in `x / 4`, often of another kind than the tensor."""
    found = data(recipe)
    if len(found) < 2:
        return recipe
    chosen = found[0] if random.random() < 0.2 else random.choice(found[1:])
    recipe = recipe.replacing(chosen, random.choice([2, 3, 4, -3, 1, 2.0, 0.5, -1.5, 2.5, 0.3]))
    dtype = random.choice(["", "", "int64", "int32"])
    return with_dtype(recipe, random, dtype) if dtype else recipe


def whole_number(recipe: Recipe, random: Random, dtype: str) -> Recipe:
    """A tensor of this dtype and a Python int, where the rules of promotion matter most."""
    if "other" not in recipe.call.arguments:
        return recipe
    return with_dtype(recipe.passing({"other": random.choice([2, 3, 4])}), random, dtype)


def is_near_end(places: Any, length: int) -> Any:
    """Whether `places` are at the far end of a long axis. None is if `length` is 0."""
    return (places > max(length - FAR_END, 0)) & (places <= length)


def reshaped(
    recipe: Recipe, random: Random, new_shape: Callable[[tuple[int, ...]], Sequence[int]]
) -> Recipe:
    """Sizes among the arguments follow the first operand, and indices shrink with it."""
    if not recipe.operands:
        return recipe
    old = recipe.operands[0].shape
    new = tuple(new_shape(old))
    renamed = dict(zip(old, new)) if len(old) == len(new) else {}
    shrunk = [after for before, after in renamed.items() if after < before]

    def reshape(operand: Operand) -> Operand:
        shape = tuple(new_shape(operand.shape))
        if shape != operand.shape:
            operand = redrawn(operand, random, shape)
        if operand.role == "index" and shrunk:
            near = operand.values % max(min(shrunk), 1)
            is_far = is_near_end(operand.values, recipe.length)
            values = np.array(np.where(is_far, operand.values, near), operand.dtype)
            return operand._replace(values=values)
        return operand

    def follow(value: Any) -> Any:
        if isinstance(value, list):
            return [follow(each) for each in value]
        return renamed.get(value, value) if type(value) is int else value

    passed = recipe.call.arguments
    sizes = {name: follow(passed[name]) for name in passed if SIZES.fullmatch(name)}
    if "HxW" in passed:
        sizes["HxW"] = int(np.prod(new[2:]))
    return recipe.passing(sizes).mapping(reshape)


def distinct_sizes(recipe: Recipe, random: Random) -> Recipe:
    """Small sizes that differ from axis to axis, where the operator allows it."""
    pool = random.sample([2, 3, 4, 5], 4) + random.sample([6, 7, 2, 3], 4)
    if recipe.operands and len(recipe.operands[0].shape) < 3:
        pool = random.sample(range(2, 8), 6)
    # Operands' axes correspond from the end, from the start, or wherever their sizes are equal.
    alignment = "size" if is_unchecked(recipe) else random.choice(["end", "end", "start", "size"])
    chosen: dict[tuple[int, int], int] = {}

    def new_size(axis: int, shape: tuple[int, ...]) -> int:
        place = {"end": len(shape) - axis, "start": axis, "size": 0}[alignment]
        if shape[axis] < 2:
            return shape[axis]
        return chosen.setdefault((place, shape[axis]), pool[len(chosen) % len(pool)])

    return reshaped(recipe, random, lambda shape: [new_size(at, shape) for at in range(len(shape))])


def resized(recipe: Recipe, random: Random, size: int | None = None) -> Recipe:
    """One dimension has another size, in each operand that shares it."""
    shape = random.choice(recipe.operands).shape if recipe.operands else ()
    if not shape:
        return recipe
    axis = random.randrange(-len(shape), 0)
    old = shape[axis]
    new = max(old + random.choice([-2, -1, 1, 2, 3, old]), 1) if size is None else size
    is_everywhere = is_unchecked(recipe) or random.random() < 0.4

    def new_shape(sizes: tuple[int, ...]) -> list[int]:
        axes = enumerate(sizes, -len(sizes))
        return [new if each == old and (is_everywhere or at == axis) else each for at, each in axes]

    return reshaped(recipe, random, new_shape)


def other_rank(recipe: Recipe, random: Random) -> Recipe:
    if not recipe.operands or is_unchecked(recipe):
        return recipe
    rank = len(recipe.operands[0].shape)
    extra = (random.randint(1, 3),)
    change: Callable[[tuple[int, ...]], tuple[int, ...]] = random.choice(
        [
            lambda shape: shape[1:],
            lambda shape: shape[-2:],
            lambda shape: shape[:-1],
            lambda shape: (*extra, *shape),
            lambda shape: (*shape, *extra),
            lambda shape: (3, 2, *shape),
        ]
    )
    if random.random() < 0.4:
        first = recipe.operands[0]
        return recipe.replacing(first, redrawn(first, random, change(first.shape)))
    return reshaped(recipe, random, lambda shape: change(shape) if len(shape) == rank else shape)


def rank_zero(recipe: Recipe, random: Random) -> Recipe:
    return recipe if is_unchecked(recipe) else reshaped(recipe, random, lambda _: ())


def broadcast(recipe: Recipe, random: Random) -> Recipe:
    if len(recipe.operands) < 2 or is_unchecked(recipe):
        return recipe
    chosen = random.choice(recipe.operands)
    kept = chosen.shape[random.randint(0, len(chosen.shape)) :]
    shape = [1 if random.random() < 0.3 else size for size in kept]
    return recipe.replacing(chosen, redrawn(chosen, random, shape))


def other_length(recipe: Recipe, random: Random) -> Recipe:
    """One tensor more or fewer in a list."""
    items = recipe.call.arguments.get("tensors")
    if not isinstance(items, list) or not items:
        return recipe
    others = [items[:-1], [*items, redrawn(items[0], random)]]
    return recipe.passing({"tensors": random.choice(others)})
