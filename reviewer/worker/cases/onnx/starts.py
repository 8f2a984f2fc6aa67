"""The small, valid nodes that an operator's cases start from."""

from __future__ import annotations

from functools import lru_cache
from random import Random

from ..case import MISFITS, NoCases
from . import shapes
from .oracle import attempt
from .recipe import Recipe
from .seeds import guessed_node, tested_nodes


def seed_of(operator: str, number: int) -> Recipe:
    """A small, valid node. Each is prepared on first use."""
    tests = len(tested_nodes(operator))
    for place in range(number, number + tests):
        seed = _tested_seed(operator, place % tests)
        if seed:
            return seed
    guesses = _guessed_seeds(operator)
    if not guesses:
        raise NoCases("ONNX has no usable test of it, and no valid node follows from its schema")
    return guesses[number % len(guesses)]


@lru_cache(maxsize=None)
def _tested_seed(operator: str, place: int) -> Recipe | None:
    test, rng = tested_nodes(operator)[place], Random(f"{operator} {place}")
    for turn in range(12):
        try:
            seed = shapes.shrunk(test, rng, refits=turn > 3)
            attempt(seed)
        except MISFITS:
            continue
        return seed
    return None


@lru_cache(maxsize=None)
def _guessed_seeds(operator: str) -> list[Recipe]:
    rng, found = Random(operator), []
    for _ in range(200):
        try:
            seed = guessed_node(operator, rng)
            attempt(seed)
        except MISFITS:
            continue
        found.append(seed)
        if len(found) == 8:
            break
    return found
