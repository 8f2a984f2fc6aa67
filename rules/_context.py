"""What a finding's message calls the converter, and small questions that these rules share."""

from __future__ import annotations

import ast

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


def converter_name(module: Module, node: ast.AST) -> str:
    return ", ".join(f"`{each}`" for each in served(module, node)[:_MAX_NAMED]) or "this converter"
