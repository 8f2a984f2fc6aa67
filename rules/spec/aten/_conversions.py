"""Which function converts which PyTorch operators, according to the convert maps."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.calls import Callee
from reviewer.analysis.references import attributes, importers_beside
from reviewer.analysis.terms import Frame, Term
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
    if SCRIPTED not in module.source.text and not _handles_fx_nodes(module):
        return []
    found = []
    known: dict[tuple[Callee, bool], Arguments | None] = {}
    for owner in [module, *importers_beside(module)]:
        for entry, served in _entries(owner):
            if not (converter := converter_function(owner, entry)):
                continue
            if (call := (converter, served.is_scripted)) not in known:
                known[call] = _arguments(*call)
            if arguments := known[call]:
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
    """Relay's calls have `args` too, so it takes more than that."""
    if "torch" not in module.source.text:
        return False
    if attributes(module, "env") or module.names.calls("retrieve_args"):
        return True
    kinds = (parameter_kind(module, each) for each in module.syntax.nodes(ast.arg))
    return bool(attributes(module, "args") or attributes(module, "kwargs")) and Kind.NODE in kinds


def _entries(module: Module) -> list[tuple[Entry, Target]]:
    known = [(each, served) for each in entries(module) if (served := target(each.key))]
    # Among overloads, a bare "add" is Python's operator on sizes.
    is_for_export = 2 * sum(not served.is_bare for _, served in known) >= len(known)
    return [(each, served) for each, served in known if not (served.is_bare and is_for_export)]


def _arguments(converter: Callee, is_scripted: bool) -> Arguments | None:
    """None for one that reads nothing: it refuses the operator, or is not given a node at all."""
    module, node, *_ = converter
    if (first := converter.parameter(0)) is None:
        return None
    function = Term(module, node, (Frame(module, node, converter),))
    given = Whole(Kind.OPERANDS if is_scripted else Kind.NODE, function.at(first))
    arguments = Arguments(function, given)
    return arguments if arguments.taken else None
