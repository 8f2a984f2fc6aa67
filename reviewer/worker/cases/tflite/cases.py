"""From a recipe to a case: run the generator, and then the oracle."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..case import Case, Example, NoOracle
from . import describing, text
from .activations import is_telling
from .draw import Draw, Recipe, Redraw
from .model import Model
from .oracle import Solved, real_outputs, solve
from .registry import generator_of

_ATTEMPTS = 60
# After so many, a dull case is better than none.
_CHOOSY_ATTEMPTS = 12


class Made(NamedTuple):
    case: Case
    draw: Draw
    is_telling: bool


def draw_case(operator: str, number: int) -> Case:
    reason = None
    for attempt in range(_ATTEMPTS):
        try:
            made = make_case(Recipe(operator, number, attempt))
        except Redraw as error:
            reason = error
            continue
        if made.is_telling or attempt >= _CHOOSY_ATTEMPTS:
            return made.case
    raise NoOracle(f"no valid model of {operator} was drawn: {reason}")


def make_case(recipe: Recipe) -> Made:
    draw = Draw(recipe)
    with np.errstate(all="ignore"):
        model = generator_of(recipe.operator)(draw)
        solved = solve(model._replace(style=draw.choice("style", text.STYLES)))
    model, code, outputs = solved
    options = _declarations(draw, model)
    inputs = [_as_passed(each.value) for each in model.main.inputs]
    case = Case(
        code=code,
        options=options,
        examples=[Example(inputs, [_as_passed(each) for each in outputs])],
        summary=describing.summary(model) + ", given shape_dict and dtype_dict" * bool(options),
        traits=frozenset(draw.traits),
        size=describing.size(draw, model),
        recipe=recipe._replace(choices={name: each.value for name, each in draw.picks.items()}),
        is_optional=describing.is_optional(model, outputs),
        slack=float(model.slack),
    )
    return Made(case, draw, _is_telling(solved))


def _declarations(draw: Draw, model: Model) -> dict[str, Any]:
    """Many users tell the importer the inputs' types, though the model has them."""
    inputs = model.main.inputs
    if not inputs or model.style == "no names" or not draw.flag("declared inputs", 10):
        return {}
    return {
        "shape_dict": {each.name: tuple(map(int, each.shape or ())) for each in inputs},
        "dtype_dict": {each.name: each.dtype for each in inputs},
    }


def _as_passed(array: Any) -> Any:
    """TVM has no complex dtype. Its frontend takes and gives pairs along a last axis."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def _is_telling(solved: Solved) -> bool:
    operators = solved.model.main.operators
    return not operators or is_telling(operators[-1], real_outputs(solved)[0])
