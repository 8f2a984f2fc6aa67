"""Variations in which an operand is computed from another input's shape, as exporters write it."""

from __future__ import annotations

from random import Random

import numpy as np

from .operands import free_keys, reshaped, with_constraints
from .parameters import is_parameter
from .recipe import (
    FROM_SHAPE,
    INITIALIZER,
    INPUT,
    SHAPE,
    SHAPE_PART,
    Operand,
    Recipe,
)
from .shapes import with_first_shape
from .values import pick
from .variations import with_data_of, with_new_argument

_REDRAWS = 20


def operand_from_shape(recipe: Recipe, rng: Random, turn: int | None = None) -> Recipe:
    """Compute one operand from a shape. `turn` cycles through the operands, then the forms."""
    keys = list(dict.fromkeys([*recipe.operands, *_parameters(recipe)]))
    form, place = divmod(rng.randrange(100) if turn is None else turn, len(keys))
    key, wanted = keys[place], FROM_SHAPE[form % len(FROM_SHAPE)]
    found = recipe
    for _ in range(_REDRAWS):
        new = _redrawn(recipe, rng, key)
        origins = _possible_origins(new, key)
        if wanted in origins:
            return new.changing(key, origin=wanted, symbolic=())
        if origins:
            found = new.changing(key, origin=rng.choice(origins), symbolic=())
    return found


def operand_from_shape_of_scalar(recipe: Recipe, rng: Random) -> Recipe:
    """Make an operand the shape of a scalar, which is an empty list."""
    key = rng.choice([key for key, each in recipe.operands.items() if each.value.dtype == "int64"])
    if key != recipe.first and rng.random() < 0.7:
        recipe = with_first_shape(recipe, rng, rng.choice([[], [1]]))
    return recipe.with_operand(key, Operand(np.zeros(0, "int64"), SHAPE))


def shape_arithmetic(recipe: Recipe, rng: Random) -> Recipe:
    """The operator works on sizes, as exported models do before a Reshape."""
    integers = with_data_of(recipe, rng, "int64")
    if integers is recipe:
        return recipe
    recipe = with_first_shape(integers, rng, rng.choice([[], [], [1], [1], [2], [3], [4]]))
    keys = free_keys(recipe)
    for key in rng.sample(keys, len(keys)):
        value = recipe.operands[key].value
        has_one = any(each.origin in FROM_SHAPE for each in recipe.operands.values())
        if value.dtype == "int64" and value.ndim < 2 and (not has_one or rng.random() < 0.4):
            recipe = _with_sizes_for_values(recipe, rng, key)
            recipe = recipe.changing(key, origin=rng.choice(_possible_origins(recipe, key)))
        else:
            recipe = recipe.changing(key, origin=rng.choice([INITIALIZER, INITIALIZER, INPUT]))
    return recipe


def _parameters(recipe: Recipe) -> list[str]:
    return [name for name in recipe.schema.inputs if is_parameter(recipe, name)]


def _redrawn(recipe: Recipe, rng: Random, key: str) -> Recipe:
    """The recipe with new values for this operand, such as could be sizes."""
    if is_parameter(recipe, key):
        return with_new_argument(recipe, rng, key)
    if key == recipe.first:
        recipe = with_first_shape(recipe, rng, rng.choice([[], [1], [2], [3]]))
    else:
        shape = rng.choice([(), recipe.shape[-1:], recipe.operands[key].value.shape[-1:]])
        recipe = with_constraints(reshaped(recipe, rng, {key: shape}), rng)
    return _with_sizes_for_values(recipe, rng, key) if key in free_keys(recipe) else recipe


def _with_sizes_for_values(recipe: Recipe, rng: Random, key: str) -> Recipe:
    old = recipe.operands[key].value
    return recipe.with_value(key, pick(rng, old.shape, old.dtype, [1, 2, 3, 4, 5]))


def _possible_origins(recipe: Recipe, key: str) -> list[str]:
    origins = (each for each in FROM_SHAPE if each != SHAPE_PART or recipe.opset >= 15)
    operand = recipe.operands[key]
    possible = [each for each in origins if operand._replace(origin=each).can_come_from_shape]
    return possible if operand.value.size else []
