"""Whether `get_constant(operand, params)` can be called at some place, and works as TVM's does."""

from __future__ import annotations

import ast

from reviewer.api import (
    IR,
    Binding,
    Function,
    Module,
    NoFix,
    frontend,
    uses,
)

from ..._code import is_generator
from ..._parameters import read_parameters
from .._origin import DoubtError, origin
from ._layout import is_laid_out
from ._lookup import PARAMETERS, RESOLVER, Layout, lookup_layout

_TVM_RESOLVER = "tvm.relax.frontend.onnx.onnx_frontend.get_constant"
_TWO_ARGUMENTS = ast.Call(ast.Name(RESOLVER), [ast.Name("operand"), ast.Name(PARAMETERS)], [])


def call_risk(module: Module, function: Function, at: ast.AST) -> str | None:
    """Why the call may not resolve an operand. Raises NoFix where it certainly does not."""
    match module.names.bindings(PARAMETERS, at):
        case [Binding(ast.arg() as parameter)]:
            pass
        case _:
            raise NoFix(f"`{PARAMETERS}` is assigned to in this function.")
    try:
        layout = _layout_wanted(module, at)
    except DoubtError as doubt:
        return str(doubt)
    if is_laid_out(module, function, parameter, layout):
        return None
    return f"`{RESOLVER}` takes {layout.value}, and `{PARAMETERS}` may be something else here."


def _layout_wanted(module: Module, at: ast.AST) -> Layout:
    found = origin(module, RESOLVER, at)
    if not isinstance(found, str):
        return _layout_of(found.module, found.binding.node)
    if "." not in found or module.project.find_file(found, module):
        raise NoFix(f"This `{RESOLVER}` is a module.")
    converter = frontend(module)
    if found == _TVM_RESOLVER and converter and converter.irs == {IR.RELAX}:
        return Layout.PAIR
    raise DoubtError(f"The source of `{RESOLVER}` is out of reach, so it may do something else.")


def _layout_of(module: Module, binder: ast.AST) -> Layout:
    if isinstance(binder, ast.Name | ast.arg):
        raise DoubtError(f"`{RESOLVER}` is a variable, so it may do something else.")
    if not isinstance(binder, ast.FunctionDef) or is_generator(module, binder):
        raise NoFix(f"This `{RESOLVER}` is not a plain function.")
    if binder.decorator_list:
        raise DoubtError(f"A decorator may change what `{RESOLVER}` does.")
    if read_parameters(binder.args).misfit(_TWO_ARGUMENTS):
        raise NoFix(f"This `{RESOLVER}` does not take an operand and `{PARAMETERS}`.")
    if layout := lookup_layout(module, binder):
        return layout
    if not _may_return_first_argument(module, binder):
        raise NoFix(f"This `{RESOLVER}` does not give an operand back, so it means something else.")
    raise DoubtError(f"This `{RESOLVER}` may do more than turn an initializer into its constant.")


def _may_return_first_argument(module: Module, function: ast.FunctionDef) -> bool:
    """Whether it is used whole, and not only for an attribute, as a key or in a test."""
    for first in [*function.args.posonlyargs, *function.args.args][:1]:
        parents = (module.syntax.parent(each) for each in uses(module, first))
        return not all(isinstance(e, ast.Attribute | ast.Subscript | ast.Compare) for e in parents)
    return True
