"""The named choices that a generator makes.

Each name has its own random stream, so one choice can be changed and the others stay. A case is
simplified by running its generator again on plainer choices, which keeps it valid.
"""

from __future__ import annotations

from random import Random
from typing import Any, Mapping, NamedTuple, Sequence, TypeVar

from ..long_axes import LENGTHS

T = TypeVar("T")

RANKS = (2, 1, 3, 4, 3, 4, 0, 5)
# The sizes of a shape of each rank. They differ, so that swapped axes show.
_SIZES = ((), (7,), (3, 4), (2, 3, 4), (2, 3, 4, 1), (2, 3, 2, 1, 4), (2, 1, 3, 2, 1, 2))
# The first this many attempts at a case keep its choices, and redraw only its values.
_SAME_CHOICES = 4
# A range of more sizes or indices than this runs along a long axis.
WIDE = 200

# The choices that only a plan makes. Each is also the name of a case's feature.
# The name of a length, and one of LENGTHS.
LONG_AXIS = "long axis"
# True, for a first place near the start of the long axis, so that a size after it is long too.
LONG_SPAN = "long span"
# A number of bits or one of FLOAT_STYLES, and whether it is for the first operand alone.
LARGE_VALUES = "large values"
# One of `graphs.FORMS`.
SEVERAL_NODES = "several nodes"
# The name of an operand, and one of `computed.FORMS`.
COMPUTED_OPERAND = "computed operand"
# The axis of the inputs that has no elements.
EMPTY_INPUT = "empty input"
# True, for bools in place of floats.
BOOLS = "bools"


class Redraw(Exception):
    """What was drawn makes no valid model, or none with a result to trust."""


class Inapplicable(Redraw):
    """Other values would fare no better with these choices."""


class Recipe(NamedTuple):
    operator: str
    number: int
    attempt: int = 0
    # An earlier run's choices, to replay. One that is missing or no longer valid is the plainest.
    choices: dict[str, Any] | None = None
    # Choices that override the others wherever they are valid.
    forced: Mapping[str, Any] = {}
    # The operand that gets other values than it otherwise would.
    fresh: str = ""


class Pick(NamedTuple):
    value: Any
    # What it could be simplified to, the largest step first.
    plainer: tuple[Any, ...]
    cost: int
    is_size: bool = False
    # The distinct options, the usual one first. A size has none.
    options: tuple[Any, ...] = ()


class Draw:
    """Makes and records one model's choices. Use each name once, and options that print well."""

    def __init__(self, recipe: Recipe) -> None:
        self.operator = recipe.operator
        self.picks: dict[str, Pick] = {}
        self.traits: set[str] = set()
        # The sizes that could be long.
        self.lengths: list[str] = []
        # The tensors that were drawn as operands, and those of them that may hold any number.
        self.operands: list[str] = []
        self.data: list[str] = []
        self._recipe = recipe
        self.long_axis: tuple[str, int] | None = self.planned(LONG_AXIS)
        self._starts_early = bool(self.planned(LONG_SPAN))
        self.large_values: tuple[Any, bool] | None = self.planned(LARGE_VALUES)
        if self.long_axis and self.long_axis[1] > LENGTHS[0]:
            shorter = self.long_axis[0], LENGTHS[0]
            self.picks[LONG_AXIS] = Pick(self.long_axis, (None, shorter), 80)

    @property
    def choices(self) -> dict[str, Any]:
        return {name: each.value for name, each in self.picks.items()}

    def planned(self, name: str) -> Any:
        """A choice that is never made at random. It is None unless the recipe has it."""
        value = self._recipe.forced.get(name, (self._recipe.choices or {}).get(name))
        if value is not None:
            self.picks[name] = Pick(value, (None,), 40)
            self.traits.add(f"{name}={value}")
        return value

    def choice(self, name: str, options: Sequence[T]) -> T:
        """The first option is the plainest. Repeat one to make it likelier."""
        value = self._deal(name, options)
        plainer = () if value == options[0] else (options[0],)
        self.picks[name] = Pick(value, plainer, 40 * len(plainer), options=_distinct(options))
        self.traits.add(f"{name}={value}")
        return value

    def flag(self, name: str, one_in: int = 2) -> bool:
        """A boolean that is true in one case of `one_in`. False is the plainer."""
        return self.choice(name, [False] * (one_in - 1) + [True])

    def integer(self, name: str, options: Sequence[int]) -> int:
        """A count or a step. The first option is the usual one, and the least is the simplest."""
        value = self._ordered(name, self._deal(name, options), options, cost=8)
        self.picks[name] = self.picks[name]._replace(options=_distinct(options))
        self.traits.add(f"{name}={value}")
        return value

    def size(self, name: str, low: int, high: int, usual: int | None = None) -> int:
        """A size from `low` to `high` inclusive.

        Unlike an `integer`, it is not recorded as a trait.

        In a model with a long axis it is small, or else at that axis's far end.
        """
        if not self.long_axis:
            options = [(low + high + 1) // 2 if usual is None else usual, *range(low, high + 1)]
        elif high - low > WIDE:
            options = [low + 1 if self._starts_early else high - 1]
            self._starts_early = False
        else:
            options = [min(max(low, 1), high)]
        return self._ordered(name, self._deal(name, options), options, cost=1)

    def length(self, name: str, low: int, high: int, usual: int | None = None) -> int:
        """Like `size`, for a length that may be made the long axis, far beyond `high`."""
        return self._perhaps_long(name, self.size(name, low, high, usual))

    def shape(self, name: str, ranks: Sequence[int] = RANKS) -> tuple[int, ...]:
        """A shape with a few dozen elements at most. The first rank is the usual one."""
        sizes = list(_SIZES[self.integer(f"{name}.rank", ranks)])
        if self.long_axis:
            others = [n for n in range(len(sizes)) if f"{name}.{n}" != self.long_axis[0]]
            sizes = [1 + (n in others[-1:]) for n in range(len(sizes))]
        elif self._recipe.number and self._recipe.choices is None:
            chance = self._stream(name, self._recipe.number)
            if sizes and chance.random() < 0.4:
                sizes[sizes.index(max(sizes))] = chance.choice([1, 5] if sizes[1:] else [1, 4, 9])
            chance.shuffle(sizes)
        fixed = self._recipe.choices or {}
        for axis, size in enumerate(sizes):
            key = f"{name}.{axis}"
            short = self._ordered(key, fixed.get(key, size), range(1, 10), cost=1)
            sizes[axis] = self._perhaps_long(key, short)
        self.traits.add(f"{name}.has unit size={1 in sizes}")
        return tuple(sizes)

    def axis(self, name: str, rank: int) -> int:
        """An axis, which may be negative."""
        axis = self.choice(name, range(rank))
        return axis - rank * self.flag(f"{name}.negative", 3)

    def random(self, name: str) -> Random:
        """A generator for tensor values, which are not recorded as choices."""
        kind = "other values" if name == self._recipe.fresh else "values"
        return self._stream(name, kind, self._recipe.number, self._recipe.attempt)

    def _perhaps_long(self, name: str, size: int) -> int:
        self.lengths.append(name)
        return self.long_axis[1] if self.long_axis and self.long_axis[0] == name else size

    def _ordered(self, name: str, value: int, options: Sequence[int], cost: int) -> int:
        less = sorted({each for each in options if each < value})
        plainer = tuple(dict.fromkeys(less[:2] + less[-1:]))
        self.picks[name] = Pick(value, plainer, cost * len(less), is_size=cost == 1)
        return value

    def _deal(self, name: str, options: Sequence[T]) -> T:
        """Pick an option.

        Successive cases use every option once, in shuffled order, before repeating.
        """
        _, number, attempt, fixed, forced, _ = self._recipe
        if name in forced and forced[name] in options:
            return next(each for each in options if each == forced[name])
        if fixed is not None:
            return fixed[name] if name in fixed and fixed[name] in options else options[0]
        if not number:
            return options[0]
        if attempt >= _SAME_CHOICES:
            return self._stream(name, "again", number, attempt // 2).choice(options)
        turn, place = divmod(number - 1, len(options))
        return self._stream(name, "deck", turn).sample(list(options), len(options))[place]

    def _stream(self, *key: object) -> Random:
        return Random(" ".join(map(str, (self.operator, *key))))


def _distinct(options: Sequence[T]) -> tuple[T, ...]:
    """The options without repeats. A set would not do, as some cannot be hashed."""
    return tuple(each for place, each in enumerate(options) if options.index(each) == place)
