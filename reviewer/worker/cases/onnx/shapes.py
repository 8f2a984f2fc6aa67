"""Variations of the operands' shapes."""

from __future__ import annotations

from random import Random

from .operands import data_keys, followed, refitted, reshaped, with_constraints
from .parameters import SHAPE_DEPENDENT
from .recipe import Recipe
from .values import count

USUAL_ELEMENTS = 200


def shapes_of(recipe: Recipe) -> dict[str, tuple[int, ...]]:
    return {key: recipe.operands[key].value.shape for key in data_keys(recipe)}


def with_sizes(recipe: Recipe, rng: Random, sizes: dict[int, int]) -> Recipe:
    """Replace sizes wherever they occur, so that dimensions which were equal stay so."""
    shapes = {key: [sizes.get(n, n) for n in shape] for key, shape in shapes_of(recipe).items()}
    return reshaped(recipe, rng, dict(shapes))


def shrunk(recipe: Recipe, rng: Random, refits: bool) -> Recipe:
    shapes = list(shapes_of(recipe).values())
    sizes = {size: size for shape in shapes for size in shape}
    while any(count([sizes[n] for n in shape]) > USUAL_ELEMENTS for shape in shapes):
        largest = max(sizes, key=lambda size: sizes[size])
        sizes[largest] = rng.randint(min(sizes[largest] // 2, 4), min(sizes[largest] - 1, 8))
    new = with_sizes(recipe, rng, sizes)
    return refitted(recipe, new, rng) if refits else new


def new_shape(recipe: Recipe, rng: Random) -> Recipe:
    """The same rank, with sizes that differ so that a wrong axis shows."""
    return with_first_shape(recipe, rng, _distinct_sizes(recipe, rng, recipe.rank))


def new_rank(recipe: Recipe, rng: Random) -> Recipe:
    rank = rng.choice([each for each in (0, 1, 1, 2, 3, 3, 4, 4, 5) if each != recipe.rank])
    return with_first_shape(recipe, rng, _distinct_sizes(recipe, rng, rank))


def with_first_shape(recipe: Recipe, rng: Random, shape: list[int]) -> Recipe:
    if data_keys(recipe)[0] != recipe.first:
        return recipe
    new = recipe.with_value(recipe.first, _first_value(recipe, rng, shape))
    if len(shape) == recipe.rank and rng.random() < 0.4:
        return followed(recipe, new, rng)
    return refitted(recipe, new, rng)


def _first_value(recipe: Recipe, rng: Random, shape: list[int]) -> object:
    return reshaped(recipe, rng, {recipe.first: shape}).operands[recipe.first].value


def new_size(recipe: Recipe, rng: Random) -> Recipe:
    return _with_dimensions(recipe, rng, rng.randint(2, 6))


def size_one(recipe: Recipe, rng: Random) -> Recipe:
    return _with_dimensions(recipe, rng, 1)


def size_zero(recipe: Recipe, rng: Random) -> Recipe:
    return _with_dimensions(recipe, rng, 0)


def broadcast(recipe: Recipe, rng: Random) -> Recipe:
    """Operands lose or gain leading dimensions, or have some of size 1."""
    shapes = shapes_of(recipe)
    if len(shapes) < 2:
        return recipe
    keys = rng.sample(list(shapes), 2) if rng.random() < 0.4 else [rng.choice(list(shapes)[1:])]
    for key in keys:
        shape = shapes[key] if rng.random() < 0.7 else recipe.shape
        way = rng.random()
        if way < 0.5:
            shape = shape[rng.randint(1, max(len(shape), 1)) :]
        elif way < 0.65:
            shape = (*rng.choices([1, 2, 3], k=rng.randint(1, 2)), *shape)
        if way > 0.3:
            shape = tuple(1 if rng.random() < 0.4 else size for size in shape)
        recipe = reshaped(recipe, rng, {key: shape})
    return with_constraints(recipe, rng)


def linked_dimensions(recipe: Recipe, rng: Random, key: str, axis: int) -> dict[str, list[int]]:
    """This dimension, and a guess at those of other operands that must stay equal to it."""
    shapes = shapes_of(recipe)
    size, back = shapes[key][axis], len(shapes[key]) - axis
    way = rng.choice(["front", "back", "any", "any", "all"])
    linked = {}
    for other, shape in shapes.items():
        equal = [i for i, each in enumerate(shape) if each == size]
        if way == "any":
            equal = rng.sample(equal, 1) if equal and rng.random() < 0.75 else []
        elif way != "all":
            equal = [i for i in equal if i == (axis if way == "front" else len(shape) - back)]
        linked[other] = [axis] if other == key and way != "all" else equal
    return linked


def _with_dimensions(recipe: Recipe, rng: Random, size: int) -> Recipe:
    shapes = shapes_of(recipe)
    key, axis = rng.choice([(key, i) for key, shape in shapes.items() for i in range(len(shape))])
    changed = {
        other: [size if i in axes else n for i, n in enumerate(shapes[other])]
        for other, axes in linked_dimensions(recipe, rng, key, axis).items()
        if axes
    }
    return _maybe_refitted(recipe, reshaped(recipe, rng, dict(changed)), rng)


def _maybe_refitted(old: Recipe, new: Recipe, rng: Random) -> Recipe:
    if rng.random() < 0.5 and any(map(new.has, SHAPE_DEPENDENT)):
        return refitted(old, new, rng)
    return with_constraints(new, rng)


def _distinct_sizes(recipe: Recipe, rng: Random, rank: int) -> list[int]:
    if recipe.schema.takes("kernel_shape") or recipe.schema.takes("scales"):
        # A small batch and few channels leave room for several windows.
        spatial = rng.sample(range(3, 9 - max(rank - 3, 0) * 3 // 2), max(rank - 2, 0))
        return [rng.randint(1, 2), rng.choice([1, 2, 2, 3, 4]), *spatial][-rank:][:rank]
    sizes = rng.sample([2, 3, 4, 5, 6][: 5 if rank < 4 else 4], min(rank, 4))
    if rank > 4:
        sizes.insert(rng.randrange(rank), 1)
    if recipe.operator == "Squeeze" and rank:
        for axis in rng.sample(range(rank), min(rank, 2)):
            sizes[axis] = 1
    return sizes
