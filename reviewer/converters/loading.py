"""Which files an import loads, and what runs as it does."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from reviewer.analysis.module import Module
from reviewer.analysis.names import bound_name
from reviewer.analysis.syntax import Definition
from reviewer.converters.reach import Piece, changed_variable

_OWN_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from \.|from tvm|import tvm)(?:[^\n(]*\([^)]*|(?:.*\\\n)*.*)"
)


def may_load(texts: Mapping[Path, str], targets: Iterable[Path]) -> set[Path]:
    """The files whose import may load one of `targets`, by their text, which is quick to read."""
    imported = {
        path: set(re.findall(r"\w+", " ".join(_OWN_IMPORT.findall(text))))
        for path, text in texts.items()
    }
    pending = list(targets)
    found = set(pending)
    for target in pending:
        is_package = target.name == "__init__.py"
        name = target.parent.name if is_package else target.stem
        for path, words in imported.items():
            if path not in found and (
                name in words or (is_package and target.parent in path.parents)
            ):
                found.add(path)
                pending.append(path)
    return found


def loaded_files(modules: Iterable[Module], *, through_packages: bool = False) -> set[Path]:
    """These files, what they import, and the `__init__.py` of each package above them.

    Such an `__init__.py` imports code that they never use, which counts only `through_packages`.
    """
    pending = list(modules)
    found = {each.path for each in pending}
    packages: set[Path] = set()
    for module in pending:
        project = module.project
        names = [*module.names.imports, *module.names.star_imports]
        names += map(module.names.import_source, module.syntax.nodes(ast.ImportFrom))
        paths = {path for name in names if (path := project.find_file(name, module))}
        packages.update(filter(project.is_file, (up / "__init__.py" for up in module.path.parents)))
        new = (paths | packages if through_packages else paths - packages) - found
        found |= new
        pending += filter(None, map(project.module, new))
    return found | packages


def side_effects(module: Module) -> Iterator[Piece]:
    """The top-level code that no use of a name leads to, and that runs all the same."""
    for statement in module.tree.body:
        match statement:
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                unused = (each for each in aliases if not module.names.reads(bound_name(each)))
                yield from (Piece(module, each) for each in unused)
            case ast.Expr(ast.Constant()) | ast.AnnAssign(ast.Name()) | ast.AugAssign(ast.Name()):
                pass
            case ast.Assign([ast.Name() | ast.Tuple(), *_]):
                pass
            case _ if not isinstance(statement, Definition):
                changed = module.names.bindings(changed_variable(statement) or "")
                if not any(each.value for each in changed):
                    yield Piece(module, statement)
