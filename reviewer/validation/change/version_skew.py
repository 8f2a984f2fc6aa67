"""Whether a frontend fails because it was written for another TVM than the installed one."""

from __future__ import annotations

import ast
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from reviewer.analysis.syntax import last_name
from reviewer.errors import ReviewerError, UnreadableSourceError
from reviewer.source import Source
from reviewer.trees import DiskTree, Tree
from reviewer.validation.change.frontends import FrontendPackage, read_as_lf
from reviewer.worker.protocol import Failure

# The files of a `tvm` package, by their names in it.
Files = Mapping[Path, bytes]

ADVICE = (
    "install the apache-tvm release that the tree is based on, or build the tree and use --python"
)
_MISSING_FROM_MODULE = (
    r"module '(?P<owner>tvm[\w.]*)' has no attribute '(?P<name>\w+)'",
    r"cannot import name '(?P<name>\w+)' from '(?P<owner>tvm[\w.]*)'",
    r"No module named '(?P<owner>tvm[\w.]*)'(?P<name>)",
)
_MISSING_FROM_CLASS = (r"'(?P<owner>\w+)' (object )?has no attribute '(?P<name>\w+)'",)
_WRONG_ARGUMENTS = (r"TypeError: (?P<name>[\w.]+)\(\) (got|missing|takes) ",)
# Python's parser and its warning filters are not safe for threads.
_PARSING = threading.Lock()


class VersionSkew:
    """Compares the TVM in a frontend's own tree with the `installed` one. Thread-safe."""

    def __init__(self, frontend: FrontendPackage, installed: Path) -> None:
        self._frontend = frontend
        self._installed = installed
        self._explains = cache(self._explains_message)

    @property
    def exists(self) -> bool:
        return any(self._differing())

    def explains(self, failure: Failure | None) -> bool:
        """Whether the error is about a name or signature that only the tree's TVM has."""
        with _PARSING:
            return failure is not None and self._explains(failure.message)

    def may_explain(self, before: Failure | None, after: Failure | None) -> bool:
        """Whether both versions lack one name, in a repository that holds only the frontend."""
        if not before or not after or before.message != after.message:
            return False
        return _search(_MISSING_FROM_MODULE, after.message) is not None and not self._ours

    def _explains_message(self, message: str) -> bool:
        if found := _search(_MISSING_FROM_MODULE, message):
            folder = Path(*found["owner"].split(".")[1:])
            files = (e for e in self._differing() if e.with_suffix("").is_relative_to(folder))
            return any(self._has_new_word(each, found["name"]) for each in files)
        if found := _search(_MISSING_FROM_CLASS, message):
            owner, name = found["owner"], found["name"]
            files = (e for e in self._differing() if _mentions(self._ours[e], f"class {owner}"))
            if any(self._has_new_word(each, name) for each in files):
                return True
            ours = _declaring(self._ours, owner, name)
            return bool(ours and ours - _declaring(self._theirs, owner, name))
        if found := _search(_WRONG_ARGUMENTS, message):
            return any(self._has_other_signature(e, found["name"]) for e in self._differing())
        return False

    @cached_property
    def _ours(self) -> Files:
        """The files of the tree's own TVM. Empty if the repository holds only the frontend."""
        tree, package = self._frontend.tree, self._frontend.folder.parent.parent
        is_whole = package.name == "tvm" and tree.is_file(package / "__init__.py")
        return dict(self._read(tree, package)) if is_whole else {}

    @cached_property
    def _theirs(self) -> Files:
        return dict(self._read(DiskTree(), self._installed))

    def _read(self, tree: Tree, package: Path) -> Iterator[tuple[Path, bytes]]:
        frontend = Path(*self._frontend.folder.parts[-2:])
        for file in tree.python_files(package):
            if not (name := file.relative_to(package)).is_relative_to(frontend):
                with suppress(OSError):
                    yield name, read_as_lf(tree, file)

    def _differing(self) -> Iterator[Path]:
        return (name for name, text in self._ours.items() if text != self._theirs.get(name, b""))

    def _has_new_word(self, file: Path, word: str) -> bool:
        return _mentions(self._ours[file], word) and not _mentions(
            self._theirs.get(file, b""), word
        )

    def _has_other_signature(self, file: Path, function: str) -> bool:
        ours, theirs = self._ours[file], self._theirs.get(file, b"")
        if not all(_mentions(ours, f"(class|def) {each}") for each in function.split(".")):
            return False
        name = function.rpartition(".")[2]
        return _signatures(_nodes(file, ours), name) != _signatures(_nodes(file, theirs), name)


def skew_error(failure: Failure, python: str) -> ReviewerError:
    place = f" at `{failure.frontend_line}`" if failure.frontend_line else ""
    return ReviewerError(
        f"this frontend does not fit the TVM in {python} ({failure.message}{place}); {ADVICE}"
    )


def _declaring(files: Files, owner: str, attribute: str) -> set[tuple[Path, str]]:
    """The classes that declare `attribute`, of those called `owner` and their ancestors."""
    found, names = set(), [owner]
    for name in names:
        definition = f"class {name}".encode()
        for file in (each for each, text in files.items() if definition in text):
            for node in _nodes(file, files[file]):
                if isinstance(node, ast.ClassDef) and node.name == name:
                    names += sorted(set(filter(None, map(last_name, node.bases))) - set(names))
                    if attribute in _members(node):
                        found.add((file, name))
    return found


def _members(owner: ast.ClassDef) -> Iterator[str]:
    for statement in owner.body:
        match statement:
            case (
                ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)])
            ):
                yield name
    for node in ast.walk(owner):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def _nodes(file: Path, text: bytes) -> Iterator[ast.AST]:
    with suppress(UnreadableSourceError):
        yield from ast.walk(Source(file, text).parse())


def _signatures(nodes: Iterator[ast.AST], name: str) -> set[tuple[object, ...]]:
    """Each definition's parameter names and number of defaults: what a call must fit."""
    return {
        (len(each.args.defaults), *(a.arg for a in ast.walk(each.args) if isinstance(a, ast.arg)))
        for each in nodes
        if isinstance(each, ast.FunctionDef) and each.name == name
    }


def _search(patterns: tuple[str, ...], message: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(each, message) for each in patterns)), None)


def _mentions(text: bytes, name: str) -> bool:
    return re.search(rf"\b{name}\b".encode(), text) is not None
