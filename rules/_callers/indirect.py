"""Calls that do not name the function that they run."""

from __future__ import annotations

import ast

from reviewer.api import Definition, Module, last_name, per_module


@per_module
def _indirect_calls(module: Module) -> list[ast.Call]:
    """The calls of something that is looked up at run time, such as `table[key](node)`."""
    return [each for each in module.syntax.nodes(ast.Call) if _is_looked_up(module, each.func)]


@per_module
def unknown_callees(module: Module) -> list[ast.expr]:
    """What is called indirectly, or by `map` or `filter`, and cannot be traced by a name."""
    callees = [each.func for each in _indirect_calls(module)]
    mapped = (each.args[0] for each in module.names.calls("map", "filter") if each.args)
    callees += (each for each in mapped if _is_looked_up(module, each))
    return [each for each in callees if not _is_traceable(module, each)]


def _is_looked_up(module: Module, callee: ast.expr) -> bool:
    match callee:
        case ast.Name(name):
            bindings = module.names.bindings(name, callee)
            return not all(isinstance(each.node, Definition | ast.alias) for each in bindings)
        case ast.Attribute(_, name):
            return name in _assigned_attributes(module)
    return True


def _is_traceable(module: Module, callee: ast.expr) -> bool:
    """Whether it is `cls`, an alias, a named lambda, or a new instance as in `Pass()(module)`."""
    match callee:
        case ast.Call(constructor):
            return (last_name(constructor) or "")[:1].isupper()
        case ast.Name(name):
            is_defined = all(
                isinstance(node, Definition | ast.alias) or isinstance(value, ast.Lambda)
                for node, value in module.names.bindings(name, callee)
            )
            return is_defined or name == "cls" or bool(module.names.qualified(callee))
    return False


@per_module
def _assigned_attributes(module: Module) -> set[str]:
    nodes = module.syntax.nodes(ast.Attribute)
    return {each.attr for each in nodes if isinstance(each.ctx, ast.Store)}
