"""Adds a *twin*: a second node of the operator, to show leaked state or modified operands."""

from __future__ import annotations

from random import Random

import numpy as np

from .operands import data_keys, free_keys, with_argument
from .recipe import Recipe, Twin
from .variations import argument_names, omissible, other_argument

_REVERSED, _LONGER, _HIGHER = "reversed data", "longer data", "data of higher rank"
_OTHER_WEIGHTS, _OTHER_ARGUMENTS = "other weights", "other arguments"


def twin_with_defaults(recipe: Recipe, rng: Random, is_first: bool = False) -> Recipe:
    names = [name for name in omissible(recipe) if name in argument_names(recipe)]
    omitted = names if rng.random() < 0.7 else [rng.choice(names)]
    return recipe._replace(twin=Twin(dict.fromkeys(omitted), is_first)) if names else recipe


def twin_with_other_argument(recipe: Recipe, rng: Random) -> Recipe:
    name = rng.choice(argument_names(recipe))
    value = other_argument(recipe, rng, name)
    if np.array_equal(value, recipe.get(name)):
        return recipe
    return recipe._replace(twin=Twin({name: value}, rng.random() < 0.5))


def twin_with_other_data(recipe: Recipe, rng: Random) -> Recipe:
    """The two share all but the first operand, as two layers may share their weights."""
    if recipe.first not in free_keys(recipe) or recipe.formal(recipe.first).is_sequence:
        return recipe._replace(twin=Twin({}))
    data = rng.choice([_REVERSED, _LONGER, _LONGER, _HIGHER, _HIGHER])
    return recipe._replace(twin=Twin({}, rng.random() < 0.5, data))


def twin_with_other_weights(recipe: Recipe, rng: Random) -> Recipe:
    """The two share only the first operand, as an attention's projections do."""
    others = [key for key in data_keys(recipe) if key != recipe.first]
    return recipe._replace(twin=Twin({}, data=_OTHER_WEIGHTS)) if others else recipe


def twin_that_stays(recipe: Recipe, rng: Random, is_first: bool = False) -> Recipe:
    """Freeze the node as a twin. Later variations change only the other node, operands included."""
    return recipe._replace(twin=Twin({}, is_first, _OTHER_ARGUMENTS, recipe))


def operands_read_again(recipe: Recipe, rng: Random) -> Recipe:
    return recipe._replace(rereads=bool(recipe.operands))


def twin_of(recipe: Recipe) -> Recipe:
    """The second node alone. An operand that the two share is the same object in both."""
    assert recipe.twin
    arguments, _, data, node = recipe.twin
    if node:
        return node._replace(opset=recipe.opset)
    twin = recipe._replace(twin=None, rereads=False)
    for name, value in arguments.items():
        twin = twin.without(name) if value is None else with_argument(twin, name, value)
    if not data:
        return twin
    if data == _OTHER_WEIGHTS:
        for key in (each for each in data_keys(recipe) if each != recipe.first):
            twin = twin.with_value(key, np.flip(recipe.operands[key].value).copy())
        return twin
    old = recipe.operands[recipe.first].value
    if data == _REVERSED:
        return twin.with_value(recipe.first, np.flip(old).copy())
    join = np.concatenate if data == _LONGER else np.stack
    return twin.with_value(recipe.first, join([np.flip(old), old]))
