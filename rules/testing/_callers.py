"""Who uses a test file's functions: the file itself, its script part, and other files."""

from __future__ import annotations

import ast

from reviewer.analysis.files import TooWideError, import_stem, texts_with
from reviewer.analysis.references import attributes, outside_references
from reviewer.analysis.syntax import past_ifs
from reviewer.api import Definition, Module, per_module, pytest_collection

from .._callers import references
from .._callers.importers import parsed
from .._tests import is_main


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
    is_spelt = any(
        each.value == node.name for each in references.strings(module).get(node.name, ())
    )
    return is_spelt or _lists_its_names(module)


@per_module
def _lists_its_names(module: Module) -> bool:
    listings = module.names.calls("globals", "locals", "vars", "dir")
    tables = references.attribute_reads(module, "modules")
    return (
        any(not each.args for each in listings)
        or any(module.names.qualified(each) == "sys.modules" for each in tables)
        or bool(module.names.calls("getmembers"))
    )


def importers(module: Module) -> list[Module] | None:
    """The other files that may import this one. None if some cannot be read."""
    stem = import_stem(module.path)
    try:
        paths = (each for each in texts_with(module.project, stem) if each != module.path)
        return [each for each in parsed(module.project, paths) if _spells(each, stem)]
    except TooWideError:
        return None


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
    return is_imported or bool(attributes(module, name)) or name in references.strings(module)
