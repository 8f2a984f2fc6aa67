"""Finds the frontend packages in a tree, and copies them out for a worker to load."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.errors import ReviewerError, UnreadableSourceError
from reviewer.source import Source
from reviewer.trees import DiskTree, Tree
from reviewer.validation.change.coverage import Instrumented, instrument
from reviewer.worker.protocol import ServedFrontend

_USUAL_FOLDERS = ("python/tvm", "tvm", "src/tvm", "src", "")


@dataclass(frozen=True)
class FrontendPackage:
    """One version of a frontend package. `files` are named from `folder`, in `tree`."""

    ir: str
    folder: Path
    files: Mapping[str, bytes]
    helper: str
    tree: Tree = field(default_factory=DiskTree)

    @classmethod
    def read(cls, folder: Path, tree: Tree, helper: str) -> FrontendPackage:
        paths = _files_in(folder, tree)
        files = {each.relative_to(folder).as_posix(): read_as_lf(tree, each) for each in paths}
        is_relay = folder.parent.name == "relay" or {"pytorch.py", "onnx.py"} & files.keys()
        return cls("relay" if is_relay else "relax", folder, files, helper, tree)

    @property
    def package(self) -> str:
        return f"tvm.{self.ir}.frontend"

    @cached_property
    def identity(self) -> str:
        return digest(self.ir, self.helper, *(p for f in sorted(self.files.items()) for p in f))

    def source(self, name: str) -> Source:
        return Source(self.folder / name, self.files.get(name, b""))

    def syntax(self, name: str) -> ast.Module:
        """The file's syntax tree. It is cached, so callers must not edit it."""
        if name not in self._syntax:
            self._syntax[name] = self.source(name).parse()
        return self._syntax[name]

    def instrumented(self, name: str) -> Instrumented | None:
        """None for a file that is not Python, or that the worker will fail to load anyway."""
        if name not in self._instrumented and name.endswith(".py"):
            self._instrumented[name] = None
            with suppress(UnreadableSourceError, RecursionError):
                self._instrumented[name] = instrument(
                    self.source(name), self.syntax(name), self.helper
                )
        return self._instrumented.get(name)

    def text_at(self, place: str) -> str:
        """The line that `place` names as file:line, without its indentation."""
        name, _, line = place.rpartition(":")
        try:
            return self.source(name).lines[int(line) - 1].strip()
        except (UnreadableSourceError, LookupError, ValueError):
            return ""

    def copy_to(self, folder: Path, watched: Iterable[str]) -> ServedFrontend:
        """Copy the package for a worker, with the `watched` files instrumented for coverage."""
        plain, instrumented = folder / "frontend", folder / "instrumented"
        for name, data in self.files.items():
            _write(plain / name, data)
        texts = {name: found.text for name in watched if (found := self.instrumented(name))}
        for name, text in texts.items():
            _write(instrumented / name, text.encode())
        identity = digest(self.identity, *texts.values())
        return ServedFrontend(self.package, str(plain), str(instrumented), identity)

    @cached_property
    def _syntax(self) -> dict[str, ast.Module]:
        return {}

    @cached_property
    def _instrumented(self) -> dict[str, Instrumented | None]:
        return {}


def find_frontends(root: Path, tree: Tree, named: Path | None) -> list[Path]:
    if named:
        if not tree.is_file(named / "__init__.py"):
            raise ReviewerError(f"{named} is not a frontend package: it has no __init__.py")
        return [named]
    if found := usual_frontends(root, tree):
        return found
    raise ReviewerError(
        f"{root} has no python/tvm/relax/frontend or python/tvm/relay/frontend;"
        " name your copy of that package with --frontend"
    )


def usual_frontends(root: Path, tree: Tree) -> list[Path]:
    folders = (
        root / each / ir / "frontend" for each in _USUAL_FOLDERS for ir in ("relax", "relay")
    )
    return [folder for folder in folders if tree.is_file(folder / "__init__.py")]


def read_as_lf(tree: Tree, path: Path) -> bytes:
    """Read a file with CRLF as LF, since git may convert on checkout. A NUL marks a binary file."""
    data = tree.read(path)
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def is_left_out(name: str) -> bool:
    """Whether a file or folder of this name is no part of a package."""
    return name.startswith(".") or name == "__pycache__"


def _files_in(folder: Path, tree: Tree) -> Iterator[Path]:
    for child in tree.children(folder):
        if is_left_out(child.name):
            continue
        if tree.is_file(child):
            yield child
        else:
            yield from _files_in(child, tree)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
