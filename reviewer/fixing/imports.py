"""Adding and removing imports in the style that a file already has."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from reviewer.analysis.files import TooWideError, texts_with
from reviewer.analysis.guards import is_caught
from reviewer.analysis.module import Module
from reviewer.analysis.names import bound_name
from reviewer.analysis.syntax import first_line, last_line
from reviewer.findings import Edit, NoFix, Position, Span
from reviewer.fixing.edits import delete_statement, insert, insert_above, stands_alone
from reviewer.fixing.fragments import rewrite_statement
from reviewer.fixing.import_effects import only_binds

if TYPE_CHECKING:
    import libcst as cst

Import = ast.Import | ast.ImportFrom


def add_import(module: Module, statement: str) -> Edit:
    """Add an import statement, such as "import pytest", to the imports at the top of the file."""
    body = module.tree.body
    start = 1 if ast.get_docstring(module.tree) is not None else 0
    code_start = next(
        (index for index in range(start, len(body)) if not isinstance(body[index], Import)),
        len(body),
    )
    imports = [each for each in body[start:code_start] if isinstance(each, Import)]
    if imports:
        neighbour = _neighbour(imports, statement)
        if neighbour is None and stands_alone(module, imports[0]):
            return insert_above(module, imports[0], [statement])
        return import_below(module, neighbour or imports[0], statement)
    if start:
        return insert(module, Position(last_line(body[0]) + 1, 1), f"\n{statement}\n")
    line = first_line(body[0]) if body else 1
    return insert(module, Position(line, 1), f"{statement}\n\n\n")


def import_below(module: Module, neighbour: ast.stmt, statement: str) -> Edit:
    """Add an import statement on the line after another."""
    if not stands_alone(module, neighbour):
        return insert(module, module.source.span(neighbour).end, f"; {statement}")
    indentation = module.source.indentation(neighbour.lineno)
    line = last_line(neighbour)
    end = Position(line, len(module.source.lines[line - 1]) + 1)
    return insert(module, end, f"\n{indentation}{statement}")


def extend_import(module: Module, statement: ast.ImportFrom, name: str) -> Edit:
    """Add `name` to a `from` import, or on a line below it when it would not fit."""
    try:
        edit = rewrite_statement(module, statement, lambda line: _with_name(line, name))
        if max(map(len, edit.text.split("\n"))) <= module.project.settings.line_length:
            return edit
    except NoFix:
        pass
    return import_below(module, statement, f"from {written_source(statement)} import {name}")


def written_source(statement: ast.ImportFrom) -> str:
    """The module name after `from`, with its leading dots."""
    return "." * statement.level + (statement.module or "")


def imports_at_stake(module: Module, edits: Sequence[Edit]) -> set[str]:
    """Imported names that may become unused, because `edits` remove code that mentions them."""
    removed = {word for edit in edits for word in re.findall(r"\w+", module.source.read(edit.span))}
    return {
        name
        for alias in module.syntax.nodes(ast.alias)
        if (name := bound_name(alias)) in removed and module.names.reads(name, alias)
    }


def drop_unused_import(module: Module, name: str, original: Module) -> Edit | None:
    """Remove an import of `name` that neither this file nor its importers use.

    An import that may have side effects is kept. `original` is the module before it was fixed.
    """
    for alias in _aliases(module, name):
        statement = module.syntax.statement(alias)
        if module.names.reads(name, alias) or _must_keep(module, statement, alias):
            continue
        if not only_binds(module, alias, original):
            continue
        if isinstance(statement, Import) and len(statement.names) > 1:
            if edit := _without(module, statement, alias):
                return edit
            continue
        return delete_statement(module, statement)
    return None


def _aliases(module: Module, name: str) -> list[ast.alias]:
    return [alias for alias in module.syntax.nodes(ast.alias) if bound_name(alias) == name]


def _must_keep(module: Module, statement: ast.stmt, alias: ast.alias) -> bool:
    name = bound_name(alias)
    loads_submodule = "." in alias.name and not alias.asname
    tests_availability = isinstance(module.syntax.parent(statement), ast.Try) or is_caught(
        module, statement
    )
    lines = "\n".join(module.source.lines[statement.lineno - 1 : last_line(statement)])
    if loads_submodule or tests_availability or re.search(r"#.*(noqa|unused-import)", lines):
        return True
    if _may_be_looked_up(module, name):
        return True
    scope = module.names.scope(alias)
    is_global = any(each.node is alias for each in module.names.bindings(name))
    if not is_global:
        return isinstance(scope, ast.ClassDef)
    if _is_quoted(module, name):
        return True
    is_exported = module.path.stem == "__init__" or alias.asname == alias.name
    return is_exported or _is_imported_elsewhere(module, name)


def _may_be_looked_up(module: Module, name: str) -> bool:
    """Whether the file may reach `name` through `globals()` and the like, or code in a string."""
    calls = module.names.calls("globals", "locals", "vars")
    if any(isinstance(each.func, ast.Name) and not each.args for each in calls):
        return True
    runs_strings = any(
        isinstance(each.func, ast.Name) for each in module.names.calls("eval", "exec")
    )
    strings = (each.value for each in module.syntax.nodes(ast.Constant))
    code = (each for each in strings if isinstance(each, str) and (runs_strings or ">>>" in each))
    return any(name in re.findall(r"\w+", each) for each in code)


def _is_quoted(module: Module, name: str) -> bool:
    """Whether a string stands for `name`, as in `__all__` or in the annotation "list[np.dtype]"."""
    for constant in module.syntax.nodes(ast.Constant):
        if constant.value == name:
            return True
        if isinstance(constant.value, str) and name in re.findall(r"\w+", constant.value):
            around = {constant, *module.syntax.ancestors(constant)}
            types = (
                getattr(each, key, None) for each in around for key in ("annotation", "returns")
            )
            if not around.isdisjoint(types):
                return True
    return False


def _is_imported_elsewhere(module: Module, name: str) -> bool:
    package = module.project.module(module.path.with_name("__init__.py"))
    is_reexported = package and module.name in package.names.star_imports and name[0] != "_"
    stems = [module.path.stem, module.path.parent.name] if is_reexported else [module.path.stem]
    try:
        return any(_is_imported_through(stem, module, name) for stem in stems)
    except TooWideError:
        return True


def _is_imported_through(stem: str, module: Module, name: str) -> bool:
    # Parsing is slow, and a stem such as `onnx` is in many files.
    imported = rf"{re.escape(stem)}(\.{name}\b|\s+as\s|[\s\\]+import\b)"
    # As in `patch("stem.name")` and `getattr(stem, "name")`.
    quoted = rf"""{re.escape(stem)}(\.{name}[\w.]*|,\s*["']{name})["']"""
    texts = texts_with(module.project, name) | texts_with(module.project, "import *")
    for path, text in texts.items():
        if stem in text and re.search(quoted, text):
            return True
        may_import_it = path != module.path and stem in text and re.search(imported, text)
        importer = module.project.module(path) if may_import_it else None
        if importer and name in _names_imported_from(importer, stem):
            return True
    return False


def _names_imported_from(importer: Module, stem: str) -> set[str]:
    names = importer.names
    dotted = [*names.imports, *map(names.qualified, importer.syntax.nodes(ast.Attribute))]
    parts = (each.split(".") for each in dotted if each)
    taken = {each[-1] for each in parts if each[-2:-1] == [stem]}
    if "*" in taken:
        taken |= {each.id for each in importer.syntax.nodes(ast.Name) if each.id[0] != "_"}
    return taken


def _neighbour(imports: list[Import], statement: str) -> Import | None:
    """The last import that sorts before `statement`: standard library, then packages, then dots."""

    def rank(each: ast.stmt) -> tuple[int, bool, str]:
        is_from = isinstance(each, ast.ImportFrom)
        source = written_source(each) if isinstance(each, ast.ImportFrom) else ast.unparse(each)[7:]
        top = re.split(r"\W", source)[0]
        section = 0 if top in sys.stdlib_module_names else 1 if top else 2
        return section, is_from, source

    wanted = rank(ast.parse(statement).body[0])
    earlier = [each for each in imports if rank(each) <= wanted]
    futures = [each for each in imports if getattr(each, "module", None) == "__future__"]
    return max([*earlier, *futures], key=lambda each: each.lineno, default=None)


def _with_name(line: cst.BaseStatement, name: str) -> cst.BaseStatement:
    import libcst as cst

    statement, aliases = _import_parts(line)
    names = [alias.evaluated_name for alias in aliases]
    is_sorted = names == sorted(names)
    index = sum(each < name for each in names) if is_sorted else len(aliases)
    opening = statement.lpar.whitespace_after if statement.lpar else None
    between = aliases[0].comma if len(aliases) > 1 else None
    gap = between.whitespace_after if isinstance(between, cst.Comma) else opening
    separator = cst.Comma(whitespace_after=_without_comments(gap))
    new = cst.ImportAlias(cst.Name(name), comma=separator)
    if index == len(aliases):
        new = new.with_changes(comma=aliases[-1].comma)
        aliases[-1] = aliases[-1].with_changes(comma=separator)
        if "#" in cst.Module([]).code_for_node(statement).rpartition(names[-1])[2]:
            raise NoFix("The last name's comment would move to the new one.")
    aliases.insert(index, new)
    return line.with_changes(body=[statement.with_changes(names=aliases)])


def _without(module: Module, statement: Import, alias: ast.alias) -> Edit | None:
    """Remove one name and its comma from an import. None if that would also remove a comment."""
    code, comment, _ = module.source.lines[alias.lineno - 1].partition("#")
    has_own_line = code.strip().rstrip(",") == module.code(alias)
    if comment and has_own_line and alias.lineno < last_line(statement):
        return Edit(module.path, Span.of_lines(alias.lineno, alias.lineno), "")
    spans = [module.source.span(each) for each in statement.names]
    index = statement.names.index(alias)
    if alias is statement.names[-1]:
        span = Span(spans[index - 1].end, spans[index].end)
    else:
        span = Span(spans[index].start, spans[index + 1].start)
    return None if "#" in module.source.read(span) else Edit(module.path, span, "")


def _import_parts(line: cst.BaseStatement) -> tuple[cst.ImportFrom, list[cst.ImportAlias]]:
    import libcst as cst

    statement = cast(cst.ImportFrom, cst.ensure_type(line, cst.SimpleStatementLine).body[0])
    return statement, list(cast("Sequence[cst.ImportAlias]", statement.names))


def _without_comments(
    gap: cst.BaseParenthesizableWhitespace | None,
) -> cst.BaseParenthesizableWhitespace:
    import libcst as cst

    if isinstance(gap, cst.ParenthesizedWhitespace):
        return gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    return cst.SimpleWhitespace(" ")
