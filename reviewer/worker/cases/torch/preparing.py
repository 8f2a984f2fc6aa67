"""Turn a sample into a valid recipe with small operands, new values and a public spelling."""

from __future__ import annotations

from functools import partial
from random import Random

from ..case import NoOracle
from . import arguments, contexts, operands, oracle, spellings
from .recipe import Recipe
from .steps import apply, is_valid
from .values import DOMAINS

# Operands are kept to this many elements where the operator allows it.
_PREFERRED_MAX_ELEMENTS = 200


def prepared(recipe: Recipe, random: Random) -> Recipe | None:
    found = _runnable(recipe, random)
    if found is None:
        return None
    if _largest(found) > _PREFERRED_MAX_ELEMENTS or random.random() < 0.8:
        found = apply(found, _smaller_distinct, random) or found
    # The samples have few kinds of index list.
    if random.random() < 0.7:
        found = apply(found, arguments.indexed, random) or found
    found = _spelled(found, random)
    return found and _capturable(found, random)


def _largest(recipe: Recipe) -> int:
    return max((int(each.values.size) for each in recipe.operands), default=0)


def is_typical(recipe: Recipe) -> bool:
    sizes = [each.values.size for each in recipe.operands]
    return not sizes or (all(sizes) and sizes[0] > 2 and max(sizes) < 4 * _PREFERRED_MAX_ELEMENTS)


def _smaller_distinct(recipe: Recipe, random: Random) -> Recipe:
    varied = operands.distinct_sizes(recipe, random)
    return varied if _largest(varied) <= max(_PREFERRED_MAX_ELEMENTS, _largest(recipe)) else recipe


def _runnable(recipe: Recipe, random: Random) -> Recipe | None:
    """With values inside the operator's domain, and only the results that are specified."""
    if _largest(recipe) > 4 * _PREFERRED_MAX_ELEMENTS:
        recipe = operands.distinct_sizes(recipe, random)
    for spread in DOMAINS:
        candidate = operands.with_spread(recipe, random, spread)
        try:
            count = len(oracle.run(candidate).expected)
        except oracle.IsRandom:
            candidate = candidate._replace(consumer=oracle.SHAPE_ONLY)
            is_always = not any("train" in name or "drop" in name for name in recipe.call.arguments)
            return candidate if is_always and is_valid(candidate) else None
        except NoOracle:
            continue
        # A normalisation's other results are saved for the backward pass.
        if count > 1 and ("_norm" in recipe.call.name or "dropout" in recipe.call.name):
            return candidate._replace(output=0)
        if count > 1 and recipe.call.form != "template" and random.random() < 0.55:
            return apply(candidate, contexts.one_output, random) or candidate
        return candidate
    return None


def _spelled(recipe: Recipe, random: Random) -> Recipe | None:
    calls = spellings.spellings(recipe)
    random.shuffle(calls)
    # In a traced graph, a direct call has the overload's name and not the function's.
    may_stay = "." in recipe.operator or not recipe.call.callee.startswith("torch.ops.")
    if may_stay and random.random() < 0.2:
        return recipe
    spelled = (recipe._replace(call=call) for call in calls)
    return next(filter(is_valid, spelled), recipe if may_stay else None)


def _capturable(recipe: Recipe, random: Random) -> Recipe | None:
    """Make sure that the operator becomes a node of the graph, and is not evaluated in capture."""
    if recipe.route == "torch":
        needs_symbol = "x.shape[0]" in recipe.call.callee
        return apply(recipe, partial(contexts.symbolic, axis=0), random) if needs_symbol else recipe
    if oracle.is_traceable(recipe):
        return recipe
    # Tracing misses augmented assignments, and functions that take no tensor.
    is_missed = not recipe.operands or "=" in recipe.call.callee or recipe.operator == "tensor"
    return recipe._replace(uses_dynamo=True) if is_missed else None
