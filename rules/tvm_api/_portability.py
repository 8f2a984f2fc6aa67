"""Code that is written for several versions of TVM, and so may name what this one lacks."""

from __future__ import annotations

import ast
from itertools import pairwise

from reviewer.analysis import vocabulary
from reviewer.analysis.vocabulary import words
from reviewer.api import Module, caught_names, guards, is_caught, last_name, per_node

from .._code import package_of

_PROBES = frozenset({"dir", "getattr", "getfullargspec", "hasattr", "signature", "vars"})


def allows_for_failure(module: Module, node: ast.AST, error: type[Exception]) -> bool:
    """Whether `node` may raise `error` unharmed, or runs only on some versions."""
    if is_caught(module, node, error):
        return True
    fallbacks = (e for e in module.syntax.ancestors(node) if isinstance(e, ast.ExceptHandler))
    signs = {error.__name__, "AttributeError", "ImportError"}
    if any(caught_names(each) & signs for each in fallbacks):
        return True
    scope: ast.AST | None = node
    while scope:
        if any(_asks_which_tvm(module, each.test) for each in guards(module, scope)):
            return True
        scope = module.syntax.enclosing(scope, ast.FunctionDef, ast.ClassDef, ast.Lambda)
    return False


@per_node
def _asks_which_tvm(module: Module, test: ast.AST) -> bool:
    """Itself, or through the value of a flag that it reads."""
    flags = (each for each in ast.walk(test) if isinstance(each, ast.Name))
    values = (e.value for flag in flags for e in module.names.bindings(flag.id, flag) if e.value)
    return _probes_tvm(module, test) or any(_probes_tvm(module, each) for each in values)


@per_node
def _probes_tvm(module: Module, code: ast.AST) -> bool:
    for node in ast.walk(code):
        if _tells_of_tvm(last_name(node) or ""):
            return True
        match node:
            case ast.Attribute(subject, "__version__") if package_of(module, subject) == "tvm":
                return True
            case ast.Call(probe, [subject, *_]) if last_name(probe) in _PROBES:
                if package_of(module, subject) == "tvm":
                    return True
    return False


def _tells_of_tvm(name: str) -> bool:
    if name in ("TYPE_CHECKING", "find_spec") or (
        name.isupper() and vocabulary.TVM_FLAG.fits(name)
    ):
        return True
    return vocabulary.TVM_VERSION.fits(name, *map("".join, pairwise(words(name))))
