"""Which function converts which PyTorch operators, according to the convert maps."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.calls import Callee
from reviewer.api import Module, per_module
from reviewer.converters.convert_map import Entry, converter_function, entries

from ..._callers.importers import importers_beside
from ._reads import Read, Reads
from ._schemas import Target, target


class Conversion(NamedTuple):
    """One entry of a convert map."""

    target: Target
    converter: Callee
    reads: Reads
    entry: ast.AST


@per_module
def conversions(module: Module) -> list[Conversion]:
    """The entries of the maps in this file, and in the files beside it that build on it."""
    text = module.source.text
    # Relay's calls have `args` too, so look for signs of an fx graph.
    signs = ("node.args", "fx.Node", ".env[", "retrieve_args")
    if "torch" not in text or not any(each in text for each in signs):
        return []
    found = []
    known: dict[Callee, Reads] = {}
    for owner in [module, *importers_beside(module)]:
        for entry, served in _entries(owner):
            if not (converter := converter_function(owner, entry)):
                continue
            if converter not in known:
                known[converter] = Reads(converter)
            # One that reads nothing refuses the operator, or is not given an `fx.Node` at all.
            if (reads := known[converter]).places:
                found.append(Conversion(served, converter, reads, entry.value))
    return found


@per_module
def readers(module: Module) -> dict[ast.AST, list[tuple[Read, Conversion]]]:
    """Each place in this file that reads an argument, with the conversions that run it."""
    by_place: dict[ast.AST, list[tuple[Read, Conversion]]] = {}
    for conversion in conversions(module):
        for read in conversion.reads.places:
            if read.module is module:
                by_place.setdefault(read.node, []).append((read, conversion))
    return by_place


def _entries(module: Module) -> list[tuple[Entry, Target]]:
    known = [(each, served) for each in entries(module) if (served := target(each.key))]
    # Among overloads, a bare "add" is Python's operator on sizes.
    is_for_export = 2 * sum(served.is_exported for _, served in known) >= len(known)
    return [(each, served) for each, served in known if "." in each.key or not is_for_export]
