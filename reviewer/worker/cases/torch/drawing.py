"""Draw a recipe: one of the operator's seeds, and a few variations of it."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial
from random import Random
from typing import Collection, Iterable

import torch

from ..case import MISFITS, NoCases, NoOracle
from . import arguments, contexts, operands, oracle, planning, spellings
from .describing import does_nothing
from .index import Index
from .pairs import Pairs
from .preparing import is_typical, prepared
from .recipe import Recipe
from .seeds import DECOMPOSED, parent_seeds, seeds, seen_values
from .signatures import overload_path, resolve
from .steps import Drawn, Variation, apply, differs, first_trusted

# Each variation with its weight, in the order in which they are applied.
_CALL: dict[str, tuple[Variation, float]] = {
    "rank": (operands.other_rank, 5),
    "rank 0": (operands.rank_zero, 1),
    "size": (operands.resized, 4),
    "size 1": (partial(operands.resized, size=1), 2),
    "size 0": (partial(operands.resized, size=0), 1.5),
    "broadcast": (operands.broadcast, 4),
    "list": (operands.other_length, 8),
    "omitted": (arguments.omitted, 8),
    "default": (arguments.defaults_spelled_out, 2),
    "int or list": (arguments.int_or_list, 3),
    "negative axes": (arguments.negative_axes, 4),
    "dtype": (operands.other_dtype, 8),
    "mixed dtypes": (operands.mixed_dtypes, 4),
    "scalar": (operands.python_scalar, 8),
    "float and int": (partial(operands.whole_number, dtype="float32"), 2),
    "int and int": (partial(operands.whole_number, dtype="int64"), 2),
    "values": (operands.other_values, 8),
    "special values": (operands.special_values, 4),
    "indices": (operands.other_indices, 4),
    "non-finite": (operands.non_finite, 1),
}
_SPELLING: dict[str, tuple[Variation, float]] = {
    "position": (spellings.by_position, 6),
    "keyword": (spellings.by_keyword, 6),
    "alias": (spellings.by_alias, 1),
    "unpacked": (spellings.unpacked, 6),
}
_CONTEXT: dict[str, tuple[Variation, float]] = {
    "origin": (contexts.other_origin, 6),
    "item": (contexts.from_item, 2),
    "derived": (contexts.derived, 1.5),
    "symbolic": (contexts.symbolic, 4),
    "in place": (contexts.in_place, 12),
    "consumed": (contexts.consumed, 2),
    "cond": (contexts.in_cond, 0.8),
    "dynamo": (contexts.by_dynamo, 1.2),
    "option": (contexts.other_option, 1.5),
}
_ALL = {**_CALL, **_SPELLING, **_CONTEXT}
# Export normalises spellings, so they matter much less there.
_ROUTE_WEIGHTS: dict[str, dict[str, float]] = {
    "torch": {"dynamo": 0, **dict.fromkeys(_SPELLING, 0.15)},
    "fx": {"cond": 0, "derived": 0, "item": 0},
}
# The variations of the plain cases among an operator's first cases.
_FIRST: list[list[Iterable[str]]] = [
    [],
    [("float and int",), _CONTEXT],
    [("int and int",), _CONTEXT],
    [("omitted",), ("values",)],
    [("dtype", "mixed dtypes")],
    [("rank", "broadcast", "size 1"), ("negative axes", "scalar", "special values")],
    [("symbolic",)],
]
# The share of the unplanned cases that get a hard variation too.
_HARD_SHARE = 0.2
_HARD_ATTEMPTS = 3
_ATTEMPTS = 24


class Drawer:
    """Draws the recipes of one operator, with none of the variations named in `without`."""

    def __init__(
        self, index: Index, route: str, operator: str, without: Collection[str] = ()
    ) -> None:
        self._name = f"{route} {operator}"
        self._groups = seeds(index, route, operator)
        if not self._groups:
            raise NoCases("PyTorch has no sample or schema for it")
        self._seen = seen_values(self._groups)
        self._survives = route == "torch" and _survives_decomposition(operator)
        self._parents = parent_seeds(index, operator) if self._survives else []
        self._route = route
        self._weights = {
            name: weight * _ROUTE_WEIGHTS[route].get(name, 1) for name, (_, weight) in _ALL.items()
        }
        self._weights.update(dict.fromkeys(without, 0))
        self._hard = planning.hard_variations(route, without)
        self._pairs = Pairs(route, self._groups, self._seen, without)
        # Whether a case exists must not depend on its number.
        random = Random(self._name)
        if not any(self._start(random, False, True) for _ in range(4 * _ATTEMPTS)):
            raise NoCases("PyTorch rejects every call that could be made up for it")

    def draw(self, number: int) -> Drawn:
        # A string is hashed the same way in every process.
        random = Random(f"{self._name} {number}")
        slot = planning.slot(number)
        found = None
        with suppress(*MISFITS):
            if slot.hard in self._hard:
                found = self._hard_case(slot.hard, random)
            elif slot.row is not None:
                found = self._pairs.case(slot.row, random)
        if found:
            return found[0]._replace(is_planned=True), found[1]
        return self._ordinary_case(number, slot.plain, random)

    def _hard_case(self, name: str, random: Random) -> Drawn | None:
        """A hard case that is otherwise plain, so that no other fault hides its own."""
        found = None
        for _ in range(_HARD_ATTEMPTS):
            recipe = self._start(random, False, False)
            if recipe:
                found = self._hardened(_without_cast(recipe), name, random) or found
            if found and not does_nothing(*found):
                break
        return found

    def _hardened(self, recipe: Recipe, name: str, random: Random) -> Drawn | None:
        recipe = recipe._replace(variations=recipe.variations | {name})
        return first_trusted(self._hard[name].offers(recipe, random))

    def _ordinary_case(self, number: int, plain: int | None, random: Random) -> Drawn:
        is_decomposed = number % 5 == 2 if self._survives else number % 25 == 12
        is_decomposed = is_decomposed and self._route == "torch"
        error: Exception = NoOracle("PyTorch rejects every call that was tried")
        for attempt in range(_ATTEMPTS):
            is_usual = plain is not None or random.random() < 0.85
            try:
                recipe = self._start(
                    random, is_decomposed, attempt >= _ATTEMPTS // 2 or not is_usual
                )
                if recipe:
                    return self._perhaps_hardened(self._vary(recipe, random, plain), number, random)
            except MISFITS as found:
                error = found
        raise error

    def _perhaps_hardened(self, recipe: Recipe, number: int, random: Random) -> Drawn:
        drawn = recipe, oracle.examples(recipe)
        if number < planning.COUNT or random.random() > _HARD_SHARE:
            return drawn
        weights = [each.weight for each in self._hard.values()]
        (name,) = random.choices(list(self._hard), weights)
        return self._hardened(recipe, name, random) or drawn

    def _start(self, random: Random, is_decomposed: bool, takes_any: bool) -> Recipe | None:
        has_parent = is_decomposed and self._parents and random.random() < 0.4
        group = self._parents if has_parent else random.choice(self._groups)
        # Samples are rich in empty and rank-0 tensors, on which few mistakes show.
        candidates = [random.choice(group) for _ in range(1 if takes_any else 6)]
        recipe = next(filter(is_typical, candidates), candidates[0])
        if is_decomposed:
            recipe = recipe._replace(options=frozenset([DECOMPOSED]))
        return prepared(recipe, random)

    def _vary(self, recipe: Recipe, random: Random, plain: int | None) -> Recipe:
        count = random.choice([0, 1, 1, 1, 2, 2, 3])
        plan = [_ALL] * count if plain is None else _FIRST[plain]
        if plain == 0 and random.random() < 0.3:
            plan = [_CONTEXT]
        if plain not in (0, 3):
            recipe = self._vary_arguments(recipe, random)
        if self._route == "fx" and random.random() < 0.4:
            recipe = apply(recipe, spellings.by_position, random, 1) or recipe
        chosen = [self._choose(recipe, random, each, plain is not None) for each in plan]
        for names in sorted(chosen, key=_place):
            for name in names:
                varied = apply(recipe, _ALL[name][0], random)
                if varied:
                    recipe = varied._replace(variations=varied.variations | {name})
                    break
        return recipe

    def _choose(
        self, recipe: Recipe, random: Random, among: Iterable[str], is_even: bool
    ) -> list[str]:
        """A variation that changes this recipe, and a second of its kind to fall back on."""
        names = [name for name in among if self._weights[name]]
        if recipe.uses_dynamo or recipe.growth:
            names = [name for name in names if name not in _CONTEXT or name == "option"]
        if recipe.growth:
            names = [name for name in names if not name.startswith(("rank", "size", "broad"))]
        if not names:
            return []
        weights = [
            min(self._weights[name], 2) if is_even else self._weights[name] for name in names
        ]
        drawn = random.choices(names, weights, k=12)
        useful = (name for name in drawn if differs(recipe, _ALL[name][0](recipe, random)))
        first = next(useful, None)
        if first is None:
            return []
        is_context = first in _CONTEXT
        return [first, *[name for name in drawn if (name in _CONTEXT) == is_context][-1:]]

    def _vary_arguments(self, recipe: Recipe, random: Random) -> Recipe:
        parameters = arguments.variable(recipe)
        count = random.choice([0, 1, 1, 1, 2, 2, 3, len(parameters)])
        for parameter in random.sample(parameters, min(count, len(parameters))):
            if parameter.kind == "dtype" and not parameter.is_required and random.random() < 0.5:
                continue
            seen = self._seen.get(parameter.name, [])
            change = partial(arguments.changed, parameter=parameter, seen=seen)
            recipe = apply(recipe, change, random) or recipe
        return recipe


def _without_cast(recipe: Recipe) -> Recipe:
    names = [e.name for e in recipe.call.parameters if e.kind == "dtype" and not e.is_required]
    return recipe._replace(call=recipe.call.without(*names))


def _place(names: list[str]) -> int:
    return list(_ALL).index(names[0]) if names else 0


def _survives_decomposition(operator: str) -> bool:
    path = overload_path(operator)
    if not path:
        return True
    overload = resolve(path)
    return not overload._schema.is_mutable and overload not in _decompositions()


@lru_cache(maxsize=None)
def _decompositions() -> frozenset[object]:
    return frozenset(torch.export.default_decompositions().materialize())
