"""`cast(x, "int32")` becomes `cast(x, dtype="int32")` or `cast(data=x, dtype="int32")`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..draft import Draft
from ..library import nameable_parameters, source_of
from ..scopes import Scope
from ..syntax import Definition, bound_by, clauses, dotted, header


def pass_by_keyword(draft: Draft) -> None:
    callees = _Callees(draft)
    functions = draft.functions()
    for scope in [Scope(draft.tree), *(scope for _, scope in functions)]:
        for call in list(_calls(scope)):
            names = callees.parameters(dotted(call.func), scope)[: len(call.args)]
            if len(names) < len(call.args) or any(isinstance(a, ast.Starred) for a in call.args):
                continue
            if names and not any(each.arg in names for each in call.keywords) and draft.takes():
                kept = draft.random.choice([0, min(1, len(names) - 1)])
                pairs = zip(names[kept:], call.args[kept:], strict=True)
                call.keywords[:0] = [ast.keyword(name, value) for name, value in pairs]
                del call.args[kept:]


def _calls(scope: Scope) -> Iterator[ast.Call]:
    """The calls in a scope, except those whose callee a lambda or a comprehension may bind."""
    for clause in clauses(scope.node, into_definitions=False):
        nodes = [] if isinstance(clause, Definition) else list(header(clause))
        inner = {each.arg if isinstance(each, ast.arg) else bound_by(each) for each in nodes}
        for node in nodes:
            if isinstance(node, ast.Call) and inner.isdisjoint(dotted(node.func)[:1]):
                yield node


class _Callees:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._imports: dict[ast.AST, tuple[str, list[str]]] = {}
        self._signatures: dict[str, set[tuple[str, ...]]] = {}
        for each in clauses(draft.tree):
            if isinstance(each, ast.ImportFrom):
                self._imports |= {alias: (source_of(each), [alias.name]) for alias in each.names}
            elif isinstance(each, ast.Import):
                for alias in each.names:
                    top, *inner = alias.name.split(".")
                    self._imports[alias] = top, inner if alias.asname else []
            elif isinstance(each, ast.FunctionDef):
                self._signatures.setdefault(each.name, set()).add(tuple(nameable_parameters(each)))

    def parameters(self, callee: list[str], scope: Scope) -> list[str]:
        """The parameters that positional arguments fill, or none if the callee is uncertain."""
        if not callee or callee[0] in self._draft.shared_variables:
            return []
        match scope.lookup(callee[0]), callee[1:]:
            case [ast.FunctionDef(decorator_list=[]) as function], []:
                return nameable_parameters(function)
            case [ast.alias() as alias], members:
                source, names = self._imports[alias]
                return self._draft.library.parameters(self._draft.path, source, names + members)
            case [ast.arg("self" | "cls" as receiver)], [method]:
                return self._of_method(method, receiver, scope.binder(receiver))
        return []

    def _of_method(self, name: str, receiver: str, caller: Scope | None) -> list[str]:
        may_differ = len(self._signatures.get(name, ())) != 1
        if not caller or not caller.owner or may_differ or name in self._draft.assigned_attributes:
            return []
        for method in caller.owner.body:
            if isinstance(method, ast.FunctionDef) and method.name == name:
                decorators = [ast.unparse(each) for each in method.decorator_list]
                if decorators == ["staticmethod"]:
                    return nameable_parameters(method)
                if decorators == ["classmethod"] or (not decorators and receiver == "self"):
                    return nameable_parameters(method)[1:]
        return []
