"""Variations of the graph around the node. They leave what the node computes as it is."""

from __future__ import annotations

from random import Random

import numpy as np

from .operands import data_keys, free_keys, reshaped
from .parameters import is_parameter
from .recipe import (
    COMPUTED,
    CONSTANT,
    CONSTANTS,
    FOLDED,
    FROM_SHAPE,
    INITIALIZER,
    INPUT,
    Recipe,
)
from .shapes import linked_dimensions

CONSUMERS = ("Add", "Cast", "Concat", "Shape", "Transpose", "Flatten", "Shape+ConstantOfShape")
SHAPE_CONSUMERS = ("ConstantOfShape", "Expand", "Gather", "Reshape")
# A consumer that turns the first element into a size for Reshape, which may have to be constant.
AS_A_SIZE = "Gather+Add+Cast+Reshape"


def all_constant(recipe: Recipe, rng: Random) -> Recipe:
    origin = rng.choice([INITIALIZER, INITIALIZER, CONSTANT])
    for key in recipe.operands:
        recipe = recipe.changing(key, origin=origin, symbolic=())
    return recipe


def new_origin(recipe: Recipe, rng: Random) -> Recipe:
    key = rng.choice([key for key, each in recipe.operands.items() if not each.symbolic])
    choices = [INPUT, INPUT, INPUT, INITIALIZER, INITIALIZER, CONSTANT, CONSTANT, COMPUTED, FOLDED]
    origin = rng.choice([each for each in choices if each != recipe.operands[key].origin])
    return recipe.changing(key, origin=origin)


def runtime_parameters(recipe: Recipe, rng: Random) -> Recipe:
    for key in recipe.operands:
        if is_parameter(recipe, key):
            recipe = recipe.changing(key, origin=INPUT)
    return recipe


def weights(recipe: Recipe, rng: Random) -> Recipe:
    """Every operand but the first is an initializer, as in a trained model."""
    for key in list(recipe.operands)[1:]:
        recipe = recipe.changing(key, origin=INITIALIZER, symbolic=())
    return recipe


def kept_params(recipe: Recipe, rng: Random) -> Recipe:
    if not any(each.origin == INITIALIZER for each in recipe.operands.values()):
        key = rng.choice(list(recipe.operands))
        recipe = recipe.changing(key, origin=INITIALIZER, symbolic=())
    return recipe._replace(keeps_params=True)


def symbolic_shape(recipe: Recipe, rng: Random) -> Recipe:
    """A size that an operand takes from Shape becomes a symbol."""
    keys = [key for key, each in recipe.operands.items() if each.origin in FROM_SHAPE]
    return _with_symbol(recipe, rng, *rng.choice(_sized_places(recipe, keys)))


def symbolic(recipe: Recipe, rng: Random, axis: int | None = None) -> Recipe:
    """One size becomes a symbol. `axis` is one of the first operand."""
    places = _sized_places(recipe, list(recipe.operands))
    if axis is not None:
        places = [each for each in places if each[:2] == (recipe.first, axis)]
        return _with_symbol(recipe, rng, *places[0])
    declared = rng.choices(["named", "unnamed", "unknown rank"], [12, 2, 1])[0]
    place = rng.choice([places[0], rng.choice(places)])
    return _with_symbol(recipe, rng, *place)._replace(declared=declared)


def _sized_places(recipe: Recipe, keys: list[str]) -> list[tuple[str, int, int]]:
    return [
        (key, *each) for key in keys for each in _variable_sizes(recipe, key).items() if each[1]
    ]


def _with_symbol(recipe: Recipe, rng: Random, key: str, place: int, size: int) -> Recipe:
    """Make a size symbolic, along with every size that must stay equal to it."""
    linked: dict[str, list[int]] = {}
    if recipe.operands[key].origin not in FROM_SHAPE:
        linked = linked_dimensions(recipe, rng, key, place)
    for other, operand in recipe.operands.items():
        sizes = _variable_sizes(recipe, other)
        if operand.origin in FROM_SHAPE or not linked:
            linked[other] = [i for i, each in sizes.items() if each == size][:1]
        if sizes and linked.get(other):
            axes = tuple(sorted({*operand.symbolic, *linked[other]}))
            recipe = recipe.changing(other, symbolic=axes)
    return recipe


def _variable_sizes(recipe: Recipe, key: str) -> dict[int, int]:
    operand = recipe.operands[key]
    if operand.origin in FROM_SHAPE:
        return operand.sizes_taken
    if operand.origin in CONSTANTS or key not in data_keys(recipe):
        return {}
    return dict(enumerate(operand.value.shape))


def at_second_size(recipe: Recipe) -> Recipe:
    """With each symbolic size doubled, which keeps it divisible by what divided it."""
    rng, shapes = Random(0), {}
    for key, operand in recipe.operands.items():
        if operand.symbolic and operand.origin in FROM_SHAPE:
            value = operand.value.copy().reshape(-1)
            value[list(operand.symbolic)] *= 2
            recipe = recipe.with_value(key, value.reshape(operand.value.shape))
        elif operand.symbolic:
            sizes = enumerate(operand.value.shape)
            shapes[key] = [size * 2 if i in operand.symbolic else size for i, size in sizes]
    grown = reshaped(recipe, rng, dict(shapes))
    for key, shape in shapes.items():
        # Force the shape, which an index operand may not keep when it is redrawn.
        recipe = recipe.with_value(key, np.resize(grown.operands[key].value, shape))
    return recipe


def same_operand_twice(recipe: Recipe, rng: Random) -> Recipe:
    first, second = sorted(rng.sample(free_keys(recipe), 2), key=list(recipe.operands).index)
    if recipe.formal(first).variable != recipe.formal(second).variable:
        return recipe
    return recipe.with_operand(second, recipe.operands[first]._replace(same_as=first))


def inside_if(recipe: Recipe, rng: Random) -> Recipe:
    if recipe.schema.outputs[0].is_sequence:
        return recipe
    branch = rng.choice(["then", "then", "else", "else", "nested"])
    if branch == "then" and recipe.operands and recipe.operands[recipe.first].origin == INPUT:
        recipe = recipe.changing(recipe.first, origin=COMPUTED)
    return recipe._replace(branch=branch)


def consumed(recipe: Recipe, rng: Random, consumer: str = "") -> Recipe:
    if consumer:
        return recipe._replace(consumer=consumer)
    types = recipe.schema.outputs[0].types
    if recipe.schema.outputs[0].is_sequence:
        return recipe._replace(consumer=rng.choice(["SequenceAt", "SequenceLength"]))
    if all(each.startswith("optional") for each in types):
        return recipe._replace(consumer="OptionalGetElement")
    from_shape = any(each.origin in FROM_SHAPE for each in recipe.operands.values())
    may_be_shape = from_shape or types == {"tensor(int64)"}
    choices = SHAPE_CONSUMERS if may_be_shape and rng.random() < 0.6 else CONSUMERS
    if all(each.origin in CONSTANTS for each in recipe.operands.values()) and rng.random() < 0.5:
        return recipe._replace(consumer=AS_A_SIZE)
    return recipe._replace(consumer=rng.choice(choices))


def wrapped(recipe: Recipe, rng: Random) -> Recipe:
    """The first operand inside an optional or a sequence, where the schema takes either."""
    formal = recipe.formal(recipe.first)
    kinds = {each.partition("(")[0] for each in formal.types}
    wrappers = {"optional": "Optional", "seq": "SequenceConstruct"}
    choices = [wrapper for kind, wrapper in wrappers.items() if kind in kinds]
    return recipe if formal.is_sequence else recipe._replace(wrapper=rng.choice(choices))
