"""A function's variables and parameters get names that mean nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..draft import Draft
from ..library import keywords_in
from ..syntax import Function, bound_by, clauses, parameters

_CONVENTIONAL = frozenset({"self", "cls", "_"})
_PLAIN_DECORATORS = frozenset({"classmethod", "staticmethod", "property"})


def rename(draft: Draft) -> None:
    """A name changes throughout a function, in the functions inside it too, or not at all."""
    callers = _Callers(draft)
    for function, scope in draft.functions():
        inside = [each for statement in function.body for each in ast.walk(statement)]
        fixed = {*_CONVENTIONAL, *scope.declared, *callers.rely_on(function)}
        fixed.update(name for each in inside for name in _fixed_by(each, callers))
        # An outer function may have renamed some since the scope was read.
        present = {each.arg for each in parameters(function.args)} | set(map(bound_by, inside))
        eligible = (name for name in scope.bindings if name in present and name not in fixed)
        new = {name: draft.fresh("v") for name in eligible if draft.takes(0.8)}
        for node in [*parameters(function.args), *inside]:
            _apply(new, node)


def _apply(new: dict[str, str], node: ast.AST) -> None:
    if isinstance(node, ast.Name):
        node.id = new.get(node.id, node.id)
    elif isinstance(node, ast.arg):
        node.arg = new.get(node.arg, node.arg)
    elif isinstance(node, ast.Nonlocal):
        node.names = [new.get(name, name) for name in node.names]
    elif isinstance(node, ast.ExceptHandler) and node.name:
        node.name = new.get(node.name, node.name)


def _fixed_by(node: ast.AST, callers: _Callers) -> Iterator[str]:
    """The names that this node makes visible outside the function."""
    if isinstance(node, ast.Global):
        yield from node.names
    elif isinstance(node, ast.ClassDef):
        yield from filter(None, map(bound_by, ast.walk(node)))
    if isinstance(node, Function | ast.Lambda):
        yield from callers.rely_on(node)
    if not isinstance(node, ast.Name | ast.ExceptHandler) and (name := bound_by(node)):
        yield name


class _Callers:
    def __init__(self, draft: Draft) -> None:
        own = set(keywords_in(draft.tree))
        self._passed = own | draft.library.keywords_passed
        nodes = list(ast.walk(draft.tree))
        variables = {each.id for each in nodes if isinstance(each, ast.Name) and bound_by(each)}
        variables |= {each.arg for each in nodes if isinstance(each, ast.arg)}
        variables |= {"", *draft.assigned_attributes}
        # A call through a variable or a table may reach any function.
        self._to_anyone = {keyword for callee, keyword in own if callee in variables}
        if None in self._to_anyone:
            keys = (key for each in nodes if isinstance(each, ast.Dict) for key in each.keys)
            self._to_anyone |= {str(key.value) for key in keys if isinstance(key, ast.Constant)}
        self._top_level = set(clauses(draft.tree, into_definitions=False))

    def rely_on(self, function: Function | ast.Lambda) -> set[str]:
        """The parameters whose names a caller may know."""
        names = [each.arg for each in function.args.args]
        known = {each.arg for each in function.args.kwonlyargs}
        known.update(name for name in names if name in self._to_anyone)
        if isinstance(function, ast.Lambda):
            return known
        decorators = {ast.unparse(each) for each in function.decorator_list}
        is_special = function.name in ("__init__", "__new__", "__call__")
        if is_special or function.name.startswith("test") or decorators - _PLAIN_DECORATORS:
            return known.union(names)
        if (function.name, None) in self._passed:
            return known.union(names)
        if function in self._top_level and not function.name.startswith("_"):
            # Users may pass these by keyword.
            known.update(names[len(names) - len(function.args.defaults) :])
        return known.union(name for name in names if (function.name, name) in self._passed)
