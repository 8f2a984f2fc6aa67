"""Coarse names for the ways in which a case departs from the plainest."""

from __future__ import annotations

import re

from .draw import EMPTY_INPUT, Draw, Pick
from .options import options_of

_DTYPES = {"q": "quantized", "i": "integers", "u": "integers", "b": "bools"}
_BY_ENDING = {
    "constant": "constant",
    "runtime": "runtime parameter",
    "broadcast": "broadcast",
    "per axis": "per axis",
    "infinite": "infinite",
    "empty": EMPTY_INPUT,
}
# What tells one axis or operand from another, as in "stride H" and "axis 1.negative".
_WHICH = re.compile(r" ?\d+| [A-Z]\b")


def features_of(draw: Draw) -> dict[str, dict[str, object]]:
    """The case's features, each with the choices that would remove it."""
    features: dict[str, dict[str, object]] = {}
    for name, pick in draw.picks.items():
        feature = pick.plainer and not pick.is_size and _feature(draw.operator, name, pick)
        if feature:
            features.setdefault(feature, {})[name] = pick.plainer[0]
    return features


def _feature(operator: str, name: str, pick: Pick) -> str | None:
    if not pick.options:
        return name
    if name == "dtype":
        return _DTYPES.get(pick.value[0], pick.value)
    # A count whose default is above its minimum, such as a kernel's width, is no feature.
    if name in options_of(operator) and pick.plainer[0] == pick.options[0]:
        return _WHICH.sub("", name)
    return _BY_ENDING.get(name.rpartition(".")[2])
