"""Whether a name means one function at run time, through each import that leads to it."""

from __future__ import annotations

import ast

from reviewer.api import Module, is_bound, last_name, per_module

from ..._code import callee_of

_MAX_HOPS = 8
_ATTRIBUTE_STORE = r"\.\w+ *=[^=]"


def is_settled(module: Module, expression: ast.expr, hops: int = _MAX_HOPS) -> bool:
    """Whether a dotted name is sure to be bound, and is never given another meaning."""
    if isinstance(expression, ast.Attribute):
        return (
            is_settled(module, expression.value, hops)
            and not is_patched(module, expression.attr)
            and _is_settled_member(module, module.names.qualified(expression) or "", hops)
        )
    return isinstance(expression, ast.Name) and is_settled_name(
        module, expression.id, expression, hops
    )


def is_settled_name(
    module: Module, name: str, at: ast.AST | None = None, hops: int = _MAX_HOPS
) -> bool:
    """The same for a plain name, at `at` or once the module is imported."""
    bindings, stars = module.names.bindings(name, at), star_imports_of(module, name)
    if not hops or is_patched(module, name):
        return False
    if not bindings:
        return len(stars) == 1 and _star_provides(module, stars[0], name, hops)
    binder, value = bindings[-1]
    origins = {_origin(module, each.node) for each in bindings}
    if len(origins) > 1 or not is_bound(module, name, at):
        return False
    if bindings == module.names.bindings(name) and any(
        each.lineno > vars(binder)["lineno"] for each in stars
    ):
        return False
    if isinstance(binder, ast.alias):
        original = module.names.imported(binder)
        return not is_patched(module, binder.name) and _is_settled_member(module, original, hops)
    return is_settled(module, value, hops - 1) if value else isinstance(binder, ast.FunctionDef)


def star_imports_of(module: Module, name: str) -> list[ast.ImportFrom]:
    """Each `from ... import *` whose module is known to have `name`."""
    stars = (each for each in module.syntax.nodes(ast.ImportFrom) if each.names[0].name == "*")
    return [each for each in stars if module.project.lookup(_dotted(module, each, name), module)]


def _origin(module: Module, binder: ast.AST) -> str | ast.AST:
    """Importing the same thing again changes nothing."""
    return module.names.imported(binder) if isinstance(binder, ast.alias) else binder


def _dotted(module: Module, star: ast.ImportFrom, name: str) -> str:
    return module.names.imported(star.names[0]).removesuffix("*") + name


def _star_provides(module: Module, star: ast.ImportFrom, name: str, hops: int) -> bool:
    source = module.project.find_module(module.names.import_source(star), module)
    if source is None or star not in module.tree.body:
        return False
    lists = [each.value for each in source.names.bindings("__all__")]
    is_listed = all(each and repr(name) in ast.unparse(each) for each in lists)
    is_exported = is_listed if lists else not name.startswith("_")
    return is_exported and is_settled_name(source, name, None, hops - 1)


def _is_settled_member(module: Module, dotted: str, hops: int) -> bool:
    """A module, or a name in one that is out of reach, is assumed not to be replaced."""
    name = dotted.rpartition(".")[2]
    owner = dotted.removesuffix(name)
    owner = owner.removesuffix(".") if owner.strip(".") else owner
    source = module.project.find_module(owner, module) if owner else None
    if source is None or module.project.find_file(dotted, module):
        return True
    return is_settled_name(source, name, None, hops - 1)


def is_patched(module: Module, name: str) -> bool:
    """Whether this file, or one beside it, replaces something of that name in a module."""
    siblings = module.project.files_naming(module.path.parent, name, _ATTRIBUTE_STORE)
    others = (module.project.module(each) for each in siblings if each != module.path)
    return any(name in _replaced_names(each) for each in (module, *others) if each)


@per_module
def _replaced_names(module: Module) -> set[object]:
    stores = (n for n in module.syntax.nodes(ast.Attribute) if not isinstance(n.ctx, ast.Load))
    names: set[object] = {n.attr for n in stores if last_name(n.value) not in ("self", "cls")}
    keys = [each for call in module.names.calls("setattr", "delattr") for each in call.args[1:2]]
    keys += [each.slice for each in module.syntax.nodes(ast.Subscript) if _is_namespace(each.value)]
    return names | {each.value for each in keys if isinstance(each, ast.Constant)}


def _is_namespace(value: ast.expr) -> bool:
    return last_name(callee_of(value)) in ("globals", "vars", "__dict__")
