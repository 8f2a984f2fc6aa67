"""Which function converts which ONNX operator at which opsets, and what it reads."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from reviewer.api import Function, Module, always_raises, per_module, regex

from .._code import table_entries
from ._classes import Members, classes
from ._reads import Reads
from ._schemas import Signature, attribute_names, signatures

_PREFIX = "_impl_v"
_IMPLEMENTATION = regex(rf"{_PREFIX}(\d+)")
_PICKS_OLDEST = regex(r"\[0\]|\bmin\(")
# The frontend adds this to every node's attributes.
_FRONTEND_KEYS = frozenset({"tvm_custom"})


class Converter(NamedTuple):
    """One function's work for one operator. `served` holds the opsets that are sent to it."""

    operator: str
    served: dict[int, Signature]
    inputs: Reads
    attributes: Reads


@per_module
def converters(module: Module) -> dict[Function, list[Converter]]:
    """The `_impl_vN` functions of the operators that have attributes, at any opset."""
    if _PREFIX not in module.source.text:
        return {}
    found = defaultdict(list)
    for operator, owner in _convert_map(module).items():
        if not attribute_names(operator):
            continue
        for function, served in _dispatch(module, operator, owner).items():
            # Relax's take a block builder first, and Relay's do not.
            match function.args.args:
                case [*_, inputs, attributes, _] if not always_raises(function.body):
                    reads = (Reads(module, owner, function, each) for each in (inputs, attributes))
                    converter = Converter(operator, served, *reads)
                    if not _is_namesake(converter):
                        found[function].append(converter)
    return dict(found)


def _convert_map(module: Module) -> dict[str, ast.ClassDef]:
    """Converter classes by operator. In a file with no map, each goes by its own name."""
    known = classes(module)
    candidates = {
        name: owner
        for name, owner in known.by_name.items()
        if any(each.startswith(_PREFIX) for each in known.members(owner))
    }
    listed = {}
    for operator, value in table_entries(module):
        match value:
            case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name), "get_converter")):
                if name in candidates:
                    listed[operator] = candidates[name]
    return listed or candidates


def _dispatch(
    module: Module, operator: str, owner: ast.ClassDef
) -> dict[Function, dict[int, Signature]]:
    """What `get_converter` does: an opset goes to the newest version that is not above it."""
    members = classes(module).members(owner)
    named = ((_IMPLEMENTATION.fullmatch(name), each) for name, each in members.items())
    versions = {int(match[1]): function for match, function in named if match}
    if not versions or not _has_usual_dispatch(module, members):
        return {}
    fallback = _fallback(module, members, versions)
    served: defaultdict[Function, dict[int, Signature]] = defaultdict(dict)
    for opset, signature in signatures(operator).items():
        version = max((each for each in versions if each <= opset), default=fallback)
        if version is not None and (function := versions[version]):
            served[function][opset] = signature
    return served


def _has_usual_dispatch(module: Module, members: Members) -> bool:
    if "get_converter" not in members:
        return True
    dispatcher = members["get_converter"]
    return dispatcher is not None and "dir(" in module.code(dispatcher)


def _fallback(module: Module, members: Members, versions: Collection[int]) -> int | None:
    """The version that is meant to get an opset older than every version."""
    if len(versions) == 1:
        return min(versions)
    # Older frontends wrap around to the newest version. That is a fault of `get_converter` and
    # of no converter, so only one that picks the oldest counts.
    dispatcher = members.get("get_converter")
    return min(versions) if dispatcher and _PICKS_OLDEST.search(module.code(dispatcher)) else None


def _is_namesake(converter: Converter) -> bool:
    """Whether it is for another domain's operator of that name, such as Microsoft's Attention."""
    read = converter.attributes.keys - _FRONTEND_KEYS
    standard = attribute_names(converter.operator)
    return len(read - standard) > len(read & standard) + 1
