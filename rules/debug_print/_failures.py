"""What the arguments of a print may raise."""

from __future__ import annotations

import ast
import sys

from reviewer.analysis.module import per_variable
from reviewer.api import Module, is_bound

from .._callers.handlers import Errors
from .._code import names_in, same_code
from ._effects import evaluated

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
    """Whether it is a slice, `[0]`, `[-1]`, or a position that the same block reads anyway."""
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
    return any(_is_local_import(module, each.id, each) for each in names_in(call))


@per_variable
def _is_local_import(module: Module, name: str, at: ast.AST) -> bool:
    return any(
        isinstance(node, ast.alias)
        and module.syntax.function(node)
        and module.names.imported(node).partition(".")[0] not in sys.stdlib_module_names
        for node, _ in module.names.bindings(name, at)
    )
