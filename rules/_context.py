"""Which operators a piece of code converts, and what a finding's message calls it."""

import ast

from reviewer.analysis.terms import Term
from reviewer.analysis.vocabulary import Words
from reviewer.api import Module, served_operators

_MAX_NAMED = 3


def served(module: Module, node: ast.AST) -> list[str]:
    """The operators that the code around `node` converts, or else the name that it goes by."""
    function = module.syntax.function(node)
    if function is None:
        return []
    if operators := served_operators(module, function):
        return sorted(operators)
    owner = module.syntax.parent(function)
    is_version = function.name.startswith("_impl_v") and isinstance(owner, ast.ClassDef)
    return [vars(owner)["name"] if is_version else function.name]


def serves(term: Term, words: Words) -> bool:
    """Whether the name of an operator that `term` works for, by any of its callers, fits."""
    return any(words.fits(*served(module, node)) for module, node in term.places)


def converter_name(module: Module, node: ast.AST) -> str:
    return ", ".join(f"`{each}`" for each in served(module, node)[:_MAX_NAMED]) or "this converter"
