"""Who uses a test file's functions: the file itself, its script part, and other files."""

import ast
import re

from reviewer.analysis.files import TooWideError, import_stem, texts_with
from reviewer.analysis.references import outside_references
from reviewer.analysis.syntax import past_ifs
from reviewer.api import Definition, Module, per_module, pytest_collection

from .._tests import is_main

_DOTTED = re.compile(r"[\w./:-]+")
_CODE = re.compile(r"(?m)^\s*(>>>|\.\.\.) .*|.*\b(import|python3?)\b.*|.*\w\(.*")
_DOCTEST = re.compile(r"(?m)^\s*(>>>|\.\.\.) .*")


def uses(node: Definition, module: Module) -> list[ast.Name]:
    """Where the file reads the name, other than in the definition itself."""
    reads = module.names.reads(node.name, node)
    return [read for read in reads if node not in past_ifs(module.syntax, read)]


def is_script_code(node: ast.AST, module: Module) -> bool:
    """Whether `node` is in the `__main__` block, or in a `main` that only that block calls."""
    under_main = pytest_collection(module).under_main
    function = module.syntax.function(node)
    if function and is_main(function):
        return all(map(under_main, uses(function, module)))
    return under_main(node)


def may_be_found_by_name(node: Definition, module: Module) -> bool:
    """Whether the file spells the name in a string, or looks through its own namespace."""
    return node.name in _strings(module) or _lists_its_names(module)


@per_module
def _lists_its_names(module: Module) -> bool:
    listings = module.names.calls("globals", "locals", "vars", "dir")
    tables = module.syntax.attributes("modules")
    return (
        any(not each.args for each in listings)
        or any(module.names.qualified(each) == "sys.modules" for each in tables)
        or bool(module.names.calls("getmembers"))
    )


def importers(module: Module) -> list[Module] | None:
    """The other files that may import this one. None if some cannot be read."""
    stem = import_stem(module.path)
    try:
        paths = [each for each in texts_with(module.project, stem) if each != module.path]
    except TooWideError:
        return None
    others = [module.project.module(each) for each in paths]
    return None if None in others else [each for each in others if each and _spells(each, stem)]


def may_use(importer: Module, name: str, module: Module) -> bool:
    """Whether a file that imports `module` may get at one of its names."""
    takes_all = any(each.endswith(module.path.stem) for each in importer.names.star_imports)
    return takes_all or bool(importer.names.calls("getattr")) or _spells(importer, name)


def only_script_uses(importer: Module, name: str) -> bool:
    sites = list(outside_references(importer, name))
    return bool(sites) and all(is_script_code(site, importer) for site in sites)


def _spells(module: Module, name: str) -> bool:
    """Whether the file has `name` in an import, an attribute or a string."""
    is_imported = any(name in each.split(".") for each in module.names.imports)
    return is_imported or bool(module.syntax.attributes(name)) or name in _words_of_code(module)


@per_module
def _strings(module: Module) -> set[str]:
    """The file's strings, other than docstrings."""
    constants = module.syntax.nodes(ast.Constant)
    used = (each for each in constants if not isinstance(module.syntax.parent(each), ast.Expr))
    return {each.value for each in used if isinstance(each.value, str)}


@per_module
def _words_of_code(module: Module) -> set[str]:
    """The words of the strings that hold a dotted name, a doctest or other code."""
    docstrings = (
        e.value for e in module.syntax.nodes(ast.Expr) if isinstance(e.value, ast.Constant)
    )
    code = [match[0] for each in docstrings for match in _DOCTEST.finditer(str(each.value))]
    for text in _strings(module):
        code += [text] if _DOTTED.fullmatch(text) else [e[0] for e in _CODE.finditer(text)]
    return set(re.findall(r"\w+", " ".join(code)))
