"""Which keys a function takes from one of its parameters, itself or through its helpers."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from operator import attrgetter

from reviewer.analysis.calls import Callee, callee
from reviewer.api import Function, Module, last_line, per_module, reaching

from ..._code import leads_to_raise

_LINE = attrgetter("lineno")


class Reads:
    """What is taken from a converter's `attr` (by name) or `inputs` (by position).

    `escapes` means that the whole went where it cannot be followed, so anything may be read.
    `is_counted` means that a wrong number of items raises.
    """

    def __init__(self, function: Callee, parameter: ast.arg) -> None:
        self.keys: set[str | int] = set()
        self.escapes = False
        self.is_counted = False
        self._followed: set[tuple[Callee, ast.arg]] = set()
        self._follow(function, parameter)

    def may_include(self, key: str | int) -> bool:
        return self.escapes or key in self.keys

    def _follow(self, function: Callee, parameter: ast.arg) -> None:
        if (function, parameter) in self._followed:
            return
        self._followed.add((function, parameter))
        for use in _uses(function.module, function.node, parameter):
            if not self._understand(function, use):
                self.escapes = True

    def _understand(self, function: Callee, use: ast.Name) -> bool:
        parent = function.module.syntax.parent
        match holder := parent(use):
            case ast.Subscript(ctx=ast.Store()) if not isinstance(parent(holder), ast.AugAssign):
                return True
            case ast.Subscript(_, key) | ast.Compare(key, [ast.In() | ast.NotIn()]):
                return self._take(key)
            case ast.Attribute(_, "get" | "pop" | "setdefault" as method):
                match parent(holder):
                    case ast.Call(callee, [ast.Constant(first), *_]) if callee is holder:
                        # Popping from `inputs` moves the rest.
                        return (method == "get" or isinstance(first, str)) and self._add(first)
            case ast.Attribute(_, "update"):
                return True
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
                self.keys.update(range(len(targets)))
                return not any(isinstance(each, ast.Starred) for each in targets)
            case ast.Call(ast.Name("len")):
                self.is_counted |= _is_checked(function.module, use)
                return True
            case ast.Call() as call:
                return self._hand_on(function, call, use)
            case ast.keyword() if isinstance(outer := parent(holder), ast.Call):
                return self._hand_on(function, outer, use)
        return False

    def _take(self, key: ast.expr) -> bool:
        return isinstance(key, ast.Constant) and self._add(key.value)

    def _add(self, key: object) -> bool:
        if isinstance(key, str | int):
            self.keys.add(key)
        return isinstance(key, str | int)

    def _hand_on(self, caller: Callee, call: ast.Call, use: ast.Name) -> bool:
        helper = callee(caller.module, call.func, caller.receiver)
        if helper is None or (parameter := helper.parameter_for(call, use)) is None:
            return False
        self._follow(helper, parameter)
        return True


def _uses(module: Module, function: Function | ast.Lambda, parameter: ast.arg) -> list[ast.Name]:
    everywhere = _names(module).get(parameter.arg, [])
    start = bisect_left(everywhere, function.lineno, key=_LINE)
    names = everywhere[start : bisect_right(everywhere, last_line(function), key=_LINE)]
    loads = [each for each in names if isinstance(each.ctx, ast.Load)]
    if len(loads) == len(names):
        return loads
    # Relay's converters reuse `attr` for the attributes of the operator that they build.
    return [each for each in loads if _may_hold(module, each, parameter)]


def _may_hold(module: Module, name: ast.Name, parameter: ast.arg) -> bool:
    return any(
        each.node is parameter or not isinstance(each.value, ast.Dict | ast.List)
        for each in reaching(module, name)
    )


def _is_checked(module: Module, use: ast.Name) -> bool:
    match module.syntax.statement(use):
        case ast.Assert():
            return True
        case ast.If() as statement:
            return any(leads_to_raise(module, statement, holds) for holds in (True, False))
    return False


@per_module
def _names(module: Module) -> dict[str, list[ast.Name]]:
    """Each parameter name's occurrences, by line, so that no function's body need be walked."""
    parameters = {each.arg for each in module.syntax.nodes(ast.arg)}
    by_name = defaultdict(list)
    for name in module.syntax.nodes(ast.Name):
        if name.id in parameters:
            by_name[name.id].append(name)
    return {name: sorted(nodes, key=_LINE) for name, nodes in by_name.items()}
