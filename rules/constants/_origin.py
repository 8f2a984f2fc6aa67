"""What a name means at run time, through each import that leads to it."""

import ast
from contextlib import suppress

from reviewer.analysis.names import join_dotted, split_dotted, star_statements
from reviewer.analysis.pytest_model.reading import strings
from reviewer.api import Module, Symbol, is_bound, last_name, per_module

_MAX_HOPS = 8
# Picks the files to parse: an attribute that is neither called nor looked into, or a quoted name.
_MAY_REPLACE = r"""\.\w+\b(?![(.])|["']\w+["']"""


class DoubtError(Exception):
    """What a name means cannot be told. The message says why."""


def origin(module: Module, name: str, at: ast.AST | None, hops: int = _MAX_HOPS) -> Symbol | str:
    """The one definition of `name` at `at`, or once the module is imported. Raises DoubtError.

    A module, or a name in one that is out of reach, gives its dotted name.
    """
    bindings, stars = module.names.bindings(name, at), star_imports_of(module, name)
    unbound = DoubtError(f"`{name}` may not be defined when this runs.")
    replaced = DoubtError(f"`{name}` may be replaced by something else.")
    if not hops or is_patched(module, name):
        raise replaced
    if not bindings:
        if len(stars) != 1 or not (source := _exporter(module, stars[0], name)):
            raise unbound
        return origin(source, name, None, hops - 1)
    if not is_bound(module, name, at):
        raise unbound
    binder = bindings[-1].node
    is_global = bindings == module.names.bindings(name)
    if len({_meaning(module, each.node) for each in bindings}) > 1 or (
        is_global and _is_starred_below(module, name, vars(binder)["lineno"])
    ):
        raise replaced
    if not isinstance(binder, ast.alias):
        return Symbol(module, name, bindings[-1])
    if is_patched(module, binder.name):
        raise replaced
    return _member_origin(module, module.names.imported(binder), hops)


def is_settled(module: Module, expression: ast.expr, hops: int = _MAX_HOPS) -> bool:
    """Whether a dotted name is sure to be bound, and is never given another meaning."""
    match expression:
        case ast.Name(name):
            return is_settled_name(module, name, expression, hops)
        case ast.Attribute(owner, name) if is_settled(module, owner, hops):
            with suppress(DoubtError):
                found = _member_origin(module, module.names.qualified(expression) or "", hops)
                return not is_patched(module, name) and _is_function(found, hops)
    return False


def is_settled_name(
    module: Module, name: str, at: ast.AST | None = None, hops: int = _MAX_HOPS
) -> bool:
    """Like `is_settled`, for a plain name as it is at `at` or once the module is imported."""
    with suppress(DoubtError):
        return _is_function(origin(module, name, at, hops), hops)
    return False


def star_imports_of(module: Module, name: str) -> list[ast.ImportFrom]:
    """Each `from ... import *` whose module is known to have `name`."""
    return [
        each
        for each in star_statements(module.syntax)
        if module.project.lookup(join_dotted(module.names.import_source(each), name), module)
    ]


def is_patched(module: Module, name: str) -> bool:
    """Whether this file, one beside it or one in the folder above replaces a module's `name`."""
    project, folder = module.project, module.path.parent
    folders = [folder] if folder == project.root else [folder, folder.parent]
    paths = (path for each in folders for path in project.files_naming(each, name, _MAY_REPLACE))
    return any(_replaces(each, name) for each in (module, *map(project.module, paths)) if each)


def _replaces(module: Module, name: str) -> bool:
    """By `other.name = ...`, or with the name as a string, as `setattr` and `globals()` take it."""
    stores = (each for each in module.syntax.attributes(name) if not isinstance(each.ctx, ast.Load))
    return any(last_name(each.value) not in ("self", "cls") for each in stores) or (
        name in _passed_constants(module)
    )


@per_module
def _passed_constants(module: Module) -> set[object]:
    nodes, parent = module.syntax.nodes(ast.Constant), module.syntax.parent
    return {each.value for each in nodes if isinstance(parent(each), ast.Call | ast.Subscript)}


def _is_function(found: Symbol | str, hops: int) -> bool:
    """Whether `found` is a function or an alias of one. A name out of reach is assumed to be."""
    if isinstance(found, str):
        return True
    binder, value = found.binding
    return is_settled(found.module, value, hops - 1) if value else type(binder) is ast.FunctionDef


def _member_origin(module: Module, dotted: str, hops: int) -> Symbol | str:
    owner, name = split_dotted(dotted)
    source = module.project.find_module(owner, module) if owner else None
    if source is None or module.project.find_file(dotted, module):
        return dotted
    return origin(source, name, None, hops - 1)


def _meaning(module: Module, binder: ast.AST) -> str | ast.AST:
    """Importing the same thing again changes nothing."""
    return module.names.imported(binder) if isinstance(binder, ast.alias) else binder


def _is_starred_below(module: Module, name: str, line: int) -> bool:
    """Whether a star import below `line` may bring in `name`."""
    below = (each for each in star_statements(module.syntax) if each.lineno > line)
    sources = (module.project.find_module(module.names.import_source(e), module) for e in below)
    return any(not each or each.names.star_imports or each.names.bindings(name) for each in sources)


def _exporter(module: Module, star: ast.ImportFrom, name: str) -> Module | None:
    """The module of a star import, if that surely runs and takes `name`."""
    source = module.project.find_module(module.names.import_source(star), module)
    if source is None or star not in module.tree.body:
        return None
    lists = [each.value for each in source.names.bindings("__all__")]
    is_listed = all(name in (strings(each, source) or ()) for each in lists)
    return source if (is_listed if lists else not name.startswith("_")) else None
