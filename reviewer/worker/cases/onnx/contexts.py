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
    SHAPE_CONCAT,
    SHAPE_GATHER,
    Recipe,
)
from .shapes import linked_dimensions, with_first_shape
from .values import count, pick
from .variations import with_dtype

CONSUMERS = ("Add", "Cast", "Concat", "Shape", "Transpose")
SHAPE_CONSUMERS = ("ConstantOfShape", "Expand", "Gather")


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


def parameter_from_shape(recipe: Recipe, rng: Random) -> Recipe:
    key, origin = rng.choice(
        [
            (key, origin)
            for key in recipe.operands
            for origin in FROM_SHAPE
            if _can_come_from(recipe, key, origin)
        ]
    )
    return recipe.changing(key, origin=origin)


def data_from_shape(recipe: Recipe, rng: Random) -> Recipe:
    """The operator does arithmetic on a shape, as exported models do before a Reshape."""
    formals = [recipe.formal(key) for key in free_keys(recipe)]
    variables = {each.variable for each in formals if "int64" in each.dtypes}
    if not variables:
        return recipe
    recipe = with_dtype(recipe, rng, variables, "int64")
    recipe = with_first_shape(recipe, rng, rng.choice([[], [], [1], [1], [2], [3], [4]]))
    keys = free_keys(recipe)
    for key in rng.sample(keys, len(keys)):
        value = recipe.operands[key].value
        has_one = any(each.origin in FROM_SHAPE for each in recipe.operands.values())
        if value.dtype == "int64" and value.ndim < 2 and (not has_one or rng.random() < 0.4):
            recipe = recipe.with_value(key, pick(rng, value.shape, "int64", [1, 2, 3, 4, 5]))
            origins = [each for each in FROM_SHAPE if _can_come_from(recipe, key, each)]
            recipe = recipe.changing(key, origin=rng.choice(origins + origins[:1]))
        else:
            recipe = recipe.changing(key, origin=rng.choice([INITIALIZER, INITIALIZER, INPUT]))
    return recipe


def _can_come_from(recipe: Recipe, key: str, origin: str) -> bool:
    value = recipe.operands[key].value
    if value.dtype != "int64" or value.ndim > 1 or value.size > 6:
        return False
    if not value.ndim and origin != SHAPE_GATHER:
        return False
    sizes = value.reshape(-1).tolist()
    if origin == SHAPE_CONCAT:
        # The others are constants, so they may be -1.
        sizes = sizes[:1] if len(sizes) > 1 else [-1]
    return min(sizes, default=1) > 0 and count(sizes) <= 200


def symbolic(recipe: Recipe, rng: Random) -> Recipe:
    """One size becomes a symbol, in every place where it must stay the same."""
    places = [
        (key, place, size)
        for key in recipe.operands
        for place, size in enumerate(_variable_sizes(recipe, key))
        if size
    ]
    key, place, size = rng.choice([places[0], rng.choice(places)])
    linked: dict[str, list[int]] = {}
    if recipe.operands[key].origin not in FROM_SHAPE:
        linked = linked_dimensions(recipe, rng, key, place)
    for other, operand in recipe.operands.items():
        sizes = _variable_sizes(recipe, other)
        if operand.origin in FROM_SHAPE or not linked:
            linked[other] = [i for i, each in enumerate(sizes) if each == size][:1]
        if sizes and linked.get(other):
            axes = tuple(sorted({*operand.symbolic, *linked[other]}))
            recipe = recipe.changing(other, symbolic=axes)
    declared = rng.choices(["named", "unnamed", "unknown rank"], [12, 2, 1])[0]
    return recipe._replace(declared=declared)


def _variable_sizes(recipe: Recipe, key: str) -> list[int]:
    operand = recipe.operands[key]
    if operand.origin in FROM_SHAPE:
        sizes: list[int] = operand.value.reshape(-1).tolist()
        return sizes[:1] if operand.origin == SHAPE_CONCAT else sizes
    if operand.origin in CONSTANTS or key not in data_keys(recipe):
        return []
    return list(operand.value.shape)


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
        # Indices must not bring their own idea of the shape.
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


def consumed(recipe: Recipe, rng: Random) -> Recipe:
    types = recipe.schema.outputs[0].types
    if recipe.schema.outputs[0].is_sequence:
        return recipe._replace(consumer=rng.choice(["SequenceAt", "SequenceLength"]))
    if all(each.startswith("optional") for each in types):
        return recipe._replace(consumer="OptionalGetElement")
    from_shape = any(each.origin in FROM_SHAPE for each in recipe.operands.values())
    may_be_shape = from_shape or types == {"tensor(int64)"}
    choices = SHAPE_CONSUMERS if may_be_shape and rng.random() < 0.6 else CONSUMERS
    return recipe._replace(consumer=rng.choice(choices))


def wrapped(recipe: Recipe, rng: Random) -> Recipe:
    """The first operand inside an optional or a sequence, where the schema takes either."""
    formal = recipe.formal(recipe.first)
    kinds = {each.partition("(")[0] for each in formal.types}
    wrappers = {"optional": "Optional", "seq": "SequenceConstruct"}
    choices = [wrapper for kind, wrapper in wrappers.items() if kind in kinds]
    return recipe if formal.is_sequence else recipe._replace(wrapper=rng.choice(choices))
