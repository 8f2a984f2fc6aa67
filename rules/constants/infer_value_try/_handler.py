"""What a handler catches, and whether it needs the exception."""

import ast
from collections.abc import Iterator

from reviewer.analysis.references import definitions
from reviewer.api import Function, Module, last_name

from ..._code import builtin_class, names_in

_EXCEPTION_READERS = ("exception", "exc_info", "format_exc", "print_exc")
_CALL_DEPTH = 3


def handler_risks(module: Module, handler: ast.ExceptHandler) -> Iterator[str]:
    """How the handler differs from the helper's `except Exception:`."""
    listed = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    classes = [_caught_class(module, each) for each in listed]
    if any(each and not issubclass(each, Exception) for each in classes):
        yield "KeyboardInterrupt and SystemExit no longer lead to the fallback."
    elif Exception not in classes:
        yield "The helper falls back on every exception, and this handler catches only some."
    elif None in classes:
        yield "The helper catches `Exception`, and this handler may catch more."
    if handler.name and not all(
        _is_in_handler_for(module, each) for each in module.names.reads(handler.name, handler)
    ):
        yield f"The handler no longer deletes `{handler.name}`, which other code reads."


def uses_exception(module: Module, handler: ast.ExceptHandler) -> bool:
    return any(each.id == handler.name for each in names_in(*handler.body)) or any(
        isinstance(each, ast.Raise) or _reads_exception(module, each) for each in ast.walk(handler)
    )


def calls_exception_reader(module: Module, code: ast.AST, depth: int = _CALL_DEPTH) -> bool:
    """Whether a function that `code` calls may log or re-raise the exception being handled."""
    calls = (each for each in ast.walk(code) if isinstance(each, ast.Call)) if depth else ()
    return any(
        any(
            _reads_exception(home, each) and not home.syntax.enclosing(each, ast.ExceptHandler)
            for each in ast.walk(function)
        )
        or calls_exception_reader(home, function, depth - 1)
        for call in calls
        for home, function in _callees(module, call)
    )


def _caught_class(module: Module, listed: ast.expr | None) -> type | None:
    if listed is None:
        return BaseException
    is_tvm_error = (module.names.qualified(listed) or "").startswith("tvm.")
    return RuntimeError if is_tvm_error else builtin_class(module, listed)


def _is_in_handler_for(module: Module, read: ast.Name) -> bool:
    around = module.syntax.ancestors(read)
    return any(isinstance(each, ast.ExceptHandler) and each.name == read.id for each in around)


def _reads_exception(module: Module, node: ast.AST) -> bool:
    match node:
        case ast.Raise(None) | ast.keyword("exc_info"):
            return True
    name = (module.names.qualified(node) or last_name(node) or "").rpartition(".")[2]
    return name in _EXCEPTION_READERS


def _callees(module: Module, call: ast.Call) -> Iterator[tuple[Module, ast.AST]]:
    """The function that is called, or else each one in the file that has its name."""
    if symbol := module.project.definition(call.func, module):
        if isinstance(symbol.binding.node, Function):
            yield symbol.module, symbol.binding.node
    else:
        named = definitions(module, last_name(call.func))
        yield from ((module, each) for each in named if isinstance(each, Function))
