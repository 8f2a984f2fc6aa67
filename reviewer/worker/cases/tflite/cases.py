"""From a number to a recipe, and from that to a case."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..case import Case, Example, NoOracle, is_trivial
from . import describing
from .activations import is_telling
from .building import build
from .draw import Draw, Inapplicable, Recipe, Redraw
from .features import features_of
from .model import Model
from .oracle import Solved, real_outputs
from .plan import PLANNED_NUMBERS, kind_of, turn_of

_ATTEMPTS = 60
# After this many attempts, accept a case that shows little, as it is better than none.
_STRICT_ATTEMPTS = 12
_ATTEMPTS_AT_A_KIND = 3
# Truncating gets half of this many rounded values wrong, which is clearly a bias.
_ENOUGH_ROUNDED = 48


class Made(NamedTuple):
    case: Case
    draw: Draw
    is_telling: bool


def draw_case(operator: str, number: int) -> Case:
    return _hard_case(operator, number) or ordinary_case(operator, turn_of(number))


def _hard_case(operator: str, number: int) -> Case | None:
    """A hard case. A planned one is otherwise plain, so that no other fault hides its own."""
    kind, is_planned = kind_of(operator, number), number < PLANNED_NUMBERS
    for forced in kind.alternatives:
        for attempt in range(_ATTEMPTS_AT_A_KIND):
            recipe = Recipe(operator, number, attempt, {} if is_planned else None, forced)
            try:
                case = make_case(recipe).case
            except Inapplicable:
                break
            except Redraw:
                continue
            if not kind.is_for_bias or any(len(e) >= _ENOUGH_ROUNDED for _, e in case.roundings):
                return case._replace(is_planned=is_planned)
    return None


def ordinary_case(operator: str, turn: int) -> Case:
    reason = None
    for attempt in range(_ATTEMPTS):
        try:
            made = make_case(Recipe(operator, turn, attempt))
        except Redraw as error:
            reason = error
            continue
        if made.is_telling or attempt >= _STRICT_ATTEMPTS:
            return made.case
    raise NoOracle(f"no valid model of {operator} was drawn: {reason}")


def make_case(recipe: Recipe) -> Made:
    with np.errstate(all="ignore"):
        draw, solved = build(recipe)
    model, code, outputs, roundings = solved
    options = _declarations(draw, model)
    inputs = [_as_passed(each.value) for each in model.main.inputs]
    operands = [each.value for each in model.main.tensors if each.value is not None]
    case = Case(
        code=code,
        options=options,
        examples=[Example(inputs, [_as_passed(each) for each in outputs])],
        summary=describing.summary(model)
        + (", given shape_dict and dtype_dict" if options else ""),
        traits=frozenset(draw.traits),
        size=describing.size(draw, model),
        recipe=recipe._replace(choices=draw.choices, forced={}),
        is_optional=describing.is_optional(draw, model, outputs),
        slack=float(model.slack),
        is_trivial=is_trivial([each for each in operands if each.dtype.kind != "U"], outputs),
        features=frozenset(features_of(draw)),
        roundings=roundings,
    )
    return Made(case, draw, _is_telling(solved))


def _declarations(draw: Draw, model: Model) -> dict[str, Any]:
    """Sometimes pass `shape_dict` and `dtype_dict`, as many users do though the model has types."""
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
