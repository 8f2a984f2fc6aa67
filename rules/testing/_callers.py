"""Who uses a test file's functions: the file itself, its script part, and other files."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from reviewer.api import Definition, Module, per_module, pytest_collection

from .._files import files_mentioning, import_stem

_QUOTED = re.compile(r"""(["'])(\w+)(?=\1)""")
_REFLECTION = re.compile(r"\b(globals|locals|vars|dir)\(\)|\bgetmembers\(|sys\.modules\[")


def uses(node: Definition, module: Module) -> list[ast.Name]:
    """Where the file reads the name, other than in the definition itself."""
    reads = module.names.reads(node.name, node)
    return [read for read in reads if node not in module.syntax.ancestors(read)]


def is_script_code(node: ast.AST, module: Module) -> bool:
    """Whether `node` is in the `__main__` block, or in a `main` that only that block calls."""
    under_main = pytest_collection(module).under_main
    function = module.syntax.function(node)
    if function and function.name.strip("_") == "main":
        return all(map(under_main, uses(function, module)))
    return under_main(node)


def may_be_found_by_name(node: Definition, module: Module) -> bool:
    """Whether the file spells the name in a string, or looks through its own namespace."""
    spelt = _names_in_strings(module)
    return spelt is None or node.name in spelt


@per_module
def _names_in_strings(module: Module) -> set[str] | None:
    """None if the file can find any name."""
    text = module.source.text
    return None if _REFLECTION.search(text) else {name for _, name in _QUOTED.findall(text)}


def importers(module: Module, within: Path) -> list[Module] | None:
    """The other files below `within` that may import this one. None if some cannot be read."""
    stem = import_stem(module.path)
    paths = files_mentioning(module.project, (within, stem))
    if paths is None:
        return None
    found = []
    for path in paths:
        if path != module.path:
            if (other := module.project.module(path)) is None:
                return None
            if _refers_to(other, stem):
                found.append(other)
    return found


def may_use(importer: Module, name: str, module: Module) -> bool:
    """Whether a file that imports `module` may get at one of its names."""
    text = importer.source.text
    takes_all = any(each.endswith(module.path.stem) for each in importer.names.star_imports)
    return takes_all or "getattr(" in text or bool(re.search(rf"\b{re.escape(name)}\b", text))


def _refers_to(other: Module, stem: str) -> bool:
    if any(stem in name.split(".") for name in other.names.imports):
        return True
    quoted = re.compile(rf"[\"'][\w.]*\b{re.escape(stem)}[\"']|\.{re.escape(stem)}\.")
    return bool(quoted.search(other.source.text))
