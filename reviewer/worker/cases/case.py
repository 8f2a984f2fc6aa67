"""A model with its right results, and what a source of them must do. Neither needs TVM."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from ..protocol import Inputs


class Example(NamedTuple):
    """NumPy arrays: the model's inputs in order, and the oracle's outputs as a flat list."""

    inputs: list[Any]
    expected: list[Any]


class Case(NamedTuple):
    """`recipe` must be fit to pickle. It is opened only where the source's packages are."""

    # Python that makes the importer's arguments, under the names that its route lists. It is both
    # what is tested and the top of the reproducer, so it is short and imports nothing of ours.
    code: str
    # Keyword arguments for the importer, such as `keep_params_in_input`.
    options: dict[str, Any]
    # A model with a symbolic dimension is run at two sizes.
    examples: list[Example]
    # The model in a line, for a report.
    summary: str
    # Its value on each axis of variation, such as "dtype=int8". Cases with new traits are run
    # first.
    traits: frozenset[str]
    # A measure of complexity. The smallest failing case is the one that is reported.
    size: int
    # Whatever the source needs to simplify it.
    recipe: Any
    # TVM does not promise to get it right, as with NaN, so only a loss of agreement counts.
    is_optional: bool = False
    # An error that any element may have, such as one step of a quantised result.
    slack: float = 0
    # The inputs' names, for an importer that may reorder its inputs or drop unused ones.
    names: Sequence[str] = ()
    # Files such as weights, by name. `code` finds them in `folder`.
    files: Mapping[str, bytes] = {}
    # Alternatively, the folder in which those files stay. `content` is then a digest of them.
    folder: str = ""
    content: str = ""
    # Whether it is a subgraph of a model.
    is_part: bool = False
    # In words: the inputs chosen for a user's model, and why its outputs are no evidence, if so.
    chosen_inputs: str = ""
    why_no_evidence: str | None = None
    # How many of the outputs, from the first, are boxes, scores, labels and perhaps masks.
    detections: int = 0
    # For each output, the least precise float that the model computes on the way to it.
    narrowest: Sequence[str | None] = ()
    # A small case has tight limits on time and memory, and shares its process with others.
    is_small: bool = True
    # It is the source's one case of some kind, such as a pair or a long axis, so it is run first.
    is_planned: bool = False
    # Few converters handle it, so a new converter's crash on it is reported but is no regression.
    excuses_a_crash: bool = False
    # Its result is zeros or a copy of an operand, so its script would pass a wrong fix.
    is_trivial: bool = False
    # What sets it apart from the plainest case, such as "alpha" or "integers". They are coarse, as
    # wrong results that shrink to different features are reported as different bugs.
    features: frozenset[str] = frozenset()
    # For each quantised output, from the first: its zero point, and the flat indices at which every
    # way of rounding to nearest gives the right result. Errors there must not all go one way.
    roundings: Sequence[tuple[int, Sequence[int]]] = ()


def is_trivial(operands: Sequence[Any], outputs: Sequence[Any]) -> bool:
    """Whether the first output is all zeros, or a copy of an operand."""
    return any(
        not first.any() or any(np.array_equal(first, each) for each in operands)
        for first in outputs[:1]
    )


class NoCases(Exception):
    """The source has no case for this operator. The message is the reason, as a clause."""


class NoOracle(Exception):
    """This case has no result that can be trusted."""


# The errors that mean a variation does not apply to the node, or makes it invalid.
MISFITS = (NoOracle, ArithmeticError, LookupError, TypeError, ValueError)


class Source(ABC):
    """The same arguments always give the same cases, in any process and in any order of calls."""

    # Set for a source of the user's own models.
    inputs = Inputs()

    def __init__(self, route: str, index: Path) -> None:
        self.route = route
        self.index = index

    @staticmethod  # noqa: B027 - most have nothing to save
    def write_index(folder: Path) -> None:
        """Save what is slow to find out. It is cached until a package's version changes."""

    def self_test(self) -> None:  # noqa: B027 - a model's own error is always reported
        """Make the plainest case. An error means that the installed framework does not fit."""

    @abstractmethod
    def case(self, name: str, opsets: Sequence[int], number: int) -> Case:
        """There is one for every `number` from 0, and the first few differ as much as they can.

        `name` is an operator's key in the convert map, or a model. With no `opsets`, any will do.
        """

    @abstractmethod
    def simpler(self, case: Case) -> Iterator[Case]:
        """Valid cases that are one step smaller or plainer, the largest step first."""
