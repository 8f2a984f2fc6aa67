"""What the arguments of a print may raise, and the code that may be waiting for it."""

from __future__ import annotations

import ast
import builtins
import sys

from reviewer.api import (
    Definition,
    Function,
    Module,
    always_raises,
    handlers,
    is_bound,
    last_name,
    walk_scope,
)

from .._code import names_in, same_code
from ._effects import evaluated
from ._reach import Site
from ._receivers import receivers
from ._wording import words, words_in

Errors = set[type[Exception]]

_CATCHING = {
    *("raises", "suppress", "suppressed", "catch", "ignore", "expect", "expected", "xfail"),
    *("retry", "stack", "swallow", "fallback", "safe", "try", "errors", "warns", "deprecated"),
}
_DETACHING = {"raises", "submit", "thread", "process", "timer", "gather", "task", "async", "retry"}
_TRANSPARENT = {"abc", "builtins", "contextlib", "dataclasses", "functools", "typing", "unittest"}
_TRANSPARENT |= {"mock", "pytest", "torch", "tvm"}
# A `finally` with none of these cleans up, and lets the error go on.
_DECIDES = ast.Return | ast.Break | ast.Continue | ast.Raise | ast.If | ast.IfExp | ast.Assert
# An attribute may be a property: TVM's `checked_type` raises ValueError.
_ORDINARY_ERRORS: Errors = {
    *(AssertionError, AttributeError, IndexError, KeyError, NotImplementedError, OverflowError),
    *(StopIteration, TypeError, UnicodeError, ZeroDivisionError),
}
_NEVER_FAIL = {"dir", "id", "repr", "str", "type"}


def doubtful_part(call: ast.Call, module: Module) -> ast.AST | None:
    """A part of the arguments that fails on ordinary values, so that any caller may count on it."""
    for node in evaluated(call):
        match node:
            case ast.Name(name) if not is_bound(module, name, node):
                return node
            case ast.Subscript() if not _is_plain_index(node, module):
                return node
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                pass
            case ast.BinOp(_, ast.Div() | ast.FloorDiv() | ast.Mod(), divisor):
                if not (isinstance(divisor, ast.Constant) and divisor.value):
                    return node
    return None


def _is_plain_index(item: ast.Subscript, module: Module) -> bool:
    """A slice, or a position that is the first or that the function reads anyway. Not a key."""
    match item.slice:
        case ast.Slice() | ast.Constant(0) | ast.UnaryOp(ast.USub(), ast.Constant(1)):
            return True
        case ast.Constant(int()):
            statement = module.syntax.statement(item)
            beside = (each for each in module.syntax.block(statement) if each is not statement)
            simple = (each for each in beside if isinstance(each, ast.Assign | ast.Return))
            return any(
                isinstance(node, ast.Subscript) and same_code(node, item)
                for each in simple
                for node in ast.walk(each)
            )
    return False


def possible_errors(call: ast.Call, module: Module) -> Errors:
    errors = set(_ORDINARY_ERRORS) if any(map(_may_fail, evaluated(call))) else set()
    if isinstance(getattr(call.func, "value", None), ast.Call) or _imports_library(call, module):
        errors.add(ImportError)
    return errors


def _may_fail(node: ast.AST) -> bool:
    match node:
        case ast.FormattedValue(format_spec=None) | ast.Compare(_, [ast.Is() | ast.IsNot()]):
            return False
        case ast.Call(ast.Name(name)):
            return name not in _NEVER_FAIL
        case ast.Name() | ast.Constant() | ast.JoinedStr() | ast.Tuple() | ast.List():
            return False
    return isinstance(node, ast.expr)


def _imports_library(call: ast.Call, module: Module) -> bool:
    """Whether it needs an import inside a function, which may go with it."""
    bindings = (each for name in names_in(call) for each in module.names.bindings(name.id, name))
    return any(
        isinstance(node, ast.alias)
        and module.syntax.function(node)
        and module.names.imported(node).partition(".")[0] not in sys.stdlib_module_names
        for node, _ in bindings
    )


def may_catch(site: Site, errors: Errors) -> bool:
    """Whether one of `errors`, raised at `site`, may be handled there. `Exception` means any."""
    module, node = site.module, site.node
    if any(_takes(each, errors, module) for each in handlers(module, node)):
        return True
    child = node
    for parent in module.syntax.ancestors(node):
        if _intercepts(parent, child, errors, module):
            return True
        if isinstance(parent, Definition):
            return _is_wrapped(parent, module)
        child = parent
    return False


def _takes(handler: ast.ExceptHandler, errors: Errors, module: Module) -> bool:
    if _passes_it_on(handler):
        return False
    return handler.type is None or _covers(handler.type, errors, module)


def _passes_it_on(handler: ast.ExceptHandler) -> bool:
    match handler.body:
        case [*_, ast.Raise(None)]:
            return always_raises(handler.body)
        case [*_, ast.Raise(ast.Name(name))]:
            return name == handler.name and always_raises(handler.body)
    return False


def _covers(listed: ast.expr, errors: Errors, module: Module) -> bool:
    """Whether the classes that a handler lists may include one of `errors`."""
    if Exception in errors:
        return True
    if isinstance(listed, ast.Tuple):
        return any(_covers(each, errors, module) for each in listed.elts)
    package, _, name = (module.names.qualified(listed) or "").partition(".")
    if package == "builtins" and isinstance(kind := getattr(builtins, name, None), type):
        return any(issubclass(each, kind) for each in errors)
    return True


def _intercepts(parent: ast.AST, child: ast.AST, errors: Errors, module: Module) -> bool:
    if isinstance(parent, ast.With | ast.AsyncWith) and child in parent.body:
        return any(_may_swallow(each.context_expr, errors, module) for each in parent.items)
    if isinstance(parent, ast.Call) and child is not parent.func:
        return bool(words(_called_name(parent, module)) & _DETACHING)
    last = getattr(parent, "finalbody", [])
    return child not in last and any(isinstance(each, _DECIDES) for each in walk_scope(*last))


def _called_name(call: ast.expr, module: Module) -> str:
    callee = getattr(call, "func", call)
    return (module.names.qualified(callee) or last_name(callee) or "").rpartition(".")[2]


def _may_swallow(manager: ast.expr, errors: Errors, module: Module) -> bool:
    callee, name = getattr(manager, "func", manager), _called_name(manager, module)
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
    if words(name) & _CATCHING:
        return True
    if module.names.qualified(callee):
        found = [definition for _, definition in receivers(module, callee)]
        return any(map(_handles_errors, found)) if found else not _is_transparent(callee, module)
    found = [each for each in module.syntax.nodes(*Definition.__args__) if each.name == name]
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
        callee = getattr(decorator, "func", decorator)
        if words_in(callee) & {*_CATCHING, "property"}:
            return True
        if not _is_transparent(callee, module) and not any(receivers(module, callee)):
            return True
    return False


def _is_transparent(callee: ast.expr, module: Module) -> bool:
    package = (module.names.qualified(callee) or "").partition(".")[0]
    return package in _TRANSPARENT or package in ("io", "tempfile", "warnings")
