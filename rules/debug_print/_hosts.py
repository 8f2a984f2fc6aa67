"""The converter or the test that a print runs in."""

import ast
from typing import NamedTuple

from reviewer.analysis.vocabulary import words
from reviewer.api import (
    Function,
    Module,
    frontend,
    is_converter,
    operator,
    per_node,
    pytest_collection,
)

from .._code import call_of, is_generator
from .._surroundings import around
from .._tests import is_test

# The code in these runs when they are called or iterated over, not where they stand.
_DEFERRED = (*Function.__args__, ast.Lambda, ast.GeneratorExp)


class Host(NamedTuple):
    """`calls` are those that lead from the converter or test to a function nested in it.

    They are None if that function escapes, so that other code may call it.
    """

    function: Function
    calls: list[ast.AST] | None


@per_node
def host_of(module: Module, function: Function) -> Host | None:
    for each in (function, *around(module, function, *Function.__args__)):
        if is_test_function(module, each) or is_operator_converter(module, each):
            return Host(each, _calls_within(each, function, module))
    return None


@per_node
def is_operator_converter(module: Module, function: Function) -> bool:
    is_named_so = words(function.name)[:1] == ["convert"]
    if frontend(module):
        return is_named_so or is_converter(function)
    calls = module.syntax.nodes_in(function, ast.Call)
    return is_named_so and any(operator(module, each) for each in calls)


@per_node
def is_test_function(module: Module, function: Function) -> bool:
    """Whether it is a test itself. Other files may import a helper or a fixture."""
    collection = pytest_collection(module)
    return (
        is_test(function, module)
        and collection.is_named
        and not collection.is_fixture(function)
        and not module.syntax.function(function)
    )


def _calls_within(host: Function, nested: Function, module: Module) -> list[ast.AST] | None:
    calls: list[ast.AST] = []
    pending: list[ast.AST | None] = [nested]
    for each in pending:  # The list grows as callers are found.
        if each is host:
            continue
        if not isinstance(each, ast.FunctionDef) or _escapes(each, module):
            return None
        for read in module.names.reads(each.name, each):
            calls.append(read)
            if (caller := module.syntax.enclosing(read, *_DEFERRED)) not in pending:
                pending.append(caller)
    return calls


def _escapes(function: ast.FunctionDef, module: Module) -> bool:
    """Whether it is more than a local function that is only called, and runs at once."""
    is_global = any(each.node is function for each in module.names.bindings(function.name))
    is_method = isinstance(module.names.scope(function), ast.ClassDef)
    if is_global or is_method or function.decorator_list or is_generator(module, function):
        return True
    return not all(call_of(module, each) for each in module.names.reads(function.name, function))
