"""Which case numbers are of which hard kind, and the choices that make each kind."""

from __future__ import annotations

from functools import lru_cache
from random import Random
from typing import Any, Dict, List, NamedTuple

from ..covering import covering_array
from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES, INTEGER_BITS
from . import computed, graphs
from .draw import (
    BOOLS,
    COMPUTED_OPERAND,
    EMPTY_INPUT,
    LARGE_VALUES,
    LONG_AXIS,
    LONG_SPAN,
    SEVERAL_NODES,
)
from .options import drawn, options_of

Choices = Dict[str, Any]
Alternatives = List[Choices]

PLANNED_NUMBERS = 100
# An audit runs this many cases. Half of them are ordinary, as are a fifth of the later planned
# ones.
_EARLY = 20
_HARD_NUMBERS = (*range(2, _EARLY, 2), *(n for n in range(_EARLY, PLANNED_NUMBERS) if n % 5 != 3))
_LATER_ONE_IN = 6
_MOST_PAIRS = 26
_INTEGERS = {"int64": 62, "int32": 30, "uint32": 30, "int16": 14}


class Kind(NamedTuple):
    """A kind of hard case.

    It is made from the first of the `alternatives` that is valid, if any.
    """

    alternatives: Alternatives
    # It must have enough rounded results to show a bias.
    is_for_bias: bool = False


def kind_of(operator: str, number: int) -> Kind:
    if number < PLANNED_NUMBERS:
        place = _HARD_NUMBERS.index(number) if number in _HARD_NUMBERS else None
        kinds = [] if place is None else _kinds(operator)[place:]
        return kinds[0] if kinds else Kind([])
    chance = Random(f"{operator} kind {number}")
    if chance.randrange(_LATER_ONE_IN):
        return Kind([])
    return chance.choice([each for each in _kinds(operator) if each.alternatives])


def turn_of(number: int) -> int:
    """The case's position in the cycle of choices.

    Hard cases go last, so ordinary ones skip none.
    """
    if number >= PLANNED_NUMBERS:
        return number
    hard = sum(each < number for each in _HARD_NUMBERS)
    return PLANNED_NUMBERS - len(_HARD_NUMBERS) + hard if number in _HARD_NUMBERS else number - hard


@lru_cache(maxsize=None)
def _kinds(operator: str) -> list[Kind]:
    """The kinds of hard case, the most revealing first."""
    plan, (short, long) = _Plan(operator), LENGTHS
    early_styles = ("huge", "far above zero")
    early = [
        plan.integers(53),
        plan.long(long, 0),
        plan.twice(0, 1),
        plan.floats(early_styles[0]),
        plan.computed(0),
        plan.long(long, -1),
        plan.floats(early_styles[1]),
        plan.bools(),
    ]
    later = [
        *(plan.integers(bits) for bits in INTEGER_BITS[1:]),
        *(plan.floats(style) for style in FLOAT_STYLES if style not in early_styles),
        *(plan.long(short, place) for place in (0, 1, -1)),
        plan.long(long, 1),
        [{**each, LONG_SPAN: True} for each in plan.long(long, 0)],
        plan.long(long, 0, plan.constant(-1)),
        plan.long(long, 0, {"index type": "int64"}),
        *(
            plan.long(long, place, {"dtype": "qint8"})
            for place in (0, 1, -1)
            if "qint8" in plan.dtypes
        ),
        *(plan.twice(place, 3) for place in range(3)),
        *(
            [{SEVERAL_NODES: form, **plan.constant(-1, keeps_input=True)}]
            for form in graphs.FORMS[1:]
        ),
        [{SEVERAL_NODES: graphs.OTHER_INPUT, "dtype": "qint8"}] if "qint8" in plan.dtypes else [],
        *(plan.computed(place) for place in range(1, 7)),
        *plan.pairs(),
    ]
    biases = [Kind(plan.rounded(each), is_for_bias=True) for each in ("qint8", "quint8", "qint16")]
    return [biases[0], *map(Kind, early), *biases[1:], *map(Kind, later)]


class _Plan:
    """Lists the alternatives of each kind, from the choices that the plainest model made."""

    def __init__(self, operator: str) -> None:
        self._operator = operator
        self._draw, self._model = drawn(operator, {})
        self._options = options_of(operator)
        picks = self._draw.picks
        self.dtypes = picks["dtype"].options if "dtype" in picks else ()
        self._constants = [name for name in picks if name.endswith(".constant")]

    def rounded(self, dtype: str) -> Alternatives:
        if dtype not in self.dtypes or drawn(self._operator, {"dtype": dtype})[1].slack != 1:
            return []
        return [{"dtype": dtype, LONG_AXIS: (name, LENGTHS[0])} for name in self._draw.lengths]

    def integers(self, most: int) -> Alternatives:
        """Large integers, in the narrowest dtype with room, or with as many bits as fit."""
        alternatives = []
        for bits in [most] if most < INTEGER_BITS[0] else INTEGER_BITS:
            fitting = [e for e in self.dtypes if _INTEGERS.get(e, 0) >= bits]
            for dtype in sorted(fitting, key=_INTEGERS.__getitem__)[:1]:
                alternatives += [{"dtype": dtype, **each} for each in self._large(bits)]
        return alternatives

    def floats(self, style: str) -> Alternatives:
        return [{"dtype": "float32", **each} for each in self._large(style)]

    def bools(self) -> Alternatives:
        return [{"dtype": "bool"} if "bool" in self.dtypes else {"dtype": "float32", BOOLS: True}]

    def long(self, length: int, place: int, others: Choices | None = None) -> Alternatives:
        """A long axis for the length at `place`, or else for the next length that can be long."""
        names = self._draw.lengths
        is_repeat = place != 0 and len(names) < (2 if place < 0 else 3)
        if is_repeat or others == {} or not self._draw.picks.keys() >= set(others or ()):
            return []
        ordered = names[::-1] if place < 0 else names[place:]
        return [{LONG_AXIS: (name, length), **(others or {})} for name in ordered]

    def constant(self, turn: int, *, keeps_input: bool = False) -> Choices:
        if not self._constants or (keeps_input and len(self._model.main.inputs) < 2):
            return {}
        return {self._constants[turn % len(self._constants)]: True}

    def twice(self, place: int, parts: int) -> Alternatives:
        """Two nodes.

        The first gets only a share of the options, as a refused one hides the rest.
        """
        names = list(self._options)[place::parts]
        if parts > 1 and not (names and len(self._options) > 1):
            return []
        settings = [{name: self._options[name].values[n] for name in names} for n in (-1, 0)]
        return [{SEVERAL_NODES: graphs.OTHER_OPTIONS, **self._with_needs(e)} for e in settings]

    def computed(self, place: int) -> Alternatives:
        names = [each.name for each in computed.computable(self._draw, self._model)]
        ways: Alternatives = [
            {COMPUTED_OPERAND: (name, form)} for form in computed.FORMS for name in names
        ]
        ways[len(names) : len(names)] = [
            {**each, "index type": "int64"} for each in ways[:1] if "index type" in self._draw.picks
        ]
        return ways[place : place + 1]

    def pairs(self) -> list[Alternatives]:
        """Rows of options and a context.

        The default options get a row of their own in each context.
        """
        contexts = [EMPTY_INPUT]
        if self._constants or self._has_constant:
            contexts.append("constant")
        values = {name: each.values for name, each in self._options.items()}
        chance = Random(f"{self._operator} pairs")
        rows = covering_array(values, contexts, _MOST_PAIRS, chance) if values else []
        pairs = []
        for turn, (context, settings) in enumerate([*((each, {}) for each in contexts), *rows]):
            ways = [self.constant(turn // len(contexts))]
            if context == EMPTY_INPUT:
                ways = [{EMPTY_INPUT: axis} for axis in (0, -1)]
            pairs.append([{**self._with_needs(settings), **each} for each in ways])
        return pairs

    @property
    def _has_constant(self) -> bool:
        return any(each.is_constant for each in self._model.main.tensors)

    def _large(self, magnitude: Any) -> Alternatives:
        """Large values in all operands, or else only in the first, as a product may overflow."""
        return [
            {LARGE_VALUES: (magnitude, alone)} for alone in (False, True)[: len(self._draw.data)]
        ]

    def _with_needs(self, settings: Choices) -> Choices:
        needs = {k: v for name in settings for k, v in self._options[name].needs.items()}
        return {**needs, **settings}
