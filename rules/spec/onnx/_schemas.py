"""What ONNX says of each operator at each opset. scripts/onnx_schemas.py writes the data."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reviewer.analysis.vocabulary import Words

# ONNX Runtime guarantees no older opset, and exporters write none.
OLDEST_OPSET = 7
# What ONNX's string attributes choose from. The schemas list these only in prose.
MODES = Words(
    "add align_corners asymmetric avg bicubic bidirectional bilinear border ceil circular constant "
    "crd cubic dcr edge floor forward half_pixel linear max mean min mul nearest none not_larger "
    "not_smaller output_half_pixel pytorch_half_pixel reflect reflection reverse round_prefer_ceil "
    "round_prefer_floor same_lower same_upper stretch sum tanh valid wrap zeros"
)


class Attribute(NamedTuple):
    """`type` is as ONNX names it, such as "INTS"."""

    type: str
    is_required: bool
    default: float | str | None

    @property
    def default_text(self) -> str:
        """Empty if there is no default."""
        if self.default is None:
            return ""
        return f'"{self.default}"' if isinstance(self.default, str) else f"{self.default:g}"


class Signature(NamedTuple):
    """`optional` has the positions of the inputs that a model may leave out."""

    inputs: list[str]
    optional: set[int]
    is_variadic: bool
    attributes: dict[str, Attribute]

    def position(self, name: str) -> int | None:
        """Where the input of this name is. Case is ignored, as TopK's `k` became `K`."""
        names = [each.lower() for each in self.inputs]
        return names.index(name.lower()) if name.lower() in names else None


def operators() -> Collection[str]:
    """Those of ONNX's default domain."""
    names: Collection[str] = _data()["operators"]
    return names


@cache
def signatures(operator: str) -> dict[int, Signature]:
    """By opset, for those that have the operator. Empty outside ONNX's default domain."""
    by_opset = {}
    for since, inputs, attributes in _data()["operators"].get(operator, ()):
        signature = Signature(
            [each.rstrip("?*") for each in inputs],
            {position for position, each in enumerate(inputs) if each.endswith("?")},
            any(each.endswith("*") for each in inputs),
            {name: Attribute(*fields) for name, fields in attributes.items()},
        )
        opsets = range(max(since, OLDEST_OPSET), _data()["opset"] + 1)
        by_opset.update(dict.fromkeys(opsets, signature))
    return by_opset


@cache
def attribute_names(operator: str) -> frozenset[str]:
    """Every attribute that the operator has had, at any opset."""
    rows = _data()["operators"].get(operator, ())
    return frozenset(name for _, _, attributes in rows for name in attributes)


@cache
def moved_attributes(operator: str) -> dict[str, int]:
    """The attributes that a later opset made inputs, each with its position among those."""
    return {
        name: position
        for signature in signatures(operator).values()
        for name in sorted(attribute_names(operator))
        if (position := signature.position(name)) is not None
    }


def describe_opsets(opsets: Collection[int]) -> str:
    """Such as "opset 9", "opsets 7 to 9" or "opsets 7 to 10 and 18 onwards"."""
    firsts = sorted(each for each in opsets if each - 1 not in opsets)
    lasts = sorted(each for each in opsets if each + 1 not in opsets)
    runs = " and ".join(map(_describe_run, firsts, lasts))
    is_single = len(opsets) == 1 and _data()["opset"] not in opsets
    return f"opset {runs}" if is_single else f"opsets {runs}"


def _describe_run(first: int, last: int) -> str:
    if last == _data()["opset"]:
        return f"{first} onwards"
    return str(first) if first == last else f"{first} to {last}"


@cache
def _data() -> Any:
    import json

    return json.loads(Path(__file__).with_name("schemas.json").read_bytes())
