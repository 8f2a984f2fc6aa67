"""The files whose findings a change may alter, found without checking any.

It goes by words, and errs towards more files. It follows each way in which the built-in rules read
another file, so a rule that finds a new way must be added here.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from reviewer.analysis.files import import_stem
from reviewer.analysis.module import Project
from reviewer.analysis.pytest_model.config import config_for
from reviewer.analysis.pytest_model.fixtures import TVM_PLUGIN
from reviewer.analysis.pytest_model.plugins import configured_folder
from reviewer.analysis.references import IMPORT_LINE
from reviewer.analysis.tvm_users import imports_in, reaches_tvm
from reviewer.converters.registrations import declares_operators, holds_hooks
from reviewer.engine.checker import Job
from reviewer.engine.mentions import ANY_NAME, aliases_of, attributes_of, imported_from, words
from reviewer.engine.registry import is_built_in
from reviewer.engine.top_level import Statement, edited_names, relying_on, statements
from reviewer.errors import UnreadableSourceError
from reviewer.source import Source
from reviewer.trees import CommitTree, Tree

# A change that passes through this many modules will reach most, so the search gives up.
_MAX_MODULES = 16
# It also gives up on a module with this many aliases.
_MAX_SPELLINGS = 12
# Each changed file costs a search of the project, and this many cost more than they can save.
_MAX_CHANGED = 100
_COMPILED = (".so", ".pyd", ".pyx")


class _EverythingError(Exception):
    """The change may alter any file's findings."""


def dependents(
    changed: Collection[Path], old: CommitTree, new: CommitTree, job: Job, top: Path
) -> set[Path]:
    """`changed`, and the Python files in `top` that may depend on how they differ from `old`."""
    links = {*old.links().items(), *new.links().items()}
    changed = {*changed} | {
        link
        for link, target in links
        if target in changed or old.resolve(link) != new.resolve(link)
    }
    folders = {each for pair in links for each in pair if old.children(each) or new.children(each)}
    search = _Search(old, job, top, folders)
    if not all(map(is_built_in, job.rules)):  # A pack's rule may read any file.
        return set(search.files)
    try:
        search.start_from(changed)
    except (_EverythingError, UnreadableSourceError, OSError, RecursionError):
        return set(search.files)
    return search.found.intersection(search.files)


class _Search:
    def __init__(self, old: Tree, job: Job, top: Path, linked_folders: Collection[Path]) -> None:
        self.files = job.tree.python_files(top)
        self.found: set[Path] = set()
        self._old, self._new = old, job.tree
        self._linked_folders = linked_folders
        self._project = Project(job.settings, job.tree)
        self._old_project = Project(job.settings, old)
        self._used: set[Path] = set()
        self._imported_beside: set[Path] = set()
        self._users = cache(self._find_users)
        self._statements = cache(lambda path: _statements_in(job.tree, path))
        # The names in each module whose meaning may have changed.
        self._altered: defaultdict[Path, set[str]] = defaultdict(set)
        self._pending: list[tuple[Path, set[str]]] = []

    def start_from(self, changed: Collection[Path]) -> None:
        if sum(path.suffix == ".py" for path in changed) > _MAX_CHANGED:
            raise _EverythingError
        for path in changed:
            self._take_change(path)
        while self._pending:
            self._follow(*self._pending.pop())
        if any(self._changes_imports(path) for path in changed if path.suffix == ".py"):
            self._add_new_and_former_tvm_users()

    def _take_change(self, path: Path) -> None:
        self._require_one_name(path)
        came_or_went = self._old.is_file(path) != self._new.is_file(path)
        if came_or_went and self._changes_layout(path):
            raise _EverythingError
        if folder := configured_folder(path):
            self._add_below(folder)
        if declares_operators(path):
            self.found.update(self._files_with("attrs"))
        if path.suffix != ".py":
            return
        if came_or_went or not self._users(path):
            self._add(path, {ANY_NAME})
        else:
            self._add(path, edited_names(_statements_in(self._old, path), self._statements(path)))
        if came_or_went and self._new.is_file(package := path.with_name("__init__.py")):
            self._add(package, {path.stem})
        text = f"{self._old_project.text(path) or ''}\n{self._text(path)}"
        self._add_imported_beside(path, text)
        # Whether a test is left out depends on who else names its file, and on the files beside it.
        named = words(text)
        for each in self.files:
            is_beside = came_or_went and each.parent == path.parent and not self._is_test_file(each)
            if (is_beside or import_stem(each) in named) and self._has_tests(each):
                self.found.add(each)

    def _changes_imports(self, path: Path) -> bool:
        old, new = self._old_project.text(path), self._project.text(path)
        return old is None or new is None or {*imports_in(old)} != {*imports_in(new)}

    def _add_new_and_former_tvm_users(self) -> None:
        """A print in a test is judged by whether any chain of imports leads from it to TVM."""
        for path in self._files_with("print"):
            if self._project.imported_file("tvm", path.parent):
                continue  # Every test beside TVM's source counts as one of TVM's.
            if reaches_tvm(self._old_project, path) != reaches_tvm(self._project, path):
                self.found.add(path)

    def _require_one_name(self, path: Path) -> None:
        """What is in a linked folder has other paths, and so other names to be imported by."""
        if any(map(path.is_relative_to, self._linked_folders)):
            raise _EverythingError

    def _changes_layout(self, path: Path) -> bool:
        """Whether a file that came or went may change what an import or `testpaths` means."""
        is_folder_kept = self._old.children(path.parent) and self._new.children(path.parent)
        return (
            not is_folder_kept
            or path.name == "__init__.py"
            or path.suffix in _COMPILED
            or path.match(f"{TVM_PLUGIN.replace('.', '/')}.py")
            or any(path.name in self._text(each) for each in self._pytest_settings)
        )

    def _add(self, path: Path, names: set[str]) -> None:
        """The file is affected, through these names."""
        self.found.add(path)
        self._require_one_name(path)
        # Relay's hooks lead to one another, and a `tvm` with no names switches the API rules off.
        if holds_hooks(path) or (path.match("tvm/__init__.py") and names):
            raise _EverythingError
        if path.name == "conftest.py":
            self._add_below(path.parent)
        if new := names - self._altered[path]:
            self._altered[path] |= new
            self._pending.append((path, new))

    def _follow(self, path: Path, names: set[str]) -> None:
        """Pass the change on to the files that take any of the affected names from `path`."""
        if users := self._users(path):
            self._used.add(path)
        if len(self._used) > _MAX_MODULES:
            raise _EverythingError
        # Most tests have no users, and need not be parsed.
        relying = relying_on(names, self._statements(path)) if users else []
        only_reexports = relying and all(each.node is None for each in relying)
        if ANY_NAME in names or not only_reexports:
            self._add_imported_beside(path, self._text(path))
        names = names.union(*(each.defines for each in relying))
        if any("fixture" in each.code for each in relying):  # A constant may hold its name.
            names.add(ANY_NAME)
        self._altered[path] |= names
        for user, taken in users.items():
            if ANY_NAME in taken:
                self._add(user, names)
            elif affected := taken if ANY_NAME in names else taken & names:
                self._add(user, affected)
        self._add_tests_with_plugin(path)

    def _find_users(self, module: Path) -> dict[Path, set[str]]:
        """The names that each other file may take from a module."""
        users: defaultdict[Path, set[str]] = defaultdict(set)
        if module.stem == "__init__":  # `from . import name` does not spell the package.
            for path in self._below(module.parent):
                users[path] |= imported_from(".", module, path, self._text(path))
        spellings = [import_stem(module)]
        for word in spellings:  # The list grows by the aliases that files give the module.
            if len(spellings) > _MAX_SPELLINGS:
                raise _EverythingError
            for path in self._files_with(word):
                text = self._text(path)
                users[path] |= attributes_of(word, text) | imported_from(word, module, path, text)
                if "pytest_plugins" in text and word in words(text):
                    users[path].add(ANY_NAME)
                spellings += sorted(aliases_of(word, text).difference(spellings))
        return {path: taken for path, taken in users.items() if taken and path != module}

    def _add_imported_beside(self, path: Path, text: str) -> None:
        """Which operator a function converts may show only in a file beside it that imports it."""
        for name in words(" ".join(re.findall(IMPORT_LINE, text))):
            beside = path.with_name(f"{name}.py")
            if beside not in self._imported_beside and self._new.is_file(beside):
                self._imported_beside.add(beside)
                self.found.add(beside)
                self._add_imported_beside(beside, self._text(beside))

    def _add_tests_with_plugin(self, module: Path) -> None:
        """`-p` and a package's entry points load a module as a plugin."""
        package = self._project.package_name(module.parent)
        name = package if module.stem == "__init__" else f"{package}.{module.stem}".lstrip(".")
        for path, folder in self._pytest_settings.items():
            if re.search(rf"(?<!/){re.escape(name)}(?![\w/.])", self._text(path)):
                self._add_below(folder)

    @cached_property
    def _pytest_settings(self) -> dict[Path, Path]:
        holders = {path.parent for path in self.files}
        folders = holders.union(*(each.parents for each in holders))
        paths = (path for folder in folders for path in self._new.children(folder))
        return {path: folder for path in paths if (folder := configured_folder(path))}

    def _add_below(self, folder: Path) -> None:
        self.found.update(self._below(folder))

    def _below(self, folder: Path) -> Iterator[Path]:
        return (each for each in self.files if each.is_relative_to(folder))

    def _files_with(self, word: str) -> list[Path]:
        # Few files need decoding, as every encoding that Python reads spells ASCII alike.
        spelt = word.encode() if word.isascii() else b""
        return [path for path, data in self._contents if spelt in data]

    @cached_property
    def _contents(self) -> list[tuple[Path, bytes]]:
        contents = []
        for path in self.files:
            with suppress(OSError):
                contents.append((path, self._new.read(path)))
        return contents

    def _is_test_file(self, path: Path) -> bool:
        return config_for(self._project, path.parent).names_file(path)

    def _has_tests(self, path: Path) -> bool:
        config = config_for(self._project, path.parent)
        functions = re.findall(r"def\s+(\w+)", self._text(path))
        return self._is_test_file(path) or any(
            name.startswith("test") or config.names_function(name) for name in functions
        )

    def _text(self, path: Path) -> str:
        return self._project.text(path) or ""


def _statements_in(tree: Tree, path: Path) -> list[Statement]:
    return statements(Source(path, tree.read(path))) if tree.is_file(path) else []
