"""Which function converts which ONNX operator at which opsets, and what it reads."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from reviewer.analysis.calls import Access, Callee, method
from reviewer.analysis.classes import Class, lineage, member
from reviewer.api import Function, Module, always_raises, per_module
from reviewer.converters.convert_map import converter_class, entries
from reviewer.converters.opsets import Dispatch, dispatch

from ._reads import Reads
from ._schemas import Signature, attribute_names, signatures

# A fork may import the frontend's base class, which converts nothing itself.
_EMPTY_BASE = "OnnxOpConverter"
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
    if "_impl_v" not in module.source.text:
        return {}
    found = defaultdict(list)
    for operator, owner in _classes(module).items():
        if not attribute_names(operator):
            continue
        for version, served in _served(operator, owner).items():
            function = version.node
            if version.module is not module or not isinstance(function, Function):
                continue
            # Relax's take a block builder first, and Relay's do not.
            match function.args.args:
                case [*_, inputs, attributes, _] if not always_raises(function.body):
                    reads = (Reads(version, each) for each in (inputs, attributes))
                    converter = Converter(operator, served, *reads)
                    if not _is_namesake(converter):
                        found[function].append(converter)
    return dict(found)


def _classes(module: Module) -> dict[str, Class]:
    """Converter classes by operator. In a file with no map, each goes by its own name."""
    named = ((each.key, converter_class(module, each)) for each in entries(module))
    listed = {operator: owner for operator, owner in named if owner and dispatch(owner)}
    defined = (each for each in module.tree.body if isinstance(each, ast.ClassDef))
    return listed or {each.name: Class(module, each) for each in defined}


def _served(operator: str, owner: Class) -> dict[Callee, dict[int, Signature]]:
    """The opsets that each version is meant to get. None is known if a base is out of sight."""
    versions = dispatch(owner)
    unseen = {each for each in lineage(owner) if isinstance(each, str)}
    if not versions or not versions.is_usual or unseen - {_EMPTY_BASE}:
        return {}
    served: defaultdict[Callee, dict[int, Signature]] = defaultdict(dict)
    functions = {
        name: method(Access(owner, member(owner, name), is_on_instance=False))
        for name in versions.versions.values()
    }
    for opset, signature in signatures(operator).items():
        if _is_meant(versions, opset) and (function := functions.get(versions.method(opset) or "")):
            served[function][opset] = signature
    return served


def _is_meant(versions: Dispatch, opset: int) -> bool:
    # Older frontends send an opset that is older than every version to the newest. That is a fault
    # of `get_converter` and of no converter.
    starts = versions.versions
    return opset >= min(starts) or len(starts) == 1 or versions.picks_oldest


def _is_namesake(converter: Converter) -> bool:
    """Whether it is for another domain's operator of that name, such as Microsoft's Attention."""
    read = converter.attributes.keys - _FRONTEND_KEYS
    standard = attribute_names(converter.operator)
    return len(read - standard) > len(read & standard) + 1
