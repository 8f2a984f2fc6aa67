"""Whether any caller relies on an error, so that a fix which ends the error changes a result."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator

from reviewer.analysis.references import definitions, importers_beside
from reviewer.analysis.syntax import past_ifs
from reviewer.api import (
    Binding,
    Definition,
    Function,
    Module,
    always_raises,
    caught_names,
    handlers,
    is_caught,
    is_converter,
    last_name,
    only_value,
    reaching,
    unpacks_arguments,
    walk_scope,
)

from .._code import call_of, callee_of, is_generator, package_of
from .._parameters import argument_to, read_parameters
from .handlers import raises_another, reraises
from .importers import neighbours
from .indirect import indirect_calls
from .references import mentions_of

_Place = tuple[Module, ast.AST]
_Errors = tuple[type[BaseException], ...]
_PLAIN_DECORATORS = {"staticmethod", "classmethod"}
_JUMPS = ast.Return | ast.Break | ast.Continue


def catcher(module: Module, node: ast.AST, *errors: type[BaseException]) -> str | None:
    """Where a handler may get what `node` raises, such as "line 4 of driver.py".

    Callers are followed by name, and through calls such as `table[key](node)`, in neighbouring
    files. With no `errors`, catching anything counts.
    """
    pending: list[tuple[Module, Module, ast.AST, _Errors]] = [(module, module, node, errors)]
    seen: set[tuple[ast.AST, _Errors]] = set()
    while pending:
        home, owner, place, raised = pending.pop()
        if _is_handled(owner, place, raised) or _has_unknown_wrapper(owner, place):
            file = "" if owner is module else f" of {owner.path.name}"
            return f"line {vars(place)['lineno']}{file}"
        if any(map(raises_another, handlers(owner, place))):
            raised = ()
        # Move on only to files that import this one. A shared helper's other users never call it.
        if owner is not home and owner in importers_beside(home):
            home = owner
        code = owner.syntax.enclosing(place, *Function.__args__, ast.Lambda)
        for each in (code, owner.syntax.enclosing(place, ast.GeneratorExp)):
            if each and (each, raised) not in seen:
                seen.add((each, raised))
                pending += [
                    (home, *at, raised) for at in _call_sites(owner, each, neighbours(home))
                ]
    return None


def _is_handled(module: Module, place: ast.AST, errors: _Errors) -> bool:
    """Whether the code around `place` may end one of `errors`.

    Unlike `may_catch`, it passes over a handler that wraps the error in a new one, which the search
    then follows. It also takes a class such as `TVMError` not to cover the built-in errors.
    """
    around = list(past_ifs(module.syntax, place))
    final = (statement for each in around for statement in getattr(each, "finalbody", ()))
    managers = (item.context_expr for each in around for item in getattr(each, "items", ()))
    if any(isinstance(each, _JUMPS) for each in walk_scope(*final)):
        return True
    if any(_may_swallow(module, each) for each in managers):
        return True
    found = list(handlers(module, place))
    if found and all(_passes_on(each, errors) for each in found):
        return False
    return is_caught(module, place, *errors) or any(_lists_alias(module, each) for each in found)


def _has_unknown_wrapper(module: Module, place: ast.AST) -> bool:
    """Whether its function has a decorator whose handlers, if any, are out of sight."""
    for decorator in getattr(module.syntax.function(place), "decorator_list", ()):
        callee = callee_of(decorator)
        package = package_of(module, callee)
        is_known = package == "tvm" or package in sys.stdlib_module_names
        if not is_known and not _definitions(module, callee):
            return True
    return False


def _definitions(module: Module, reference: ast.expr) -> list[Definition]:
    return [each for user in neighbours(module) for each in definitions(user, last_name(reference))]


def _passes_on(handler: ast.ExceptHandler, errors: _Errors) -> bool:
    """Whether it raises again, as a dispatcher's does, and treats each of `errors` alike."""
    if not always_raises(handler.body):
        return False
    is_broad = caught_names(handler) <= {"Exception", "BaseException"}
    return is_broad or (reraises(handler) and (len(errors) < 2 or len(handler.body) == 1))


def _lists_alias(module: Module, handler: ast.ExceptHandler) -> bool:
    """Whether one of its classes is a variable, such as `Missing = (KeyError, IndexError)`."""
    for listed in getattr(handler.type, "elts", [handler.type] if handler.type else []):
        symbol = module.project.definition(listed, module)
        meaning = (module.names.qualified(listed) or "").rpartition(".")[2]
        if meaning != last_name(listed) or (symbol and symbol.binding.value):
            return True
    return False


def _may_swallow(module: Module, manager: ast.expr) -> bool:
    """Whether it is `suppress`, or the project's own with a handler or an `__exit__`."""
    callee = callee_of(manager)
    if module.names.qualified(callee) == "contextlib.suppress" or last_name(callee) == "suppress":
        return True
    return any(
        isinstance(node, ast.ExceptHandler) or getattr(node, "name", "") == "__exit__"
        for each in _definitions(module, callee)
        for node in ast.walk(each)
    )


def _call_sites(module: Module, code: ast.AST, among: list[Module]) -> Iterator[_Place]:
    """The places at which a function, a lambda or a generator may run."""
    if isinstance(code, ast.GeneratorExp | ast.Lambda):
        yield from _later_statements(module, code)
    if isinstance(code, ast.Lambda):
        yield from _fitting_calls(module, code, among, is_partly_applied=False)
    if not isinstance(code, Function):
        return
    mentions = list(mentions_of(module, code, among))
    yield from mentions
    stored = [(user, each) for user, each in mentions if not call_of(user, each)]
    for user, each in mentions if is_generator(module, code) else stored:
        yield from _later_statements(user, each)
    is_wrapped = not set(map(last_name, code.decorator_list)) <= _PLAIN_DECORATORS
    if stored or is_wrapped or is_converter(code):
        is_argument = any(isinstance(user.syntax.parent(e), ast.Call) for user, e in stored)
        yield from _fitting_calls(module, code, among, is_partly_applied=is_argument)


def _later_statements(module: Module, value: ast.expr) -> Iterator[_Place]:
    """What is kept in a variable may run in any statement that follows."""
    yield module, value
    if not isinstance(module.syntax.statement(value), ast.Return):
        statements = module.syntax.nodes_in(module.syntax.function(value), ast.stmt)
        yield from ((module, each) for each in statements if each.lineno > value.lineno)


def _fitting_calls(
    module: Module, function: Function | ast.Lambda, among: list[Module], *, is_partly_applied: bool
) -> Iterator[_Place]:
    """The indirect calls whose arguments `function` accepts, and whose callee it may be."""
    is_method = isinstance(module.syntax.parent(function), ast.ClassDef)
    ways = [read_parameters(function.args, implicit) for implicit in range(is_method + 1)]
    for user in among:
        for call in indirect_calls(user):
            fits = is_partly_applied or not all(each.misfit(call) for each in ways)
            is_ours = fits and not _is_compiled(user, call.func)
            if is_ours and _may_stand_for(user, call.func, function, among):
                yield user, call


def _is_compiled(module: Module, callee: ast.expr, hops: int = 3) -> bool:
    """Whether it is part of what TVM built, as `library["default"]` is, and so no converter."""
    match only_value(module, callee) or callee:
        case ast.Call(maker) if dotted := module.names.qualified(maker):
            return dotted.startswith("tvm.") and "frontend" not in dotted
        case ast.Subscript(whole) | ast.Call(ast.Attribute(whole)) if hops:
            return _is_compiled(module, whole, hops - 1)
    return False


def _may_stand_for(module: Module, callee: ast.expr, code: ast.AST, among: list[Module]) -> bool:
    """False for a callback parameter that every caller fills with another lambda, or not at all."""
    match reaching(module, callee) if isinstance(callee, ast.Name) else []:
        case [Binding(ast.arg() as parameter)]:
            receiver = module.names.scope(parameter)
        case _:
            return True
    if not isinstance(receiver, Function):
        return True
    mentions = list(mentions_of(module, receiver, among))
    for user, mention in mentions:
        call = call_of(user, mention)
        if call is None or unpacks_arguments(call):
            return True
        given = argument_to(receiver, call, parameter.arg)
        if given is code or not isinstance(given, ast.Lambda | ast.Constant | None):
            return True
    # A shared file's helper that no converter here calls is there for other frontends.
    return not mentions and module in (among[0], *importers_beside(among[0]))
