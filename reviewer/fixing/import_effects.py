"""Whether an import does more than bind a name, as one that registers operators does."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from reviewer.analysis.module import Module
from reviewer.analysis.names import bound_name

# Others of the standard library act as they load (`readline`), or may be missing (`fcntl`).
_STANDARD = {
    *("abc", "argparse", "array", "ast", "base64", "bisect", "builtins", "collections"),
    *("contextlib", "copy", "csv", "dataclasses", "datetime", "decimal", "difflib", "dis", "enum"),
    *("fractions", "functools", "gc", "glob", "hashlib", "heapq", "importlib", "inspect", "io"),
    *("itertools", "json", "logging", "math", "numbers", "operator", "os", "pathlib", "pdb"),
    *("pickle", "platform", "pprint", "random", "re", "shutil", "statistics", "string", "struct"),
    *("subprocess", "sys", "tempfile", "textwrap", "threading", "time", "timeit", "traceback"),
    *("types", "typing", "unittest", "uuid", "warnings", "weakref"),
}
_TOOLS = {"IPython", "debugpy", "ipdb", "numpy", "pdbpp", "pudb", "pytest", "rich"}
_DISPLAY = ast.Tuple | ast.List | ast.Dict | ast.Set
_PLAIN_VALUE = _DISPLAY | ast.Constant | ast.Name | ast.Load | ast.UnaryOp | ast.unaryop


def only_binds(module: Module, alias: ast.alias, original: Module) -> bool:
    """Whether all that `alias` loads is inert, or is loaded by then anyway.

    `original` is the module before it was fixed, and shows how the name was used.
    """
    source = _source(module, alias)
    loaded = _packages(source)
    if _may_be_submodule(module, alias, original):
        loaded.add(module.names.imported(alias))
    if module.names.imported(alias) in loaded and _is_reached_through_its_package(module, alias):
        return False
    already = _loaded_anyway(module, alias)
    return all(_is_inert(each, module, already, set()) for each in loaded)


def _source(module: Module, alias: ast.alias) -> str:
    statement = module.syntax.parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return module.names.import_source(statement)
    return alias.name


def _packages(dotted: str) -> set[str]:
    """`a` and `a.b` for `a.b`."""
    parts = dotted.split(".")
    names = (".".join(parts[: count + 1]) for count in range(len(parts)))
    return {name for name in names if name.strip(".")}


def _may_be_submodule(module: Module, alias: ast.alias, original: Module) -> bool:
    if not isinstance(module.syntax.parent(alias), ast.ImportFrom):
        return False
    project = module.project
    if project.find_file(module.names.imported(alias), module):
        return True
    source = project.find_module(_source(module, alias), module)
    if source and (source.path.stem != "__init__" or source.names.bindings(alias.name)):
        return False
    dotted = module.names.imported(alias)
    calls = original.names.calls(bound_name(alias))
    return all(original.names.qualified(each.func) != dotted for each in calls)


def _is_reached_through_its_package(module: Module, alias: ast.alias) -> bool:
    """`importlib.util` is there only once something has imported it."""
    dotted = module.names.imported(alias)
    name = dotted.rpartition(".")[2]
    attributes = (each for each in module.syntax.nodes(ast.Attribute) if each.attr == name)
    return any(module.names.qualified(each) == dotted for each in attributes)


def _loaded_anyway(module: Module, alias: ast.alias) -> set[str]:
    loaded = _packages(module.name)
    for other in _imported_by_then(module, alias):
        loaded |= _packages(_source(module, other)) | {module.names.imported(other)}
    return loaded


def _imported_by_then(module: Module, alias: ast.alias) -> Iterator[ast.alias]:
    """The other imports that surely run before any code that comes after `alias`."""
    statement = module.syntax.statement(alias)
    block = module.syntax.block(statement)
    index = block.index(statement)
    above = [each for each in module.tree.body if each.lineno < statement.lineno]
    for each in (*above, *block[:index]):
        yield from _aliases(each)
    for each in block[index:]:
        if not _aliases(each):
            return
        for other in _aliases(each):
            if other is not alias:
                yield other
            # What libraries do as they load may depend on their order.
            source = _source(module, other)
            if source != _source(module, alias) and not _is_known_inert(source):
                return


def _aliases(statement: ast.stmt) -> list[ast.alias]:
    return statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else []


def _is_known_inert(dotted: str) -> bool:
    return dotted.partition(".")[0] in _STANDARD | _TOOLS | {"__future__"}


def _is_inert(dotted: str, importer: Module, already: set[str], seen: set[Path]) -> bool:
    if dotted in already:
        return True
    path = importer.project.find_file(dotted, importer)
    if path is None:
        return _is_known_inert(dotted)
    if path in seen:
        return True
    seen.add(path)
    module = importer.project.module(path)
    if module is None or not all(map(_only_defines, module.tree.body)):
        return False
    for alias in (alias for each in module.tree.body for alias in _aliases(each)):
        source = _source(module, alias)
        loaded = _packages(source)
        imported, find = module.names.imported(alias), module.project.find_file
        if find(imported, module) or not find(source, module):
            loaded.add(imported)
        if not all(_is_inert(each, module, already, seen) for each in loaded):
            return False
    return True


def _only_defines(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Assign([ast.Name()], value):
            return all(isinstance(each, _PLAIN_VALUE) for each in ast.walk(value))
        case ast.FunctionDef(args=parameters, decorator_list=[]):
            return not any(isinstance(each, ast.Call) for each in ast.walk(parameters))
        # A base class or a metaclass may keep a list of its subclasses.
        case ast.ClassDef(bases=[], keywords=[], decorator_list=[], body=body):
            return all(map(_only_defines, body))
    return False
