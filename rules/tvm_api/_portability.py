"""Code that is written for several versions of TVM, and so may name what this one lacks."""

from __future__ import annotations

import ast
from itertools import pairwise

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Condition
from reviewer.analysis.vocabulary import words
from reviewer.api import Module, caught_names, is_caught, last_name, per_node

from .._code import names_in, package_of
from .._surroundings import around, is_under, written_forms

_PROBES = frozenset({"dir", "getattr", "getfullargspec", "hasattr", "signature", "vars"})


def allows_for_failure(module: Module, node: ast.AST, error: type[Exception]) -> bool:
    """Whether an `error` from `node` is caught, or `node` runs only on some versions."""
    signs = {error.__name__, "AttributeError", "ImportError"}
    return (
        is_caught(module, node, error)
        or any(caught_names(each) & signs for each in around(module, node, ast.ExceptHandler))
        or is_under(module, node, _asks_which_tvm)
    )


def _asks_which_tvm(condition: Condition) -> bool:
    """Whether the test, or a flag that it reads, checks TVM's version or features."""
    module, forms = condition.test.module, written_forms(condition.test)
    bindings = (e for flag in names_in(forms[0]) for e in module.names.bindings(flag.id, flag))
    values = (each.value for each in bindings if each.value)
    return any(_probes_tvm(module, each) for each in [*forms, *values])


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
