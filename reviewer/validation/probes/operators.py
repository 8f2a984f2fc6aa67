"""Which operators a change affects."""

from __future__ import annotations

from typing import NamedTuple

from reviewer.validation.change import FrontendChange


class Operator(NamedTuple):
    """`name` is its key in the convert map of `route`, which is "onnx", "torch" or "fx".

    `opsets` are those that reach the changed code, and are empty if all do. `is_new` says that
    the base has no converter for it. One that is not `is_placed` is listed only because code that
    any operator may run has changed.
    """

    route: str
    name: str
    opsets: tuple[int, ...] = ()
    is_new: bool = False
    is_placed: bool = True


def affected_operators(change: FrontendChange) -> list[Operator]:
    """In sorted order."""
    raise NotImplementedError
