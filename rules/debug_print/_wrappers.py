"""Which code of a file runs under a `try`, a `with` or a decorator that may observe a print."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from enum import IntEnum

from reviewer.analysis import vocabulary
from reviewer.analysis.references import assigned_values, definitions, stored_attributes
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.vocabulary import spellings
from reviewer.api import (
    Definition,
    Module,
    always_raises,
    last_name,
    per_module,
    per_node,
    walk_scope,
)

from .._code import call_of, callee_of, package_of

# Their decorators and context managers leave the output alone.
_KNOWN_PACKAGES = {"mock", "numpy", "pytest", "torch", "tvm", "tvm_ffi", *sys.stdlib_module_names}
# Theirs also let errors through, unless they are named for catching.
_TRANSPARENT_PACKAGES = {
    *("abc", "builtins", "contextlib", "dataclasses", "functools", "io", "tempfile", "typing"),
    *("unittest", "warnings", "mock", "pytest", "torch", "tvm"),
}
# Python may take an error of any other special method as an answer, as `hasattr` and `for` do.
_ANSWERING_METHOD = re.compile(r"__(?!init__|call__)\w+__")
_With = ast.With | ast.AsyncWith


class Wrapper(IntEnum):
    """What a wrapper may do to the code in it. Each level includes those below."""

    INERT = 0
    CATCHES = 1
    CAPTURES = 2


def wrapper_around(node: ast.AST, module: Module) -> Wrapper:
    """The most that any statement around `node` may do."""
    levels = (_level(module, each) for each in past_ifs(module.syntax, node))
    return max(levels, default=Wrapper.INERT)


def wrapper_of_callers(node: ast.AST, module: Module) -> Wrapper:
    """The most that may be done by any wrapper from which this file may reach `node`."""
    owners = list(past_ifs(module.syntax, node))
    levels = (level for level, code in _wrapped_code(module).items() if not code.isdisjoint(owners))
    return max(levels, default=Wrapper.INERT)


def level_of_mark(mark: ast.expr, module: Module) -> Wrapper:
    """What a decorator, a context manager or a pytest mark may do."""
    callee = callee_of(mark)
    name = _called_name(callee, module)
    if package := package_of(module, callee):
        is_known = package in _KNOWN_PACKAGES and not _is_own(callee, module)
    else:  # A method of another file's class, such as `self.builder.dataflow()`.
        is_method_call = isinstance(mark, ast.Call) and isinstance(callee, ast.Attribute)
        is_known = is_method_call and not definitions(module, name)
    if not is_known:
        return Wrapper.CAPTURES
    if vocabulary.CATCHING.fits(name) or vocabulary.PROPERTY.fits(name):
        return Wrapper.CATCHES
    return Wrapper.CATCHES if package and package not in _TRANSPARENT_PACKAGES else Wrapper.INERT


def is_foreign(expression: ast.expr, module: Module) -> bool:
    """Whether it is imported from code that the rule does not know."""
    package = package_of(module, expression)
    return bool(package) and package not in _KNOWN_PACKAGES and not _is_own(expression, module)


def _called_name(callee: ast.expr, module: Module) -> str:
    return (module.names.qualified(callee) or last_name(callee) or "").rpartition(".")[2]


@per_node
def _level(module: Module, node: ast.AST) -> Wrapper:
    if isinstance(node, _With):
        return max(level_of_mark(each, module) for each in _managers(node, module))
    if isinstance(node, Definition):
        own = Wrapper.CATCHES if _ANSWERING_METHOD.fullmatch(node.name) else Wrapper.INERT
        return max([own, *(_level_of_decorator(each, module) for each in node.decorator_list)])
    handlers = getattr(node, "handlers", [])
    if getattr(node, "finalbody", []) or not all(map(_reraises, handlers)):
        return Wrapper.CATCHES
    return Wrapper.INERT


def _managers(statement: _With, module: Module) -> Iterator[ast.expr]:
    """The context managers of a `with`, and those that it adds to an `ExitStack`."""
    yield from (each.context_expr for each in statement.items)
    for call in module.names.calls("enter_context", "enter_async_context", "push"):
        if statement in past_ifs(module.syntax, call):
            yield from call.args


def _level_of_decorator(decorator: ast.expr, module: Module) -> Wrapper:
    callee = callee_of(decorator)
    # One that compiles the function makes the print a part of the model.
    if vocabulary.COMPILING.fits(*spellings(callee)) or not package_of(module, callee):
        return Wrapper.CAPTURES
    return level_of_mark(decorator, module)


def _reraises(handler: ast.ExceptHandler) -> bool:
    """Whether every path through the handler raises the error that it caught."""
    raised = [each.exc for each in walk_scope(*handler.body) if isinstance(each, ast.Raise)]
    is_same = all(each is None or ast.unparse(each) == handler.name for each in raised)
    return bool(raised) and is_same and always_raises(handler.body)


@per_module
def _wrapped_code(module: Module) -> dict[Wrapper, set[ast.AST]]:
    """For each kind of wrapper, all that may run under one."""
    entries: dict[Wrapper, list[ast.AST]] = {Wrapper.CATCHES: [], Wrapper.CAPTURES: []}
    for statement in module.syntax.nodes(ast.stmt):
        if level := _level(module, statement):
            is_definition = isinstance(statement, Definition)
            entries[level] += [statement] if is_definition else vars(statement)["body"]
    entries[Wrapper.CAPTURES] += _callbacks(module)
    return {level: _may_run(code, module) for level, code in entries.items()}


def _callbacks(module: Module) -> Iterator[ast.expr]:
    """The functions that the file hands to code that may run them under any wrapper."""
    for call in module.syntax.nodes(ast.Call):
        is_detached = vocabulary.DETACHING.fits(_called_name(call.func, module))
        if is_detached or is_foreign(call.func, module):
            arguments = (*call.args, *(each.value for each in call.keywords))
            yield from (each for each in arguments if _may_be_function(each, module))


def _is_own(callee: ast.expr, module: Module) -> bool:
    return (module.names.qualified(callee) or "").startswith(f"{module.name}.")


def _may_be_function(argument: ast.expr, module: Module) -> bool:
    """Whether it is a lambda, or names a definition or a global variable of the file."""
    if isinstance(argument, ast.Lambda) or definitions(module, last_name(argument)):
        return True
    return isinstance(argument, ast.Name) and bool(module.names.bindings(argument.id))


def _may_run(entries: Iterable[ast.AST], module: Module) -> set[ast.AST]:
    """`entries` and the code that they name. After an indirect call, that is the whole file."""
    pending = list(entries)
    reached = set(pending)
    followed: set[object] = set()
    while pending:
        for node in ast.walk(pending.pop()):
            if _runs_anything(node, module):
                return {module.tree}
            if (key := _variable_or_member(node, module)) not in followed:
                followed.add(key)
                named = set(_meanings(node, module)) - reached
                reached |= named
                pending += named
    return reached


def _variable_or_member(node: ast.AST, module: Module) -> object:
    """A key that is the same for all mentions of one thing."""
    if isinstance(node, ast.Name):
        return tuple(module.names.bindings(node.id, node)[:1])
    return node.attr if isinstance(node, ast.Attribute) and _is_member(node, module) else None


def _meanings(node: ast.AST, module: Module) -> Iterator[ast.AST]:
    """The definitions and values that a name may stand for. Members go by their spelling."""
    if isinstance(node, ast.Name):
        for binder, value in module.names.bindings(node.id, node):
            if isinstance(binder, Definition | ast.Name):
                yield value or module.syntax.statement(binder)
    elif isinstance(node, ast.Attribute) and _is_member(node, module):
        yield from definitions(module, node.attr)
        yield from assigned_values(module, node.attr)


def _is_member(attribute: ast.Attribute, module: Module) -> bool:
    """Whether it may belong to one of the file's own objects, and not to an import."""
    return not package_of(module, attribute) or _is_own(attribute, module)


def _runs_anything(node: ast.AST, module: Module) -> bool:
    """Whether it calls a value, such as `table[name]`, or yields to the body of a `with`."""
    if isinstance(node, ast.Yield):
        return True
    if not isinstance(node, ast.expr) or not call_of(module, node):
        return False
    if isinstance(node, ast.Name):
        bindings = module.names.bindings(node.id, node)
        is_variable = not all(isinstance(each.node, Definition | ast.alias) for each in bindings)
        return is_variable or node.id in ("eval", "exec", "filter", "map")
    if isinstance(node, ast.Attribute):
        return _is_member(node, module) and node.attr in stored_attributes(module)
    return True
