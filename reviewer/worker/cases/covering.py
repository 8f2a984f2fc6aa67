"""A covering array: few cases, in which each value of each attribute meets each context."""

from __future__ import annotations

from random import Random
from typing import Mapping, Sequence, TypeVar

Context = TypeVar("Context")
Value = TypeVar("Value")


def covering_array(
    values: Mapping[str, Sequence[Value]], contexts: Sequence[Context], most: int, rng: Random
) -> list[tuple[Context, dict[str, Value]]]:
    """Rows of a context and values for some attributes, so that each value meets each context.

    A value that is refused hides the others in its row, so values are spread over up to `most`
    rows. There are more only if one attribute has too many values for that.
    """
    counts = [len(each) for each in values.values()]
    depth = max(min(sum(counts), most // len(contexts)), *counts, 1)
    rows: list[tuple[Context, dict[str, Value]]] = [(e, {}) for _ in range(depth) for e in contexts]
    for first in range(len(contexts)):
        ours = [settings for _, settings in rows[first :: len(contexts)]]
        dealt = [
            (name, value)
            for name in rng.sample(list(values), len(values))
            for value in rng.sample(list(values[name]), len(values[name]))
        ]
        for turn, (name, value) in enumerate(dealt):
            ours[turn % depth][name] = value
    return rows
