"""Moves a node to another opset, as the schemas say."""

from __future__ import annotations

from random import Random
from typing import Sequence

import numpy as np

from .recipe import INITIALIZER, Operand, Recipe
from .schemas import named_choices, schema_at

_RENAMED = (
    ("constant_value", "value"),
    ("input_mean", "mean"),
    ("input_var", "var"),
    ("K", "k"),
    ("linear", "bilinear"),
    ("cubic", "bicubic"),
)
_OTHER_NAME = {**dict(_RENAMED), **{old: new for new, old in _RENAMED}}


def random_opset(operator: str, allowed: Sequence[int], rng: Random) -> int:
    """Draw each version of the schema with equal probability, but those before opset 7 rarely."""
    versions: dict[int, list[int]] = {}
    for opset in allowed:
        schema = schema_at(operator, opset)
        assert schema is not None
        versions.setdefault(schema.since, []).append(opset)
    groups = list(versions.values())
    group = rng.choices(groups, [1 if each[-1] >= 7 else 0.3 for each in groups])[0]
    return rng.choice([group[0], group[-1], rng.choice(group)])


def nearest_opset(opsets: Sequence[int], wanted: int) -> int:
    return min(opsets, key=lambda each: abs(each - wanted))


def at_opset(recipe: Recipe, opset: int) -> Recipe:
    """Arguments that the opset lacks are dropped, so the result may differ."""
    new = recipe._replace(opset=opset)
    if new.schema.since == recipe.schema.since:
        return new
    new = new._replace(operands={}, attributes={})
    for key, operand in recipe.operands.items():
        name = _name_in(new, key)
        if name in new.schema.attributes:
            new = new.put(name, operand.value) if operand.value.size else new
        elif name.partition("#")[0] in new.schema.inputs:
            new = new.with_operand(name, operand)
    for key, value in recipe.attributes.items():
        name = _name_in(new, key)
        if new.schema.takes(name):
            new = new.put(name, _spelling(new, name, value) if isinstance(value, str) else value)
    if not new.schema.outputs[-1].is_variadic:
        new = new._replace(outputs=new.outputs[: len(new.schema.outputs)])
    return _completed(new)


def _name_in(recipe: Recipe, name: str) -> str:
    return name if recipe.schema.takes(name) else _OTHER_NAME.get(name, name)


def _spelling(recipe: Recipe, name: str, value: str) -> str:
    choices = named_choices(recipe.schema.attributes[name].description)
    return (
        _OTHER_NAME[value] if value not in choices and _OTHER_NAME.get(value) in choices else value
    )


def _completed(recipe: Recipe) -> Recipe:
    """Add the arguments that an old opset needs for the node to mean the same."""
    for name in ("roi", "scales"):
        formal = recipe.schema.inputs.get(name)
        if formal and not formal.is_optional and not recipe.has(name):
            recipe = recipe.with_operand(name, Operand(np.zeros(0, "float32"), INITIALIZER))
    if recipe.schema.takes("is_test"):
        recipe = recipe.put("is_test", 1)
    return recipe
