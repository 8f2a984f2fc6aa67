"""Offer a call with other nodes around it, to show state that its converter leaves behind."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Iterator

from ..case import NoOracle
from . import arguments, contexts, oracle, text
from .computed_sizes import is_computed
from .recipe import Parameter, Recipe, Twin, has_operand, leaves
from .steps import apply

# Its converter counts the pieces, so it needs the length of the axis as a number.
_NEEDS_SHAPE = "result, result.unbind(-1)[-1]"


def given_and_default(recipe: Recipe, random: Random, is_default_first: bool) -> Iterator[Recipe]:
    """One call gives optional arguments that the other leaves out: all, or else each alone."""
    if recipe.twin or _has_computed_size(recipe):
        return
    for parameter in arguments.variable(recipe):
        if _has_default(parameter) and parameter not in arguments.departures(recipe.call):
            recipe = apply(recipe, partial(_departing, parameter=parameter), random) or recipe
    found = [each for each in arguments.departures(recipe.call) if _has_default(each)]
    groups = [found] if len(found) > 1 else []
    groups += [[each] for each in random.sample(found, len(found))]
    for group in groups:
        absent = {each.name: None for each in group if each.is_required}
        omitted = tuple(each.name for each in group if not each.is_required)
        yield from _with_twin(recipe, Twin(absent, omitted, is_first=is_default_first))
    if not groups and not is_default_first:
        yield from other_arguments(recipe, random)


def other_arguments(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """The second call has other values for as many arguments as it can, or else another input."""
    if _has_computed_size(recipe):
        return
    second = recipe
    for parameter in arguments.variable(recipe):
        is_free = not has_operand(recipe.call.arguments.get(parameter.name))
        if is_free and parameter.kind not in ("tensor", "tensors", "dtype"):
            change = partial(arguments.changed, parameter=parameter, seen=())
            second = apply(second, change, random) or second
    passed, old = second.call.arguments, recipe.call.arguments
    changes = {
        e: passed[e] for e in passed if not has_operand(passed[e]) and passed[e] != old.get(e)
    }
    if changes:
        yield from _with_twin(recipe, Twin(changes))
    yield recipe._replace(twin=Twin(has_own_input=True))


def shared_weights(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    """Two calls on different inputs share the other operands as parameters or buffers."""
    origin = random.choice(["parameter", "parameter", "buffer"])
    if len(recipe.operands) > 1 or recipe.call.form == "module":
        held = contexts.with_origin(recipe, recipe.operands[1:], origin)
        yield held._replace(twin=Twin(has_own_input=True))
    yield contexts.with_origin(recipe, recipe.operands, origin)._replace(twin=Twin())
    yield recipe._replace(twin=Twin())


def other_weights(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    if not recipe.twin and recipe.call.form != "module":
        yield recipe._replace(twin=Twin(has_own_weights=True))


def operands_returned(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    returning = recipe._replace(returns_operands=True)
    if text.returned_operands(returning):
        yield returning


def shape_needed(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    if recipe.consumer or recipe.growth:
        return
    try:
        results = oracle.run(recipe).expected
    except NoOracle:
        return
    # A mask makes the length depend on the values.
    has_mask = any(each.role == "mask" for each in recipe.operands)
    is_known = not has_mask or any(results[0].shape == each.shape for each in recipe.operands)
    if is_known and results[0].size and min(results[0].shape[-1:], default=0) > 1:
        output = recipe.output if len(results) == 1 else random.randrange(len(results))
        yield recipe._replace(consumer=_NEEDS_SHAPE, output=output)


def _has_computed_size(recipe: Recipe) -> bool:
    """Such a recipe gets no twin with other arguments, which are drawn from plain numbers."""
    return any(map(is_computed, leaves(list(recipe.call.arguments.values()))))


def _has_default(parameter: Parameter) -> bool:
    return not parameter.is_required or parameter.takes_none


def _departing(recipe: Recipe, random: Random, parameter: Parameter) -> Recipe:
    varied = arguments.changed(recipe, random, parameter, ())
    # Half precision would make the case optional.
    is_half = "float16" in repr(varied.call.arguments.get("dtype"))
    return varied if parameter in arguments.departures(varied.call) and not is_half else recipe


def _with_twin(recipe: Recipe, twin: Twin) -> Iterator[Recipe]:
    """A call that writes to its operand cannot share it."""
    writes = recipe.call.is_in_place or twin.of(recipe.call).is_in_place
    yield recipe._replace(twin=twin._replace(has_own_input=writes))
