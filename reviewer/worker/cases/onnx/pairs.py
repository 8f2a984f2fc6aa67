"""Cases in which each value of each argument meets a symbol, a constant and an empty input."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import lru_cache, partial
from random import Random
from typing import Any

import numpy as np

from ..case import MISFITS
from ..covering import covering_array
from . import contexts, shapes
from .cases import sizes_of
from .extremes import working_axis
from .operands import followed
from .opsets import at_opset
from .oracle import attempt
from .parameters import DTYPE_ARGUMENTS, SHAPE_DEPENDENT
from .recipe import Recipe, Variation
from .starts import seed_of
from .variations import argument_names, omissible, with_new_argument

ABSENT = "absent"
MOST_ROWS = 44
_SAMPLES = 40
_TRIES = 3


def _symbolic_along_working_axis(recipe: Recipe, rng: Random) -> Recipe:
    return contexts.symbolic(recipe, rng, working_axis(recipe))


CONTEXTS: tuple[Variation, ...] = (
    _symbolic_along_working_axis,
    contexts.all_constant,
    partial(contexts.symbolic, axis=0),
    shapes.size_zero,
)


@lru_cache(maxsize=None)
def rows(operator: str, opset: int) -> list[list[Variation]]:
    """The variations of each pair case: some arguments, then a context.

    Values that cannot go together get a row each.
    """
    rng = Random(operator)
    found: list[list[Variation]] = []
    for context, row in covering_array(values_of(operator, opset), CONTEXTS, MOST_ROWS, rng):
        is_whole = len(row) > 1 and _go_together(operator, opset, row, context, rng)
        for each in [row] if is_whole else ({name: row[name]} for name in row):
            found.append([partial(_with_values, row=each), context])
    return found


def _go_together(
    operator: str, opset: int, row: dict[str, str], context: Variation, rng: Random
) -> bool:
    for _ in range(_TRIES):
        with suppress(*MISFITS):
            seed = at_opset(seed_of(operator, rng.randrange(100)), opset)
            attempt(sizes_of(context(_with_values(seed, rng, row), rng))[-1])
            return True
    return False


def values_of(operator: str, opset: int) -> dict[str, list[str]]:
    """By argument, the kinds of value with which some node is valid."""
    rng = Random(operator)
    found: dict[str, set[str]] = {}
    tries: Counter[tuple[str, str]] = Counter()
    for number in range(_SAMPLES):
        seed = at_opset(seed_of(operator, number), opset)
        for name in argument_names(seed):
            nodes = [seed, seed.without(name)] if name in omissible(seed) else [seed]
            with suppress(*MISFITS):
                nodes.append(with_new_argument(seed, rng, name))
            for node in nodes:
                kind = kind_of(node, name)
                tries[name, kind] += 1
                if kind not in found.get(name, ()) and tries[name, kind] <= 2 * _TRIES:
                    with suppress(*MISFITS):
                        attempt(node)
                        found.setdefault(name, set()).add(kind)
    return {name: sorted(kinds) for name, kinds in sorted(found.items())}


def kind_of(recipe: Recipe, name: str) -> str:
    """The class of an argument's value: a string or dtype as it is, and numbers by their sign."""
    if not recipe.has(name):
        return ABSENT
    value: Any = recipe.get(name)
    if isinstance(value, str) or name in DTYPE_ARGUMENTS:
        return str(value)
    numbers = np.ravel(value)
    if not numbers.size or numbers.dtype.kind not in "bif":
        return "other"
    if numbers.min() < 0:
        return "negative"
    if not numbers.any():
        return "0"
    return "1" if numbers.dtype.kind != "f" and (numbers == 1).all() else "positive"


def _with_values(recipe: Recipe, rng: Random, row: dict[str, str]) -> Recipe:
    # An argument is drawn again when one that it depends on changes, so those are set first.
    for name in sorted(row, key=[*SHAPE_DEPENDENT, *row].index):
        recipe = _with_value(recipe, rng, name, row[name])
    if any(kind_of(recipe, name) != kind for name, kind in row.items()):
        raise ValueError("one argument displaced another")
    # Copy the attributes, so that this counts as a change even if the node had these values.
    return recipe._replace(attributes={**recipe.attributes})


def _with_value(recipe: Recipe, rng: Random, name: str, kind: str) -> Recipe:
    if kind == ABSENT:
        return followed(recipe, recipe.without(name), rng)
    for _ in range(_SAMPLES):
        if kind_of(recipe, name) == kind:
            break
        recipe = with_new_argument(recipe, rng, name)
    return recipe
