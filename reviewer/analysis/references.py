"""Where a name is defined or written, judging by its spelling alone."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from reviewer.analysis.module import Module, per_module
from reviewer.analysis.syntax import Definition, last_name

IMPORT_LINE = r"(?m)^[ \t\f]*(?:from|import) .*"


def assigned_values(module: Module, name: str) -> Iterator[ast.expr]:
    """What the file assigns to a `.name` of any owner."""
    for each in module.syntax.attributes(name):
        statement = module.syntax.parent(each)
        if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(each.ctx, ast.Store):
            yield from filter(None, [statement.value])


@per_module
def stored_attributes(module: Module) -> dict[str, list[int]]:
    """The lines that assign to an attribute of each name."""
    lines: dict[str, list[int]] = {}
    for node in module.syntax.nodes(ast.Attribute):
        if type(node.ctx) is ast.Store:
            lines.setdefault(node.attr, []).append(node.lineno)
    return lines


def definitions(module: Module, name: str | None) -> list[Definition]:
    """Each function, method and class of that name in the file."""
    return _definitions(module).get(name, [])


def outside_references(module: Module, name: str) -> Iterator[ast.Name | ast.Attribute]:
    """What may stand for another file's `name`: an attribute, or a read of an imported name."""
    yield from module.syntax.attributes(name)
    for alias in module.syntax.nodes(ast.alias):
        if alias.name in (name, "*"):
            yield from module.names.reads(alias.asname or name, alias)


def reached_from(
    module: Module, entries: Iterable[ast.AST], follows: Callable[[ast.AST, Definition], bool]
) -> set[ast.AST]:
    """`entries`, and the file's definitions that are named on the way from one.

    `follows` is given each mention with a definition of that name, and says whether it counts.
    """
    pending = list(entries)
    reached = set(pending)
    while pending:
        for node in ast.walk(pending.pop()):
            for definition in definitions(module, last_name(node)):
                if definition not in reached and follows(node, definition):
                    reached.add(definition)
                    pending.append(definition)
    return reached


@per_module
def imported_names(module: Module) -> dict[ast.alias, str]:
    """The full name that each import loads, which is `a.b` for `import a.b`."""
    plain = {alias for each in module.syntax.nodes(ast.Import) for alias in each.names}
    aliases = module.syntax.nodes(ast.alias)
    return {each: each.name if each in plain else module.names.imported(each) for each in aliases}


def imports_package(module: Module, *packages: str) -> bool:
    """Whether the file imports anything from one of these top-level packages."""
    return any(each.partition(".")[0] in packages for each in module.names.imports)


def importers_beside(module: Module, naming: str = "") -> Iterator[Module]:
    """The files beside this one that import it. Only those with `naming` in them are parsed."""
    project, path = module.project, module.path
    for each in project.files_naming(path.parent, path.stem, IMPORT_LINE):
        is_wanted = each != path and naming in (project.text(each) or "")
        if is_wanted and (importer := project.module(each)):
            yield importer


@per_module
def _definitions(module: Module) -> dict[str | None, list[Definition]]:
    by_name: defaultdict[str | None, list[Definition]] = defaultdict(list)
    for node in module.syntax.nodes(*Definition.__args__):
        by_name[node.name].append(node)
    return dict(by_name)
