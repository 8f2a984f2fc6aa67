"""Cases in which each kind of value of each argument meets each context."""

from __future__ import annotations

import re
from functools import partial
from random import Random
from typing import Any, Collection, Dict, Iterator, Sequence, Tuple

from ..covering import covering_array
from . import arguments, contexts, operands
from .computed_sizes import computed_size
from .preparing import is_typical, prepared
from .recipe import Call, Parameter, Recipe, Text, has_operand
from .seeds import DECOMPOSED
from .steps import Drawn, Variation, differs, first_trusted, is_valid

# A context, and the kind of value that some of the arguments have.
Row = Tuple[str, Dict[str, str]]
_CONTEXTS = ("symbolic", "constant", "decomposed", "empty")
_VARIATIONS: dict[str, Variation] = {
    "symbolic": contexts.symbolic,
    "constant": contexts.constant,
    "empty": partial(operands.resized, size=0),
}
_ROWS_PER_CONTEXT = 6
_DRAWS = 48
_ATTEMPTS = 6
_TRIES = 3


def kind(call: Call, parameter: Parameter) -> str:
    """The class of an argument's value.

    Values of one class probably take one path in a converter.
    """
    value = call.arguments.get(parameter.name, parameter.default)
    if has_operand(value):
        return "tensor"
    if value is None or parameter.kind == "bool" or arguments.is_enumeration(parameter):
        return str(value)
    if isinstance(value, str):
        return _kind_of_text(value)
    if isinstance(value, Text):
        return re.sub(r"u?int\d+", "int", value.source)
    if isinstance(value, list):
        if any(type(each) in (int, float) and each < 0 for each in value):
            return "list with a negative"
        return ("empty list", "even list", "uneven list")[min(len(set(map(repr, value))), 2)]
    if value in (0, 1):
        return str(int(value))
    return "negative" if value < 0 else type(value).__name__


def _kind_of_text(value: str) -> str:
    """A word is its own class. An equation is classed by its punctuation and repeated letters."""
    if re.fullmatch(r"[\w-]{4,}", value):
        return value
    if re.search(r"([a-zA-Z])[a-zA-Z.]*\1", value):
        return "repeated letter"
    return " ".join(sorted(set(re.findall(r"\.+|->|,", value))))


def kinds(call: Call) -> dict[str, str]:
    return {each.name: kind(call, each) for each in call.parameters if _has_kinds(call, each)}


def _has_kinds(call: Call, parameter: Parameter) -> bool:
    is_operand = parameter.kind in ("tensor", "tensors") and not parameter.takes_none
    is_number = type(call.arguments.get(parameter.name)) in (int, float)
    return bool(parameter.kind) and (not is_operand or is_number)


class Pairs:
    def __init__(
        self,
        route: str,
        groups: Sequence[Sequence[Recipe]],
        seen: dict[str, list[Any]],
        without: Collection[str],
    ) -> None:
        self._groups = groups
        self._seen = seen
        left_out = {*without, "decomposed"} if route == "fx" else set(without)
        self._contexts = [each for each in _CONTEXTS if each not in left_out]
        # Both are slow to find out, and most numbers need neither.
        self._seeds: list[tuple[Recipe, dict[str, str]]] = []
        self._rows: list[Row] = []

    def rows(self) -> list[Row]:
        if not self._rows:
            distinct = {id(each): each for group in self._groups for each in group}
            self._seeds = [(each, kinds(each.call)) for each in distinct.values()]
            random = Random(0)
            most = _ROWS_PER_CONTEXT * len(self._contexts)
            rows = covering_array(self._values(random), self._contexts, most, random)
            # Rows with an empty input go last: most are optional, so a plain audit would not run
            # them.
            self._rows = sorted(rows, key=lambda row: row[0] == "empty")
        return self._rows

    def case(self, number: int, random: Random) -> Drawn | None:
        """The case for this row, with as many of the row's values as go together."""
        if number >= len(self.rows()):
            return None
        context, wanted = self.rows()[number]
        best, missing = None, list(wanted)
        for _ in range(_ATTEMPTS):
            recipe = prepared(self._seed(wanted, missing, random), random)
            if recipe is None:
                continue
            for name in random.sample(list(wanted), len(wanted)):
                recipe = self._with_kind(recipe, name, wanted[name], random) or recipe
            unmet = [name for name in wanted if kinds(recipe.call).get(name) != wanted[name]]
            if best is None or len(unmet) < len(missing):
                named = recipe._replace(variations=frozenset([f"pair {context}"]))
                found = first_trusted(_in_context(named, context, random))
                if found:
                    best, missing = found, unmet
            if best and not missing:
                break
        return best

    def _values(self, random: Random) -> dict[str, list[str]]:
        """The kinds that the samples have, and those that PyTorch takes in a typical one."""
        found: dict[str, dict[str, None]] = {}
        for _, known in self._seeds:
            for name, sampled in known.items():
                found.setdefault(name, {})[sampled] = None
        starts = (prepared(self._seed({}, [], random), random) for _ in range(_ATTEMPTS))
        recipe = next(filter(None, starts), None)
        for parameter in arguments.variable(recipe) if recipe else ():
            assert recipe
            new = found.setdefault(parameter.name, {})
            rejected: list[str] = []
            for varied in self._changes(recipe, parameter, random):
                each = kinds(varied.call).get(parameter.name)
                if each is None or each in new or rejected.count(each) >= 2:
                    continue
                if is_valid(varied):
                    new[each] = None
                else:
                    rejected.append(each)
        return {name: list(each) for name, each in found.items() if len(each) > 1}

    def _seed(self, wanted: dict[str, str], missing: list[str], random: Random) -> Recipe:
        """The sample nearest to the row, of a few drawn from those that have a `missing` value."""
        name = random.choice(missing) if missing else ""
        having = [each for each in self._seeds if name and each[1].get(name) == wanted[name]]
        having = having or [each for each in self._seeds if name in each[1]] or self._seeds

        def nearness(seed: tuple[Recipe, dict[str, str]]) -> tuple[bool, int]:
            return is_typical(seed[0]), len(seed[1].items() & wanted.items())

        return max(random.choices(having, k=6), key=nearness)[0]

    def _changes(self, recipe: Recipe, parameter: Parameter, random: Random) -> Iterator[Recipe]:
        seen = self._seen.get(parameter.name, [])
        count = _TRIES if parameter.kind in ("bool", "tensor", "tensors") else _DRAWS
        return (arguments.changed(recipe, random, parameter, seen) for _ in range(count))

    def _with_kind(self, recipe: Recipe, name: str, wanted: str, random: Random) -> Recipe | None:
        parameter = next((each for each in recipe.call.parameters if each.name == name), None)
        if parameter is None or parameter not in arguments.variable(recipe):
            return None
        if kind(recipe.call, parameter) == wanted:
            return recipe
        changes = [] if parameter.is_required else [recipe._replace(call=recipe.call.without(name))]
        changes += self._changes(recipe, parameter, random)
        fitting = [each for each in changes if kind(each.call, parameter) == wanted]
        return next(filter(is_valid, fitting[:_TRIES]), None)


def _in_context(recipe: Recipe, context: str, random: Random) -> Iterator[Recipe]:
    if context == "decomposed":
        yield recipe._replace(options=recipe.options | {DECOMPOSED})
    elif context == "symbolic" and recipe.growth:
        yield recipe
    elif context == "symbolic" and not recipe.operands:
        yield from computed_size(recipe, random, 0, is_symbolic=True)
    else:
        varied = (_VARIATIONS[context](recipe, random) for _ in range(_TRIES))
        yield from (each for each in varied if differs(recipe, each))
