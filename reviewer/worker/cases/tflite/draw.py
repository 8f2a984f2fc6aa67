"""The named choices that a generator makes.

Each name has its own random stream, so one choice can be changed and the others stay. A case is
simplified by running its generator again on plainer choices, which keeps it valid.
"""

from __future__ import annotations

from random import Random
from typing import Any, NamedTuple, Sequence, TypeVar

T = TypeVar("T")

RANKS = (2, 1, 3, 4, 3, 4, 0, 5)
# The sizes of a shape of each rank. They differ, so that swapped axes show.
_SIZES = ((), (7,), (3, 4), (2, 3, 4), (2, 3, 4, 1), (2, 3, 2, 1, 4), (2, 1, 3, 2, 1, 2))
# So many attempts at a case differ only in their values.
_SAME_CHOICES = 4


class Redraw(Exception):
    """What was drawn makes no valid model, or none with a result to trust."""


class Recipe(NamedTuple):
    operator: str
    number: int
    attempt: int = 0
    # Those of an earlier run. A choice that is missing or no longer on offer is the plainest.
    choices: dict[str, Any] | None = None


class Pick(NamedTuple):
    value: Any
    # What it could be simplified to, the largest step first.
    plainer: tuple[Any, ...]
    cost: int
    is_size: bool = False


class Draw:
    """Use a name once in a model. Options are plain values that print well."""

    def __init__(self, recipe: Recipe) -> None:
        self.operator = recipe.operator
        self.picks: dict[str, Pick] = {}
        self.traits: set[str] = set()
        self._recipe = recipe

    def choice(self, name: str, options: Sequence[T]) -> T:
        """The first option is the plainest. Repeat one to make it likelier."""
        value = self._deal(name, options)
        is_plain = value == options[0]
        self.picks[name] = Pick(value, () if is_plain else (options[0],), 0 if is_plain else 40)
        self.traits.add(f"{name}={value}")
        return value

    def flag(self, name: str, one_in: int = 2) -> bool:
        """False is the plainer."""
        return self.choice(name, [False] * (one_in - 1) + [True])

    def integer(self, name: str, options: Sequence[int]) -> int:
        """A count or a step. The first option is the usual one, and the least is the simplest."""
        value = self._ordered(name, self._deal(name, options), options, cost=8)
        self.traits.add(f"{name}={value}")
        return value

    def size(self, name: str, low: int, high: int, usual: int | None = None) -> int:
        """As `integer`, with both ends included, but it is no trait."""
        options = [(low + high + 1) // 2 if usual is None else usual, *range(low, high + 1)]
        return self._ordered(name, self._deal(name, options), options, cost=1)

    def shape(self, name: str, ranks: Sequence[int] = RANKS) -> tuple[int, ...]:
        """Of a few dozen elements at most. The first rank is the usual one."""
        sizes = list(_SIZES[self.integer(f"{name}.rank", ranks)])
        if self._recipe.number:
            chance = self._stream(name, self._recipe.number)
            if sizes and chance.random() < 0.4:
                sizes[sizes.index(max(sizes))] = chance.choice([1, 5] if sizes[1:] else [1, 4, 9])
            chance.shuffle(sizes)
        fixed = self._recipe.choices or {}
        for axis, size in enumerate(sizes):
            key = f"{name}.{axis}"
            sizes[axis] = self._ordered(key, fixed.get(key, size), range(1, 10), cost=1)
        self.traits.add(f"{name}.has unit size={1 in sizes}")
        return tuple(sizes)

    def axis(self, name: str, rank: int) -> int:
        """It may count from the end."""
        axis = self.choice(name, range(rank))
        return axis - rank * self.flag(f"{name}.negative", 3)

    def random(self, name: str) -> Random:
        """For values, which are neither traits nor simplified."""
        return self._stream(name, "values", self._recipe.number, self._recipe.attempt)

    def _ordered(self, name: str, value: int, options: Sequence[int], cost: int) -> int:
        less = sorted({each for each in options if each < value})
        plainer = tuple(dict.fromkeys(less[:2] + less[-1:]))
        self.picks[name] = Pick(value, plainer, cost * len(less), is_size=cost == 1)
        return value

    def _deal(self, name: str, options: Sequence[T]) -> T:
        """Successive cases go through the options as through a shuffled deck."""
        _, number, attempt, fixed = self._recipe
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
