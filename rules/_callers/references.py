"""Where a name is spelt: in its own file, and in those that import it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeGuard

from reviewer.analysis.files import import_stem
from reviewer.analysis.references import (
    attributes,
    imported_names,
    reached_from,
)
from reviewer.api import Definition, Function, Module, last_name, per_module

from .._code import call_of
from .importers import has_loader, run_name

_DOTTED = re.compile(r"[\w./:-]+")
_CODE = re.compile(r"(?m)^\s*(>>>|\.\.\.) .*|.*\b(import|python3?)\b.*|.*\w\(.*")
_DOCTEST = re.compile(r"(?m)^\s*(>>>|\.\.\.) .*")
_TAKE_A_NAME = ("attrgetter", "getattr", "hasattr", "methodcaller")


def attribute_reads(module: Module, name: str) -> list[ast.Attribute]:
    return [each for each in attributes(module, name) if isinstance(each.ctx, ast.Load)]


def imported_uses(importer: Module, module: Module, name: str) -> Iterator[ast.AST]:
    """The imports and reads in `importer` of a name of `module`."""
    names = importer.names
    for alias in importer.syntax.nodes(ast.alias):
        statement = importer.syntax.parent(alias) if alias.name == name else None
        if isinstance(statement, ast.ImportFrom) and _may_mean(
            names.import_source(statement), importer, module
        ):
            yield alias
    for attribute in attribute_reads(importer, name):
        dotted = names.qualified(attribute.value)
        if _may_mean(dotted, importer, module) if dotted else loads(importer, module):
            yield attribute


def loads(importer: Module, module: Module) -> list[ast.AST]:
    """The imports of `module`, and the strings that name it."""
    stem = run_name(module)
    found: list[ast.AST] = []
    if _loads_by_name(importer):
        spelt = re.compile(rf"(^|import |from |-m |python3? )[\w./]*\b{re.escape(stem)}\b")
        found += (s for s in strings(importer).get(stem, ()) if spelt.search(str(s.value)))
    for alias, dotted in imported_names(importer).items():
        head, is_there, _ = f".{dotted}.".rpartition(f".{stem}.")
        if is_there and _may_mean(f"{head}.{stem}"[1:], importer, module):
            found.append(alias)
    return found


@per_module
def _loads_by_name(module: Module) -> bool:
    return has_loader(module.source.text)


def has_star_import(importer: Module, module: Module) -> bool:
    return any(_may_mean(each, importer, module) for each in importer.names.star_imports)


def _may_mean(dotted: str, importer: Module, module: Module) -> bool:
    """Whether `importer` may get `module` by that name, whatever it does to the import path."""
    if found := importer.project.find_file(dotted, importer):
        return found == module.path
    *packages, last = dotted.split(".")
    if last != import_stem(module.path):
        return False
    if not module.package:
        return not packages or packages[-1] in ("", module.path.parent.name)
    return bool(packages) or module.path.parent == importer.path.parent


def strings_naming(module: Module, name: str) -> Iterator[ast.Constant]:
    """The strings that may lead to a call of `name`. A key or an entry of `__all__` does not."""
    for each in strings(module).get(name, ()):
        callee = getattr(module.syntax.parent(each), "func", each)
        if each.value != name or last_name(callee) in _TAKE_A_NAME:
            yield each


@per_module
def strings(module: Module) -> dict[str, list[ast.Constant]]:
    """The strings that hold a name, a doctest or other code, under each of their words."""
    found = defaultdict(list)
    for constant in module.syntax.nodes(ast.Constant):
        if not isinstance(text := constant.value, str):
            continue
        parent = module.syntax.parent(constant)
        if not _DOTTED.fullmatch(text) or isinstance(parent, ast.Expr):
            pattern = _DOCTEST if isinstance(parent, ast.Expr) else _CODE
            text = " ".join(each[0] for each in pattern.finditer(text))
        for word in set(re.findall(r"\w+", text)):
            found[word].append(constant)
    return dict(found)


@per_module
def own_namespace_reads(module: Module) -> list[ast.AST]:
    """The expressions through which a file may get any of its own names."""
    calls = module.names.calls("globals", "eval", "exec")
    found: list[ast.AST] = [each for each in calls if isinstance(each.func, ast.Name)]
    tables = attribute_reads(module, "modules")
    return found + [each for each in tables if module.names.qualified(each) == "sys.modules"]


def namespace_reads(importer: Module, module: Module) -> Iterator[ast.AST]:
    """The expressions through which `importer` may get any name of `module`."""
    for lookup, owner in _computed_lookups(importer):
        dotted = importer.names.qualified(owner)
        if _may_mean(dotted, importer, module) if dotted else _imports_by_name(importer):
            yield lookup


def _imports_by_name(module: Module) -> bool:
    return bool(module.names.calls("import_module", "__import__"))


def computed_attributes(module: Module, name: str) -> Iterator[ast.AST]:
    """The lookups on an object, such as `getattr(self, "visit_" + kind)`, that may give `name`."""
    for lookup, owner in _computed_lookups(module):
        wanted = getattr(lookup, "args", [])[1:2]
        parts = (str(each.value) for w in wanted for each in ast.walk(w) if _is_word(each, module))
        if not is_imported(owner, module) and all(each in name for each in parts):
            yield lookup


def is_imported(expression: ast.expr, module: Module) -> bool:
    """Whether it is an imported name or an attribute of one. Those are followed by name."""
    while isinstance(expression, ast.Attribute):
        expression = expression.value
    if not isinstance(expression, ast.Name):
        return False
    bindings = module.names.bindings(expression.id, expression)
    return any(isinstance(each.node, ast.alias) for each in bindings)


def _is_word(node: ast.AST, module: Module) -> TypeGuard[ast.Constant]:
    """Whether it is a fixed part of the string that is being built."""
    is_joined = isinstance(module.syntax.parent(node), ast.JoinedStr | ast.BinOp)
    return is_joined and isinstance(node, ast.Constant) and str(node.value).isidentifier()


@per_module
def _computed_lookups(module: Module) -> list[tuple[ast.expr, ast.expr]]:
    """Each lookup of a computed attribute, and the object that it looks in."""
    found: list[tuple[ast.expr, ast.expr]] = [
        (call, call.args[0])
        for call in module.names.calls("getattr", "getmembers", "vars")
        if module.names.qualified(call.func)
        and call.args
        and not any(isinstance(each, ast.Constant) for each in call.args[1:2])
    ]
    return found + [(each, each.value) for each in attribute_reads(module, "__dict__")]


def called_from(module: Module, code: ast.AST) -> set[ast.AST]:
    """`code`, and the functions of its file that it may call, directly or not."""

    def is_call(mention: ast.AST, definition: Definition) -> bool:
        return isinstance(definition, Function) and call_of(module, mention) is not None

    return reached_from(module, [code], is_call)
