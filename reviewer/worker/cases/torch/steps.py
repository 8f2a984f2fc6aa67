"""Apply a variation, and keep it only if PyTorch still accepts the call."""

from __future__ import annotations

from random import Random
from typing import Callable, Iterable, Iterator, List, Tuple

from ..case import Example, NoOracle
from . import oracle, text
from .contexts import is_consistent
from .recipe import Recipe

Variation = Callable[[Recipe, Random], Recipe]
# A hard variation offers recipes, the most revealing first. Many have no result to trust.
Offers = Callable[[Recipe, Random], Iterator[Recipe]]
Drawn = Tuple[Recipe, List[Example]]
_TRIES = 5


def apply(
    recipe: Recipe, variation: Variation, random: Random, tries: int = _TRIES
) -> Recipe | None:
    for _ in range(tries):
        varied = variation(recipe, random)
        if differs(recipe, varied) and is_valid(varied):
            return varied
    return None


def first_trusted(recipes: Iterable[Recipe]) -> Drawn | None:
    for recipe in recipes:
        try:
            return recipe, oracle.examples(recipe)
        except NoOracle:
            continue
    return None


def differs(old: Recipe, new: Recipe) -> bool:
    def identity(recipe: Recipe) -> object:
        values = [(each.values.tobytes(), each.shape, each.dtype) for each in recipe.operands]
        return text.model_text(recipe), values, recipe.options, recipe.growth, recipe.uses_dynamo

    # An inconsistent recipe counts as different, as `identity` cannot write it down.
    return new is not old and (not is_consistent(new) or identity(old) != identity(new))


def is_valid(recipe: Recipe) -> bool:
    try:
        example = oracle.run(recipe)
        if recipe.growth:
            oracle.check_sizes(example, oracle.run(oracle.grown(recipe)))
    except NoOracle:
        return False
    return True
