"""One version of a frontend: its importers, and their code in a form that can be compared."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reviewer.analysis.module import Module, Project
from reviewer.analysis.syntax import first_line, is_docstring
from reviewer.converters.importers import Importer, importers
from reviewer.converters.reach import Piece, is_header
from reviewer.settings import Settings
from reviewer.trees import OverlayTree
from reviewer.validation.change.frontends import FrontendPackage

_ROOT = Path("/")


class Text(NamedTuple):
    """A piece of code, without its position. `owner` is the class that it is in."""

    module: str
    owner: str
    words: tuple[str, ...]


Code = frozenset[Text]


def folder_of(package: FrontendPackage) -> Path:
    """Where the worker loads its files, so that absolute imports among them are followed."""
    return _ROOT.joinpath(*package.package.split("."))


class Version:
    """With `as_written`, comments and layout count as code.

    Importers are looked for in the files `among`, or in all.
    """

    def __init__(
        self, package: FrontendPackage, among: Collection[Path] = (), *, as_written: bool = False
    ) -> None:
        self.folder = folder_of(package)
        files = {self.folder / name: data for name, data in package.files.items()}
        above = {each / "__init__.py": b"" for each in self.folder.parents if each != _ROOT}
        self.project = Project(Settings(root=_ROOT), OverlayTree(_NoFiles(), above | files))
        searched = [each for each in files if each.suffix == ".py" and each in (among or files)]
        self.importers = importers(self.project, searched)
        self._describe = _text if as_written else _tokens
        self._known: dict[tuple[str, ast.AST], Text] = {}

    def code(self, importer: Importer, pieces: Iterable[Piece]) -> Code:
        """The pieces without their positions, so that code which only moved compares equal."""
        return frozenset(self._piece(importer, module, node) for module, node, _ in pieces)

    def _piece(self, importer: Importer, module: Module, node: ast.AST) -> Text:
        if (key := (importer.route, node)) not in self._known:
            owner = module.syntax.enclosing(node, ast.ClassDef)
            words = self._describe(module, node, importer.apart)
            self._known[key] = Text(module.name, owner.name if owner else "", tuple(words))
        return self._known[key]


def _tokens(module: Module, root: ast.AST, apart: Collection[ast.AST]) -> Iterator[str]:
    if isinstance(root, ast.alias):
        yield module.names.imported(root)
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            yield "["
            pending += ["]", *node]
        elif not isinstance(node, ast.AST):
            yield repr(node)
        elif (node is root or node not in apart) and not is_docstring(node):
            yield type(node).__name__
            skipped = "body" if node is root and is_header(module, node) else None
            pending += [getattr(node, each, None) for each in node._fields if each != skipped]


def _text(module: Module, root: ast.AST, apart: Collection[ast.AST]) -> Iterator[str]:
    numbers = set(_lines(module, root))
    if isinstance(root, ast.ClassDef) and is_header(module, root):
        inner: Iterable[ast.AST] = (each for each in root.body if not is_docstring(each))
    else:
        inner = (each for each in ast.walk(root) if each in apart and each is not root)
    for each in inner:
        numbers.difference_update(_lines(module, each))
    return filter(None, (module.source.lines[number - 1] for number in sorted(numbers)))


def _lines(module: Module, node: ast.AST) -> range:
    """The node's lines, with the comments just above it and those that end its block."""
    lines, at = module.source.lines, vars(node)
    start = first_line(node) if isinstance(node, ast.stmt) else at["lineno"]
    end, depth = at["end_lineno"], len(module.source.indentation(start))

    def comment_depth(number: int) -> int:
        is_comment = 0 < number <= len(lines) and lines[number - 1].lstrip().startswith("#")
        return len(module.source.indentation(number)) if is_comment else -1

    while comment_depth(start - 1) == depth:
        start -= 1
    while comment_depth(end + 1) > depth:
        end += 1
    return range(start, end + 1)


class _NoFiles:
    def read(self, path: Path) -> bytes:
        raise FileNotFoundError(path)

    def is_file(self, path: Path) -> bool:
        return False

    def children(self, folder: Path) -> list[Path]:
        return []

    def python_files(self, top: Path) -> list[Path]:
        return []
