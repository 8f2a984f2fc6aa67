"""Serves a copy of a frontend in place of the installed TVM's own."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Iterator

from . import channel
from .coverage import Recorder
from .protocol import LoadFiles, ServedFrontend


class _Finder:
    def __init__(self, package: str, folder: Path, instrumented: Path) -> None:
        self.package = package
        self.folder = folder
        self.instrumented = instrumented

    def owns(self, name: str) -> bool:
        return f"{name}.".startswith(f"{self.package}.")

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not self.owns(name):
            return None
        stem = self.folder.joinpath(*name[len(self.package) :].split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return spec_from_file_location(name, file, loader=_Loader(name, file, self))
        if stem.is_dir():
            return None  # A namespace package, which Python finds by its parent's path.
        # Raise, or Python would go on and find a deleted file in the installed TVM.
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)


class _Loader(SourceFileLoader):
    """Runs the instrumented text under the real file's name: TVMScript reads source by name."""

    def __init__(self, name: str, file: Path, finder: _Finder) -> None:
        super().__init__(name, str(file))
        self._name = file.relative_to(finder.folder).as_posix()
        self._instrumented = finder.instrumented / self._name

    def source_to_code(self, data: Any, path: Any, *args: Any, **options: Any) -> CodeType:  # type: ignore[override]
        source = self._instrumented.read_text("utf-8") if self._instrumented.is_file() else data
        return compile(source, path, "exec", dont_inherit=True)

    def compiled(self) -> CodeType:
        # Always write bytecode here: the folder is our own copy, and many forks load it.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            code = self.get_code(self.name)
        finally:
            sys.dont_write_bytecode = before
        assert code
        return code

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__cover__"] = Recorder(self._name)
        exec(self.compiled(), vars(module))


def withhold(package: str) -> None:
    """Let TVM load with an empty frontend, so that a fork can `serve` any version."""
    sys.modules[package] = _Withheld(package)


class _Withheld(ModuleType):
    pass


def serve(frontend: ServedFrontend) -> None:
    _install(frontend)
    importlib.import_module(frontend.package)
    require_served()


def load_files(request: LoadFiles) -> Iterator[None]:
    """Import each file. It is compiled first, so a missing library cannot hide a syntax error."""
    frontend = request.frontend
    finder = _install(frontend)
    for name in request.items:
        channel.begin_stage("load a file")
        *folders, stem = Path(name).with_suffix("").parts
        module = ".".join([frontend.package, *folders, *([] if stem == "__init__" else [stem])])
        _Loader(module, finder.folder / name, finder).compiled()
        importlib.import_module(module)
        yield None


def _install(frontend: ServedFrontend) -> _Finder:
    if isinstance(sys.modules.get(frontend.package), _Withheld):
        del sys.modules[frontend.package]
    finder = _Finder(frontend.package, Path(frontend.folder), Path(frontend.instrumented))
    sys.meta_path.insert(0, finder)
    return finder


def require_served() -> None:
    """Raise if the installed frontend was loaded instead, as by a sitecustomize.py."""
    for finder in _finders():
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__file__", None) if finder.owns(name) else None
            if file and finder.folder not in Path(file).parents:
                raise channel.UserError(
                    f"{name} was loaded from {file}, not from the tree under test"
                )


def frontend_line(file: str, line: int | None) -> str | None:
    """As file:line from the top of the frontend, if it is in the one that is served."""
    for finder in _finders():
        if finder.folder in Path(file).parents:
            return f"{Path(file).relative_to(finder.folder).as_posix()}:{line}"
    return None


def _finders() -> list[_Finder]:
    return [each for each in sys.meta_path if isinstance(each, _Finder)]
