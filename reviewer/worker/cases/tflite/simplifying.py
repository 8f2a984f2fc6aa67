"""Simpler cases, made by running a generator again on plainer choices."""

from __future__ import annotations

from typing import Any, Iterator

from ..case import Case
from .cases import make_case
from .draw import Draw, Recipe, Redraw
from .features import features_of


def simpler(case: Case) -> Iterator[Case]:
    recipe: Recipe = case.recipe
    seen = set()
    for step in _steps(make_case(recipe).draw):
        if not step:
            continue
        try:
            found = make_case(recipe._replace(choices={**(recipe.choices or {}), **step})).case
        except Redraw:
            continue
        key = (found.code, *(each.tobytes() for each in found.examples[0].inputs))
        # A required case must not shrink to one whose failure would not count.
        if found.size < case.size and found.is_optional <= case.is_optional and key not in seen:
            seen.add(key)
            yield found


def _steps(draw: Draw) -> Iterator[dict[str, Any]]:
    """Simplifications to try. The first reset many choices, as a failure needs only one or two."""
    picks, removals = draw.picks, features_of(draw).values()
    ranked = sorted((name for name in picks if picks[name].plainer), key=lambda n: -picks[n].cost)
    others = [name for name in ranked if not picks[name].is_size]
    details = [name for name in others if not any(name in each for each in removals)]
    sizes = [name for name in ranked if picks[name].is_size]
    yield {name: picks[name].plainer[0] for name in others}
    # Remove each feature early, since those that remain tell this failure from others.
    yield from removals
    for group in (details, sizes):
        yield {name: picks[name].plainer[0] for name in group}
    # Many faults do not show along an axis of size 1.
    yield {name: picks[name].plainer[:2][-1] for name in sizes if picks[name].plainer[1:]}
    for name in ranked:
        yield from ({name: each} for each in picks[name].plainer)
