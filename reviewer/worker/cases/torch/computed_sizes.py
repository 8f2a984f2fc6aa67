"""Offer a call in which a size among the arguments is computed from another input's shape."""

from __future__ import annotations

from random import Random
from typing import Any, Callable, Iterator

import torch

from .arguments import EXTENTS, PLACES
from .contexts import FILLS
from .recipe import Operand, Recipe, Text, has_operand
from .text import inputs
from .values import new_operand

_LENGTHS = ("like.shape[0]", "like.size(0)", "like.shape[-1]")
# Expressions of a size, each with its inverse: the length of `like` that gives a wanted size.
_ARITHMETIC: dict[str, Callable[[int], int]] = {
    "{} - 1": lambda size: size + 1,
    "{} + 1": lambda size: size - 1,
    "{} // 2": lambda size: size * 2,
    "{} * 2": lambda size: size // 2 * (size % 2 == 0),
}
_LARGEST = 50


def computed_size(recipe: Recipe, random: Random, turn: int, is_symbolic: bool) -> Iterator[Recipe]:
    """Compute a size from a shape. `turn` cycles through the arguments, then adds arithmetic."""
    names = _size_names(recipe)
    if not names or recipe.growth or recipe.like or recipe.call.form == "module":
        return
    name = names[turn % len(names)]
    # Tracing records a function without tensors once it is given a traced size.
    recipe = recipe._replace(uses_dynamo=False)
    old = recipe.call.arguments.get(name)
    items: list[Any] = old if isinstance(old, list) else [old]
    for at in random.sample(range(len(items)), len(items)):
        is_usable = type(items[at]) is int and 1 < items[at] < _LARGEST
        for size in dict.fromkeys([items[at], 2, 4] if is_usable else [2, 4]):
            forms = [each for each in _ARITHMETIC if _ARITHMETIC[each](size) > 1]
            form = random.choice(forms) if turn >= len(names) else "{}"
            length = _ARITHMETIC.get(form, int)(size)
            text = Text(form.format(random.choice(_LENGTHS)))
            value = [*items[:at], text, *items[at + 1 :]] if isinstance(old, list) else text
            computed = recipe.passing({name: value})._replace(like=new_operand(length))
            yield from _growing(computed, random) if is_symbolic else [computed]


def is_computed(value: Any) -> bool:
    return isinstance(value, Text) and not value.source.startswith("torch.")


def folded(recipe: Recipe) -> Recipe:
    """With a number for each computed size. It is the same recipe if it has none."""
    numbers = _mapping_sizes(recipe, lambda text: _size(recipe, text))
    if numbers is recipe:
        return recipe
    growth = recipe.growth * any(each.symbolic for each in recipe.operands)
    uses_dynamo = recipe.uses_dynamo or (recipe.route == "fx" and not recipe.operands)
    return numbers._replace(like=None, growth=growth, uses_dynamo=uses_dynamo)


def without_arithmetic(recipe: Recipe) -> Recipe:
    if recipe.like is None:
        return recipe
    sizes = []

    def plain(text: Text) -> Text:
        sizes.append(_size(recipe, text))
        return Text(_LENGTHS[0])

    changed = _mapping_sizes(recipe, plain)
    like = recipe.like._replace(values=new_operand(*sizes[:1] or recipe.like.shape).values)
    return changed._replace(like=like)


def _size_names(recipe: Recipe) -> list[str]:
    passed = recipe.call.arguments
    sizes, numbers = [], []
    for each in recipe.call.parameters:
        value = passed.get(each.name)
        if EXTENTS.fullmatch(each.name) or PLACES.fullmatch(each.name):
            is_given = isinstance(value, list) or each.kind in ("int", "scalar")
            # Most functions that take a scalar tensor there take a number too.
            is_scalar = isinstance(value, Operand) and not value.shape
            if is_scalar or (is_given and not has_operand(value)):
                sizes.append(each.name)
        elif each.name == "other" or (each.name in FILLS and not has_operand(value)):
            numbers.append(each.name)
    return sizes + numbers


def _growing(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """Make the length of `like` symbolic: alone, and then with each input's axis of that length."""
    assert recipe.like
    (length,) = recipe.like.shape

    def mark(operand: Operand) -> Operand:
        has_axis = operand.is_input and length in operand.shape
        return operand._replace(symbolic=(operand.shape.index(length),)) if has_axis else operand

    alone = recipe._replace(like=mark(recipe.like), growth=random.randint(1, 2))
    yield alone
    together = alone.mapping(mark)
    if any(each.symbolic for each in together.operands):
        yield together


def _size(recipe: Recipe, text: Text) -> int:
    tensors = {name: torch.empty(each.shape) for name, each in inputs(recipe).items()}
    return int(eval(text.source, tensors))


def _mapping_sizes(recipe: Recipe, change: Callable[[Text], Any]) -> Recipe:
    changes = {}
    for name, value in recipe.call.arguments.items():
        items = value if isinstance(value, list) else [value]
        if any(map(is_computed, items)):
            new = [change(each) if is_computed(each) else each for each in items]
            changes[name] = new if isinstance(value, list) else new[0]
    return recipe.passing(changes) if changes else recipe
