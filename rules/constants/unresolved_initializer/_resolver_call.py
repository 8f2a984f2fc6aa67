"""Whether `get_constant(operand, params)` can be called at some place."""

import ast

from reviewer.api import Binding, Module, NoFix, uses

from ..._code import is_generator
from ..._parameters import read_parameters
from .._origin import DoubtError, origin

RESOLVER = "get_constant"
PARAMETERS = "params"
_TWO_ARGUMENTS = ast.Call(ast.Name(RESOLVER), [ast.Name("operand"), ast.Name(PARAMETERS)], [])


def call_risk(module: Module, at: ast.AST) -> str | None:
    """Why the call may not resolve an operand. Raises NoFix where it certainly does not."""
    match module.names.bindings(PARAMETERS, at):
        case [Binding(ast.arg())]:
            pass
        case _:
            raise NoFix(f"`{PARAMETERS}` is assigned to in this function.")
    try:
        found = origin(module, RESOLVER, at)
    except DoubtError as doubt:
        return str(doubt)
    if not isinstance(found, str):
        return _definition_risk(found.module, found.binding.node)
    if "." not in found or module.project.find_file(found, module):
        raise NoFix(f"This `{RESOLVER}` is a module.")
    return f"The source of `{RESOLVER}` is out of reach, so it may do something else."


def _definition_risk(module: Module, binder: ast.AST) -> str | None:
    if isinstance(binder, ast.Name | ast.arg):
        return f"`{RESOLVER}` is a variable, so it may do something else."
    if not isinstance(binder, ast.FunctionDef) or is_generator(module, binder):
        raise NoFix(f"This `{RESOLVER}` is not a plain function.")
    if binder.decorator_list:
        return f"A decorator may change what `{RESOLVER}` does."
    if read_parameters(binder.args).misfit(_TWO_ARGUMENTS):
        raise NoFix(f"This `{RESOLVER}` does not take an operand and `{PARAMETERS}`.")
    if not _may_return_first_argument(module, binder):
        raise NoFix(f"This `{RESOLVER}` does not give an operand back, so it means something else.")
    return None


def _may_return_first_argument(module: Module, function: ast.FunctionDef) -> bool:
    """Whether it is used whole, and not only for an attribute, as a key or in a test."""
    for first in [*function.args.posonlyargs, *function.args.args][:1]:
        parents = (module.syntax.parent(each) for each in uses(module, first))
        return not all(isinstance(e, ast.Attribute | ast.Subscript | ast.Compare) for e in parents)
    return True
