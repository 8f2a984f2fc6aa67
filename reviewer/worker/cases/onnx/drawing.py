"""Draws a case: a seed, then a few variations, each kept only if the node stays valid."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Sequence

from ..case import MISFITS, Case, NoOracle
from . import contexts, plans, shapes, variations
from .cases import graph_outputs, make_case, sizes_of
from .operands import free_keys, reshaped
from .opsets import at_opset, nearest_opset, random_opset
from .oracle import Result, attempt
from .plans import Plan
from .recipe import Recipe, Variation
from .starts import seed_of
from .twins import twin_of
from .validity import check_context

# Variations of the seed, with their probabilities. An operator's tests share habits, such as square
# images or asking for every output. If TVM cannot import one of those, nearly all cases would be
# wasted.
_SEED_VARIATIONS: dict[Variation, float] = {
    variations.whole_parameters: 0.7,
    variations.required_outputs: 0.5,
    variations.signed_values: 0.85,
    variations.omitted: 0.25,
    shapes.new_size: 0.3,
}
_DRAWS = 48
_TRIES = 4
# An If computes nothing itself, so it holds a plain node: with one output, or with several.
_HELD_BY_IF = ("Mul", "Split")


def draw_case(operator: str, opsets: Sequence[int], number: int) -> Case:
    if operator != "If":
        return _draw(operator, opsets, number, [])
    number, held = divmod(number, len(_HELD_BY_IF))
    return _draw(_HELD_BY_IF[held], opsets, number, [contexts.inside_if])


def _draw(operator: str, opsets: Sequence[int], number: int, always: list[Variation]) -> Case:
    seed_of(operator, 0)
    planned = plans.planned(operator, opsets, number)
    errors: list[Exception] = []
    for turn in range(_DRAWS):
        # A string seeds it alike in every process.
        rng = Random(f"{operator} {number} {turn}")
        plan = planned if planned and turn < planned.draws else None
        try:
            opset = _opset(operator, opsets, plan, turn, rng)
            start = _start(operator, opset, rng, is_usual=bool(plan and plan.needed))
            chosen = plan or plans.drawn(start[0], _applicable(operator), rng)
            case = make_case(*_varied(*_varied(*start, chosen, rng), Plan(needed=always), rng))
        except MISFITS as error:
            errors.append(error)
            continue
        # Redraw an early plain case that came out optional, so that it can count against a
        # converter.
        if not (case.is_optional and plan and not plan.needed and turn < plan.draws - 1):
            return case._replace(is_planned=plan is not None)
    if not any(isinstance(each, NoOracle) for each in errors):
        raise errors[-1]  # No draw reached the oracle, so the generator itself is broken.
    raise NoOracle(f"no draw was valid; the last: {errors[-1]}")


def _opset(operator: str, allowed: Sequence[int], plan: Plan | None, turn: int, rng: Random) -> int:
    wanted = plan.opset if plan else None
    if wanted == plans.OLDEST:
        return allowed[min(turn * 2, len(allowed) - 1)]
    if plan and wanted and turn < plan.draws - 2:
        return nearest_opset(allowed, wanted)
    return random_opset(operator, allowed, rng)


@lru_cache(maxsize=None)
def _applicable(operator: str) -> list[Variation]:
    """The variations that change some seed of this operator, so that no draw is wasted."""
    rng = Random(operator)
    seeds = [seed_of(operator, rng.randrange(100)) for _ in range(6)]
    return [
        variation
        for variation in plans.WEIGHTS
        if any(_candidate(seed, variation, rng) for seed in seeds * 2)
    ]


def _candidate(recipe: Recipe, variation: Variation, rng: Random) -> Recipe | None:
    try:
        new = variation(recipe, rng)
    except MISFITS:
        return None
    # Compare fields that hold arrays by identity, as `==` does not work on them.
    is_same = all(
        one is other or (type(one) in (str, int, tuple) and one == other)
        for one, other in zip(new, recipe)
    )
    return None if is_same else new


def _varied(recipe: Recipe, result: Result, plan: Plan, rng: Random) -> tuple[Recipe, Result]:
    for variation in (*plan.before, *plan.needed, *plan.after):
        for _ in range(_TRIES):
            new = _candidate(recipe, variation, rng)
            with suppress(*MISFITS):
                if new:
                    recipe, result = new, _result_of(new, recipe, result)
                    break
        else:
            if variation in plan.needed:
                raise NoOracle("the plan does not fit the node")
    return recipe, result


def _result_of(new: Recipe, old: Recipe, result: Result) -> Result:
    """The new recipe's result, given the old one's. Raises one of MISFITS if it is invalid."""
    check_context(new)
    if not _is_same_node(new, old):
        result = attempt(new)
    for each in sizes_of(new)[1:]:
        attempt(each)
    if new.twin:
        attempt(twin_of(new))
    graph_outputs(new, result.outputs)
    return result


def _is_same_node(one: Recipe, other: Recipe) -> bool:
    """Whether the nodes are equal, ignoring their operands' origins and the graph around them."""

    def parts(recipe: Recipe) -> object:
        values = [(key, id(each.value)) for key, each in recipe.operands.items()]
        return values, id(recipe.attributes), recipe.outputs, recipe.wrapper, recipe.has_empty_names

    return parts(one) == parts(other)


def _start(operator: str, opset: int, rng: Random, is_usual: bool) -> tuple[Recipe, Result]:
    """A varied seed, with its result.

    A hard case starts from one that `is_usual`, so that TVM does not fail for another reason.
    """
    recipe = at_opset(seed_of(operator, rng.randrange(10_000)), opset)
    recipe = reshaped(
        recipe, rng, {key: recipe.operands[key].value.shape for key in free_keys(recipe)}
    )
    if recipe.operands and "tensor(float)" not in recipe.formal(recipe.first).types:
        recipe = _candidate(recipe, contexts.wrapped, rng) or recipe
    # If the node is invalid, the variations are undone one by one from the last.
    stages = [recipe]
    for variation, chance in _SEED_VARIATIONS.items():
        is_taken = rng.random() < chance or (is_usual and chance >= 0.5)
        new = _candidate(stages[-1], variation, rng) if is_taken else None
        stages += [new] if new else []
    for stage in stages[:0:-1]:
        with suppress(*MISFITS):
            return stage, attempt(stage)
    return recipe, attempt(recipe)
