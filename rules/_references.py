"""Where a function is mentioned, in its own file and in those that work with it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from reviewer.api import Function, Module, per_module

_IMPORT = r"(?m)^[ \t\f]*(?:from|import) .*"


def importers(module: Module) -> Iterator[Module]:
    """The files beside this one that import it."""
    project, path = module.project, module.path
    for each in project.files_naming(path.parent, path.stem, _IMPORT):
        if each != path and (importer := project.module(each)):
            yield importer


@per_module
def neighbours(module: Module) -> list[Module]:
    """This file, those that import it from its folder or the one above, and those it builds on."""
    project, folder = module.project, module.path.parent
    words = {word for name in module.names.imports for word in name.split(".")}
    paths = [each for each in project.children(folder) if each.stem in words]
    paths += project.files_naming(folder, module.path.stem, _IMPORT)
    if folder != project.root:
        paths += project.files_naming(folder.parent, folder.name, _IMPORT)
    others = (each for each in dict.fromkeys(paths) if each.suffix == ".py" and each != module.path)
    return [module, *filter(None, map(project.module, others))]


def references(
    module: Module, function: Function, among: list[Module] | None = None
) -> Iterator[tuple[Module, ast.expr]]:
    """Each name or attribute that may stand for `function`, by default in its neighbours."""
    name = function.name
    yield from ((module, each) for each in module.names.reads(name, function))
    if isinstance(module.names.scope(function), Function):
        return
    for user in among or neighbours(module):
        if name not in user.source.text:
            continue
        yield from ((user, each) for each in attributes(user).get(name, ()))
        if user is not module:
            aliases = (each for each in user.syntax.nodes(ast.alias) if each.name in (name, "*"))
            for alias in aliases:
                yield from ((user, each) for each in user.names.reads(alias.asname or name, alias))


@per_module
def attributes(module: Module) -> dict[str, list[ast.Attribute]]:
    by_name = defaultdict(list)
    for node in module.syntax.nodes(ast.Attribute):
        by_name[node.attr].append(node)
    return dict(by_name)


@per_module
def calls_of_values(module: Module) -> list[ast.Call]:
    """The calls of something that is looked up at run time, such as `table[key](node)`."""
    return [each for each in module.syntax.nodes(ast.Call) if _is_value(module, each.func)]


def _is_value(module: Module, callee: ast.expr) -> bool:
    match callee:
        case ast.Name(name):
            bindings = module.names.bindings(name, callee)
            return any(isinstance(each.node, ast.Name | ast.arg) for each in bindings)
        case ast.Attribute(_, name):
            return name in _assigned_attributes(module)
    return True


@per_module
def _assigned_attributes(module: Module) -> set[str]:
    nodes = module.syntax.nodes(ast.Attribute)
    return {each.attr for each in nodes if isinstance(each.ctx, ast.Store)}
