"""Finds the code of a file that captures output, or replaces `print` or the debugger."""

import ast
from collections.abc import Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.vocabulary import spellings
from reviewer.api import Module

_FIXTURES = {f"cap{kind}{form}" for kind in ("sys", "fd", "teesys") for form in ("", "binary")}
_CAPTURERS = {*_FIXTURES, "redirect_stdout", "captured_stdout", "dup2", "CliRunner", "capstdout"}
_OUTPUTS = {"stdout", "__stdout__", "print", "pprint", "pp"}
_DEBUGGERS = {"breakpoint", "breakpointhook", "set_trace", "embed", "PYTHONBREAKPOINT"}
_SETTERS = {"patch", "object", "multiple", "dict", "setattr", "setitem", "setenv", "spy"}


def replacements(module: Module, is_debugger: bool = False) -> Iterator[ast.AST]:
    """Each use of a capturing tool, and each assignment to or patch of the output or debugger."""
    nodes = module.syntax.nodes
    replaced, tools = (_DEBUGGERS, set()) if is_debugger else (_OUTPUTS, _CAPTURERS)
    yield from module.names.calls(*tools)
    yield from (each for each in nodes(ast.arg) if each.arg in tools)
    for each in nodes(ast.Attribute):
        is_used = not isinstance(each.ctx, ast.Load) or each.attr == "getvalue"
        if each.attr in tools or (is_used and _is_global(each, module, replaced)):
            yield each
    for constant in nodes(ast.Constant):
        if constant.value in tools or _is_patched(constant, module, replaced):
            yield constant
    for call in module.names.calls(*_SETTERS):
        is_keyword = any(each.arg in replaced for each in call.keywords)
        if is_keyword or (call.args and _is_global(call.args[0], module, replaced)):
            yield call


def _is_global(expression: ast.expr, module: Module, replaced: set[str]) -> bool:
    return not replaced.isdisjoint((module.names.qualified(expression) or "").split("."))


def _is_patched(constant: ast.Constant, module: Module, replaced: set[str]) -> bool:
    if not isinstance(constant.value, str) or replaced.isdisjoint(constant.value.split(".")):
        return False
    match module.syntax.parent(constant):
        case ast.Subscript(table, ctx=ast.Store()):
            return vocabulary.NAMESPACE.fits(*spellings(table))
        case ast.Call() as call if call in module.names.calls(*_SETTERS):
            return True
    return constant.value.startswith(("sys.", "builtins."))
