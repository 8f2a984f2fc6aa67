"""Finds which of a generator's choices are options of its operator, by trying each value."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .draw import Draw, Recipe, Redraw
from .model import Model
from .registry import generator_of


class Option(NamedTuple):
    # All but the usual one.
    values: tuple[Any, ...]
    # The other choices that must be made for this one to be offered.
    needs: dict[str, Any]


def drawn(operator: str, choices: dict[str, Any]) -> tuple[Draw, Model]:
    """The model with these choices and the plainest of the others. It is not run."""
    draw = Draw(Recipe(operator, 0, choices=choices))
    with np.errstate(all="ignore"):
        return draw, generator_of(operator)(draw)


@lru_cache(maxsize=None)
def options_of(operator: str) -> dict[str, Option]:
    """The choices that change a field of the operator's table, or a parameter such as an axis."""
    options: dict[str, Option] = {}
    seen = {"dtype"}
    waiting: list[tuple[dict[str, Any], Draw, Model]] = [({}, *drawn(operator, {}))]
    for needs, draw, model in waiting:
        usual = _settings(draw, model)
        for name, pick in draw.picks.items():
            if name in seen or name.endswith((".rank", ".constant", ".runtime", ".broadcast")):
                continue
            seen.add(name)
            for value in pick.options[1:]:
                choices = {**needs, name: value}
                try:
                    other = drawn(operator, choices)
                except Redraw:
                    continue
                waiting.append((choices, *other))
                if _settings(*other) != usual:
                    options[name] = Option(pick.options[1:], needs)
    return options


def _settings(draw: Draw, model: Model) -> list[Any]:
    tables = [(each.options, each.custom_options) for each in model.main.operators]
    parameters = (e for e in model.main.tensors if e.is_constant and e.name not in draw.operands)
    return [*tables, *(each.value.tolist() for each in parameters)]
