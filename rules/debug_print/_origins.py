"""Where a printed value comes from, which tells whether reading it may run unknown code."""

import ast
import sys
from collections.abc import Iterable

from reviewer.analysis.helpers import callers, is_library
from reviewer.analysis.pytest_model.fixtures import TVM_PLUGIN_NAMES
from reviewer.analysis.terms import Term
from reviewer.api import Module
from reviewer.converters.frontends import converter_parameters, operator
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import some, tracing

from .._code import package_of
from ._hosts import is_operator_converter, is_test_function


def is_plain_data(expression: ast.expr, module: Module) -> bool:
    """Whether it is always a part of the model, or an object of TVM, NumPy or a framework."""
    return all(_plain_on_each_path(Term(module, expression)))


def imported_class_of(expression: ast.expr, module: Module) -> str | None:
    """The class that it may be an instance of, if that is another file's and no library's."""
    for value in some(Term(module, expression), Kind.CALL):
        owner = value.term.module
        dotted = owner.names.qualified(vars(value.term.node)["func"]) or ""
        package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
        is_known = is_library(package) or package in sys.stdlib_module_names
        if name.lstrip("_")[:1].isupper() and not is_known and dotted != f"{module.name}.{name}":
            return name
    return None


@tracing
def _plain_on_each_path(value: Value) -> Iterable[Term | bool]:
    term = value.term
    if isinstance(term.node, ast.arg):
        return [True] if _is_given_plain_data(term.node, term.module) else callers(term) or [False]
    if value.kind in (Kind.FIELD, Kind.ITEM) and value.of:
        return [value.of.whole]
    return _made_from(term) if value.kind in (Kind.CALL, Kind.OTHER) else [True]


def _is_given_plain_data(parameter: ast.arg, module: Module) -> bool:
    """Whether an importer passes it to a converter, or TVM's pytest plugin to a test."""
    function = module.syntax.function(parameter)
    if function is None:
        return False
    if is_test_function(module, function):
        return parameter.arg in TVM_PLUGIN_NAMES
    package = package_of(module, parameter.annotation) if parameter.annotation else ""
    return (
        is_operator_converter(module, function)
        and parameter in converter_parameters(function)
        and (not package or is_library(package) or package in sys.stdlib_module_names)
    )


def _made_from(term: Term) -> Iterable[Term | bool]:
    match node := term.node:
        case ast.Call() if operator(term.module, node):
            return [True]
        case ast.Call(callee) if package_of(term.module, callee) in sys.stdlib_module_names:
            return arguments(term)  # It may hand one back, as `copy.copy` does.
        case ast.Call(ast.Attribute(maker)) | ast.Call(maker) | ast.Subscript(maker):
            return [term.at(maker)]
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [term.at(left), term.at(right)]
        case ast.Name():
            package = package_of(term.module, node)
            return [is_library(package) or package in sys.stdlib_module_names]
    return [isinstance(node, ast.Dict | ast.JoinedStr | ast.List | ast.ListComp | ast.Tuple)]
