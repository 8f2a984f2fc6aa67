"""The fix: `.tolist()`, which gives a Python number for a scalar and a list for a row."""

import ast
from collections.abc import Iterator
from enum import Enum, auto

from reviewer.analysis.consumers import Use
from reviewer.analysis.terms import Term, transitive
from reviewer.api import Fix, NoFix, replace
from reviewer.converters.operators import CONSTANTS, describe
from reviewer.converters.values import ANY_ITEM, forward

from ._scalars import arrays, is_taken_apart

_COLLECTORS = ("builtins.list", "builtins.tuple")
_ARITHMETIC = ast.BinOp | ast.UnaryOp | ast.AugAssign | ast.Compare


class _Need(Enum):
    NUMPY = auto()
    ROW = auto()  # The item is taken apart in its turn.
    ARITHMETIC = auto()


def convert(array: Term, risk: str, has_rows: bool) -> Fix:
    module, node = array.module, array.node
    if isinstance(node, ast.Name) and module.names.qualified(node) in _COLLECTORS:
        raise NoFix("Pass a callback that calls `.tolist()` in its place.")
    if not all(arrays(array, None)):
        raise NoFix("The value may not be an array on every path.")
    needs = _needs(array.at(node, ANY_ITEM))
    if _Need.NUMPY in needs:
        raise NoFix("Other code uses the items' dtype or their NumPy methods.")
    if (has_rows or _Need.ROW in needs) and _Need.ARITHMETIC in needs:
        raise NoFix("Arithmetic on a row would mean something else for a list.")

    code = module.code(node)
    if not isinstance(node, ast.Call | ast.Name | ast.Subscript):
        code = f"({code})"
    match parent := array.parent:
        case ast.Call(ast.Name("list")) if "\n" not in module.code(parent):
            edit = replace(module, parent, f"{code}.tolist()")
        case ast.Subscript():
            edit = replace(module, parent, f"{module.code(parent)}.tolist()")
        case _:
            edit = replace(module, node, f"{code}.tolist()")
    return Fix.unsafe("Convert to Python ints", edit, risk=risk)


def is_computed_with(array: Term) -> bool:
    return _Need.ARITHMETIC in _needs(array.at(array.node, ANY_ITEM))


@transitive
def _needs(term: Term) -> Iterator[Term | _Need]:
    """What later code needs of an item, and of what arithmetic makes of it."""
    for each in forward(term):
        if isinstance(each, Term):
            yield each
        elif _relies_on_numpy(each):
            yield _Need.NUMPY
        elif not each.term.path and is_taken_apart(each.term):
            yield _Need.ROW
    if not term.path and isinstance(getattr(term.parent, "slice", None), ast.Tuple):
        yield _Need.NUMPY  # A list has no `row[0, 1]`.
    if isinstance(term.parent, _ARITHMETIC) and not term.path:
        yield from (_Need.ARITHMETIC, term.at(term.parent))


def _relies_on_numpy(use: Use) -> bool:
    """Whether Python ints would not do here: a NumPy method is called, or the dtype is read."""
    if isinstance(use.user, ast.Call):
        call = describe(use.term.at(use.user))
        return call.name in CONSTANTS and call.dtype is None
    return isinstance(use.user, ast.Attribute) and not use.term.path
