"""From a recipe to a solved model: run the generator, make it as hard as planned, and solve it."""

from __future__ import annotations

import numpy as np

from ..long_axes import LENGTHS, MAX_LITERAL_ELEMENTS, formula_of
from . import computed, graphs, text, variants
from .conditioning import require_well_conditioned
from .draw import (
    BOOLS,
    COMPUTED_OPERAND,
    EMPTY_INPUT,
    LONG_AXIS,
    SEVERAL_NODES,
    WIDE,
    Draw,
    Inapplicable,
    Recipe,
)
from .isolation import isolated
from .model import Model
from .options import options_of
from .oracle import Solved, solve
from .registry import generator_of

# A tensor may have at most this many elements for each position on the long axis.
_MAX_ELEMENTS_PER_POSITION = 16


def build(recipe: Recipe) -> tuple[Draw, Solved]:
    draw, solved = _alone(recipe)
    operand, form = draw.planned(COMPUTED_OPERAND), draw.planned(SEVERAL_NODES)
    if operand:
        solved = computed.with_computed_operand(draw, solved, *operand)
    elif form == graphs.READ_AGAIN:
        solved = graphs.with_operands_read_again(solved)
    elif form == graphs.RESHAPED:
        solved = graphs.with_results_reshaped(solved)
    elif form:
        _, second = _alone(_second(recipe, draw, solved.model, form))
        solved = graphs.side_by_side(solved, second, shares_buffers=form == graphs.ONE_BUFFER)
    return draw, solved


def _second(recipe: Recipe, first: Draw, model: Model, form: str) -> Recipe:
    """The second node's recipe. It has the default options, which leaked state would override."""
    if form == graphs.OTHER_OPTIONS:
        options = options_of(recipe.operator)
        choices = {name: each for name, each in first.choices.items() if name not in options}
        return recipe._replace(choices=choices, forced={})
    fresh = next((each.name for each in model.main.inputs), "")
    if form == graphs.OTHER_WEIGHTS:
        fresh = next((each for each in first.operands if each != fresh), "")
        if not fresh:
            raise Inapplicable("it has one operand")
    return recipe._replace(choices=first.choices, forced={}, fresh=fresh)


def _alone(recipe: Recipe) -> tuple[Draw, Solved]:
    draw = Draw(recipe)
    if draw.long_axis and draw.long_axis[1] > LENGTHS[0]:
        # The shorter one shows cheaply whether a result grows with the square of the length.
        shorter = {**recipe.forced, LONG_AXIS: (draw.long_axis[0], LENGTHS[0])}
        _alone(recipe._replace(forced=shorter))
    model = generator_of(recipe.operator)(draw)
    model = model._replace(style=draw.choice("style", text.STYLES))
    axis = draw.planned(EMPTY_INPUT)
    if axis is not None:
        return draw, isolated(lambda: variants.on_empty_input(model, axis))
    if draw.planned(BOOLS):
        return draw, isolated(lambda: variants.on_bools(model))
    if draw.large_values:
        _require_large_values(draw, model)
    if draw.long_axis:
        _require_formulas(model)
    # A quantized kernel may abort when a long sum outgrows its fixed point.
    may_abort = draw.long_axis and any(each.quantization for each in model.main.tensors)
    solved = isolated(lambda: solve(model)) if may_abort else solve(model)
    if draw.long_axis:
        _require_one_long_axis(solved.model, draw.long_axis[1])
    if draw.large_values or draw.long_axis:
        require_well_conditioned(draw, solved)
    return draw, solved


def _require_large_values(draw: Draw, model: Model) -> None:
    assert draw.large_values
    wanted = "int" if isinstance(draw.large_values[0], int) else "float"
    tensors = [each for subgraph in model.subgraphs for each in subgraph.tensors]
    if not {each.name for each in tensors}.issuperset(draw.data):
        raise Inapplicable("its operands are built from others, as boxes are from their sizes")
    is_changed = any(each.name in draw.data and wanted in each.dtype for each in tensors)
    if not is_changed or any(each.quantization for each in tensors):
        raise Inapplicable("it has no operand that could hold them")


def _require_formulas(model: Model) -> None:
    for each in (each for subgraph in model.subgraphs for each in subgraph.tensors):
        is_long = each.value is not None and each.value.size > MAX_LITERAL_ELEMENTS
        if is_long and (each.is_constant or not formula_of(each.value)):
            raise Inapplicable(f"{each.name} is too long to write out")


def _require_one_long_axis(model: Model, length: int) -> None:
    shapes = [each.shape for each in model.main.tensors if each.shape]
    if not any(max(each) > WIDE for each in shapes):
        raise Inapplicable("no tensor has that axis")
    if any(np.prod(each) > _MAX_ELEMENTS_PER_POSITION * length for each in shapes):
        raise Inapplicable("a tensor is large across that axis too")
