"""Which function converts which ONNX operator at which opsets, and what it reads."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from reviewer.analysis.calls import Access, Callee, method
from reviewer.analysis.classes import Class, class_around, lineage, member
from reviewer.analysis.terms import Frame, Term, memo
from reviewer.api import Framework, Function, Module, always_raises, frontend, per_module
from reviewer.converters.convert_map import Entry, converter_class, entries
from reviewer.converters.kinds import Kind
from reviewer.converters.opsets import Dispatch, dispatch
from reviewer.converters.reads import Reads, Whole, reads_from

from .._absence import Absent
from ._schemas import Signature, attribute_names, signatures

# A fork may import the frontend's base class, which converts nothing itself.
_EMPTY_BASE = "OnnxOpConverter"
# The frontend adds this to every node's attributes.
_FRONTEND_KEYS = frozenset({"tvm_custom"})


class Converter(NamedTuple):
    """One function's work for one operator.

    `served` holds the opsets that are sent to it, and `start` is the one that it is written for.
    """

    operator: str
    served: dict[int, Signature]
    start: int
    function: Term
    reads: Reads

    def lacking(self, key: object) -> Absent:
        return Absent.of(key, self.reads.lengths)

    def may_read(self, key: str | int) -> bool:
        """Whether the attribute of this name, or the input at this position, may be read."""
        if isinstance(key, str):
            return Kind.ATTRIBUTES in self.reads.escapes or key in self.reads.keys(Kind.ATTRIBUTE)
        lost = (each for each in self.reads.lost if each.kind is Kind.OPERANDS)
        return any(each.start <= key for each in lost) or key in self.reads.keys(Kind.OPERAND)


@per_module
def converters(module: Module) -> dict[Function, list[Converter]]:
    """The `_impl_vN` functions of the operators in ONNX's default domain."""
    if "_impl_v" not in module.source.text:
        return {}
    found = defaultdict(list)
    for operator, owner in _classes(module).items():
        for version, served in _served(operator, owner, _versions(module, owner)).items():
            node = version.node
            if version.module is not module or not isinstance(node, Function):
                continue
            # Relax's take a block builder first, and Relay's do not.
            match node.args.args:
                case [*_, inputs, attributes, _] if not always_raises(node.body):
                    function = _as_run_on(owner, version)
                    reads = reads_from(
                        Whole(Kind.OPERANDS, function.at(inputs)),
                        Whole(Kind.ATTRIBUTES, function.at(attributes)),
                    )
                    if not _is_namesake(operator, reads):
                        start = _start(node, served)
                        found[node].append(Converter(operator, served, start, function, reads))
    return dict(found)


def _start(function: Function, served: Collection[int]) -> int:
    """The opset in the function's name, or the nearest one that it gets."""
    version = function.name.rpartition("_v")[2]
    written_for = int(version) if version.isdecimal() else 0
    return min((each for each in served if each >= written_for), default=max(served))


def _as_run_on(owner: Class, version: Callee) -> Term:
    """An inherited function gets a frame, in which `cls` stands for the subclass."""
    is_own = class_around(version.module, version.node) == owner or not owner.node.bases
    frames = () if is_own else (Frame(owner.module, owner.node.bases[0], version),)
    return Term(version.module, version.node, frames)


def files_with_converters(module: Module) -> list[ast.Module]:
    """For a rule that looks at a whole file at once."""
    return [module.tree] if converters(module) else []


@per_module
def registered(module: Module) -> list[tuple[Entry, Class]]:
    """The entries of the file's convert maps that name a class with versions."""
    if "_impl_v" not in module.source.text:
        return []
    named = ((each, converter_class(module, each)) for each in entries(module))
    return [(entry, owner) for entry, owner in named if owner and _versions(module, owner)]


def files_with_onnx_map(module: Module) -> list[ast.Module]:
    """Like `files_with_converters`. Relay's OneFlow converters have versions too, and are none."""
    listed = registered(module)
    if any(signatures(entry.key) for entry, _ in listed):
        return [module.tree]
    kind = frontend(module) if listed else None
    return [module.tree] if kind and kind.frameworks == {Framework.ONNX} else []


def _classes(module: Module) -> dict[str, Class]:
    """Converter classes by operator. In a file with no map, each goes by its own name."""
    listed = {entry.key: owner for entry, owner in registered(module)}
    defined = (each for each in module.tree.body if isinstance(each, ast.ClassDef))
    return listed or {each.name: Class(module, each) for each in defined}


def _versions(module: Module, owner: Class) -> Dispatch | None:
    known: dict[Class, Dispatch | None] = memo(Term(module, module.tree), dispatch)
    return known[owner] if owner in known else known.setdefault(owner, dispatch(owner))


def _served(
    operator: str, owner: Class, versions: Dispatch | None
) -> dict[Callee, dict[int, Signature]]:
    """The opsets that each version is meant to get. None is known if a base is out of sight."""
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


def _is_namesake(operator: str, reads: Reads) -> bool:
    """Whether it is for another domain's operator of that name, such as Microsoft's Attention."""
    read = reads.keys(Kind.ATTRIBUTE) - _FRONTEND_KEYS
    standard = attribute_names(operator)
    return len(read - standard) > len(read & standard) + 1
