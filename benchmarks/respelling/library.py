"""What the rewrites need from other files: parameters' names, and who passes them by keyword."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from reviewer.trees import Tree

from .syntax import bound_by, dotted

# A module is its path without `.py` or `/__init__.py`.
Member = Path | ast.FunctionDef | None


class Library:
    """The files around those being rewritten. `callers` are the ones that may call into them."""

    def __init__(self, root: Path, tree: Tree, callers: Sequence[Path]) -> None:
        self._root = root
        self._tree = tree
        self._callers = callers
        self._bodies: dict[Path, list[ast.stmt]] = {}
        self._members: dict[tuple[Path, str], Member] = {}

    def parameters(self, file: Path, source: str, names: Sequence[str]) -> list[str]:
        """Those of the function that `file` reaches as `names` in the module `source`."""
        found: Member = self._module(source, file.parent)
        if found is None:
            qualified = ".".join([source, *names]).replace("tvm.relay.op.", "tvm.relay.")
            return _recorded_operators().get(qualified, "").split()
        found = self._follow(found, names)
        if isinstance(found, ast.FunctionDef) and not found.decorator_list:
            return nameable_parameters(found)
        return []

    @cached_property
    def keywords_passed(self) -> set[tuple[str, str | None]]:
        """Each callee's last name with each keyword that it is given, or None for `**`."""
        return {pair for path in self._callers for pair in keywords_in(self._parse(path))}

    def _parse(self, file: Path) -> ast.Module:
        return ast.parse(self._tree.read(file))

    def _file(self, module: Path) -> Path | None:
        files = module / "__init__.py", module.parent / f"{module.name}.py"
        return next(filter(self._tree.is_file, files), None)

    def _module(self, source: str, folder: Path) -> Path | None:
        name = source.lstrip(".")
        level = len(source) - len(name)
        tops = [folder, *folder.parents][level - 1 : level] if level else self._import_roots
        return next(filter(self._file, (top.joinpath(*name.split(".")) for top in tops)), None)

    @property
    def _import_roots(self) -> list[Path]:
        return [self._root, self._root / "python"]

    def _follow(self, found: Member, names: Sequence[str]) -> Member:
        for name in names:
            found = self._member(found, name) if isinstance(found, Path) else None
        return found

    def _member(self, module: Path, name: str) -> Member:
        key = module, name
        if key not in self._members:
            # A circular import gets the submodule.
            self._members[key] = module / name if self._file(module / name) else None
            self._members[key] = self._last_binding(module, name) or self._members[key]
        return self._members[key]

    def _last_binding(self, module: Path, name: str) -> Member:
        if (file := self._file(module)) is None:
            return None
        if file not in self._bodies:
            self._bodies[file] = self._parse(file).body
        for statement in reversed(self._bodies[file]):
            if isinstance(statement, ast.ImportFrom):
                if found := self._imported(statement, name, file.parent):
                    return found
            elif name in map(bound_by, [statement, *getattr(statement, "targets", [])]):
                if isinstance(statement, ast.Assign) and (original := dotted(statement.value)):
                    return self._follow(module, original)
                return statement if isinstance(statement, ast.FunctionDef) else None
        return None

    def _imported(self, statement: ast.ImportFrom, name: str, folder: Path) -> Member:
        for alias in statement.names:
            if bound_by(alias) in (name, "*"):
                source = self._module(source_of(statement), folder)
                return source and self._member(source, name if alias.name == "*" else alias.name)
        return None


def source_of(statement: ast.ImportFrom) -> str:
    return "." * statement.level + (statement.module or "")


def nameable_parameters(function: ast.FunctionDef) -> list[str]:
    """The parameters that take a position or a keyword; none if some take only a position."""
    return [] if function.args.posonlyargs else [each.arg for each in function.args.args]


def keywords_in(tree: ast.Module) -> Iterator[tuple[str, str | None]]:
    nodes = list(ast.walk(tree))
    originals = {each.asname: each.name for each in nodes if isinstance(each, ast.alias)}
    for call in nodes:
        if isinstance(call, ast.Call) and call.keywords:
            is_partial = dotted(call.func)[-1:] == ["partial"] and call.args
            callee = call.args[0] if is_partial else call.func
            name = callee.attr if isinstance(callee, ast.Attribute) else "".join(dotted(callee))
            yield from ((originals.get(name, name), each.arg) for each in call.keywords)


@cache
def _recorded_operators() -> dict[str, str]:
    """For code with no TVM in view: the parameters in Relay 0.19 and in Relax 0.27."""
    recorded: dict[str, str] = json.loads(Path(__file__).with_name("operators.json").read_bytes())
    return recorded
