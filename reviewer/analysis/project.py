"""Facts from other files, which are read and never imported."""

from __future__ import annotations

import ast
import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from reviewer.analysis.inputs import Files, Inputs, Recorder
from reviewer.analysis.module import Module
from reviewer.analysis.names import Binding, join_dotted
from reviewer.errors import UnreadableSourceError
from reviewer.settings import Settings
from reviewer.source import Source, with_plain_breaks
from reviewer.trees import INSTALL_FOLDERS, DiskTree, Tree

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

# A syntax tree takes some 60 times the memory of its source.
_CACHED_SOURCE_BYTES = 600_000
_SOURCE_FOLDERS = ("", "python", "src")


class Symbol(NamedTuple):
    """A top-level name, in the module that defines it."""

    module: Module
    name: str
    binding: Binding


class Project:
    """The files around the ones under review, at one revision.

    Methods whose names start with `_` are the engine's, and not for rules.
    """

    def __init__(self, settings: Settings, tree: Tree) -> None:
        self.settings = settings
        self.root = settings.root
        self._recorder = Recorder()
        self._files = Files(tree, self._recorder)
        self._modules: OrderedDict[Path, tuple[Module, Inputs]] = OrderedDict()
        self._cached_bytes = 0
        self._facts: dict[Hashable, tuple[Any, Inputs]] = {}

    def on_disk(self) -> Project:
        """A view of the disk, for files that no revision holds, such as an installed package's."""
        view = Project(self.settings, DiskTree())
        view._recorder, view._files = self._recorder, self._files.on_disk()
        return view

    def installed(self, package: str) -> Path | None:
        """The folder of an installed top-level package. Read its files through `on_disk()`."""
        return self._files.installed(Path(package))

    def is_file(self, path: Path) -> bool:
        return self._files.is_file(path)

    def children(self, folder: Path) -> list[Path]:
        """The files and folders directly in `folder`."""
        return list(_children(self, folder))

    def text(self, path: Path) -> str | None:
        """Any file as text with "\\n" for each line break, or None if it cannot be read."""
        return _text(self, path)

    def files_naming(self, folder: Path, word: str, within: str = r"\w+") -> list[Path]:
        """The Python files in `folder` that have `word` inside a match of the pattern `within`."""
        return _files_by_word(self, (folder, within)).get(word, [])

    def module(self, path: Path) -> Module | None:
        """The file parsed, or None if it is missing or broken."""
        try:
            return self._load(path)
        except UnreadableSourceError:
            return None

    def owns(self, path: Path) -> bool:
        """Whether a fix may edit `path`: it is in the project, not excluded, and not installed."""
        return (
            path.is_relative_to(self.root)
            and not self.settings.excludes(path)
            and INSTALL_FOLDERS.isdisjoint(path.relative_to(self.root).parts)
        )

    def package_name(self, folder: Path) -> str:
        """The dotted name of `folder`, or "" if it has no __init__.py."""
        return _package_name(self, folder)

    def find_module(self, dotted: str, importer: Module) -> Module | None:
        """The module that `importer` would get by that name, if it is in reach."""
        path = self.find_file(dotted, importer)
        return self.module(path) if path else None

    def find_file(self, dotted: str, importer: Module) -> Path | None:
        """Like `find_module`, but the file is not parsed."""
        return _module_path(self, (dotted, importer.path.parent))

    def lookup(self, dotted: str, importer: Module) -> Symbol | None:
        """The top-level definition behind a qualified name, through re-exports and star imports."""
        return self._lookup(dotted, importer, set())

    def definition(self, expression: ast.AST, module: Module) -> Symbol | None:
        """The top-level definition that `expression` names in `module`."""
        if isinstance(expression, ast.Name):
            visible = module.names.bindings(expression.id, expression)
            if visible == module.names.bindings(expression.id):
                return self._member(module, expression.id, set())
        dotted = module.names.qualified(expression)
        return self.lookup(dotted, module) if dotted else None

    def _lookup(
        self, dotted: str, importer: Module, seen: set[tuple[Module, str]]
    ) -> Symbol | None:
        owner, name = split_dotted(dotted)
        if owner == importer.name:
            return self._member(importer, name, seen)
        module = self.find_module(owner, importer) if owner else None
        return self._member(module, name, seen) if module else None

    def _member(self, module: Module, name: str, seen: set[tuple[Module, str]]) -> Symbol | None:
        if (module, name) in seen:
            return None
        seen.add((module, name))
        if bindings := module.names.bindings(name):
            last = bindings[-1]
            if isinstance(last.node, ast.alias):
                return self._lookup(module.names.imported(last.node), module, seen)
            if last.value and (original := module.names.qualified(last.value)):
                return self._lookup(original, module, seen)
            return Symbol(module, name, last)
        starred = (join_dotted(star, name) for star in reversed(module.names.star_imports))
        return next(filter(None, (self._lookup(each, module, seen) for each in starred)), None)

    def _load(self, path: Path) -> Module:
        """Like `module`, but raises with the cause."""
        if path not in self._modules:
            with self._recorder.computation() as inputs:
                try:
                    data = self._files.read(path)
                except OSError as error:
                    raise UnreadableSourceError(f"it cannot be read: {error.strerror}") from None
                self.package_name(path.parent)  # The module keeps its name once it has asked.
                self._modules[path] = Module(Source(path, data), self), inputs
            self._cached_bytes += len(data)
        self._modules.move_to_end(path)
        module, inputs = self._modules[path]
        self._recorder.inputs.shared.add(inputs)
        return module

    def _trim(self) -> None:
        """Forget old modules. The engine calls this between files, so a rule's nodes stay valid."""
        while self._cached_bytes > _CACHED_SOURCE_BYTES:
            _, (oldest, _) = self._modules.popitem(last=False)
            self._cached_bytes -= len(oldest.source.data)

    def _close(self) -> None:
        """Break the cycles through this project, as the garbage collector may be paused."""
        self._modules.clear()
        self._facts.clear()
        self._cached_bytes = 0


def split_dotted(dotted: str) -> tuple[str, str]:
    """A qualified name's module and last part. The module of `..name` is `..`."""
    owner, _, name = dotted.rpartition(".")
    return owner if owner.strip(".") else dotted.removesuffix(name), name


def per_project(compute: Callable[[Project, K], T]) -> Callable[[Project, K], T]:
    """Remember a function's result for each key.

    Keep syntax trees out of the result, and let it remember nothing that it reads later: the result
    cache would not know that the next file depends on that too.
    """

    @wraps(compute)
    def remembered(project: Project, key: K) -> T:
        if (fact := project._facts.get((compute, key))) is None:
            with project._recorder.computation() as inputs:
                fact = project._facts[compute, key] = compute(project, key), inputs
        project._recorder.inputs.shared.add(fact[1])
        result: T = fact[0]
        return result

    return remembered


@per_project
def _text(project: Project, path: Path) -> str | None:
    try:
        data = project._files.read(path)
    except OSError:
        return None
    if path.suffix == ".py" and not data.isascii():
        with suppress(UnreadableSourceError):
            return Source(path, data).text  # It may declare an encoding.
    return with_plain_breaks(data.decode("utf-8-sig", errors="replace"))


@per_project
def _children(project: Project, folder: Path) -> list[Path]:
    return project._files.children(folder)


@per_project
def _package_name(project: Project, folder: Path) -> str:
    if folder == folder.parent or not project.is_file(folder / "__init__.py"):
        return ""
    return f"{project.package_name(folder.parent)}.{folder.name}".lstrip(".")


@per_project
def _files_by_word(project: Project, request: tuple[Path, str]) -> dict[str, list[Path]]:
    """One pass over a folder, or each of its files would search all the others."""
    folder, pattern = request
    files: dict[str, list[Path]] = {}
    for path in project.children(folder):
        if path.suffix == ".py":
            matches = set(re.findall(pattern, project.text(path) or ""))
            for word in set(re.findall(r"\w+", " ".join(matches))):
                files.setdefault(word, []).append(path)
    return files


@per_project
def _module_path(project: Project, request: tuple[str, Path]) -> Path | None:
    dotted, folder = request
    name = dotted.lstrip(".")
    for root in _import_roots(project, folder, level=len(dotted) - len(name)):
        stem = root.joinpath(*name.split("."))
        candidates = [stem / "__init__.py", *([stem.with_name(stem.name + ".py")] if name else [])]
        if found := next(filter(project.is_file, candidates), None):
            return found
    return None


def _import_roots(project: Project, folder: Path, level: int) -> Iterator[Path]:
    if level:
        yield from [folder, *folder.parents][level - 1 : level]
        return
    while project.package_name(folder):
        folder = folder.parent
    yield folder
    yield from (project.root / name for name in _SOURCE_FOLDERS)
