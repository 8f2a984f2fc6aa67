"""Finds the files that test a frontend."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from reviewer.errors import ReviewerError, UnreadableSourceError
from reviewer.git import Repository
from reviewer.source import Source, with_plain_breaks
from reviewer.trees import DiskTree, Tree
from reviewer.validation.suite.outline import Outline
from reviewer.worker.routes import ROUTES

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_IMPORT = re.compile(r"^[ \t]*(?:from|import) (?!tvm\b)(.*)", re.MULTILINE)
# Relay's importers have the same names as Relax's.
_RELAX = re.compile(r"relax\.frontend|relax import .*frontend")
_SIGNS = {name: rf"{route.function}\b" for name, route in ROUTES["relax"].items()}
# These trace a model and call `from_fx` themselves.
_SIGNS["fx"] += "|relax_dynamo|dynamo_capture_subgraphs"


class Suite:
    """The tests of the repository at `root`, on disk and in `base`. An audit has no base."""

    def __init__(self, root: Path, base: Tree | None) -> None:
        self.root = root
        self.base = base
        self.disk = DiskTree()
        listed = Repository(root).run("ls-files", "-zco", "--exclude-standard", "--", "*.py")
        self._tests: list[Path] = []
        self._modules: dict[str, list[Path]] = {}
        for path in (root / each for each in sorted({*os.fsdecode(listed).split("\0")} - {""})):
            if _TEST_FILE.fullmatch(path.name):
                self._tests.append(path)
            else:
                name = path.parent.name if path.stem == "__init__" else path.stem
                self._modules.setdefault(name, []).append(path)

    def files(self, routes: Collection[str]) -> list[SuiteFile]:
        """The test files that use one of `routes`, or any importer if there are none.

        If some have "frontend" in their path, the others count only when edited: they merely use a
        frontend, as to test a backend.
        """
        files = [SuiteFile(self, each) for each in self._tests if each.is_file()]
        files = [each for each in files if {*each.routes} & {*(routes or _SIGNS)}]
        named = [each for each in files if "frontend" in each.name]
        return [each for each in files if each in named or not named or self._differs(each.path)]

    def _differs(self, path: Path) -> bool:
        return self.base is not None and _text(self.base, path) != _text(self.disk, path)

    def deleted_files(self) -> Iterator[SuiteFile]:
        for each in self.base.python_files(self.root) if self.base else ():
            if _TEST_FILE.fullmatch(each.name) and not each.exists():
                yield SuiteFile(self, each)

    def with_helpers(self, tree: Tree, path: Path) -> list[Path]:
        """A file, and the modules and `conftest.py` files that it may take helpers from."""
        words = re.findall(r"\w+", " ".join(_IMPORT.findall(_text(tree, path))))
        imported = (each for word in dict.fromkeys(words) for each in self._modules.get(word, ()))
        near = (each for each in imported if {*each.parents[:2]} & {*path.parents})
        above = (e for e in self._modules.get("conftest", ()) if e.parent in path.parents)
        return [path, *filter(tree.is_file, dict.fromkeys([*near, *above]))]


class SuiteFile:
    """`name` is its path from the top of the repository."""

    def __init__(self, suite: Suite, path: Path) -> None:
        self.suite = suite
        self.root = suite.root
        self.path = path
        self.name = path.relative_to(suite.root).as_posix()

    @cached_property
    def routes(self) -> list[str]:
        """The routes whose Relax importers the file calls."""
        return self.routes_in(self.suite.disk)

    def routes_in(self, tree: Tree) -> list[str]:
        text = " ".join(self._texts(tree))
        signs = _SIGNS.items() if _RELAX.search(text) else ()
        return [name for name, sign in signs if re.search(sign, text)]

    def name_of(self, test: str) -> str:
        """The outline's name for a node id."""
        return self.head.name_of(test) if self.head else test

    def count_tests_of(self, route: str) -> int:
        outline, function = self.head, ROUTES["relax"][route].function
        tests = outline.tests.values() if outline else ()
        return sum(bool(outline and function in outline.names_in(each)) for each in tests)

    @cached_property
    def is_edited(self) -> bool:
        base = self.suite.base
        return base is not None and self._texts(base) != self._texts(self.suite.disk)

    @cached_property
    def head(self) -> Outline | None:
        """None if it does not parse, or is deleted."""
        return self._outline(self.suite.disk)

    @cached_property
    def base(self) -> Outline | None:
        """None if it does not parse, or is new."""
        return self._outline(self.suite.base) if self.suite.base and self.is_edited else self.head

    def _outline(self, tree: Tree) -> Outline | None:
        try:
            paths = self.suite.with_helpers(tree, self.path)
            first, *others = (Source(each, tree.read(each)) for each in paths)
            return Outline(first, others)
        except (OSError, UnreadableSourceError):
            return None

    def _texts(self, tree: Tree) -> list[str]:
        return [_text(tree, each) for each in self.suite.with_helpers(tree, self.path)]


def require_suite(files: Sequence[SuiteFile], *, has_relax: bool) -> None:
    if not has_relax:
        raise ReviewerError("only the tests of a Relax frontend can be run")
    if not files:
        raise ReviewerError("no test_*.py in this checkout calls an importer, such as `from_onnx`")


def _text(tree: Tree, path: Path) -> str:
    try:
        return with_plain_breaks(tree.read(path).decode("utf-8-sig", errors="replace"))
    except OSError:
        return ""
