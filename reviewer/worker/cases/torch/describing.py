"""Make a Case of a recipe: its traits, its size, and whether TVM has to get it right."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..case import Case, Example, is_trivial
from ..magnitudes import is_beyond_need
from . import oracle, text
from .computed_sizes import is_computed
from .features import features
from .recipe import Operand, Recipe, Text, has_operand, leaves
from .seeds import DECOMPOSED

# TVM rounds each step in half precision, and lacks some kernels for these types.
_OPTIONAL_DTYPES = {"float16", "uint16", "uint32", "uint64"}


def describe(recipe: Recipe, examples: list[Example]) -> Case:
    options: dict[str, Any] = dict.fromkeys(sorted(recipe.options - {DECOMPOSED}), True)
    if recipe.route == "torch" and DECOMPOSED not in recipe.options:
        options[DECOMPOSED] = False
    return Case(
        text.code(recipe),
        options,
        examples,
        text.summary(recipe, _notes(recipe)),
        _traits(recipe),
        size(recipe),
        recipe,
        _is_optional(recipe, examples[0]),
        is_planned=recipe.is_planned,
        is_trivial=does_nothing(recipe, examples),
        features=features(recipe),
    )


def does_nothing(recipe: Recipe, examples: list[Example]) -> bool:
    return is_trivial([each.values for each in recipe.operands], examples[0].expected)


def _notes(recipe: Recipe) -> list[str]:
    notes = {
        f"then {recipe.consumer}": recipe.consumer,
        "the operand read afterwards": recipe.in_place == "operand",
        "the operands returned too": recipe.returns_operands,
        "inside torch.cond": recipe.is_in_cond,
        "n from another input": recipe.derived,
        "captured by dynamo": recipe.uses_dynamo,
        "not decomposed": recipe.route == "torch" and DECOMPOSED not in recipe.options,
    }
    return [*sorted(recipe.options - {DECOMPOSED}), *(note for note in notes if notes[note])]


def _traits(recipe: Recipe) -> frozenset[str]:
    call = recipe.call
    traits = {f"form={call.form} {call.callee}", *_notes(recipe), f"output={recipe.output}"}
    traits.update(f"varied={name}" for name in recipe.variations)
    traits.add("dtype=" + ",".join(dict.fromkeys(each.dtype for each in recipe.operands)))
    traits.update(f"origin={each.origin}" for each in recipe.operands)
    for first in recipe.operands[:1]:
        traits.update([f"rank={len(first.shape)}", f"values={first.magnitude or first.spread}"])
        numbers = {type(each) for each in call.arguments.values()} & {int, float}
        traits.update(f"{first.values.dtype.kind} with {each.__name__}" for each in numbers)
    passed = [each.name for each in call.parameters if each.name in call.arguments]
    traits.add(f"last argument={passed[-1:]}, positional={call.positional}")
    for each in call.parameters:
        value = _category(call.arguments[each.name]) if each.name in passed else "omitted"
        traits.add(f"{each.name}={value}")
    return frozenset(traits)


def _category(value: Any) -> str:
    if isinstance(value, Operand):
        return "tensor"
    if isinstance(value, Text):
        return value.source
    if isinstance(value, list):
        kinds = sorted(set(map(_category, value)))
        is_uneven = not has_operand(value) and len(set(map(repr, value))) > 1
        return f"{len(value)} of {' '.join(kinds)}{' uneven' if is_uneven else ''}"
    if type(value) in (int, float) and value not in (0, 1):
        return f"{'negative' if value < 0 else 'positive'} {type(value).__name__}"
    return repr(value)


def size(recipe: Recipe) -> int:
    """How complex the recipe is. Every step of simplifying lowers this."""
    call = recipe.call
    contexts = (
        *(recipe.consumer, recipe.is_in_cond, recipe.growth, recipe.derived, recipe.like),
        *(recipe.uses_dynamo, recipe.in_place != "result", call.has_numpy_names, call.is_unpacked),
        call.positional is not None,
        *(recipe.twin or ()),
    )
    total = 40 * (sum(map(bool, contexts)) + len(recipe.options)) + 10 * len(call.arguments)
    total += 100 * len(features(recipe)) + 200 * bool(recipe.twin) + recipe.length
    total += sum(
        len(each.source) for each in leaves(list(call.arguments.values())) if is_computed(each)
    )
    total += call.callee.startswith("torch.ops.")
    numbers = [each for each in leaves(list(call.arguments.values())) if type(each) in (int, float)]
    total += int(sum(min(abs(each), 9) + (each < 0) for each in numbers if each == each))
    for each in recipe.operands:
        # An empty axis counts for more than the short one that may replace it.
        shape = [length or 3 for length in each.shape]
        total += 10 + 4 * np.prod(shape) + 2 * len(shape) + sum(shape)
        total += 20 * (each.origin != "input") + 20 * (each.dtype != "float32")
        total += not is_plain(each)
    return int(total)


def is_plain(operand: Operand) -> bool:
    """Whether its values are small whole numbers."""
    values = operand.values.astype("float64")
    return bool(((values == np.round(values)) & (np.abs(values) <= max(9, values.size))).all())


def _is_optional(recipe: Recipe, example: Example) -> bool:
    """Whether a converter that is plainly right could still fail, because of TVM's own limits."""
    operands, name = recipe.operands, recipe.call.name
    arrays = [*(each.values for each in operands), *example.expected]
    data = {each.dtype for each in operands if each.role == "data"}
    has_empty = any(not each.values.size for each in operands)
    limits = (
        oracle.has_non_finite(recipe),
        is_beyond_need([each.magnitude for each in operands], example.expected),
        any(each.dtype.name in _OPTIONAL_DTYPES for each in arrays),
        # TVM sorts only wider types.
        data & {"int8", "uint8", "int16"} and re.search("sort|topk|median|kthvalue|mode", name),
        # TVM handles empty tensors in elementwise operators, and promises no more.
        has_empty and len({each.shape for each in arrays}) > 1,
        any(each.origin == "item" for each in operands),
        # A Python number has no dtype, so TVM may give it any.
        oracle.gives_python_number(recipe, example),
        # The importer takes the first operand by position.
        recipe.route == "fx" and recipe.call.positional == 0 and operands,
    )
    return any(limits)
