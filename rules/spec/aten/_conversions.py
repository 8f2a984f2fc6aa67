"""Which function converts which PyTorch operators, according to the convert maps."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.calls import Callee
from reviewer.analysis.classes import Class, class_around, lineage, member
from reviewer.analysis.references import importers_beside, imports_package
from reviewer.analysis.terms import Frame, Term, per_term
from reviewer.api import Module, per_module
from reviewer.converters.convert_map import Entry, converter_function, entries
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.reads import Whole
from reviewer.converters.signatures import parameter_kind

from ._arguments import Arguments
from ._schemas import SCRIPTED, Target, target


class Conversion(NamedTuple):
    """One entry of a convert map."""

    target: Target
    converter: Callee
    arguments: Arguments
    entry: ast.AST

    def refuses_position(self, position: int | None) -> bool:
        """Whether every node that has an argument there raises an error."""
        if position is None:
            return False
        return all(map(self.arguments.refuses, range(position + 1, self.target.most_arguments + 1)))


@per_module
def conversions(module: Module) -> list[Conversion]:
    """The entries of the maps in this file, and in the files beside it that build on it."""
    is_for_fx = _handles_fx_nodes(module)
    if not is_for_fx and SCRIPTED not in module.source.text:
        return []
    found = []
    for owner in [module, *importers_beside(module, naming="" if is_for_fx else SCRIPTED)]:
        for entry, served in _entries(owner):
            converter = converter_function(owner, entry)
            if converter and (inherited := _as_inherited(converter)):
                if owner is module and inherited.module is not module:
                    continue  # It runs no code of this file.
                converter = inherited
            arguments = converter and _arguments(converter, served.is_scripted)
            # One that reads nothing refuses the operator, or is not given a node at all.
            if converter and arguments and arguments.taken:
                found.append(Conversion(served, converter, arguments, entry.value))
    return found


@per_module
def readers(module: Module) -> dict[ast.AST, list[tuple[Value, Conversion]]]:
    """Each place in this file that reads an argument, with the conversions that run it."""
    by_place: dict[ast.AST, list[tuple[Value, Conversion]]] = {}
    for conversion in conversions(module):
        for read in conversion.arguments.taken:
            if read.term.module is module:
                by_place.setdefault(read.term.node, []).append((read, conversion))
    return by_place


def _handles_fx_nodes(module: Module) -> bool:
    """A use of `.args` alone does not show it, as Relay's calls have that field too."""
    if "torch" not in module.source.text:
        return False
    if module.syntax.attributes("env") or module.names.calls("retrieve_args"):
        return True
    kinds = (parameter_kind(module, each) for each in module.syntax.nodes(ast.arg))
    has_arguments = module.syntax.attributes("args") or module.syntax.attributes("kwargs")
    return bool(has_arguments) and imports_package(module, "torch") and Kind.NODE in kinds


def _entries(module: Module) -> list[tuple[Entry, Target]]:
    known = [(each, served) for each in entries(module) if (served := target(each.key))]
    # Among overloads, a bare "add" is Python's operator on sizes.
    is_for_export = 2 * sum(not served.is_bare for _, served in known) >= len(known)
    return [(each, served) for each, served in known if not (served.is_bare and is_for_export)]


def _as_inherited(converter: Callee) -> Callee | None:
    """A method as its own class runs it, if the subclass overrides nothing that it may use.

    Two importers with one base then share the work of reading it.
    """
    own, receiver = class_around(converter.module, converter.node), converter.receiver
    if own is None or receiver is None or receiver == own:
        return None
    is_changed = _overrides_helper(Term(own.module, own.node), own, receiver)
    return None if is_changed else converter._replace(receiver=own)


@per_term
def _overrides_helper(_: Term, base: Class, subclass: Class) -> bool:
    """Whether `subclass` supplies a member that `base` uses once it is constructed."""
    if base not in lineage(subclass):
        return True
    modules = {each.module for each in lineage(base) if isinstance(each, Class)}
    used = {name for module in modules for name in _members_used(module)}
    return any(member(subclass, name) != member(base, name) for name in used)


def _members_used(module: Module) -> Iterator[str]:
    for node in module.syntax.nodes(ast.Attribute):
        match node.value:
            case ast.Name("self" | "cls") | ast.Call(ast.Name("super")):
                if getattr(module.syntax.function(node), "name", "") != "__init__":
                    yield node.attr


def _arguments(converter: Callee, is_scripted: bool) -> Arguments | None:
    module, node, *_ = converter
    # The frame says which class `self` is, so that a subclass's helpers are found.
    function = Term(module, node, (Frame(module, node, converter),))
    first, kind = converter.parameter(0), Kind.OPERANDS if is_scripted else Kind.NODE
    return _read_from(function, first, kind) if first else None


@per_term
def _read_from(function: Term, parameter: ast.arg, kind: Kind) -> Arguments:
    return Arguments(function, Whole(kind, function.at(parameter)))
