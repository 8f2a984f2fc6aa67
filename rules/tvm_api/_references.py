"""Each place where a frontend names something of TVM's."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.names import bound_name
from reviewer.analysis.references import imported_names
from reviewer.api import Module, frontend, per_module

from ._outline import Defined
from ._package import Missing, Package, package_for


class References(NamedTuple):
    """`missing` holds imports and attributes, and `calls` what each call's callee is."""

    missing: dict[ast.AST, Missing]
    calls: dict[ast.Call, tuple[str, Defined]]


@per_module
def references(module: Module) -> References:
    """Calls are found by spelling, which is quick. Ask `module.names` before reporting one."""
    found = References({}, {})
    if not frontend(module) and "frontend" not in module.package.split("."):
        return found
    imports = {a: name for a, name in imported_names(module).items() if name.split(".")[0] == "tvm"}
    package = package_for(module) if imports else None
    if package is None:
        return found
    roots: dict[str, set[str]] = {}
    for alias, dotted in imports.items():
        if isinstance(target := package.resolve(dotted.removesuffix(".*")), Missing):
            found.missing[alias] = target
        elif alias.name != "*":
            roots.setdefault(bound_name(alias), set()).add(module.names.imported(alias))
    if aliases := _follow(module, package, roots, found):
        _follow(module, package, aliases, found)
    if package.is_installed and _is_for_another_tvm(found):
        return References({}, {})
    return found


def _follow(
    module: Module, package: Package, roots: dict[str, set[str]], found: References
) -> dict[str, set[str]]:
    """Add what is reached from the variables in `roots`, and return the variables that it sets."""
    aliases: dict[str, set[str]] = {}
    parent = module.syntax.parent
    for root in _uses(module, package, roots):
        chain: list[ast.expr] = [root]
        attributes = ""
        while isinstance(user := parent(chain[-1]), ast.Attribute):
            chain.append(user)
            attributes += f".{user.attr}"
        for start in roots[root.id]:
            dotted = start + attributes
            target = package.resolve(dotted)
            if isinstance(target, Missing):
                if module.names.qualified(root) == start:
                    found.missing[chain[target.depth - start.count(".")]] = target
            elif isinstance(user, ast.Call):
                if user.func is chain[-1] and isinstance(target, Defined):
                    found.calls[user] = dotted, target
            elif isinstance(user, ast.Assign) and isinstance(name := user.targets[0], ast.Name):
                aliases.setdefault(name.id, set()).add(dotted)
    return {name: meanings for name, meanings in aliases.items() if name not in roots}


def _uses(module: Module, package: Package, roots: dict[str, set[str]]) -> list[ast.Name]:
    """Where a function is called or a module is looked into. This is cheaper than every read."""
    functions, modules = set(), set()
    for name, meanings in roots.items():
        for target in map(package.resolve, meanings):
            if isinstance(target, Defined):
                functions.add(name)
            elif isinstance(target, str):
                modules.add(name)
    found = [each.func for each in module.names.calls(*functions)] if functions else []
    found += [each.value for each in module.syntax.nodes(ast.Attribute)] if modules else []
    wanted = functions | modules
    return [each for each in found if type(each) is ast.Name and each.id in wanted]


def _is_for_another_tvm(found: References) -> bool:
    """Whether an import would fail, or a whole subpackage such as `tvm.relay` is not there."""
    return any(
        isinstance(node, ast.alias) or each.owner == "tvm" for node, each in found.missing.items()
    )
