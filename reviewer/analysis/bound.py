"""Whether a name is sure to have a value when it is read."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator

from reviewer.analysis.flow import unbound_steps
from reviewer.analysis.module import Module, per_node, per_variable
from reviewer.analysis.syntax import Function, last_name

_PLAIN_DECORATORS = ("classmethod", "staticmethod", "property")
_HANDS_OVER = (ast.Call, ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Yield, ast.Await)


def is_bound(module: Module, name: str, at: ast.AST | None = None) -> bool:
    """Whether reading `name` at `at`, or once the module is imported, cannot raise NameError.

    Conditions are not evaluated, so an import under `TYPE_CHECKING` does not count. Nor does a
    star import, or a variable that is deleted anywhere.
    """
    bindings = module.names.bindings(name, at)
    if not bindings:
        return hasattr(builtins, name)
    if (scope := _owning_scope(module, name, at or module.tree)) is None:
        return False
    if not isinstance(scope, Function | ast.Module):
        return all(_is_local_to_expression(module, each.node) for each in bindings)
    place = _earliest_run(module, at, scope) if at else scope
    return place not in unbound_steps(module, scope, bindings)


@per_variable
def _owning_scope(module: Module, name: str, at: ast.AST) -> ast.AST | None:
    """The variable's scope. None if it is ever deleted, as at the end of `except ... as name`."""
    bindings = module.names.bindings(name, at)
    for node, _ in bindings:
        if isinstance(node, ast.ExceptHandler) or isinstance(getattr(node, "ctx", None), ast.Del):
            return None
    if bindings == module.names.bindings(name):
        return module.tree
    # Inner functions may bind it too, as `nonlocal`.
    scopes = {module.names.scope(each.node) for each in bindings}
    return min(scopes, key=lambda each: len(list(module.syntax.ancestors(each))))


def _is_local_to_expression(module: Module, binder: ast.AST) -> bool:
    return isinstance(binder, ast.arg) or bool(module.syntax.enclosing(binder, ast.comprehension))


def _earliest_run(module: Module, node: ast.AST, scope: ast.AST) -> ast.AST:
    """The first statement of `scope` during which `node` may run, or `scope` for its end."""
    is_deferred = False
    while (inner := module.names.scope(node)) is not scope and node is not scope:
        is_deferred |= isinstance(inner, Function)
        node = inner
    statement = module.syntax.statement(node)
    return _first_caller(module, statement) if is_deferred else statement


@per_node
def _first_caller(module: Module, definition: ast.stmt) -> ast.AST:
    """The first statement that may call `definition`: it calls something or leaves the scope."""
    block = module.syntax.block(definition)
    below = block[block.index(definition) :]
    scope = module.names.scope(definition)
    end = scope if module.syntax.parent(definition) is scope else below[-1]
    return next((each for each in below if _may_call(module, each)), end)


@per_node
def _may_call(module: Module, statement: ast.stmt) -> bool:
    return any(
        isinstance(node, _HANDS_OVER)
        or any(last_name(d) not in _PLAIN_DECORATORS for d in getattr(node, "decorator_list", ()))
        for node in _run_at_once(statement)
    )


def _run_at_once(statement: ast.stmt) -> Iterator[ast.AST]:
    """All of `statement` but the bodies of its functions."""
    pending: list[ast.AST] = [statement]
    while pending:
        yield (node := pending.pop())
        pending += [node.args] if isinstance(node, Function) else ast.iter_child_nodes(node)
