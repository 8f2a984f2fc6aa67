"""Recipes that are one step plainer than a given one. Some of them are invalid."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Iterator

import numpy as np

from ..long_axes import FAR_END, LENGTHS
from . import computed_sizes, operands
from .arguments import departures, is_unchecked, plainest
from .describing import is_plain
from .extremes import is_far_range, with_small_numbers
from .features import is_built_in
from .lengthening import with_length
from .oracle import SHAPE_ONLY
from .recipe import Operand, Recipe
from .spellings import spellings
from .values import redrawn


def candidates(recipe: Recipe) -> Iterator[Recipe]:
    """First the steps that remove a feature, as they tell bugs apart. Then the largest first."""
    yield from _without_neighbours(recipe)
    yield from _without_context(recipe)
    yield from _with_plain_operands(recipe)
    yield from _without_departures(recipe)
    yield from _with_less_detail(recipe)
    if not recipe.growth:
        yield from _of_lower_rank(recipe)
    yield from _smaller(recipe)
    yield from _with_smaller_numbers(recipe)
    yield from (recipe._replace(call=call) for call in spellings(recipe))
    for signs in ((1, -1), (1,)):
        yield recipe.mapping(partial(_whole, signs=signs))
    for each in recipe.operands:
        yield recipe.replacing(each, _whole(each, (1,)))


def _without_neighbours(recipe: Recipe) -> Iterator[Recipe]:
    if recipe.twin:
        yield from (recipe._replace(call=call, twin=None) for call in recipe.calls)
    yield recipe._replace(returns_operands=False)
    if recipe.consumer != SHAPE_ONLY:
        yield recipe._replace(consumer="")


def _without_context(recipe: Recipe) -> Iterator[Recipe]:
    for option in sorted(recipe.options):
        # Another overload gives the operator only when it is decomposed.
        if recipe.traced in ("", recipe.operator) or "decomposition" not in option:
            yield recipe._replace(options=recipe.options - {option})
    yield recipe._replace(is_in_cond=False)
    yield recipe._replace(uses_dynamo=False)
    if recipe.route == "fx" or "x.shape[0]" not in recipe.call.callee:
        folded = computed_sizes.folded(recipe)
        yield _static(folded)
        if recipe.growth and folded is not recipe:
            yield folded
            yield _static(recipe)
    yield recipe._replace(in_place="result")
    yield recipe.mapping(partial(_as_input, recipe))


def _static(recipe: Recipe) -> Recipe:
    def fixed(operand: Operand) -> Operand:
        return operand._replace(symbolic=())

    like = recipe.like and fixed(recipe.like)
    return recipe.mapping(fixed)._replace(growth=0, derived=None, like=like)


def _as_input(recipe: Recipe, operand: Operand) -> Operand:
    return (
        operand
        if operand.origin == "item" or is_built_in(recipe, operand)
        else operand._replace(origin="input")
    )


def _with_plain_operands(recipe: Recipe) -> Iterator[Recipe]:
    """Without long or empty axes, extreme values and other dtypes."""
    random = Random(0)
    for length in (FAR_END, *LENGTHS):
        if length < recipe.length:
            yield with_length(recipe, length, random)
    if not all(each.values.size for each in recipe.operands):
        yield operands.reshaped(recipe, random, lambda shape: [size or 2 for size in shape])
    yield with_small_numbers(recipe).mapping(partial(_ordinary, random=random))
    yield operands.with_dtype(recipe, random, "float32")
    if any(each.dtype == "bool" for each in operands.data(recipe)):
        yield operands.with_dtype(recipe, random, "int64")


def _ordinary(operand: Operand, random: Random) -> Operand:
    is_extreme = operand.magnitude or not np.isfinite(operand.values).all()
    return redrawn(operand._replace(magnitude=0), random) if is_extreme else operand


def _without_departures(recipe: Recipe) -> Iterator[Recipe]:
    call = recipe.call
    found = departures(call)
    names = [e.name for e in call.parameters if not e.is_required and e.name in call.arguments]
    if len(names) > 1:
        yield recipe._replace(call=call.without(*names))
    for each in reversed(found):
        plain = call.passing({each.name: plainest(each, None)})
        yield recipe._replace(call=plain if each.is_required else call.without(each.name))


def _with_less_detail(recipe: Recipe) -> Iterator[Recipe]:
    call, twin = recipe.call, recipe.twin
    yield recipe._replace(derived=None)
    yield computed_sizes.without_arithmetic(recipe)
    if twin:
        yield recipe._replace(twin=twin._replace(has_own_input=False))
        yield recipe._replace(twin=twin._replace(arguments={}, omitted=(), is_first=False))
    yield recipe._replace(
        call=call._replace(positional=None, is_unpacked=False, has_numpy_names=False)
    )
    if len(recipe.operands) > 1:
        yield from (recipe.replacing(each, _as_input(recipe, each)) for each in recipe.operands)
    departing = departures(call)
    for each in reversed(call.parameters):
        value = call.arguments.get(each.name)
        if not each.is_required and each not in departing:
            yield recipe._replace(call=call.without(each.name))
        if each.name == "tensors" and isinstance(value, list) and len(value) > 1:
            yield recipe.passing({each.name: value[:-1]})


def _of_lower_rank(recipe: Recipe) -> Iterator[Recipe]:
    if is_unchecked(recipe):
        return
    rank = max((len(each.shape) for each in recipe.operands), default=0)
    highest = [each for each in recipe.operands if len(each.shape) == rank]
    for axis in range(rank if rank > 1 else 0):

        def drop(shape: tuple[int, ...], axis: int = axis) -> tuple[int, ...]:
            return shape[:axis] + shape[axis + 1 :] if len(shape) == rank else shape

        if all(each.shape[axis] != recipe.length or not recipe.length for each in highest):
            yield operands.reshaped(recipe, Random(0), drop)


def _smaller(recipe: Recipe) -> Iterator[Recipe]:
    """Shrink a dimension: wherever its size occurs, or at one position from the last axis."""
    places = {(size, at - len(x.shape)) for x in recipe.operands for at, size in enumerate(x.shape)}
    symbolic = {each.shape[at] for each in recipe.operands for at in each.symbolic}
    for old, axis in sorted(places, reverse=True):
        if old == recipe.length or (old in symbolic and recipe.derived):
            continue
        lowest = 2 if old in symbolic else 1
        for new in sorted({size for size in (1, 2, old // 2, old - 1) if lowest <= size < old}):
            yield _cut(recipe, old, new, None)
            is_repeated = sum(size == old for size, _ in places) > 1
            if is_repeated and old not in symbolic and not is_unchecked(recipe):
                yield _cut(recipe, old, new, axis)


def _cut(recipe: Recipe, old: int, new: int, axis: int | None) -> Recipe:
    def new_shape(shape: tuple[int, ...]) -> list[int]:
        axes = enumerate(shape, -len(shape))
        return [new if size == old and axis in (None, at) else size for at, size in axes]

    return operands.reshaped(recipe, Random(0), new_shape)


def _with_smaller_numbers(recipe: Recipe) -> Iterator[Recipe]:
    for name, value in recipe.call.arguments.items():
        is_free = type(value) is int and not operands.is_near_end(value, recipe.length)
        # Moving one end of a range that lies far from zero would make it vast.
        if (
            is_free
            and value not in (0, 1)
            and not is_unchecked(recipe)
            and not is_far_range(recipe)
        ):
            yield recipe.passing({name: 1})
            yield recipe.passing({name: 2})


def _whole(operand: Operand, signs: tuple[int, ...]) -> Operand:
    if operand.role != "data" or is_plain(operand) or operand.values.size > 100:
        return operand
    count = operand.values.size
    values = np.arange(1, count + 1) * np.resize(signs if operand.dtype[0] != "u" else 1, count)
    return operand._replace(values=values.reshape(operand.shape).astype(operand.dtype), magnitude=0)
