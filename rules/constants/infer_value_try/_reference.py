"""How a file names the helper, and the import that this takes."""

import ast
import os
from pathlib import Path
from typing import NamedTuple

from reviewer.api import (
    Binding,
    Edit,
    Module,
    NoFix,
    add_import,
    extend_import,
    import_below,
    walk_scope,
)

from .._origin import is_patched, is_settled_name, star_imports_of
from ._variables import fresh_name

_IMPORT_ROOTS = (".", "src", "python")


class Reference(NamedTuple):
    spelling: str
    edit: Edit | None = None
    risk: str | None = None


def refer_to_helper(module: Module, call: ast.Call, home: Path) -> Reference:
    reference = _reference(module, call, home)
    name = module.project.settings.resolver.helper
    if is_patched(module, name):
        return reference._replace(risk=f"This file replaces `{name}`.")
    other = module.project.module(home) if reference.edit else None
    model = _import_behind(module, call)
    is_lazy = model is not None and module.syntax.function(model) is not None
    if other and not is_lazy and _imports_back(module, other):
        risk = f"{home.name} imports this file, perhaps before it has defined `{name}`."
        return reference._replace(risk=risk)
    if other and _runs_new_code(module, call, other):
        return reference._replace(risk=f"Importing {home.name} runs code that did not run before.")
    return reference


def _runs_new_code(module: Module, call: ast.Call, home: Module) -> bool:
    """Whether the helper's file is new to `module`, and does more than define things."""
    inferrer = module.project.definition(call.func, module)
    if inferrer and inferrer.module is home:
        return False
    aliases = (each for each in _global_imports(module) if always_runs(module, each))
    return not any(_loads(module, each, home.path) for each in aliases) and any(
        isinstance(each, ast.Call | ast.Raise) or getattr(each, "decorator_list", None)
        for each in walk_scope(*home.tree.body)
    )


def always_runs(module: Module, alias: ast.alias) -> bool:
    """Whether an import is under no condition within its function or file."""
    return module.syntax.parent(module.syntax.statement(alias)) is module.names.scope(alias)


def _global_imports(module: Module) -> list[ast.alias]:
    return [e for e in module.syntax.nodes(ast.alias) if module.names.scope(e) is module.tree]


def _loads(module: Module, alias: ast.alias, path: Path) -> bool:
    dotted = module.names.imported(alias)
    names = (alias.name, dotted, dotted.rpartition(".")[0])
    return any(_resolves_to(module, each, path) for each in names)


def _imports_back(module: Module, home: Module) -> bool:
    """Whether the helper's file imports `module` as it loads, above the helper."""
    names = module.project.settings.resolver
    # A new helper goes directly below the inferring function.
    defined = home.names.bindings(names.helper) or home.names.bindings(names.infer)
    line = vars(defined[-1].node)["lineno"] if defined else 0
    return any(e.lineno < line and _loads(home, e, module.path) for e in _global_imports(home))


def _reference(module: Module, call: ast.Call, home: Path) -> Reference:
    """Name the helper in the same style as `call` names the inferring function."""
    name = module.project.settings.resolver.helper
    if home == module.path:
        if module.names.bindings(name, call) != module.names.bindings(name):
            raise NoFix(f"`{name}` means something else here.")
        return Reference(name)
    if spelling := _imported_as(module, call, home):
        return Reference(spelling)
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    if owner and _resolves_to(module, module.names.qualified(owner), home):
        return Reference(f"{module.code(owner)}.{name}")

    model = _import_behind(module, call)
    statement = model and module.syntax.parent(model)
    is_private = model and model.asname == f"_{model.name}"
    wishes = [f"_{name}"] if is_private else [name, f"_{name}"]
    taken = (
        each for each in wishes if module.names.is_taken(each) or _is_starred(module, each, home)
    )
    spelling = fresh_name(wishes, taken)
    clause = name if spelling == name else f"{name} as {spelling}"
    source, risk = _source_for(module, home)
    if isinstance(statement, ast.ImportFrom):
        if _resolves_to(module, module.names.import_source(statement), home):
            # A comment on the import would be lost with it, once it is unused.
            has_comment = "#" in module.source.lines[statement.lineno - 1]
            if (len(statement.names) > 1 or has_comment) and spelling == name:
                return Reference(name, extend_import(module, statement, name))
            source, risk = "." * statement.level + (statement.module or ""), None
        elif statement in module.tree.body:
            statement = None
    line = f"from {source} import {clause}"
    if isinstance(statement, ast.ImportFrom):
        return Reference(spelling, import_below(module, statement, line), risk)
    return Reference(spelling, add_import(module, line), risk)


def _imported_as(module: Module, call: ast.Call, home: Path) -> str | None:
    name = module.project.settings.resolver.helper
    for alias in module.syntax.nodes(ast.alias):
        spelling = alias.asname or alias.name
        if alias.name == name and module.names.bindings(spelling, call) == [Binding(alias, None)]:
            symbol = module.project.lookup(module.names.imported(alias), module)
            if symbol and symbol.module.path == home and is_settled_name(module, spelling, call):
                return spelling
    return None


def _is_starred(module: Module, name: str, home: Path) -> bool:
    """Whether a star import may bring in another function of that name."""
    sources = map(module.names.import_source, star_imports_of(module, name))
    return not all(_resolves_to(module, each, home) for each in sources)


def _import_behind(module: Module, call: ast.Call) -> ast.alias | None:
    if not isinstance(call.func, ast.Name):
        return None
    binders = [binding.node for binding in module.names.bindings(call.func.id, call)]
    return binders[0] if len(binders) == 1 and isinstance(binders[0], ast.alias) else None


def _resolves_to(module: Module, dotted: str | None, path: Path) -> bool:
    return bool(dotted and module.project.find_file(dotted, module) == path)


def _source_for(module: Module, home: Path) -> tuple[str, str | None]:
    """What goes between `from` and `import`, and the risk in it if it is a guess."""
    project = module.project
    stem = [] if home.stem == "__init__" else [home.stem]
    package = project.package_name(home.parent)
    top = module.package.partition(".")[0]
    has_dots = any(statement.level for statement in module.syntax.nodes(ast.ImportFrom))
    is_near = package.partition(".")[0] == top if package else home.parent == module.path.parent
    prefers_absolute = not has_dots and any(d.startswith(f"{top}.") for d in module.names.imports)
    if is_near and (has_dots or (package and not prefers_absolute and not _is_script(module))):
        steps = Path(os.path.relpath(home.parent, module.path.parent)).parts
        down = [step for step in steps if step != ".."]
        return "." * (1 + len(steps) - len(down)) + ".".join([*down, *stem]), None
    dotted = ".".join(filter(None, [package, *stem]))
    roots = [project.root / name for name in _IMPORT_ROOTS]
    is_certain = prefers_absolute if package else home.parent in roots or _imports_sibling(module)
    is_certain |= bool(package) and not _is_script(module)
    return dotted, None if is_certain else f"`{dotted}` has to be importable from this file."


def _is_script(module: Module) -> bool:
    return "__main__" in module.source.text


def _imports_sibling(module: Module) -> bool:
    tops = {dotted.partition(".")[0] for dotted in module.names.imports}
    return any(module.project.is_file(module.path.with_name(f"{top}.py")) for top in tops if top)
