"""Recipes that are one step plainer than a given one. Some of them are invalid."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Any, Iterator

import numpy as np

from . import operands
from .arguments import is_unchecked
from .describing import is_plain
from .oracle import SHAPE_ONLY
from .recipe import Operand, Recipe, Text
from .spellings import spellings


def candidates(recipe: Recipe) -> Iterator[Recipe]:
    """The largest step first."""
    yield from _without_context(recipe)
    yield from _without_arguments(recipe)
    yield operands.with_dtype(recipe, Random(0), "float32")
    if not recipe.growth:
        yield from _of_lower_rank(recipe)
    yield from _smaller(recipe)
    yield from _with_smaller_numbers(recipe)
    yield from (recipe._replace(call=call) for call in spellings(recipe))
    for signs in ((1, -1), (1,)):
        yield recipe.mapping(partial(_whole, signs=signs))
    for each in recipe.operands:
        yield recipe.replacing(each, _whole(each, (1,)))


def _without_context(recipe: Recipe) -> Iterator[Recipe]:
    for option in sorted(recipe.options):
        # Another overload gives the operator only when it is decomposed.
        if recipe.traced in ("", recipe.operator) or "decomposition" not in option:
            yield recipe._replace(options=recipe.options - {option})
    yield recipe._replace(is_in_cond=False)
    if recipe.consumer != SHAPE_ONLY:
        yield recipe._replace(consumer="")
    yield recipe._replace(uses_dynamo=False)
    yield recipe._replace(derived=None)
    if recipe.route == "fx" or "x.shape[0]" not in recipe.call.callee:
        yield _static(recipe)
    yield recipe._replace(in_place="result")
    call = recipe.call
    yield recipe._replace(
        call=call._replace(positional=None, is_unpacked=False, has_numpy_names=False)
    )
    for each in recipe.operands:
        if each.origin != "item" and (call.form != "module" or each.origin != "literal"):
            yield recipe.replacing(each, each._replace(origin="input"))


def _static(recipe: Recipe) -> Recipe:
    def fold(value: Any) -> Any:
        if isinstance(value, list):
            return [fold(each) for each in value]
        if isinstance(value, Text) and value.source.startswith("like.") and recipe.like:
            return recipe.like.shape[0]
        return value

    folded = recipe.passing({name: fold(value) for name, value in recipe.call.arguments.items()})
    static = folded.mapping(lambda each: each._replace(symbolic=()))
    return static._replace(growth=0, derived=None, like=None)


def _without_arguments(recipe: Recipe) -> Iterator[Recipe]:
    call = recipe.call
    names = [e.name for e in call.parameters if not e.is_required and e.name in call.arguments]
    if len(names) > 1:
        yield recipe._replace(call=call.without(*names))
    for name in reversed(names):
        yield recipe._replace(call=call.without(name))
    for each in call.parameters:
        value = call.arguments.get(each.name)
        if each.takes_none and isinstance(value, Operand):
            yield recipe.passing({each.name: None})
        if each.name == "tensors" and isinstance(value, list) and len(value) > 1:
            yield recipe.passing({each.name: value[:-1]})


def _of_lower_rank(recipe: Recipe) -> Iterator[Recipe]:
    if is_unchecked(recipe):
        return
    rank = max((len(each.shape) for each in recipe.operands), default=0)
    for axis in range(rank if rank > 1 else 0):

        def drop(shape: tuple[int, ...], axis: int = axis) -> tuple[int, ...]:
            return shape[:axis] + shape[axis + 1 :] if len(shape) == rank else shape

        yield operands.reshaped(recipe, Random(0), drop)


def _smaller(recipe: Recipe) -> Iterator[Recipe]:
    """A dimension is cut wherever its size occurs, or at one distance from the last axis."""
    places = {(size, at - len(x.shape)) for x in recipe.operands for at, size in enumerate(x.shape)}
    symbolic = {each.shape[at] for each in recipe.operands for at in each.symbolic}
    for old, axis in sorted(places, reverse=True):
        if old in symbolic and recipe.derived:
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
        if type(value) is int and value not in (0, 1) and not is_unchecked(recipe):
            yield recipe.passing({name: 1})
            yield recipe.passing({name: 2})


def _whole(operand: Operand, signs: tuple[int, ...]) -> Operand:
    if operand.role != "data" or is_plain(operand) or operand.values.size > 100:
        return operand
    count = operand.values.size
    values = np.arange(1, count + 1) * np.resize(signs if operand.dtype[0] != "u" else 1, count)
    return operand._replace(values=values.reshape(operand.shape).astype(operand.dtype))
