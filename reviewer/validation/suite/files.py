"""Finds the files that test a frontend, and reads what each test is made of."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from reviewer.analysis.syntax import Definition, Function, last_name
from reviewer.errors import ReviewerError, UnreadableSourceError
from reviewer.git import Repository
from reviewer.source import Source, with_plain_breaks
from reviewer.trees import DiskTree, Tree
from reviewer.worker.routes import ROUTES

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) +[\w.]*?(\w+)(?: |$)", re.MULTILINE)
_SIGNS = {name: rf"{route.function}\b" for name, route in ROUTES["relax"].items()}
# These trace a model and call `from_fx` themselves.
_SIGNS["fx"] += "|relax_dynamo|dynamo_capture_subgraphs"


class Outline:
    """One version of a file, with the modules beside it that it takes helpers from.

    `tests` are by their names within the file, such as "TestPool::test_strides".
    """

    def __init__(self, source: Source, beside: list[Source]) -> None:
        self.source = source
        self.tree = source.parse()
        self.tests: dict[str, Function] = {}
        self.helpers: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        self._add(self.tree.body, "")
        own = dict(self.tests)
        for each in beside:
            with suppress(UnreadableSourceError):  # pytest will say so.
                self._add(each.parse().body, "")
        self.tests = own
        self._names = cache(_names_in)

    def parts(self, root: ast.stmt) -> list[ast.stmt]:
        """A test or a helper, and then the helpers, tables and fixtures that it may come to."""
        found = {root: None}
        pending = [root]
        while pending:
            new = [each for each in self._used_by(pending.pop()) if each not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)

    def names_in(self, root: ast.stmt) -> set[str]:
        """Those in any of its parts, with "assert" if it has that statement."""
        return {name for each in self.parts(root) for name in self._names(each)}

    def _used_by(self, part: ast.stmt) -> Iterator[ast.stmt]:
        return (each for name in self._names(part) for each in self.helpers.get(name, ()))

    def _add(self, body: list[ast.stmt], prefix: str) -> None:
        for each in body:
            if isinstance(each, Function) and each.name.startswith("test"):
                self.tests[prefix + each.name] = each
            elif isinstance(each, ast.ClassDef) and each.name.startswith("Test"):
                self._add(each.body, f"{prefix}{each.name}::")
            elif isinstance(each, Definition):
                self.helpers[each.name].append(each)
            elif isinstance(each, ast.Assign | ast.AnnAssign | ast.AugAssign):
                for name in ast.walk(each):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        self.helpers[name.id].append(each)
            elif isinstance(each, ast.If | ast.Try):
                self._add([*each.body, *each.orelse], prefix)


class SuiteFile:
    """`name` is its path from `root`. An audit has no `base`."""

    def __init__(self, root: Path, path: Path, base: Tree | None) -> None:
        self.root = root
        self.path = path
        self.name = path.relative_to(root).as_posix()
        self._base = base

    @cached_property
    def routes(self) -> list[str]:
        """Those whose importers in Relax it calls."""
        text = " ".join(_text(DiskTree(), each) for each in self._with_neighbours(DiskTree()))
        # Relay's importers have the same names.
        if not re.search(r"relax\.frontend|relax import .*frontend", text):
            return []
        return [name for name, sign in _SIGNS.items() if re.search(sign, text)]

    def count_tests_of(self, route: str) -> int:
        outline, function = self.head, ROUTES["relax"][route].function
        tests = outline.tests.values() if outline else ()
        return sum(bool(outline and function in outline.names_in(each)) for each in tests)

    @cached_property
    def is_edited(self) -> bool:
        base, paths = self._base, self._with_neighbours(DiskTree())
        return base is not None and any(_text(base, e) != _text(DiskTree(), e) for e in paths)

    @cached_property
    def head(self) -> Outline | None:
        """None if it does not parse."""
        return self._outline(DiskTree())

    @cached_property
    def base(self) -> Outline | None:
        """None for a new file, too."""
        return self._outline(self._base) if self._base and self.is_edited else self.head

    def _outline(self, tree: Tree) -> Outline | None:
        try:
            first, *beside = (Source(each, tree.read(each)) for each in self._with_neighbours(tree))
            return Outline(first, beside)
        except (OSError, UnreadableSourceError):
            return None

    def _with_neighbours(self, tree: Tree) -> list[Path]:
        names = dict.fromkeys([*_IMPORTED.findall(_text(tree, self.path)), "conftest"])
        beside = (self.path.with_name(f"{each}.py") for each in names)
        return [self.path, *(each for each in beside if each != self.path and tree.is_file(each))]


def find_suite(root: Path, base: Tree | None, routes: Collection[str]) -> list[SuiteFile]:
    """Those that take one of `routes`, or else any.

    Where some are named for the frontend, the others only use it, as to test a backend.
    """
    files = [SuiteFile(root, each, base) for each in sorted(_test_files(root))]
    files = [each for each in files if {*each.routes} & {*(routes or _SIGNS)}]
    named = [each for each in files if "frontend" in each.name]
    return [each for each in files if each in named or not named or each.is_edited]


def require_suite(files: Sequence[SuiteFile], *, has_relax: bool) -> None:
    if not has_relax:
        raise ReviewerError("only the tests of a Relax frontend can be run")
    if not files:
        raise ReviewerError("no test_*.py in this checkout calls an importer, such as `from_onnx`")


def _test_files(root: Path) -> Iterator[Path]:
    listed = Repository(root).run("ls-files", "-zco", "--exclude-standard", "--", "*.py")
    paths = (root / each for each in os.fsdecode(listed).split("\0"))
    return (each for each in paths if _TEST_FILE.fullmatch(each.name) and each.is_file())


def _text(tree: Tree, path: Path) -> str:
    try:
        return with_plain_breaks(tree.read(path).decode("utf-8-sig", errors="replace"))
    except OSError:
        return ""


def _names_in(part: ast.stmt) -> set[str]:
    """A parameter may name a fixture, and an attribute a method or another module's helper."""
    nodes = list(ast.walk(part))
    names = {each.arg if isinstance(each, ast.arg) else last_name(each) or "" for each in nodes}
    return names | {"assert" for each in nodes if isinstance(each, ast.Assert)}
