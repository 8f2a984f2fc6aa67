"""What a dotted name means in a TVM package, by reading as few of its files as will tell."""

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


class Package(NamedTuple):
    """One copy of `tvm`. `files` reads it."""

    folder: Path
    files: Project
    is_installed: bool = False

    def resolve(self, dotted: str) -> Value | Missing:
        return _resolve(self.files, (self, dotted))

    def outline(self, module: str) -> Outline:
        return _outline(self.files, (self, module))

    def path(self, module: str) -> Path | None:
        return _path(self.files, (self, module))

    def listing(self, module: str) -> set[str]:
        """What a package's folder holds. Unlike a file test, this heeds case on every system."""
        return _listing(self.files, (self, module))

    def text(self, module: str) -> str | None:
        path = self.path(module)
        return self.files.text(path) if path else None

    def names(self, module: str) -> set[str]:
        """The public names that are worth suggesting in `module`."""
        modules = [module]
        for each in modules:  # The list grows by what is star-imported.
            modules += [star for star in self.outline(each).stars() if star not in modules]
        return {name for each in modules for name in self.outline(each).names() if name[0] != "_"}


class _Search:
    """The search for one name. Each starts afresh, as circular imports make the order matter."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._members: dict[tuple[str, str], Value | None] = {}

    def member(self, module: str, name: str) -> Value | None:
        key = module, name
        if key not in self._members:
            submodule = f"{module}.{name}" if self._package.path(f"{module}.{name}") else None
            self._members[key] = submodule  # What a circular import gets.
            found = self._bound(module, name) or submodule
            if found is None and self._may_appear(module, name):
                found = OPAQUE
            elif submodule and isinstance(found, str) and found != submodule:
                found = OPAQUE  # The order of the imports decides between the two modules.
            self._members[key] = found
        return self._members[key]

    def _bound(self, module: str, name: str) -> Value | None:
        outline = self._package.outline(module)
        for source in reversed(outline.stars(replacing=name)):
            if self._surely_lacks(source, name):
                continue
            is_exported = self._package.outline(source).exports(name)
            if is_exported is not False and (found := self.member(source, name)):
                # A name that `source` could make at run time does not hide an imported submodule.
                if (
                    found is OPAQUE
                    and outline.binds(name)
                    and self._package.path(f"{module}.{name}")
                ):
                    continue
                return found if is_exported else OPAQUE
        match outline.value(name):
            case Defined() as defined:
                return defined
            case Imported(source, member) if self._package.path(source):
                return (self.member(source, member) or OPAQUE) if member else source
        return OPAQUE if outline.binds(name) else None

    def _surely_lacks(self, module: str, name: str) -> bool:
        if self._package.listing(module):
            return False
        text = self._package.text(module)
        return text is not None and not may_bind(text, name)

    def _may_appear(self, module: str, name: str) -> bool:
        """Whether `name` could be made at run time, be compiled, or be a plain folder."""
        path = self._package.path(module)
        if path is None or self._package.outline(module).is_open:
            return True
        for entry in self._package.listing(module):
            if entry == name:
                # A renamed package leaves its bytecode behind.
                inside = self._package.files.children(path.with_name(name))
                if any(each.name != "__pycache__" for each in inside):
                    return True
            elif entry.startswith(f"{name}.") and entry.endswith((".so", ".pyd", ".pyx")):
                return True
        return False


def package_for(module: Module) -> Package | None:
    """The checkout's own TVM, or else the installed one."""
    package = _package(module.project, module.project.find_file("tvm", module))
    # An empty `tvm/__init__.py` marks a few files that are laid over a TVM elsewhere.
    return package if package and package.outline("tvm").names() else None


@per_project
def _package(project: Project, own: Path | None) -> Package | None:
    if own:
        return Package(own.parent, project) if own.name == "__init__.py" else None
    folder = project.installed("tvm")
    return Package(folder, project.on_disk(), is_installed=True) if folder else None


@per_project
def _resolve(project: Project, request: tuple[Package, str]) -> Value | Missing:
    package, dotted = request
    before, _, name = dotted.rpartition(".")
    if not before:
        return name if name == "tvm" else OPAQUE
    owner = package.resolve(before)
    if isinstance(owner, Missing):
        return owner
    if not isinstance(owner, str):
        # `from tvm.topi.sort import topk` reaches the module that the function `sort` hides.
        if not package.path(before):
            return OPAQUE
        return _Search(package).member(before, name) or OPAQUE
    if found := _Search(package).member(owner, name):
        # Other files replace the stubs in a private module.
        return OPAQUE if "._" in owner and isinstance(found, Defined) else found
    # They also set private names, and each backend adds itself to `tvm.tirx`.
    if name.startswith("_") or (owner == "tvm.tirx" and package.path(f"tvm.backend.{name}")):
        return OPAQUE
    return Missing(owner, name, dotted.count("."))


@per_project
def _outline(project: Project, request: tuple[Package, str]) -> Outline:
    package, module = request
    text = package.text(module)
    holder = module if package.listing(module) else module.rpartition(".")[0]
    outline = Outline(text or "", module, holder)
    outline.is_open |= text is None
    return outline


@per_project
def _path(project: Project, request: tuple[Package, str]) -> Path | None:
    package, module = request
    owner, _, name = module.rpartition(".")
    if module == "tvm":
        return package.folder.parent / "tvm/__init__.py"
    above = package.path(owner) if owner else None
    if above is None:
        return None
    if name in package.listing(owner):
        path = above.parent / name / "__init__.py"
        if project.is_file(path):
            return path
    return above.with_name(f"{name}.py") if f"{name}.py" in package.listing(owner) else None


@per_project
def _listing(project: Project, request: tuple[Package, str]) -> set[str]:
    package, module = request
    path = package.path(module)
    inside = project.children(path.parent) if path and path.stem == "__init__" else []
    return {each.name for each in inside}
