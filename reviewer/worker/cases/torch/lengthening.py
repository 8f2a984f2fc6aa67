"""Offer a call with one long axis, and with its indices and positions at the far end."""

from __future__ import annotations

from functools import partial
from itertools import islice
from random import Random
from typing import Any, Callable, Iterator

import numpy as np

from ..case import NoOracle
from ..long_axes import FAR_END, LENGTHS, MAX_LONG_ELEMENTS
from . import oracle
from .arguments import AXES, EXTENTS, PLACES, is_unchecked
from .operands import SIZES, data, is_near_end, reshaped
from .recipe import Operand, Recipe, leaves
from .seeds import DECOMPOSED

_SHORTEST = LENGTHS[0]
# The most elements that the other axes can have together.
_ROOM = MAX_LONG_ELEMENTS // LENGTHS[-1]
_MAX_TRIED = 40


def long_axis(recipe: Recipe, random: Random, length: int) -> Iterator[Recipe]:
    """Lengthen an operand, or else the result. Calls that index the far end come first."""
    if not _can_be_long(recipe):
        return
    stretched = [*_long_operands(recipe, random, length)]
    extents = [*_long_extents(recipe, random)]
    reaching = (far for each in (*stretched, *extents) for far in _reaching(each, random))
    yield from _at_length([reaching, iter(stretched + extents)], length, random)


def long_result(recipe: Recipe, random: Random, length: int) -> Iterator[Recipe]:
    """Lengthen the result, through an argument that gives a length."""
    if _can_be_long(recipe):
        yield from _at_length([_long_extents(recipe, random)], length, random)


def with_length(recipe: Recipe, length: int, random: Random) -> Recipe:
    """Change the long axis's length, and keep the indices near its end there."""
    old = recipe.length

    def moved(value: Any) -> Any:
        if isinstance(value, list):
            return [moved(each) for each in value]
        if isinstance(value, Operand) and value.role == "index":
            places = value.values.astype("int64")
            values = np.where(is_near_end(places, old), places - old + length, places)
            return value._replace(values=np.array(values, value.dtype))
        return value - old + length if type(value) is int and is_near_end(value, old) else value

    recipe = recipe.passing({name: moved(each) for name, each in recipe.call.arguments.items()})
    # Set the length first, or reshaping would wrap the moved indices as out of range.
    recipe = recipe._replace(length=length)
    resized = reshaped(recipe, random, lambda shape: [length if e == old else e for e in shape])
    return resized._replace(length=length if length in LENGTHS else 0)


def _can_be_long(recipe: Recipe) -> bool:
    """A recurrent layer is unrolled, and so are some decompositions."""
    is_unrolled = "hidden_size" in recipe.call.arguments or DECOMPOSED in recipe.options
    # Far along an axis, which element a fractional scale picks depends on rounding.
    passed = recipe.call.arguments
    scales = leaves([passed[name] for name in passed if name.startswith(("scale_f", "scales"))])
    is_rounded = any(type(each) is float and each % 1 for each in scales)
    return not (is_unrolled or is_rounded or recipe.growth or recipe.like)


def _at_length(stages: list[Iterator[Recipe]], length: int, random: Random) -> Iterator[Recipe]:
    """Try each at the shortest length first, which shows if its result would be too large."""
    for stage in stages:
        for recipe in islice(stage, _MAX_TRIED):
            try:
                largest = max(each.size for each in oracle.run(recipe).expected)
            except NoOracle:
                continue
            largest = max(largest, *(each.values.size for each in recipe.operands), 0)
            # Skip it if nothing became long, as when a bound lies past the end. A module may hold
            # the long axis in its weights.
            if largest < _SHORTEST // 2 and recipe.call.form != "module":
                continue
            if length == _SHORTEST:
                yield recipe
            elif largest * length <= MAX_LONG_ELEMENTS * _SHORTEST:
                yield with_length(recipe, length, random)


def _long_operands(recipe: Recipe, random: Random, length: int) -> Iterator[Recipe]:
    """Lengthen each axis of the first operand in turn, starting with those that the call names."""
    first = next((each for each in data(recipe) if each.shape and each.values.size), None)
    if first is None:
        return
    passed, rank = recipe.call.arguments, len(first.shape)
    named = leaves([passed[name] for name in passed if AXES.match(name)])
    axes = [each % rank for each in named if type(each) is int]
    for axis in dict.fromkeys([*axes, *random.sample(range(rank), rank)]):
        # The other axes stay as they are if there is room. Otherwise all but one become 1.
        shapes = [list(first.shape)] if length == _SHORTEST else []
        others = [at for at in range(rank) if at != axis]
        for kept in [*random.sample(others, len(others))[:1], axis]:
            shapes.append([min(e, _ROOM if at == kept else 1) for at, e in enumerate(first.shape)])
        for shape in shapes[:2]:
            shape[axis] = _SHORTEST
            for stretched in _stretched(recipe, random, first, shape):
                if _keeps_fixed_operands(recipe, stretched):
                    yield from _with_fitting_sizes(stretched._replace(length=_SHORTEST))


def _stretched(
    recipe: Recipe, random: Random, first: Operand, sizes: list[int]
) -> Iterator[Recipe]:
    """Reshape the others to match: from the last axis, by equal sizes, or keeping them short."""
    new_sizes = dict(sorted(zip(first.shape, sizes)))

    def from_end(shape: tuple[int, ...]) -> list[int]:
        axes = enumerate(shape, len(sizes) - len(shape))
        return [
            size if at < 0 else sizes[at] if size == first.shape[at] else min(size, sizes[at])
            for at, size in axes
        ]

    def by_size(shape: tuple[int, ...]) -> list[int]:
        return [new_sizes.get(size, min(size, _ROOM)) for size in shape]

    def short(shape: tuple[int, ...]) -> list[int]:
        return [1 if size == _SHORTEST else size for size in from_end(shape)]

    def fits(new_shape: Callable[[tuple[int, ...]], list[int]]) -> bool:
        return all(np.prod(new_shape(e.shape)) <= MAX_LONG_ELEMENTS for e in recipe.operands)

    has_others = len(recipe.operands) > 1
    aligned = fits(from_end) and not is_unchecked(recipe) and reshaped(recipe, random, from_end)
    if aligned:
        yield aligned
    if fits(by_size) and (has_others or not aligned):
        yield reshaped(recipe, random, by_size)
    if aligned and has_others:
        place = next(at for at, each in enumerate(recipe.operands) if each is first)
        for others in (reshaped(recipe, random, short), recipe):
            yield others.replacing(others.operands[place], aligned.operands[place])


def _keeps_fixed_operands(old: Recipe, new: Recipe) -> bool:
    """Whether no fixed operand grew. Its values obey a rule that repeating them would break."""
    pairs = zip(old.operands, new.operands)
    return all(b.values.size <= a.values.size for a, b in pairs if a.role == "fixed")


def _with_fitting_sizes(recipe: Recipe) -> Iterator[Recipe]:
    """The recipe, and then with each shape argument replaced by one that fits any long operand."""
    yield recipe
    passed = recipe.call.arguments
    for name in passed:
        if SIZES.fullmatch(name) and isinstance(passed[name], list):
            yield recipe.passing({name: [-1, _SHORTEST]})


def _long_extents(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """Each argument that gives a length, with the operands as they are and then smaller."""
    passed = recipe.call.arguments
    names = [name for name in passed if EXTENTS.fullmatch(name)]
    for name in random.sample(names, len(names)):
        value = passed[name]
        if isinstance(value, list) and value and all(type(each) is int for each in value):
            at = random.randrange(len(value))
            value = [_SHORTEST if place == at else min(e, 1) for place, e in enumerate(value)]
        elif type(value) in (int, float):
            value = _SHORTEST
        else:
            continue
        others = {e: min(passed[e], _ROOM) for e in names if type(passed[e]) is int}
        if name == "end" and "step" in passed:
            others["step"] = 1
        for most in (_SHORTEST, 2, 1) if recipe.operands else (_SHORTEST,):
            small = reshaped(recipe, random, partial(_clipped, most=most))
            yield small.passing({**others, name: value})._replace(length=_SHORTEST)


def _clipped(shape: tuple[int, ...], most: int) -> list[int]:
    return [min(size, most) for size in shape]


def _reaching(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """Move indices to the far end: each index operand, then all position arguments, then each."""
    for each in recipe.operands:
        if each.role == "index" and 0 < each.values.size < _SHORTEST:
            values = _SHORTEST - 1 - each.values.astype("int64") % (FAR_END - 1)
            yield recipe.replacing(each, each._replace(values=np.array(values, "int64")))
    places: dict[str, Any] = {}
    for parameter in recipe.call.parameters:
        old = recipe.call.arguments.get(parameter.name)
        is_place = PLACES.fullmatch(parameter.name) and parameter.kind in ("int", "ints")
        if is_place and recipe.operands:
            place = _SHORTEST - (FAR_END - 2 if parameter.name == "start" else 2)
            places[parameter.name] = [place] * len(old) if isinstance(old, list) else place
    if len(places) > 1:
        yield recipe.passing(places)
    for name in random.sample(list(places), len(places)):
        near = {other: 1 for other in places if type(recipe.call.arguments.get(other)) is int}
        yield recipe.passing({**near, name: places[name]})
