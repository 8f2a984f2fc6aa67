"""Whether `get_constant(operand, params)` can be called at some place, and works as TVM's does."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import (
    IR,
    Binding,
    Function,
    Module,
    NoFix,
    frontend,
    is_bound,
    uses,
)

from ..._callers.importers import neighbours
from ..._callers.references import attributes
from ..._code import is_generator
from ..._parameters import read_parameters
from ._layout import is_laid_out
from ._lookup import PARAMETERS, RESOLVER, Layout, lookup_layout

_TVM_RESOLVER = "tvm.relax.frontend.onnx.onnx_frontend.get_constant"
_TWO_ARGUMENTS = ast.Call(ast.Name(RESOLVER), [ast.Name("operand"), ast.Name(PARAMETERS)], [])
_MAX_HOPS = 8


class _DoubtError(Exception):
    """The resolver could not be checked. The message says why."""


def call_risk(module: Module, function: Function, at: ast.AST) -> str | None:
    """Why the call may not resolve an operand. Raises NoFix where it certainly does not."""
    match module.names.bindings(PARAMETERS, at):
        case [Binding(ast.arg() as parameter)]:
            pass
        case _:
            raise NoFix(f"`{PARAMETERS}` is assigned to in this function.")
    try:
        layout = _layout_wanted(module, at)
    except _DoubtError as doubt:
        return str(doubt)
    if is_laid_out(module, function, parameter, layout):
        return None
    return f"`{RESOLVER}` takes {layout.value}, and `{PARAMETERS}` may be something else here."


def _layout_wanted(module: Module, at: ast.AST) -> Layout:
    """Follows the name through imports. Each file on the way must bind it once, and for certain."""
    owner, name = module, RESOLVER
    place: ast.AST | None = at
    for _ in range(_MAX_HOPS):
        binder = _only_binder(owner, name, place)
        if not isinstance(binder, ast.alias):
            return _layout_of(owner, binder)
        dotted = owner.names.imported(binder)
        statement = owner.syntax.parent(binder)
        if not isinstance(statement, ast.ImportFrom):
            raise NoFix(f"This `{RESOLVER}` is a module.")
        source = owner.project.find_module(owner.names.import_source(statement), owner)
        if source is None:
            converter = frontend(module)
            if dotted == _TVM_RESOLVER and converter and converter.irs == {IR.RELAX}:
                return Layout.PAIR
            break
        owner, name, place = source, binder.name, None
    raise _DoubtError(f"The source of `{RESOLVER}` is out of reach, so it may do something else.")


def _only_binder(module: Module, name: str, at: ast.AST | None) -> ast.AST:
    bindings = module.names.bindings(name, at)
    if not bindings or not is_bound(module, name, at):
        raise _DoubtError(f"`{name}` may not be defined when this runs.")
    binder = bindings[0].node
    stars = (each for each in module.syntax.nodes(ast.alias) if each.name == "*")
    stores = (each for user in neighbours(module) for each in _stores(user, name))
    is_replaced = any(each.lineno > vars(binder)["lineno"] for each in stars) or any(stores)
    if len(bindings) > 1 or is_replaced:
        raise _DoubtError(f"`{name}` may be replaced by something else.")
    return binder


def _stores(module: Module, name: str) -> Iterator[ast.AST]:
    """`other.name = ...`, and the name as a string, as `setattr` and `globals()` take it."""
    if name not in module.source.text:
        return
    yield from (e for e in attributes(module).get(name, ()) if not isinstance(e.ctx, ast.Load))
    for each in module.syntax.nodes(ast.Constant):
        if each.value == name and isinstance(module.syntax.parent(each), ast.Call | ast.Subscript):
            yield each


def _layout_of(module: Module, binder: ast.AST) -> Layout:
    if isinstance(binder, ast.Name | ast.arg):
        raise _DoubtError(f"`{RESOLVER}` is a variable, so it may do something else.")
    if not isinstance(binder, ast.FunctionDef) or is_generator(module, binder):
        raise NoFix(f"This `{RESOLVER}` is not a plain function.")
    if binder.decorator_list:
        raise _DoubtError(f"A decorator may change what `{RESOLVER}` does.")
    if read_parameters(binder.args).misfit(_TWO_ARGUMENTS):
        raise NoFix(f"This `{RESOLVER}` does not take an operand and `{PARAMETERS}`.")
    if layout := lookup_layout(module, binder):
        return layout
    if not _may_return_first_argument(module, binder):
        raise NoFix(f"This `{RESOLVER}` does not give an operand back, so it means something else.")
    raise _DoubtError(f"This `{RESOLVER}` may do more than turn an initializer into its constant.")


def _may_return_first_argument(module: Module, function: ast.FunctionDef) -> bool:
    """Whether it is used whole, and not only for an attribute, as a key or in a test."""
    for first in [*function.args.posonlyargs, *function.args.args][:1]:
        parents = (module.syntax.parent(each) for each in uses(module, first))
        return not all(isinstance(e, ast.Attribute | ast.Subscript | ast.Compare) for e in parents)
    return True
