"""The kinds of thing that an expression in a converter may hold."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from reviewer.analysis.terms import Term


class Kind(Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python, and every search hashes kinds.

    # What a converter is given.
    NODE = auto()  # An `fx.Node`.
    OPERANDS = auto()  # `inputs`, `node.args` or `node.kwargs`.
    ATTRIBUTES = auto()
    DTYPES = auto()  # TorchScript's `input_types`.
    WEIGHTS = auto()  # `params`.
    CONVERTED = auto()  # `self.env`, which holds the expression for each node.

    # What it takes from those. `key` is the position or the name, or None if that is computed.
    OPERAND = auto()
    ATTRIBUTE = auto()
    WEIGHT = auto()  # `of` is the key that it is looked up by.

    # What it learns about `of`.
    ARRAY = auto()  # `of.numpy()`. A flatbuffer's vector has no `of`, and `key` is its getter.
    SHAPE = auto()  # A Relax shape.
    DIMENSION = auto()  # `key` is the axis.
    FIELD = auto()  # Any other attribute of `of`, named `key`.
    ITEM = auto()  # Item `key` of anything else.

    LITERAL = auto()  # `key` is the value.
    CALL = auto()  # To an operator, or to a function that is not followed.
    PARAMETER = auto()  # Of a function whose caller is not in view.
    OTHER = auto()


class Value(NamedTuple):
    """`term` is the code that computes the value, or takes it out of its container."""

    kind: Kind
    term: Term
    of: Term | None = None
    key: object = None
