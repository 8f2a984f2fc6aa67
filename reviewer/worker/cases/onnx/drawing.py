"""Draws a case: a seed, then a few variations, each kept only if the node stays valid."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Callable, Sequence

from ..case import Case, NoCases, NoOracle
from . import contexts, shapes, variations
from .cases import MISFITS, graph_outputs, make_case, sizes_of
from .operands import free_keys, reshaped
from .opsets import at_opset, random_opset
from .oracle import Result, attempt
from .recipe import Recipe
from .seeds import guessed_node, tested_nodes

Variation = Callable[[Recipe, Random], Recipe]

# Each with its weight, in the order in which they are applied.
_OF_NODE: dict[Variation, float] = {
    variations.item_count: 4,
    variations.added_operand: 3,
    shapes.new_rank: 4,
    shapes.new_shape: 4,
    shapes.new_size: 3,
    variations.new_argument: 6,
    variations.omitted: 3,
    variations.omitted_by_empty_name: 1.5,
    variations.spelled_default: 1,
    variations.other_outputs: 3,
    shapes.broadcast: 4,
    shapes.size_one: 2,
    shapes.size_zero: 0.7,
    variations.new_dtype: 5,
    contexts.data_from_shape: 3.5,
    variations.special_values: 4,
    contexts.wrapped: 3,
    contexts.same_operand_twice: 0.7,
}
_OF_GRAPH: dict[Variation, float] = {
    contexts.all_constant: 4,
    contexts.weights: 1.5,
    contexts.runtime_parameters: 3,
    contexts.new_origin: 2.5,
    contexts.parameter_from_shape: 2,
    contexts.kept_params: 2.5,
    contexts.symbolic: 4,
    contexts.inside_if: 1,
    contexts.consumed: 1.5,
}
# An operator's tests share habits, such as square images or asking for every output. If TVM cannot
# import one of those, nearly all cases would be wasted. Each has its probability.
_OF_SEED: dict[Variation, float] = {
    variations.whole_parameters: 0.7,
    variations.required_outputs: 0.5,
    variations.signed_values: 0.85,
    variations.omitted: 0.25,
    shapes.new_size: 0.3,
}
_WEIGHTS = {**_OF_NODE, **_OF_GRAPH}
_ORDER = list(_WEIGHTS)
# The first cases of every operator.
_OPENING: list[list[Variation]] = [
    [],
    [contexts.all_constant],
    [shapes.new_shape, contexts.weights, contexts.kept_params],
    [variations.new_argument, contexts.symbolic],
    [variations.omitted, contexts.inside_if],
    [],
    [variations.new_argument, shapes.broadcast, contexts.consumed],
    [variations.new_dtype, contexts.runtime_parameters],
    [contexts.data_from_shape, contexts.parameter_from_shape],
    [shapes.new_rank, variations.other_outputs, contexts.new_origin],
    [variations.new_argument, variations.special_values],
    [shapes.size_one, variations.new_dtype, contexts.all_constant],
]
# Which of them are at the oldest opset, and which at one that exporters write today.
_OLDEST = 5
_RECENT = (0, 2, 7, 8)
_DRAWS = 40
_TRIES = 4
# An If computes nothing itself, so it holds a plain node: with one output, or with several.
_HELD_BY_IF = ("Mul", "Split")


def draw_case(operator: str, opsets: Sequence[int], number: int) -> Case:
    if operator != "If":
        return _draw(operator, opsets, number, [])
    number, held = divmod(number, len(_HELD_BY_IF))
    return _draw(_HELD_BY_IF[held], opsets, number, [contexts.inside_if])


def _draw(operator: str, opsets: Sequence[int], number: int, always: list[Variation]) -> Case:
    _seed(operator, 0)
    errors: list[Exception] = []
    for turn in range(_DRAWS):
        # A string seeds it alike in every process.
        rng = Random(f"{operator} {number} {turn}")
        try:
            start = _start(operator, _opset(operator, opsets, number, turn, rng), rng)
            plan = _plan(start[0], number, turn, rng)
            case = make_case(*_varied(*start, plan + always, rng))
        except MISFITS as error:
            errors.append(error)
            continue
        # An opening case should count against a new converter, if its variations allow that.
        is_opening = number < len(_OPENING) and contexts.data_from_shape not in plan
        if not (case.is_optional and is_opening and turn < _DRAWS // 4):
            return case
    if not any(isinstance(each, NoOracle) for each in errors):
        raise errors[-1]  # No draw got as far as an oracle.
    raise NoOracle(f"no draw was valid; the last: {errors[-1]}")


def _opset(operator: str, allowed: Sequence[int], number: int, turn: int, rng: Random) -> int:
    if number == _OLDEST and turn < 12:
        return allowed[min(turn // 2 * 2, len(allowed) - 1)]
    if number in _RECENT and turn < 4:
        return min(allowed, key=lambda each: abs(each - 21))
    return random_opset(operator, allowed, rng)


def _plan(recipe: Recipe, number: int, turn: int, rng: Random) -> list[Variation]:
    if number < len(_OPENING) and turn < _DRAWS // 2:
        return _OPENING[number]
    usable = _applicable(recipe.operator)
    chosen = rng.choices(usable, [_WEIGHTS[each] for each in usable], k=rng.randint(1, 4))
    # An operator with many arguments needs more draws to see them together.
    arguments = len(variations.argument_names(recipe))
    chosen += [variations.new_argument] * rng.randint(0, min((arguments + 1) // 2, 3))
    if contexts.data_from_shape in chosen or contexts.parameter_from_shape in chosen:
        chosen += [each for each in (contexts.symbolic, contexts.consumed) if rng.random() < 0.4]
    return sorted(chosen, key=_ORDER.index)


@lru_cache(maxsize=None)
def _applicable(operator: str) -> list[Variation]:
    """Those that change some seed, so that no draw is spent on the others."""
    rng = Random(operator)
    seeds = [_seed(operator, rng.randrange(100)) for _ in range(6)]
    return [
        variation
        for variation in _ORDER
        if any(_candidate(seed, variation, rng) for seed in seeds * 2)
    ]


def _candidate(recipe: Recipe, variation: Variation, rng: Random) -> Recipe | None:
    try:
        new = variation(recipe, rng)
    except MISFITS:
        return None
    is_same = new.operands is recipe.operands and new.attributes is recipe.attributes
    return None if is_same and new[4:] == recipe[4:] else new


def _varied(
    recipe: Recipe, result: Result, plan: list[Variation], rng: Random
) -> tuple[Recipe, Result]:
    for variation in plan:
        for _ in range(_TRIES):
            new = _candidate(recipe, variation, rng)
            if new is None:
                continue
            try:
                if variation in _OF_NODE:
                    result = attempt(new)
                elif variation is contexts.symbolic:
                    attempt(sizes_of(new)[-1])
                elif variation is contexts.consumed:
                    graph_outputs(new, result.outputs)
            except MISFITS:
                continue
            recipe = new
            break
    return recipe, result


def _start(operator: str, opset: int, rng: Random) -> tuple[Recipe, Result]:
    recipe = at_opset(_seed(operator, rng.randrange(10_000)), opset)
    recipe = reshaped(
        recipe, rng, {key: recipe.operands[key].value.shape for key in free_keys(recipe)}
    )
    if recipe.operands and "tensor(float)" not in recipe.formal(recipe.first).types:
        recipe = _candidate(recipe, contexts.wrapped, rng) or recipe
    # Each is dropped in turn, from the last, until the node is valid.
    stages = [recipe]
    for variation, chance in _OF_SEED.items():
        new = _candidate(stages[-1], variation, rng) if rng.random() < chance else None
        stages += [new] if new else []
    for stage in stages[:0:-1]:
        with suppress(*MISFITS):
            return stage, attempt(stage)
    return recipe, attempt(recipe)


def _seed(operator: str, number: int) -> Recipe:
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
