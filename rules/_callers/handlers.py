"""What the handlers, context managers and decorators around some code may do with its error."""

from __future__ import annotations

import ast

from reviewer.analysis import vocabulary
from reviewer.analysis.references import definitions
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.vocabulary import spellings
from reviewer.api import (
    Definition,
    Function,
    Module,
    always_raises,
    handlers,
    last_name,
    walk_scope,
)

from .._code import builtin_class, callee_of, names_in, package_of
from .receivers import receivers

Errors = set[type[Exception]]

# Packages whose decorators and context managers let errors through, unless named for catching.
_TRANSPARENT = {"abc", "builtins", "contextlib", "dataclasses", "functools", "typing", "unittest"}
_TRANSPARENT |= {"io", "mock", "pytest", "tempfile", "torch", "tvm", "warnings"}
# A `finally` with none of these cleans up, and lets the error go on.
_CONTROL_FLOW = ast.Return | ast.Break | ast.Continue | ast.Raise | ast.If | ast.IfExp | ast.Assert


def may_catch(module: Module, node: ast.AST, errors: Errors) -> bool:
    """Whether one of `errors`, raised at `node`, may be handled there. `Exception` means any."""
    if any(_catches(each, errors, module) for each in handlers(module, node)):
        return True
    child = node
    for parent in past_ifs(module.syntax, node):
        if _intercepts(parent, child, errors, module):
            return True
        if isinstance(parent, Definition):
            return _is_wrapped(parent, module)
        child = parent
    return False


def _reraises(handler: ast.ExceptHandler) -> bool:
    """Whether every path through the handler raises the error that it caught."""
    ends_in_raise = isinstance(handler.body[-1], ast.Raise)
    return ends_in_raise and always_raises(handler.body) and not _raises_another(handler)


def _raises_another(handler: ast.ExceptHandler) -> bool:
    """Whether the handler may raise something else than the error that it caught."""
    raised = (each.exc for each in walk_scope(*handler.body) if isinstance(each, ast.Raise))
    return any(e and not (isinstance(e, ast.Name) and e.id == handler.name) for e in raised)


def _catches(handler: ast.ExceptHandler, errors: Errors, module: Module) -> bool:
    if _reraises(handler):
        return False
    return handler.type is None or _covers(handler.type, errors, module)


def _covers(listed: ast.expr, errors: Errors, module: Module) -> bool:
    """Whether the classes that a handler lists may include one of `errors`."""
    if Exception in errors:
        return True
    if isinstance(listed, ast.Tuple):
        return any(_covers(each, errors, module) for each in listed.elts)
    kind = builtin_class(module, listed)
    return kind is None or any(issubclass(each, kind) for each in errors)


def _intercepts(parent: ast.AST, child: ast.AST, errors: Errors, module: Module) -> bool:
    if isinstance(parent, ast.With | ast.AsyncWith) and child in parent.body:
        return any(_may_swallow(each.context_expr, errors, module) for each in parent.items)
    if isinstance(parent, ast.Call) and child is not parent.func:
        return vocabulary.DETACHING.fits(_called_name(parent, module))
    last = getattr(parent, "finalbody", [])
    return child not in last and any(isinstance(each, _CONTROL_FLOW) for each in walk_scope(*last))


def _called_name(call: ast.expr, module: Module) -> str:
    callee = callee_of(call)
    return (module.names.qualified(callee) or last_name(callee) or "").rpartition(".")[2]


def _may_swallow(manager: ast.expr, errors: Errors, module: Module) -> bool:
    callee, name = callee_of(manager), _called_name(manager, module)
    listed = getattr(manager, "args", [])
    if module.names.qualified(callee) in ("pytest.raises", "contextlib.suppress") and listed:
        return any(_covers(each, errors, module) for each in listed)
    if name == "ExitStack":
        calls = module.names.calls("enter_context", "push")
        own = (
            each
            for each in calls
            if module.syntax.function(each) is module.syntax.function(manager)
        )
        entered = [each for call in own for each in call.args]
        return not entered or any(
            _called_name(each, module) == name or _may_swallow(each, errors, module)
            for each in entered
        )
    if vocabulary.CATCHING.fits(name):
        return True
    if module.names.qualified(callee):
        found = [definition for _, definition in receivers(module, callee)]
        return any(map(_handles_errors, found)) if found else not _is_transparent(callee, module)
    found = definitions(module, name)
    is_variable = not isinstance(manager, ast.Call) or isinstance(callee, ast.Name)
    return any(map(_handles_errors, found)) if found else is_variable


def _handles_errors(definition: Definition) -> bool:
    """Whether a context manager has a handler, or an `__exit__` that returns or reads something."""
    if isinstance(definition, Function):
        return any(isinstance(each, ast.ExceptHandler) for each in ast.walk(definition))
    exits = [e for e in definition.body if isinstance(e, Function) and e.name.endswith("exit__")]
    for method in exits:
        parameters = {each.arg for each in ast.walk(method.args) if isinstance(each, ast.arg)}
        read = {each.id for each in names_in(*method.body)} & parameters - {"self"}
        if read or any(isinstance(each, ast.Return) and each.value for each in ast.walk(method)):
            return True
    return not exits


def _is_wrapped(definition: Definition, module: Module) -> bool:
    """Whether `hasattr` or a decorator may take the error. The project's own are followed."""
    if definition.name.startswith("__") and definition.name.endswith("__"):
        return definition.name not in ("__init__", "__call__")
    for decorator in definition.decorator_list:
        callee = callee_of(decorator)
        names = spellings(callee)
        if vocabulary.CATCHING.fits(*names) or vocabulary.PROPERTY.fits(*names):
            return True
        if not _is_transparent(callee, module) and not any(receivers(module, callee)):
            return True
    return False


def _is_transparent(callee: ast.expr, module: Module) -> bool:
    return package_of(module, callee) in _TRANSPARENT
