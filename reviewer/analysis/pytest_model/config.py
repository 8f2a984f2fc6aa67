"""pytest's own configuration: which files, classes and functions it takes for tests."""

from __future__ import annotations

import configparser
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from reviewer.analysis.module import Project
from reviewer.analysis.project_files import per_project
from reviewer.toml import parse_toml

# In pytest's order of preference.
CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_NOT_ENTERED = "*.egg .* _darcs build CVS dist node_modules venv {arch}"


class Config:
    """The options in the configuration file of the folder `root`."""

    def __init__(self, root: Path, options: dict[str, list[str]]) -> None:
        self.root = root
        self.options = options

    def names_function(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.patterns("python_functions"))

    def names_class(self, name: str) -> bool:
        return any(fnmatchcase(name, each) for each in self.patterns("python_classes"))

    def names_file(self, path: Path) -> bool:
        return any(_matches_path(path, pattern) for pattern in self.patterns("python_files"))

    def patterns(self, option: str) -> list[str]:
        """python_files, python_classes or python_functions, each as a glob."""
        if option == "python_files":
            return self.options.get(option, ["test_*.py", "*_test.py"])
        given = self.options.get(option, ["Test" if option == "python_classes" else "test"])
        return [each if set(each) & set("*?[") else f"{each}*" for each in given]

    def flags(self, *spellings: str) -> Iterator[str]:
        """The values that `addopts` gives to a command-line option."""
        words = self.options.get("addopts", [])
        for word, following in zip(words, [*words[1:], ""], strict=False):
            for flag in spellings:
                joined = f"{flag}=" if flag.startswith("--") else flag
                if word == flag:
                    yield following
                elif word.startswith(joined):
                    yield word.removeprefix(joined)

    def captures_output(self) -> bool:
        """False under `--capture=no` or `-s`, which may be joined to other flags as in `-vs`."""
        words = self.options.get("addopts", [])
        is_off = any(re.match(r"-[lqvx]*s", each) for each in words)
        return not is_off and "no" not in self.flags("--capture")

    def visits(self, path: Path) -> bool:
        """Whether a plain `pytest` comes across the file, whatever its name."""
        if self._testpaths and not matches_any([path, *self._folders_of(path)], self._testpaths):
            return False
        return not self.shuts_out(path)

    def shuts_out(self, path: Path) -> bool:
        """Whether `--ignore` or `norecursedirs` keeps pytest from a file below the root."""
        folders = self._folders_of(path)
        skipped = self.options.get("norecursedirs", _NOT_ENTERED.split())
        is_skipped = any(_matches_path(folder, each) for folder in folders for each in skipped)
        return is_skipped or matches_any([path, *folders], self._ignored)

    def deselects(self, path: Path, *names: str) -> bool:
        if not self._deselected or not path.is_relative_to(self.root):
            return False
        node_id = "::".join([path.relative_to(self.root).as_posix(), *names])
        return node_id.startswith(self._deselected)

    def _folders_of(self, path: Path) -> list[Path]:
        """The folders between the root and a file."""
        return [each for each in path.parents if self.root in each.parents]

    @cached_property
    def _testpaths(self) -> list[Path]:
        wanted = [self.root / each for each in self.options.get("testpaths", [])]
        return [] if self.root in wanted else wanted

    @cached_property
    def _ignored(self) -> list[Path]:
        return [self.root / each for each in self.flags("--ignore", "--ignore-glob")]

    @cached_property
    def _deselected(self) -> tuple[str, ...]:
        return tuple(self.flags("--deselect"))


@per_project
def config_for(project: Project, folder: Path) -> Config:
    """The nearest configuration at or above `folder`, or else pytest's defaults."""
    for name in CONFIG_FILES:
        path = folder / name
        table = _pytest_table(project, path) if project.is_file(path) else None
        if table is not None:
            config = Config(folder, {key: _words(value) for key, value in table.items()})
            overrides = (each.partition("=") for each in config.flags("-o", "--override-ini"))
            options = config.options | {k: _words(v) for k, _, v in overrides}
            if not any(_may_exist(project, folder, each) for each in options.get("testpaths", [])):
                options.pop("testpaths", None)  # pytest then searches the whole folder.
            return Config(folder, options)
    if folder == project.root or folder == folder.parent:
        return Config(folder, {})
    return config_for(project, folder.parent)


def is_reached(project: Project, path: Path) -> bool:
    """Whether pytest visits the file. An outer configuration may shut out a sample project."""
    config = config_for(project, path.parent)
    reached = config.visits(path)
    while reached and project.root in config.root.parents:
        config = config_for(project, config.root.parent)
        reached = not config.shuts_out(path)
    return reached


def matches_any(paths: Sequence[Path], globs: Sequence[Path]) -> bool:
    return any(
        path == glob or fnmatchcase(path.as_posix(), glob.as_posix())
        for glob in globs
        for path in paths
    )


def _may_exist(project: Project, folder: Path, glob: str) -> bool:
    path = folder / glob
    return bool(set(glob) & set("*?[") or project.is_file(path) or project.children(path))


def _pytest_table(project: Project, path: Path) -> dict[str, Any] | None:
    """None if the file is not pytest's. One that is named for pytest counts even when empty."""
    text = project.text(path) or ""
    if "pytest" in text:
        with suppress(configparser.Error, KeyError, TypeError, ValueError):
            return _read_toml(path, text) if path.suffix == ".toml" else _read_ini(path, text)
    return {} if "pytest" in path.name else None


def _read_toml(path: Path, text: str) -> dict[str, Any]:
    document = parse_toml(text)
    table = dict((document["tool"] if path.stem == "pyproject" else document)["pytest"])
    return dict(table.get("ini_options", table))


def _read_ini(path: Path, text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return dict(parser["tool:pytest" if path.suffix == ".cfg" else "pytest"])


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    try:
        return shlex.split(str(value))
    except ValueError:
        return str(value).split()


def _matches_path(path: Path, pattern: str) -> bool:
    if "/" in pattern:
        return fnmatchcase(path.as_posix(), f"*/{pattern}")
    return fnmatchcase(path.name, pattern)
