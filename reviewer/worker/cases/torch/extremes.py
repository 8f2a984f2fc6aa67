"""Offer a call with large integers, extreme floats or bools."""

from __future__ import annotations

from random import Random
from typing import Any, Iterator

import numpy as np

from ..magnitudes import INTEGER_BITS, past_bits
from . import contexts
from .conditioning import large_numbers
from .operands import data, with_dtype
from .recipe import Operand, Recipe, Text
from .steps import is_valid
from .values import magnified, redrawn

# Numbers that become elements of the result, or that its elements are combined with.
_ELEMENTS = ("other", "value", "fill_value", "number", "min", "max", "min_val", "max_val")
# These count or repeat, so a large one asks for endless work.
_COUNTS = ("exponent", "p", "ord", "correction", "start", "end", "step", "size")
_RANGE = ("start", "end")


def bools(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """Bools for every operand, with and without its numbers, and then for the first alone."""
    cast = _typed(recipe, random, "bool")
    if cast is None:
        return
    numbers = [name for name in _ELEMENTS if type(cast.call.arguments.get(name)) in (int, float)]
    both = [cast.passing(dict.fromkeys(numbers, True)), cast] if numbers else [cast]
    yield from random.sample(both, len(both))
    for first in data(recipe)[:1] if len(data(recipe)) > 1 else ():
        yield recipe.replacing(first, redrawn(first, random, dtype="bool"))


def styled(recipe: Recipe, random: Random, style: str) -> Iterator[Recipe]:
    for _ in range(2):
        yield from _magnified(recipe, random, style)
        # Try other values, as a few may lie on a discontinuity by chance.
        recipe = recipe.mapping(lambda each: redrawn(each, random))


def large_integers(
    recipe: Recipe, random: Random, dtype: str = "int64", is_constant: bool = False
) -> Iterator[Recipe]:
    cast = _typed(recipe, random, dtype) if data(recipe) else None
    if cast is None or not is_valid(cast):
        return
    for bits in INTEGER_BITS:
        for large in _magnified(cast, random, bits, is_constant):
            if not is_constant:
                yield large
                continue
            last = [each for each in large.operands if each.magnitude][-1]
            held = contexts.with_origin(large, [last], random.choice(contexts.CONSTANTS))
            if any(each.magnitude and not each.is_input for each in held.operands):
                yield held


def large_number(recipe: Recipe, random: Random, dtype: str = "int64") -> Iterator[Recipe]:
    """A Python integer among the arguments, with operands as large if that is valid."""
    choices = _number_names(recipe)
    if not choices:
        return
    names = random.choice(choices)
    passed = recipe.call.arguments
    small = {name: _whole(passed.get(name), random) for name in names}
    if names == _RANGE:
        small = {"start": 1, "end": random.randint(5, 9)}
    recipe = recipe.passing(small)
    cast = _typed(recipe, random, dtype) or recipe
    cast = cast if is_valid(cast) else recipe
    if not is_valid(cast):
        return
    # Skip 53 bits for a range, whose length PyTorch computes in float64.
    for bits in INTEGER_BITS[names == _RANGE :]:
        numbers = {name: past_bits(random, np.array(e), bits).item() for name, e in small.items()}
        large = cast.passing(numbers)
        for each in _magnified(large, random, bits):
            yield _with_neighbours(each, numbers[names[0]])
            yield each
        yield large


def _with_neighbours(recipe: Recipe, number: int) -> Recipe:
    """Put integers next to `number` in the data, to show a comparison that rounds."""
    first = data(recipe)[0]
    if "int" not in first.dtype or not first.magnitude:
        return recipe
    values = first.values.copy()
    values.flat[:2] = number - 2, number + 2
    return recipe.replacing(first, first._replace(values=values))


def with_small_numbers(recipe: Recipe) -> Recipe:
    """Undoes `large_number`, and gives a finite number for one that is not."""
    step = 2 ** min(INTEGER_BITS)
    small = {name: e % (step if e > 0 else -step) for name, e in large_numbers(recipe).items()}
    fills = [name for name in contexts.FILLS if type(recipe.call.arguments.get(name)) is float]
    endless = [name for name in fills if not np.isfinite(recipe.call.arguments[name])]
    return recipe.passing({**small, **dict.fromkeys(endless, 2)})


def is_far_range(recipe: Recipe) -> bool:
    return set(_RANGE) <= set(large_numbers(recipe))


def _number_names(recipe: Recipe) -> list[tuple[str, ...]]:
    """The groups of arguments that may be made large.

    A range's ends move together, to keep it short.
    """
    parameters = recipe.call.parameters
    found: list[tuple[str, ...]] = [(e.name,) for e in parameters if e.name in _ELEMENTS]
    scalars = [each.name for each in parameters if each.kind == "scalar"]
    if set(_RANGE) <= set(scalars):
        found.append(_RANGE)
    return found or [(name,) for name in scalars if name not in _COUNTS]


def _whole(value: Any, random: Random) -> int:
    return value if type(value) is int and 0 < abs(value) < 10 else random.choice([1, 3, 5, -3])


def _typed(recipe: Recipe, random: Random, dtype: str) -> Recipe | None:
    """The recipe with this dtype for its operands, or else for its result.

    None if it has neither.
    """
    is_integer = "int" in dtype
    if is_integer:
        scalars = [
            e.name for e in recipe.call.parameters if e.kind == "scalar" or e.name in _ELEMENTS
        ]
        passed = recipe.call.arguments
        floats = [e for e in scalars if type(passed.get(e)) is float and np.isfinite(passed[e])]
        recipe = recipe.passing({name: round(passed[name]) or 1 for name in floats})
    if not data(recipe):
        has_dtype = any(each.name == "dtype" for each in recipe.call.parameters)
        return recipe.passing({"dtype": Text(f"torch.{dtype}")}) if has_dtype else None
    cast = with_dtype(recipe, random, dtype)
    # Positive integers are safe divisors.
    return (
        with_dtype(recipe, random, dtype, "positive") if is_integer and not is_valid(cast) else cast
    )


def _magnified(
    recipe: Recipe, random: Random, magnitude: int | str, prefers_last: bool = False
) -> Iterator[Recipe]:
    """Magnify all the operands that share the first's range, and then one of them alone."""
    found = [each for each in data(recipe) if each.spread == data(recipe)[0].spread]
    groups = [found, found[-1:] if prefers_last else found[:1]] if len(found) > 1 else [found]
    for group in groups:

        def magnify(operand: Operand, group: list[Operand] = group) -> Operand:
            is_chosen = any(operand is each for each in group) and not operand.magnitude
            return magnified(operand, random, magnitude) if is_chosen else operand

        large = recipe.mapping(magnify)
        if any(each.magnitude for each in large.operands):
            yield large
