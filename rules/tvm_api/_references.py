"""Each place where a frontend names something of TVM's, and those of them that would fail."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.names import bound_name
from reviewer.analysis.references import imported_names
from reviewer.api import Module, frontend, per_module

from .._parameters import Parameters
from ._fit import cannot_load, is_beyond_slips
from ._outline import Defined
from ._package import Missing, Package, package_for
from ._portability import allows_for_failure
from ._signatures import signature


class Miscall(NamedTuple):
    """`misfit` says how the arguments miss the `parameters`."""

    callee: str
    misfit: str
    parameters: Parameters


class Failures(NamedTuple):
    """The imports, attributes and calls that raise, where the code does not allow for that."""

    missing: dict[ast.AST, Missing]
    calls: dict[ast.Call, Miscall]


class _References(NamedTuple):
    """Calls are found by spelling, which is quick. Ask `module.names` before reporting one."""

    missing: dict[ast.AST, Missing]
    calls: dict[ast.Call, tuple[str, Defined]]


@per_module
def failures(module: Module) -> Failures:
    nothing = Failures({}, {})
    if not frontend(module) and "frontend" not in module.package.split("."):
        return nothing
    imports = {a: name for a, name in imported_names(module).items() if name.split(".")[0] == "tvm"}
    package = package_for(module) if imports else None
    if package is None:
        return nothing
    found = _references(module, package, imports)
    failing = Failures(dict(_unguarded(module, found)), dict(_miscalls(module, found)))
    callees = {each.callee for each in failing.calls.values()}
    is_for_another_tvm = package.is_installed and (
        cannot_load(found.missing) or is_beyond_slips(package, {*failing.missing.values()}, callees)
    )
    return nothing if is_for_another_tvm else failing


def _unguarded(module: Module, found: _References) -> Iterator[tuple[ast.AST, Missing]]:
    added = _added_names(module, found) if found.missing else set()
    for node, missing in found.missing.items():
        is_import = isinstance(node, ast.alias)
        error = ModuleNotFoundError if is_import else AttributeError
        if (is_import or missing.name not in added) and not allows_for_failure(module, node, error):
            yield node, missing


def _added_names(module: Module, found: _References) -> set[object]:
    """The names that the file itself adds to TVM."""
    missing = (each for each in found.missing if isinstance(each, ast.Attribute))
    names = (name for call in module.names.calls("setattr") for name in call.args[1:2])
    stored = {each.attr for each in missing if isinstance(each.ctx, ast.Store)}
    return {*stored, *(each.value for each in names if isinstance(each, ast.Constant))}


def _miscalls(module: Module, found: _References) -> Iterator[tuple[ast.Call, Miscall]]:
    for call, (dotted, definition) in found.calls.items():
        if (
            (parameters := signature(definition))
            and (misfit := parameters.misfit(call))
            and module.names.qualified(call.func) == dotted
            and not allows_for_failure(module, call, TypeError)
        ):
            yield call, Miscall(dotted, misfit, parameters)


def _references(module: Module, package: Package, imports: dict[ast.alias, str]) -> _References:
    found = _References({}, {})
    roots: dict[str, set[str]] = {}
    for alias, dotted in imports.items():
        if isinstance(target := package.resolve(dotted.removesuffix(".*")), Missing):
            found.missing[alias] = target
        elif alias.name != "*":
            roots.setdefault(bound_name(alias), set()).add(module.names.imported(alias))
    if aliases := _follow(module, package, roots, found):
        _follow(module, package, aliases, found)
    return found


def _follow(
    module: Module, package: Package, roots: dict[str, set[str]], found: _References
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
    """Where a function is called or a module is looked into."""
    parent = module.syntax.parent
    found: dict[ast.Name, None] = {}
    for name, meanings in roots.items():
        for target in map(package.resolve, meanings):
            if isinstance(target, Defined | str):
                user = ast.Call if isinstance(target, Defined) else ast.Attribute
                found |= {e: None for e in module.syntax.named(name) if type(parent(e)) is user}
    return list(found)
