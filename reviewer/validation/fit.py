"""Whether a frontend fails because it was written for another TVM than the installed one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reviewer.errors import ReviewerError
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
_MISSING_FROM_DEFINITION = (
    r"'(?P<owner>\w+)' (object )?has no attribute '(?P<name>\w+)'",
    r"(?P<owner>\w+)(\.__init__)?\(\) got an unexpected keyword argument '(?P<name>\w+)'",
)


def is_misfit(failure: Failure | None, frontend: FrontendPackage, installed: Path) -> bool:
    """Whether `failure` is for want of a name that the frontend's own tree has. A typo is not."""
    if failure is None:
        return False
    if found := _search(_MISSING_FROM_MODULE, failure):
        folder = Path(*found["owner"].split(".")[1:])
        return any(
            _mentions(ours, found["name"]) and not _mentions(theirs, found["name"])
            for file, ours, theirs in _differing_files(frontend, installed)
            if file.with_suffix("").is_relative_to(folder)
        )
    if found := _search(_MISSING_FROM_DEFINITION, failure):
        return any(
            _mentions(ours, found["name"]) and not _mentions(theirs, found["name"])
            for _, ours, theirs in _differing_files(frontend, installed)
            if _mentions(ours, f"(class|def) {found['owner']}")
        )
    return False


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
    place = f" at {failure.frontend_line}" if failure.frontend_line else ""
    return ReviewerError(
        f"this frontend does not fit the TVM in {python} ({failure.message}{place}); {ADVICE}"
    )


def _search(patterns: tuple[str, ...], failure: Failure) -> re.Match[str] | None:
    return next(filter(None, (re.search(each, failure.message) for each in patterns)), None)


def _mentions(text: bytes, name: str) -> bool:
    return re.search(rf"\b{name}\b".encode(), text) is not None


def _own_tvm(frontend: FrontendPackage) -> Path | None:
    """The package around the frontend. A repository may hold the frontend alone."""
    package = frontend.folder.parent.parent
    is_whole = package.name == "tvm" and frontend.tree.is_file(package / "__init__.py")
    return package if is_whole else None


def _differing_files(
    frontend: FrontendPackage, installed: Path
) -> Iterator[tuple[Path, bytes, bytes]]:
    """Outside the frontend: each file's name in the package, the tree's text and the installed."""
    package = _own_tvm(frontend)
    if package is None:
        return
    for file in frontend.tree.python_files(package):
        name = file.relative_to(package)
        with suppress(OSError):
            ours = frontend.tree.read(file)
            theirs = (installed / name).read_bytes() if (installed / name).is_file() else b""
            if ours != theirs and not file.is_relative_to(frontend.folder):
                yield name, ours, theirs
