"""Where a value goes when it is passed to a function of the project."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import Definition, Function, Module, only_value, unpacks_arguments

_MAX_HOPS = 6
_INSPECTIONS = ast.BinOp | ast.Compare | ast.FormattedValue | ast.If | ast.UnaryOp


def receivers(module: Module, callee: ast.expr) -> Iterator[tuple[Module, Definition]]:
    """The project's function or class that `callee` names, or is a method of."""
    for _ in range(_MAX_HOPS):
        symbol = module.project.definition(callee, module)
        if symbol and isinstance(symbol.binding.node, Definition):
            yield symbol.module, symbol.binding.node
            return
        if symbol and symbol.binding.value:
            module, callee = symbol.module, symbol.binding.value
        elif isinstance(callee, ast.Attribute | ast.Call):
            callee = callee.value if isinstance(callee, ast.Attribute) else callee.func
        elif value := only_value(module, callee):
            callee = value
        else:
            return


def place_of(argument: ast.AST, module: Module) -> int | str | None:
    """The position or keyword of an argument, where that is known."""
    call = module.syntax.parent(argument)
    if not isinstance(call, ast.Call) or unpacks_arguments(call):
        return None
    if isinstance(argument, ast.keyword):
        return argument.arg
    return next(index for index, each in enumerate(call.args) if each is argument)


def parameters_for(
    receiver: Definition, method: str | None, place: int | str | None
) -> Iterator[ast.arg]:
    """The parameters that an argument may end up in. A decorator's are in inner functions too."""
    if isinstance(receiver, ast.ClassDef):
        wanted = ("__init__", "__call__") if method == receiver.name else (method, "__call__")
        for each in receiver.body:
            if isinstance(each, Function) and each.name in wanted:
                yield from parameters_for(each, None, None)
    elif place is None or method != receiver.name:
        every = (each for each in ast.walk(receiver) if isinstance(each, ast.arg))
        yield from (each for each in every if each.arg not in ("self", "cls"))
    else:
        given = receiver.args
        positional = [*given.posonlyargs, *given.args]
        named = [each for each in (*positional, *given.kwonlyargs) if each.arg == place]
        found = positional[place : place + 1] if isinstance(place, int) else named
        yield from found or filter(None, (given.vararg, given.kwarg))


def passed_on(module: Module, parameter: ast.arg) -> Iterator[ast.Name]:
    """The reads of a parameter that may call or keep it, unlike a test or arithmetic."""
    reads = module.names.reads(parameter.arg, parameter)
    return (each for each in reads if not isinstance(module.syntax.parent(each), _INSPECTIONS))
