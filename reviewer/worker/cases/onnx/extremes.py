"""Variations that make an operand's values, or one of its axes, as large as a real model's."""

from __future__ import annotations

from random import Random

import numpy as np

from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES, INTEGER_BITS, in_style, past_bits
from .operands import free_keys, refitted, reshaped, with_constraints
from .parameters import axis_of, is_parameter
from .recipe import FROM_SHAPE, Recipe
from .shapes import linked_dimensions, shapes_of
from .values import LARGE_INTEGERS, count
from .variations import with_dtype

# Attributes of sequence models, whose time or memory grows too fast for a long axis.
_OF_SEQUENCE_MODELS = ("hidden_size", "num_heads", "q_num_heads")


def large_integers(recipe: Recipe, rng: Random, bits: int = 0) -> Recipe:
    bits = bits or rng.choice(INTEGER_BITS)
    width = min(each for each in (16, 32, 64) if each > bits)
    dtype = rng.choice([f"int{width}"] * 4 + ["int64", f"uint{width}"])
    keys = [key for key in _value_keys(recipe) if dtype in recipe.formal(key).dtypes]
    if not keys:
        return _with_large_attribute(recipe, rng, dtype, bits)
    recipe = with_dtype(recipe, rng, {recipe.formal(key).variable for key in keys}, dtype)
    for key in rng.choice([keys, keys[:1], keys[:2], keys[-1:]]):
        recipe = recipe.with_value(key, past_bits(rng, recipe.operands[key].value, bits))
    return recipe._replace(values=LARGE_INTEGERS)


def extreme_floats(recipe: Recipe, rng: Random, style: str = "", dtype: str = "") -> Recipe:
    style = style or rng.choice(list(FLOAT_STYLES))
    keys = [key for key in _value_keys(recipe) if key in free_keys(recipe)]
    dtype = dtype or rng.choice(["float32", "float32", "float16"])
    keys = [key for key in keys if dtype in recipe.formal(key).dtypes]
    if not keys:
        return recipe
    recipe = with_dtype(recipe, rng, {recipe.formal(key).variable for key in keys}, dtype)
    for key in keys if rng.random() < 0.4 else keys[:1]:
        recipe = recipe.with_value(key, in_style(recipe.operands[key].value, style))
    return recipe._replace(values=style)


def _value_keys(recipe: Recipe) -> list[str]:
    """The data, and parameters of the result's own type, such as a bound or a fill."""
    free, made = free_keys(recipe), recipe.schema.outputs[0].variable
    return [
        key
        for key, operand in recipe.operands.items()
        if key in free or (is_parameter(recipe, key) and recipe.formal(key).variable == made)
        if operand.origin not in FROM_SHAPE
    ]


def _with_large_attribute(recipe: Recipe, rng: Random, dtype: str, bits: int) -> Recipe:
    name = rng.choice([name for name, e in recipe.attributes.items() if isinstance(e, np.ndarray)])
    value = past_bits(rng, np.ones(recipe.attributes[name].shape, dtype), bits)
    return recipe.put(name, value)._replace(values=LARGE_INTEGERS)


def long_axis(recipe: Recipe, rng: Random, length: int = 0) -> Recipe:
    """Make one axis long. Given a `length`, it is the axis that the operator works along."""
    if any(map(recipe.schema.takes, _OF_SEQUENCE_MODELS)):
        return recipe
    recipe = recipe._replace(length=length or rng.choice([LENGTHS[0], *LENGTHS]))
    keys = [key for key in free_keys(recipe) if recipe.operands[key].value.ndim]
    is_varied = not length and rng.random() < 0.3
    if recipe.first not in keys or (is_varied and rng.random() < 0.5):
        return _with_long_parameter(recipe, rng)
    axis = rng.randrange(recipe.rank) if is_varied else working_axis(recipe)
    linked = linked_dimensions(recipe, rng, recipe.first, axis)
    if recipe.has("indices") or recipe.schema.takes("kernel_shape"):
        # Lengthen only the first operand, so that updates stay few and kernels small.
        linked = {recipe.first: [axis]}
    for most in (recipe.length, 2, 1):
        shapes = {
            other: [
                recipe.length if i in linked.get(other, ()) else min(n, most)
                for i, n in enumerate(shape)
            ]
            for other, shape in shapes_of(recipe).items()
            if other in keys
        }
        if max(map(count, shapes.values())) <= 3 * recipe.length:
            break
    new = reshaped(recipe, rng, dict(shapes))
    return refitted(new if recipe.has("indices") else recipe, new, rng, after="axes")


def working_axis(recipe: Recipe) -> int:
    """The first operand's axis that the node names or indexes, or else its last."""
    if recipe.schema.takes("axis"):
        return axis_of(recipe)
    axes = recipe.get("axes") or [recipe.get("batch_dims", 0) if recipe.has("indices") else -1]
    return int(np.ravel(axes)[0]) % recipe.rank


def _with_long_parameter(recipe: Recipe, rng: Random) -> Recipe:
    """Make the result long, through a parameter such as a depth, a limit or a shape."""
    key = rng.choice([key for key in recipe.operands if is_parameter(recipe, key)])
    value = recipe.operands[key].value.copy()
    if value.itemsize < 4 or (value.dtype.kind == "f" and value.size > 1):
        raise ValueError("it holds no length")
    value.flat[rng.randrange(value.size)] = recipe.length
    return with_constraints(recipe.with_value(key, value), rng)
