"""Which function converts which ONNX operator at which opsets, and what it reads."""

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
from ._schemas import Attribute, Signature, attribute_names, signatures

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
        if self.reads.of(key):
            return True
        if isinstance(key, str):
            return Kind.ATTRIBUTES in self.reads.escapes
        return any(each.kind is Kind.OPERANDS and each.start <= key for each in self.reads.lost)

    def schemas(self, name: object) -> dict[int, Attribute]:
        """What ONNX says of an attribute, at each served opset that has it."""
        key = str(name)
        return {n: e.attributes[key] for n, e in self.served.items() if key in e.attributes}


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
                case [*_, inputs, attributes, _] if not _only_raises(node):
                    function = _as_run_on(owner, version)
                    reads = reads_from(
                        Whole(Kind.OPERANDS, function.at(inputs)),
                        Whole(Kind.ATTRIBUTES, function.at(attributes)),
                    )
                    if not _is_namesake(operator, reads):
                        start = _start(node, served)
                        found[node].append(Converter(operator, served, start, function, reads))
    return dict(found)


def _only_raises(function: Function) -> bool:
    return not isinstance(function.body[-1], ast.Return) and always_raises(function.body)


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
    if not versions or not versions.is_usual or not (by_opset := signatures(operator)):
        return {}
    if any(isinstance(each, str) and each != _EMPTY_BASE for each in lineage(owner)):
        return {}
    served: dict[Callee, dict[int, Signature]] = {}
    for name, opsets in _opsets_by_method(versions, by_opset).items():
        if function := method(Access(owner, member(owner, name), is_on_instance=False)):
            served.setdefault(function, {}).update({each: by_opset[each] for each in opsets})
    return served


def _opsets_by_method(versions: Dispatch, opsets: Collection[int]) -> dict[str, list[int]]:
    # Older frontends send an opset that is older than every version to the newest. That is a fault
    # of `get_converter` and of no converter, so such an opset is left out.
    first = min(opsets)
    is_meant = first >= min(versions.versions) or len(versions.versions) == 1
    name = versions.method(first) if is_meant or versions.picks_oldest else None
    found = defaultdict(list)
    for opset in opsets:
        if name := versions.versions.get(opset, name):
            found[name].append(opset)
    return found


def _is_namesake(operator: str, reads: Reads) -> bool:
    """Whether it is for another domain's operator of that name, such as Microsoft's Attention."""
    read = reads.keys(Kind.ATTRIBUTE) - _FRONTEND_KEYS
    standard = attribute_names(operator)
    return len(read - standard) > len(read & standard) + 1
