"""Recipes that are one step plainer, the largest step first. Many are invalid."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Any, Callable, Iterator

import numpy as np

from ..long_axes import LENGTHS, formula_of, long_values
from .operands import data_keys, followed, free_keys, refitted, with_constraints
from .parameters import is_parameter
from .recipe import CONSTANTS, FROM_SHAPE, INITIALIZER, INPUT, Recipe
from .shapes import shapes_of, with_sizes
from .twins import twin_of
from .variations import omissible

# Steps are lazy, so that one which raises does not end the others.
Step = Callable[[], Recipe]
_SHORT = 5


def steps(recipe: Recipe) -> Iterator[Step]:
    for kind in (
        _contexts,
        _twins,
        _lengths,
        _origins,
        _arguments,
        _magnitudes,
        _dtypes,
        _dimensions,
        _values,
    ):
        yield from kind(recipe)


def _contexts(recipe: Recipe) -> Iterator[Step]:
    plain = {
        "branch": "",
        "consumer": "",
        "wrapper": "",
        "keeps_params": False,
        "declared": "named",
        "has_empty_names": False,
        "rereads": False,
    }
    changes: dict[str, Any] = {
        name: each for name, each in plain.items() if getattr(recipe, name) != each
    }
    if len(changes) > 1:
        yield partial(recipe._replace, **changes)
    for name, value in changes.items():
        yield partial(recipe._replace, **{name: value})


def _twins(recipe: Recipe) -> Iterator[Step]:
    if recipe.twin is None:
        return
    yield partial(recipe._replace, twin=None)
    yield partial(twin_of, recipe)
    arguments = recipe.twin.arguments
    yield partial(recipe._replace, twin=recipe.twin._replace(data="", node=None))
    for name in arguments:
        others = {key: each for key, each in arguments.items() if key != name}
        twin = recipe.twin._replace(arguments=others)
        yield partial(recipe.without(name)._replace, twin=twin)


def _lengths(recipe: Recipe) -> Iterator[Step]:
    for length in (_SHORT, *LENGTHS):
        if length < recipe.length:
            yield from (partial(_shortened, recipe, length, refits) for refits in (False, True))


def _shortened(recipe: Recipe, length: int, refits: bool) -> Recipe:
    rng, old = Random(0), recipe.length
    new = recipe._replace(length=length if length in LENGTHS else 0)
    for key, operand in recipe.operands.items():
        if is_parameter(recipe, key):
            value = operand.value
            new = new.with_value(key, np.where(value == old, length, value).astype(value.dtype))
    new = with_sizes(new, rng, {old: length})
    return refitted(new, new, rng, after="axes") if refits else new


def _origins(recipe: Recipe) -> Iterator[Step]:
    yield partial(_plain, recipe, list(recipe.operands))
    operands = {key: each._replace(symbolic=()) for key, each in recipe.operands.items()}
    yield partial(recipe._replace, operands=operands, declared="named")
    for key, operand in recipe.operands.items():
        yield partial(_plain, recipe, [key])
        if operand.origin in CONSTANTS:
            yield partial(recipe.changing, key, origin=INITIALIZER)


def _plain(recipe: Recipe, keys: list[str]) -> Recipe:
    for key in keys:
        operand = recipe.operands[key]
        recipe = recipe.changing(
            key,
            origin=INITIALIZER if is_parameter(recipe, key) else INPUT,
            symbolic=() if operand.origin in FROM_SHAPE else operand.symbolic,
            same_as="",
        )
    return recipe


def _arguments(recipe: Recipe) -> Iterator[Step]:
    for name in omissible(recipe):
        yield partial(recipe.without, name)
    for key in [key for key in recipe.operands if "#" in key][1:][-1:]:
        yield partial(recipe.without, key)
    if len(recipe.outputs) > 1:
        yield partial(recipe._replace, outputs=recipe.outputs[:1])
        if recipe.outputs[-2]:
            yield partial(recipe._replace, outputs=recipe.outputs[:-1])


def _magnitudes(recipe: Recipe) -> Iterator[Step]:
    if recipe.values:
        yield partial(_counted, recipe, _counted_keys(recipe), True, True)


def _dtypes(recipe: Recipe) -> Iterator[Step]:
    variables = sorted({recipe.formal(key).variable for key in recipe.operands})
    for chosen in [variables, *([each] for each in variables)]:
        yield partial(_plain_dtypes, recipe, chosen)


def _plain_dtypes(recipe: Recipe, variables: list[str]) -> Recipe:
    for key, operand in recipe.operands.items():
        formal = recipe.formal(key)
        if formal.variable in variables:
            recipe = recipe.with_value(key, operand.value.astype(formal.dtypes[0]))
    return recipe


def _dimensions(recipe: Recipe) -> Iterator[Step]:
    shapes = shapes_of(recipe)
    places = [(key, axis) for key, shape in shapes.items() for axis in range(len(shape))]
    for stage in ("drop", "one", "half", "less"):
        for key, axis in places:
            size = shapes[key][axis]
            new = {"drop": None, "one": 1, "half": (size + 1) // 2, "less": size - 1}[stage]
            if size not in LENGTHS and (new is None or 0 < new < size):
                for group in _groups(shapes, key, axis):
                    yield partial(_cropped, recipe, group, new)
                    yield partial(_cropped_and_refitted, recipe, group, new)


def _groups(shapes: dict[str, tuple[int, ...]], key: str, axis: int) -> list[dict[str, list[int]]]:
    """Sets of dimensions that may have to change together with this one."""
    size, back = shapes[key][axis], len(shapes[key]) - axis
    equal = {
        other: [i for i, n in enumerate(shape) if n == size] for other, shape in shapes.items()
    }
    ways = [
        {other: [i for i in equal[other] if i == len(shapes[other]) - back] for other in shapes},
        {other: [i for i in equal[other] if i == axis] for other in shapes},
        equal,
        {key: [axis]},
    ]
    groups = [{other: axes for other, axes in way.items() if axes} for way in ways]
    # A group is tried from its first member only.
    groups = [each for each in groups if next(iter(each)) == key and each[key][0] == axis]
    return [each for place, each in enumerate(groups) if each not in groups[:place]]


def _cropped(recipe: Recipe, group: dict[str, list[int]], size: int | None) -> Recipe:
    """A size of None removes the dimensions."""
    for key, axes in group.items():
        operand = recipe.operands[key]
        cut = 0 if size is None else slice(size)
        index = tuple(cut if i in axes else slice(None) for i in range(operand.value.ndim))
        symbolic = operand.symbolic
        if operand.origin in FROM_SHAPE:
            if size is None:
                raise ValueError("a shape has one dimension")
            symbolic = tuple(each for each in symbolic if each < size)
        elif size is None:
            symbolic = tuple(i - sum(j < i for j in axes) for i in symbolic if i not in axes)
        value = np.array(operand.value[index])
        if formula_of(operand.value):
            value = long_values(value.shape, value.dtype, *operand.value.ravel()[-2:].tolist())
        recipe = recipe.changing(key, value=value, symbolic=symbolic)
    return recipe


def _cropped_and_refitted(recipe: Recipe, group: dict[str, list[int]], size: int | None) -> Recipe:
    if any(each.origin in FROM_SHAPE or each.symbolic for each in recipe.operands.values()):
        raise ValueError("new arguments may not suit where the old ones came from")
    new, rng = _cropped(recipe, group, size), Random(0)
    if size is None:
        return refitted(recipe, new, rng)
    return followed(recipe, new, rng) if recipe.first in group else with_constraints(new, rng)


def _values(recipe: Recipe) -> Iterator[Step]:
    keys = _counted_keys(recipe)
    for is_signed in (False, True):
        for chosen in [keys, *([key] for key in keys if len(data_keys(recipe)) > 1)]:
            yield partial(_counted, recipe, chosen, is_signed, chosen == keys)


def _counted_keys(recipe: Recipe) -> list[str]:
    """The operands whose values may be replaced by counting. A long one keeps its formula."""
    operands = {key: recipe.operands[key] for key in free_keys(recipe)}
    return [
        k for k, e in operands.items() if e.origin not in FROM_SHAPE and not formula_of(e.value)
    ]


def _counted(recipe: Recipe, keys: list[str], is_signed: bool, is_all: bool) -> Recipe:
    """With the values 1, 2, 3... or 1, -2, 3..."""
    for key in keys:
        old = recipe.operands[key].value
        numbers = np.arange(old.size) % 100 + 1
        if is_signed and old.dtype.kind in "fi":
            numbers[1::2] *= -1
        if old.dtype.kind != "b":
            recipe = recipe.with_value(key, numbers.reshape(old.shape).astype(old.dtype))
    return recipe._replace(values="") if is_all else recipe
