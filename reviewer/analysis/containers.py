"""What code puts into a list or a dictionary after making it."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from reviewer.analysis.flow import reaching
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.names import source_order

_SHIFTS_ITEMS = ("insert", "pop", "remove", "reverse", "sort")


class Change(NamedTuple):
    """`node` stores `value` in the variable `container`, at `key` if that is written.

    With `spreads` it stores the items of `value`. With `shifts`, other items may move.
    """

    node: ast.expr
    container: ast.Name
    value: ast.AST | None
    key: ast.expr | None = None
    spreads: bool = False
    shifts: bool = False


def change_made_by(module: Module, node: ast.AST | None) -> Change | None:
    """The change that a subscript or a call makes."""
    match node:
        case ast.Subscript(ast.Name() as container, _, ast.Del()):
            return Change(node, container, None, shifts=True)
        case ast.Subscript(ast.Name() as container, index, ast.Store()):
            statement = module.syntax.parent(node)
            value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
            stored = statement if isinstance(statement, ast.AugAssign) else value or node
            return Change(node, container, stored, index, spreads=isinstance(index, ast.Slice))
        case ast.Call(ast.Attribute(ast.Name() as container, method), arguments):
            if method in ("append", "extend", "insert") and arguments:
                spreads, shifts = method == "extend", method == "insert"
                return Change(node, container, arguments[-1], None, spreads, shifts)
            if method in _SHIFTS_ITEMS and (arguments or method != "pop"):
                return Change(node, container, None, next(iter(arguments), None), shifts=True)
    return None


def changes_before(module: Module, read: ast.Name, at: ast.AST) -> list[Change]:
    """The changes above `at`, the nearest first, to a container that `read` may hold."""
    changes = _changes(module).get(read.id)
    bindings = module.names.bindings(read.id, read) if changes else []
    if not changes or not bindings or bindings[0].node not in changes:
        return []
    start = source_order(module.syntax.statement(at))
    above = [each for each in changes[bindings[0].node] if source_order(each.node) < start]
    if len(bindings) > 1 and above:
        held = set(reaching(module, read))
        above = [each for each in above if held.intersection(reaching(module, each.container))]
    return above[::-1]


@per_module
def _changes(module: Module) -> dict[str, dict[ast.AST, list[Change]]]:
    """By the variable's name, and then its first binding."""
    subscripts = (e for e in module.syntax.nodes(ast.Subscript) if type(e.ctx) is not ast.Load)
    nodes = [*subscripts, *module.names.calls("append", "extend", *_SHIFTS_ITEMS)]
    found: defaultdict[str, dict[ast.AST, list[Change]]] = defaultdict(dict)
    for node in sorted(nodes, key=source_order):
        if change := change_made_by(module, node):
            name = change.container.id
            for first in module.names.bindings(name, node)[:1]:
                found[name].setdefault(first.node, []).append(change)
    return dict(found)
