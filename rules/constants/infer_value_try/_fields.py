"""Whether an object is sure to have an attribute, or to accept one."""

import ast

from reviewer.api import Module, last_name, walk_scope

from ..._code import names_in
from ._objects import class_named, class_of

_HOOKS = {"__getattribute__", "__new__", "__setattr__", "__slots__"}
_REMOVERS = ("delattr", "__delattr__", "__dict__", "vars")


def has_field(module: Module, read: ast.Attribute) -> bool:
    """Whether each constructor sets the attribute before the object is used, and it stays."""
    classes = _plain_classes(module, read)
    return (
        bool(classes)
        and all(_constructor_sets(module, each, read.attr) for each in classes)
        and not any(
            last_name(each) in _REMOVERS
            or (last_name(each) == read.attr and isinstance(vars(each)["ctx"], ast.Del))
            for each in module.syntax.nodes(ast.Attribute, ast.Name)
        )
    )


def takes_field(module: Module, target: ast.Attribute) -> bool:
    return bool(_plain_classes(module, target))


def _plain_classes(module: Module, attribute: ast.Attribute) -> list[ast.ClassDef]:
    """The owner's class and its subclasses. It is empty if one may run code for the attribute."""
    owner = class_of(module, attribute.value)
    if owner is None:
        return []
    classes = [c for c in module.syntax.nodes(ast.ClassDef) if owner in _lineage(module, c)]
    related = {above for each in classes for above in _lineage(module, each)}
    return classes if all(_is_plain(module, each, attribute.attr) for each in related) else []


def _lineage(module: Module, definition: ast.ClassDef) -> list[ast.ClassDef]:
    """The class and its ancestors in this file, the nearest first."""
    classes = [definition]
    for each in classes:
        bases = (class_named(module, base) for base in each.bases)
        classes += [base for base in bases if base and base not in classes]
    return classes


def _is_plain(module: Module, definition: ast.ClassDef, attribute: str) -> bool:
    bases = [each for each in definition.bases if module.names.qualified(each) != "builtins.object"]
    if definition.decorator_list or definition.keywords or len(bases) > 1:
        return False
    members = {getattr(each, "name", last_name(each)) for each in walk_scope(*definition.body)}
    return all(class_named(module, each) for each in bases) and not members & {attribute, *_HOOKS}


def _constructor_sets(module: Module, definition: ast.ClassDef, attribute: str) -> bool:
    constructors = (
        each
        for owner in _lineage(module, definition)
        for each in reversed(owner.body)
        if isinstance(each, ast.FunctionDef) and each.name == "__init__"
    )
    for constructor in constructors:
        if not constructor.args.args or constructor.decorator_list:
            return False
        this = constructor.args.args[0].arg
        for statement in constructor.body:
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"))):
                    break
            if _may_expose(module, statement, this):
                return False
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                targets = getattr(statement, "targets", None) or [vars(statement)["target"]]
                if f"{this}.{attribute}" in map(ast.unparse, targets):
                    return True
        else:
            return False
    return False


def _may_expose(module: Module, statement: ast.stmt, this: str) -> bool:
    """Whether the constructor may end here, or do more with the object than set a field."""
    uses = (module.syntax.parent(each) for each in names_in(statement) if each.id == this)
    return any(isinstance(each, ast.Return) for each in walk_scope(statement)) or not all(
        isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store) for each in uses
    )
