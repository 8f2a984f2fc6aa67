"""Where a value goes when it is passed to a function of the project."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.analysis.calls import Callee
from reviewer.api import Definition, Function, Module, last_name, only_value, unpacks_arguments

from .._code import call_of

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


def parameters_for(
    module: Module, receiver: Definition, callee: ast.expr, argument: ast.AST | None
) -> Iterator[ast.arg]:
    """The parameters that an argument may end up in. A decorator's are in inner functions too."""
    call, name = call_of(module, callee), last_name(callee)
    if isinstance(receiver, ast.ClassDef):
        wanted = ("__init__" if name == receiver.name else name, "__call__")
        for each in receiver.body:
            if isinstance(each, Function) and each.name in wanted:
                yield from parameters_for(module, each, callee, None)
    elif call and argument and name == receiver.name and not unpacks_arguments(call):
        value = argument.value if isinstance(argument, ast.keyword) else argument
        found = Callee(module, receiver).parameter_for(call, value)
        yield from [found] if found else filter(None, (receiver.args.vararg, receiver.args.kwarg))
    else:
        every = (each for each in ast.walk(receiver) if isinstance(each, ast.arg))
        yield from (each for each in every if each.arg not in ("self", "cls"))


def passed_on(module: Module, parameter: ast.arg) -> Iterator[ast.Name]:
    """The reads of a parameter that may call or keep it, unlike a test or arithmetic."""
    reads = module.names.reads(parameter.arg, parameter)
    return (each for each in reads if not isinstance(module.syntax.parent(each), _INSPECTIONS))
