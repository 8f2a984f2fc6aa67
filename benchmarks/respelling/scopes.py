"""Which names a function or a module binds."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from .syntax import Definition, Function, bound_by, clauses, dotted, header, parameters

# These read the function's variables by name, or its text.
_READS_VARIABLES = frozenset({"locals", "vars", "eval", "exec"})
_READS_TEXT = frozenset({"prim_func", "function", "macro", "script", "ir_module"})


class Scope:
    """A module or a function, as it was before the current rewrite."""

    def __init__(
        self,
        node: ast.Module | Function,
        outer: Scope | None = None,
        owner: ast.ClassDef | None = None,
    ) -> None:
        self.node = node
        self.outer = outer
        self.owner = owner
        self.declared: set[str] = set()
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        self.reads_variables = False
        if isinstance(node, Function):
            for parameter in parameters(node.args):
                self.bindings[parameter.arg].append(parameter)
        for clause in clauses(node, into_definitions=False):
            self._note(list(header(clause)))

    def _note(self, nodes: list[ast.AST]) -> None:
        loops = (each.target for each in nodes if isinstance(each, ast.comprehension))
        not_ours = {each for target in loops for each in ast.walk(target)}
        for node in nodes:
            if isinstance(node, ast.Global | ast.Nonlocal):
                self.declared.update(node.names)
            elif isinstance(node, ast.Call):
                self.reads_variables |= ".".join(dotted(node.func)) in _READS_VARIABLES
            elif (name := bound_by(node)) and node not in not_ours:
                self.bindings[name].append(node)

    def binder(self, name: str) -> Scope | None:
        """The scope whose variable `name` means here."""
        if name in self.bindings and name not in self.declared:
            return self
        return self.outer.binder(name) if self.outer else None

    def lookup(self, name: str) -> list[ast.AST]:
        binder = self.binder(name)
        return binder.bindings[name] if binder else []

    def is_local(self, name: str) -> bool:
        """Whether this function, or one around it, binds the name."""
        binder = self.binder(name)
        return binder is not None and binder.outer is not None

    def is_imported(self, name: str) -> bool:
        found = self.lookup(name)
        return bool(found) and all(isinstance(each, ast.alias) for each in found)


def functions_in(outer: Scope, node: ast.AST) -> Iterator[tuple[Function, Scope]]:
    """The functions that may be rewritten, outermost first."""
    for each in clauses(node, into_definitions=False):
        if not isinstance(each, Definition) or _is_compiled_from_text(each):
            continue
        if isinstance(each, ast.ClassDef):
            yield from functions_in(outer, each)
            continue
        scope = Scope(each, outer, node if isinstance(node, ast.ClassDef) else None)
        if not scope.reads_variables:
            yield each, scope
            yield from functions_in(scope, each)


def _is_compiled_from_text(definition: Definition) -> bool:
    called = (
        each.func if isinstance(each, ast.Call) else each for each in definition.decorator_list
    )
    return any(_READS_TEXT.intersection(dotted(each)) for each in called)
