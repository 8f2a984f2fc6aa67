"""Whole numbers that the code spells out, and the upper bounds that tests set with them."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from itertools import pairwise

from reviewer.analysis.sources import constant, source
from reviewer.analysis.syntax import last_name
from reviewer.analysis.terms import Term

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
# These two keep the arithmetic short, whatever the code says.
_MAX_RIGHT_OPERAND = 64
_MAX_DEPTH = 3


def whole_number(term: Term, depth: int = _MAX_DEPTH) -> int | None:
    """The value of a literal, or of a limit that is written as `2**15 - 1` or `1 << 15`."""
    found = source(term)
    if depth and isinstance(node := found.node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        left, right = (whole_number(found.at(each), depth - 1) for each in (node.left, node.right))
        if left is not None and right is not None and 0 <= right <= _MAX_RIGHT_OPERAND:
            return _ARITHMETIC[type(node.op)](left, right)
    return number if type(number := constant(found)) is int else None


def upper_bounds(test: Term, holds: bool) -> Iterator[tuple[Term, int]]:
    """Each term that is known not to exceed a number when the test comes out so, and the number."""
    found = source(test)
    node = found.node
    if isinstance(node, ast.Call) and last_name(node.func) == ("all" if holds else "any"):
        node = node.args[0] if node.args else getattr(node.func, "value", node)
        node = node.elt if isinstance(node, ast.GeneratorExp | ast.ListComp) else node
    if not isinstance(node, ast.Compare) or (len(node.ops) > 1 and not holds):
        return
    for how, sides in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        if isinstance(how, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            lower, upper = sides if isinstance(how, ast.Lt | ast.LtE) == holds else sides[::-1]
            if (bound := whole_number(found.at(upper))) is not None:
                is_strict = isinstance(how, ast.Lt | ast.Gt) == holds
                yield found.at(lower), bound - 1 if is_strict else bound
