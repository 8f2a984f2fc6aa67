"""Plans what each of an operator's first cases is for."""

from __future__ import annotations

from functools import partial
from itertools import count, zip_longest
from random import Random
from typing import Collection, Iterator, NamedTuple

from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES
from . import extremes, lengthening, neighbours
from .computed_sizes import computed_size
from .recipe import Recipe
from .steps import Offers

# The number of planned cases. Later ones are drawn at random.
COUNT = 100
_SIZE_TURNS = 3


class Hard(NamedTuple):
    offers: Offers
    # How often it recurs among the later, unplanned cases.
    weight: float = 1


class Slot(NamedTuple):
    """At most one field is set. With none, or one that does not apply, the case is ordinary."""

    plain: int | None = None
    hard: str = ""
    row: int | None = None


def _longest(recipe: Recipe, random: Random) -> Iterator[Recipe]:
    for length in reversed(LENGTHS):
        yield from lengthening.long_axis(recipe, random, length)


_HARD = {
    "shape needed": Hard(neighbours.shape_needed),
    "long axis": Hard(partial(lengthening.long_axis, length=LENGTHS[0]), 2),
    "large constant": Hard(partial(extremes.large_integers, is_constant=True)),
    "default, then given": Hard(partial(neighbours.given_and_default, is_default_first=True)),
    "given, then default": Hard(partial(neighbours.given_and_default, is_default_first=False), 2),
    "other arguments": Hard(neighbours.other_arguments, 2),
    "shared weights": Hard(neighbours.shared_weights),
    "other weights": Hard(neighbours.other_weights),
    "operands returned": Hard(neighbours.operands_returned),
    "longest axis": Hard(_longest, 0.5),
    "long result": Hard(partial(lengthening.long_result, length=LENGTHS[-1]), 0.5),
    "large integers": Hard(extremes.large_integers, 2),
    "large int32": Hard(partial(extremes.large_integers, dtype="int32")),
    "large number": Hard(extremes.large_number),
    "large number and floats": Hard(partial(extremes.large_number, dtype="float32")),
    "bools": Hard(extremes.bools, 0.5),
    **{each: Hard(partial(extremes.styled, style=each), 0.7) for each in FLOAT_STYLES},
    **{
        f"computed size {turn}, {name}": Hard(
            partial(computed_size, turn=turn, is_symbolic=name == "symbolic"), 1.5
        )
        for name in ("symbolic", "static")
        for turn in range(_SIZE_TURNS)
    },
}
# The first cases. An audit runs only these, and a change to shared code only the first few. A
# string names a hard case, a number a plain one, and None an ordinary one.
_OPENING = (
    *(0, 1, 2, 3, "large integers", "given, then default", 4, 5, "longest axis", 6),
    *("bools", "huge", None, "large number", "shared weights", "far below zero"),
    *("computed size 0, symbolic", None, "operands returned", "tiny"),
)


def hard_variations(route: str, without: Collection[str]) -> dict[str, Hard]:
    # Export would fold a static size into a number.
    left_out = (*without, "static") if route == "torch" else without
    return {name: each for name, each in _HARD.items() if not any(e in name for e in left_out)}


def slot(number: int) -> Slot:
    return _SLOTS[number] if number < COUNT else Slot()


def _slots() -> Iterator[Slot]:
    """After the opening, pairs and the other hard cases take turns."""
    yield from (Slot(hard=e) if isinstance(e, str) else Slot(plain=e) for e in _OPENING)
    hard = [Slot(hard=name) for name in _HARD if name not in _OPENING]
    rows = (Slot(row=number) for number in count())
    rest = (each for pair in zip_longest(rows, hard) for each in pair if each)
    for number in range(len(_OPENING), COUNT):
        # Keep these numbers for ordinary cases, as they are the ones that get decomposed.
        yield Slot() if number % 5 == 2 else next(rest)


_SLOTS = list(_slots())
