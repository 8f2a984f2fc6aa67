"""What a dotted name means in a TVM package, by reading as few of its files as will tell."""

from __future__ import annotations

from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from reviewer.api import Module, Project, per_project

from ._outline import Defined, Imported, Outline, may_bind


class Missing(NamedTuple):
    """The module `owner` has no `name`, which is part number `depth` of what was looked up."""

    owner: str
    name: str
    depth: int


class Opaque:
    """A name that may well exist, but whose value cannot be told."""


OPAQUE = Opaque()
# A string is a module's dotted name.
Value = str | Defined | Opaque


class Package:
    """One copy of `tvm`."""

    def __init__(self, folder: Path, files: Project, *, is_installed: bool = False) -> None:
        self.is_installed = is_installed
        self._parent = folder.parent
        self._files = files
        self._members: dict[tuple[str, str], Value | None] = {}
        self.resolve = cache(self._resolve)
        self.outline = cache(self._read_outline)
        self._path = cache(self._find)
        self._listing = cache(self._list)

    def names(self, module: str) -> set[str]:
        """The public names that are worth suggesting in `module`."""
        modules = [module]
        for each in modules:  # The list grows by what is star-imported.
            modules += [star for star in self.outline(each).stars() if star not in modules]
        return {name for each in modules for name in self.outline(each).names() if name[0] != "_"}

    def _read_outline(self, module: str) -> Outline:
        text = self._text(module)
        package = module if self._listing(module) else module.rpartition(".")[0]
        outline = Outline(text or "", module, package)
        outline.is_open |= text is None
        return outline

    def _resolve(self, dotted: str) -> Value | Missing:
        before, _, name = dotted.rpartition(".")
        if not before:
            return name if name == "tvm" else OPAQUE
        owner = self.resolve(before)
        if isinstance(owner, Missing):
            return owner
        if not isinstance(owner, str):
            # `from tvm.topi.sort import topk` reaches the module that the function `sort` hides.
            if not self._path(before):
                return OPAQUE
            return self._member(before, name) or OPAQUE
        if found := self._member(owner, name):
            # Other files replace the stubs in a private module.
            return OPAQUE if "._" in owner and isinstance(found, Defined) else found
        # They also set private names, and each backend adds itself to `tvm.tirx`.
        if name.startswith("_") or (owner == "tvm.tirx" and self._path(f"tvm.backend.{name}")):
            return OPAQUE
        return Missing(owner, name, dotted.count("."))

    def _member(self, module: str, name: str) -> Value | None:
        key = module, name
        if key not in self._members:
            submodule = f"{module}.{name}" if self._path(f"{module}.{name}") else None
            self._members[key] = submodule  # What a circular import gets.
            found = self._bound(module, name) or submodule
            if found is None and self._may_appear(module, name):
                found = OPAQUE
            elif submodule and isinstance(found, str) and found != submodule:
                found = OPAQUE  # The order of the imports decides between the two modules.
            self._members[key] = found
        return self._members[key]

    def _bound(self, module: str, name: str) -> Value | None:
        outline = self.outline(module)
        for source in reversed(outline.stars(replacing=name)):
            if self._surely_lacks(source, name):
                continue
            is_exported = self.outline(source).exports(name)
            if is_exported is not False and (found := self._member(source, name)):
                # A name that `source` could make at run time does not hide an imported submodule.
                if found is OPAQUE and outline.binds(name) and self._path(f"{module}.{name}"):
                    continue
                return found if is_exported else OPAQUE
        match outline.value(name):
            case Defined() as defined:
                return defined
            case Imported(source, member) if self._path(source):
                return (self._member(source, member) or OPAQUE) if member else source
        return OPAQUE if outline.binds(name) else None

    def _surely_lacks(self, module: str, name: str) -> bool:
        if self._listing(module):
            return False
        text = self._text(module)
        return text is not None and not may_bind(text, name)

    def _text(self, module: str) -> str | None:
        path = self._path(module)
        return self._files.text(path) if path else None

    def _may_appear(self, module: str, name: str) -> bool:
        """Whether `name` could be made at run time, be compiled, or be a plain folder."""
        path = self._path(module)
        if path is None or self.outline(module).is_open:
            return True
        for entry in self._listing(module):
            if entry == name:
                # A renamed package leaves its bytecode behind.
                inside = self._files.children(path.with_name(name))
                if any(each.name != "__pycache__" for each in inside):
                    return True
            elif entry.startswith(f"{name}.") and entry.endswith((".so", ".pyd", ".pyx")):
                return True
        return False

    def _find(self, module: str) -> Path | None:
        owner, _, name = module.rpartition(".")
        if module == "tvm":
            return self._parent / "tvm/__init__.py"
        above = self._path(owner) if owner else None
        if above is None:
            return None
        if name in self._listing(owner):
            path = above.parent / name / "__init__.py"
            if self._files.is_file(path):
                return path
        return above.with_name(f"{name}.py") if f"{name}.py" in self._listing(owner) else None

    def _list(self, module: str) -> set[str]:
        """What a package's folder holds. Unlike a file test, this heeds case on every system."""
        path = self._path(module)
        inside = self._files.children(path.parent) if path and path.stem == "__init__" else []
        return {each.name for each in inside}


def package_for(module: Module) -> Package | None:
    """The checkout's own TVM, or else the installed one."""
    package = _package(module.project, module.project.find_file("tvm", module))
    # An empty `tvm/__init__.py` marks a few files that are laid over a TVM elsewhere.
    return package if package and package.outline("tvm").names() else None


@per_project
def _package(project: Project, own: Path | None) -> Package | None:
    if own:
        return Package(own.parent, project) if own.name == "__init__.py" else None
    # Unlike importlib.util.find_spec, this runs no import hook of an editable install.
    spec = PathFinder.find_spec("tvm")
    if spec and spec.origin and spec.origin.endswith("__init__.py"):
        return Package(Path(spec.origin).parent, project.on_disk(), is_installed=True)
    return None
