"""Serves a copy of a frontend in place of the installed TVM's own."""

from __future__ import annotations

import dis
import importlib
import sys
import traceback
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from . import channel
from .recording import Recorder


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
        # Were the search to go on, the installed TVM could fill in for a deleted file.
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

    def exec_module(self, module: ModuleType) -> None:
        # The folder is our own copy, and many forks load it, so there bytecode is worth keeping.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            code = self.get_code(module.__name__)
        finally:
            sys.dont_write_bytecode = before
        assert code
        vars(module)["__cover__"] = Recorder(self._name)
        exec(code, vars(module))


def withhold(package: str) -> None:
    """Let TVM load with an empty frontend, so that a fork can `serve` any version."""
    sys.modules[package] = _Withheld(package)


class _Withheld(ModuleType):
    pass


def serve(package: str, folder: str, instrumented: str) -> None:
    if isinstance(sys.modules.get(package), _Withheld):
        del sys.modules[package]
    sys.meta_path.insert(0, _Finder(package, Path(folder), Path(instrumented)))
    importlib.import_module(package)
    require_served()


def require_served() -> None:
    """Something such as a sitecustomize.py may have imported TVM first."""
    for finder in _finders():
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__file__", None) if finder.owns(name) else None
            if file and finder.folder not in Path(file).parents:
                raise channel.Refusal(
                    f"{name} was loaded from {file}, not from the tree under test"
                )


def failure(error: BaseException, **more: str) -> dict[str, object]:
    facts = channel.failure(error, _frontend_line(error), _is_raised_by_frontend(error), **more)
    return {**facts, "origin": _origin(error)}


def _origin(error: BaseException) -> str | None:
    """The innermost frame, as file:line. TVM adds those of its C++ to a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    return (
        f"{'/'.join(Path(frames[-1].filename).parts[-2:])}:{frames[-1].lineno}" if frames else None
    )


def _frontend_line(error: BaseException) -> str | None:
    """The innermost line of the frontend that `error` came through, as file:line."""
    places = [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    for finder in _finders():
        for file, line in reversed(places):
            if finder.folder in Path(file).parents:
                return f"{Path(file).relative_to(finder.folder).as_posix()}:{line}"
    return None


def _is_raised_by_frontend(error: BaseException) -> bool:
    """Whether `error` comes from one of the frontend's own `raise` or `assert` statements."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    code = last.tb_frame.f_code
    is_ours = any(each.folder in Path(code.co_filename).parents for each in _finders())
    return is_ours and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _finders() -> list[_Finder]:
    return [each for each in sys.meta_path if isinstance(each, _Finder)]
