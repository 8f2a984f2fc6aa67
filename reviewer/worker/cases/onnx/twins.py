"""A second node of the same operator. It shows state that leaks, and operands that are spoilt."""

from __future__ import annotations

from random import Random

import numpy as np

from .operands import free_keys, with_argument
from .recipe import Recipe, Twin
from .variations import argument_names, omissible, other_argument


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
    if recipe.first not in free_keys(recipe):
        return recipe._replace(twin=Twin({}))
    data = rng.choice(["reversed", "longer", "longer", "of higher rank", "of higher rank"])
    return recipe._replace(twin=Twin({}, rng.random() < 0.5, data))


def operands_read_again(recipe: Recipe, rng: Random) -> Recipe:
    return recipe._replace(rereads=bool(recipe.operands))


def twin_of(recipe: Recipe) -> Recipe:
    """The second node alone. An operand that the two share is the same object in both."""
    assert recipe.twin
    arguments, _, data = recipe.twin
    twin = recipe._replace(twin=None, rereads=False)
    for name, value in arguments.items():
        twin = twin.without(name) if value is None else with_argument(twin, name, value)
    if not data:
        return twin
    old = recipe.operands[recipe.first].value
    if data == "reversed":
        return twin.with_value(recipe.first, np.flip(old).copy())
    join = np.concatenate if data == "longer" else np.stack
    return twin.with_value(recipe.first, join([np.flip(old), old]))
