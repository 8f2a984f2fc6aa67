"""Which function converts which PyTorch operators, according to the convert maps."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.api import Module, per_module

from .._callers.importers import importers_beside
from .._code import table_entries
from ._callables import Callee, Class, resolve
from ._reads import Read, Reads
from ._schemas import Target, target


class Conversion(NamedTuple):
    """One entry of a convert map."""

    target: Target
    converter: Callee
    reads: Reads
    entry: ast.expr


@per_module
def conversions(module: Module) -> list[Conversion]:
    """The entries of the maps in this file, and in the files beside it that build on it."""
    text = module.source.text
    # Relay's calls have `args` too, so look for signs of an fx graph.
    signs = ("node.args", "fx.Node", ".env[", "retrieve_args")
    if "torch" not in text or not any(each in text for each in signs):
        return []
    found = []
    known: dict[tuple[Callee, Class | None], Reads] = {}
    for owner in [module, *importers_beside(module)]:
        for key, value in _entries(owner):
            around = owner.syntax.enclosing(value, ast.ClassDef)
            importer = Class(owner, around) if around else None
            if not (served := target(key)) or not (converter := resolve(owner, value, importer)):
                continue
            if (converter, importer) not in known:
                known[converter, importer] = Reads(converter, importer)
            # One that reads nothing refuses the operator, or is not given an `fx.Node` at all.
            if (reads := known[converter, importer]).places:
                found.append(Conversion(served, converter, reads, value))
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


def _entries(module: Module) -> Iterator[tuple[str, ast.expr]]:
    entries = list(table_entries(module, named="map"))
    # Among overloads, a bare "add" is Python's operator on sizes.
    served = [each for key, _ in entries if (each := target(key))]
    is_for_export = 2 * sum(each.is_exported for each in served) >= len(served)
    yield from ((key, value) for key, value in entries if "." in key or not is_for_export)
