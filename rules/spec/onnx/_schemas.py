"""What ONNX says of each operator at each opset. scripts/onnx_schemas.py writes the data."""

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
    positions: dict[str, int]
    optional: set[int]
    is_variadic: bool
    attributes: dict[str, Attribute]

    def position(self, name: str) -> int | None:
        """Where the input of this name is. Case is ignored, as TopK's `k` became `K`."""
        return self.positions.get(name.lower())


def operators() -> Collection[str]:
    """Those of ONNX's default domain."""
    names: Collection[str] = _data()["operators"]
    return names


@cache
def signatures(operator: str) -> dict[int, Signature]:
    """By opset, for those that have the operator. Empty outside ONNX's default domain."""
    by_opset = {}
    for since, signature in _revisions(operator).items():
        by_opset.update(dict.fromkeys(range(since, _data()["opset"] + 1), signature))
    return by_opset


@cache
def _revisions(operator: str) -> dict[int, Signature]:
    """By the opset that each signature starts at."""
    rows = _data()["operators"].get(operator, ())
    latest = {max(since, OLDEST_OPSET): row for since, *row in rows}
    return {since: _signature(*row) for since, row in latest.items()}


def _signature(inputs: list[str], attributes: dict[str, Any]) -> Signature:
    names = [each.rstrip("?*") for each in inputs]
    return Signature(
        names,
        {name.lower(): position for position, name in enumerate(names)},
        {position for position, each in enumerate(inputs) if each.endswith("?")},
        any(each.endswith("*") for each in inputs),
        {name: Attribute(*fields) for name, fields in attributes.items()},
    )


@cache
def all_inputs(operator: str) -> list[str] | None:
    """The inputs at the opset that has the most. None if the operator takes any number."""
    revisions = _revisions(operator).values()
    if any(each.is_variadic for each in revisions):
        return None
    return max((each.inputs for each in revisions), key=len)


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
        for signature in _revisions(operator).values()
        for name in sorted(attribute_names(operator))
        if (position := signature.position(name)) is not None
    }


@cache
def moved_inputs(operator: str) -> frozenset[str]:
    """The inputs that are not at the same position in every opset that has them."""
    revisions = _revisions(operator).values()
    return frozenset(
        name
        for signature in revisions
        for position, name in enumerate(signature.inputs)
        if any(each.position(name) not in (None, position) for each in revisions)
    )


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
