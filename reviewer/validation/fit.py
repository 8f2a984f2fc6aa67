"""Whether a frontend fails because it was written for another TVM than the installed one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reviewer.errors import ReviewerError, UnreadableSourceError
from reviewer.source import Source
from reviewer.validation.frontends import FrontendPackage
from reviewer.validation.outcomes import Failure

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


def is_misfit(failure: Failure | None, frontend: FrontendPackage, installed: Path) -> bool:
    """Whether `failure` is over a name or a signature that the frontend's own tree has.

    A typo is not.
    """
    if failure is None:
        return False
    files = _differing_files(frontend, installed)
    if found := _search(_MISSING_FROM_MODULE, failure):
        folder = Path(*found["owner"].split(".")[1:])
        files = (each for each in files if each.name.with_suffix("").is_relative_to(folder))
    elif found := _search(_MISSING_FROM_CLASS, failure):
        definition = f"class {found['owner']}"
        files = (each for each in files if _mentions(each.ours, definition))
    elif found := _search(_WRONG_ARGUMENTS, failure):
        return any(each.has_other_signature(found["name"]) for each in files)
    return found is not None and any(each.has_new_word(found["name"]) for each in files)


def is_shared_misfit(before: Failure | None, after: Failure | None, head: FrontendPackage) -> bool:
    """Whether both versions fail as if for another TVM, where the tree itself cannot tell."""
    if not (before and after) or before.is_transient or after.is_transient:
        return False
    if before.stage == after.stage == "load":
        return True
    is_alike = before.message == after.message and _search(_MISSING_FROM_MODULE, after)
    return bool(is_alike) and _own_tvm(head) is None


def is_another_tvm(frontend: FrontendPackage, installed: Path) -> bool:
    return any(_differing_files(frontend, installed))


def misfit_error(failure: Failure, python: str) -> ReviewerError:
    place = f" at `{failure.frontend_line}`" if failure.frontend_line else ""
    return ReviewerError(
        f"this frontend does not fit the TVM in {python} ({failure.message}{place}); {ADVICE}"
    )


class _File(NamedTuple):
    """A file's name in the package, the tree's text and the installed one, which may be empty."""

    name: Path
    ours: bytes
    theirs: bytes

    def has_new_word(self, word: str) -> bool:
        return _mentions(self.ours, word) and not _mentions(self.theirs, word)

    def has_other_signature(self, function: str) -> bool:
        if not all(_mentions(self.ours, f"(class|def) {each}") for each in function.split(".")):
            return False
        name = function.rpartition(".")[2]
        try:
            ours, theirs = (Source(self.name, each).parse() for each in (self.ours, self.theirs))
        except UnreadableSourceError:
            return False
        return _signatures(ours, name) != _signatures(theirs, name)


def _signatures(tree: ast.Module, name: str) -> set[tuple[object, ...]]:
    """What a call must fit, so neither annotations nor the values of defaults."""
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    return {
        (len(each.args.defaults), *(a.arg for a in ast.walk(each.args) if isinstance(a, ast.arg)))
        for each in functions
        if each.name == name
    }


def _search(patterns: tuple[str, ...], failure: Failure) -> re.Match[str] | None:
    return next(filter(None, (re.search(each, failure.message) for each in patterns)), None)


def _mentions(text: bytes, name: str) -> bool:
    return re.search(rf"\b{name}\b".encode(), text) is not None


def _own_tvm(frontend: FrontendPackage) -> Path | None:
    """The package around the frontend. A repository may hold the frontend alone."""
    package = frontend.folder.parent.parent
    is_whole = package.name == "tvm" and frontend.tree.is_file(package / "__init__.py")
    return package if is_whole else None


def _differing_files(frontend: FrontendPackage, installed: Path) -> Iterator[_File]:
    """Those of the tree's TVM, outside the frontend."""
    package = _own_tvm(frontend)
    if package is None:
        return
    for file in frontend.tree.python_files(package):
        if file.is_relative_to(frontend.folder):
            continue
        name = file.relative_to(package)
        with suppress(OSError):
            ours = frontend.tree.read(file)
            theirs = (installed / name).read_bytes() if (installed / name).is_file() else b""
            if ours != theirs:
                yield _File(name, ours, theirs)
