"""pytest's own configuration: which files, classes and functions it takes for tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase, translate
from functools import cached_property
from pathlib import Path
from typing import Any

from reviewer.analysis.project import Project, per_project
from reviewer.toml import parse_toml

# In pytest's order of preference.
_FILES = (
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
        self._shut_out = {root: False}

    def names_function(self, name: str) -> bool:
        return self._functions.match(name) is not None

    def names_class(self, name: str) -> bool:
        return self._classes.match(name) is not None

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
        if self._testpaths and not matches_any(list(self._places(path)), self._testpaths):
            return False
        return not self.shuts_out(path)

    def shuts_out(self, path: Path) -> bool:
        """Whether `--ignore` or `norecursedirs` keeps pytest from a file below the root."""
        return matches_any([path], self._ignored) or self._shuts_out_folder(path.parent)

    def deselects(self, path: Path, *names: str) -> bool:
        if not self._deselected or not path.is_relative_to(self.root):
            return False
        node_id = "::".join([path.relative_to(self.root).as_posix(), *names])
        return node_id.startswith(self._deselected)

    def _places(self, path: Path) -> Iterator[Path]:
        while path != self.root:
            yield path
            path = path.parent

    def _shuts_out_folder(self, folder: Path) -> bool:
        if folder not in self._shut_out:
            skipped = self.options.get("norecursedirs", _NOT_ENTERED.split())
            self._shut_out[folder] = (
                any(_matches_path(folder, each) for each in skipped)
                or matches_any([folder], self._ignored)
                or self._shuts_out_folder(folder.parent)
            )
        return self._shut_out[folder]

    @cached_property
    def _functions(self) -> re.Pattern[str]:
        return _prefixes_or_globs(self.options.get("python_functions", ["test"]))

    @cached_property
    def _classes(self) -> re.Pattern[str]:
        return _prefixes_or_globs(self.options.get("python_classes", ["Test"]))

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
    for name in _FILES:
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


def may_name_file(project: Project, path: Path) -> bool:
    """Rules out most files that are no tests without parsing any configuration."""
    name = path.name
    return (
        name.startswith("test_") or name.endswith("_test.py") or _may_rename(project, path.parent)
    )


@per_project
def _may_rename(project: Project, folder: Path) -> bool:
    paths = filter(project.is_file, (folder / name for name in _FILES))
    if any("python_files" in (project.text(path) or "") for path in paths):
        return True
    return folder not in (project.root, folder.parent) and _may_rename(project, folder.parent)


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
    text = project.text(path) or ""
    if_absent: dict[str, Any] | None = {} if "pytest" in path.name else None
    if "pytest" not in text:
        return if_absent
    if path.suffix == ".toml":
        table = _read_toml(text)
        for key in ("tool", "pytest") if path.stem == "pyproject" else ("pytest",):
            if not isinstance(table := table.get(key), dict):
                return if_absent
        legacy = table.get("ini_options")
        return legacy if isinstance(legacy, dict) else dict(table)
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
        return dict(parser["tool:pytest" if path.suffix == ".cfg" else "pytest"])
    except (configparser.Error, KeyError):
        return if_absent


def _read_toml(text: str) -> Any:
    try:
        return parse_toml(text)
    except ValueError:
        return {}


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    import shlex

    try:
        return shlex.split(str(value))
    except ValueError:
        return str(value).split()


def _prefixes_or_globs(patterns: Sequence[str]) -> re.Pattern[str]:
    choices = (form(each) for each in patterns for form in (re.escape, translate))
    return re.compile("|".join(choices) or "(?!)")


def _matches_path(path: Path, pattern: str) -> bool:
    if "/" in pattern:
        return fnmatchcase(path.as_posix(), f"*/{pattern}")
    return fnmatchcase(path.name, pattern)
