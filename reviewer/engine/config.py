"""Finds the project's root, and reads and checks its configuration."""

from __future__ import annotations

import keyword
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from reviewer.errors import ReviewerError, did_you_mean
from reviewer.settings import Patterns, ResolverNames, Settings
from reviewer.source import with_plain_breaks
from reviewer.toml import parse_toml
from reviewer.trees import Committed, Tree

_ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg")
_KEYS = (
    "select",
    "extend-select",
    "ignore",
    "exclude",
    "per-path-ignores",
    "converters",
    "not-converters",
    "line-length",
    "resolver",
)
_RESOLVER_KEYS = ("infer", "variants", "helper", "helper-file")


def find_root(paths: Sequence[Path], tree: Tree, cwd: Path | None = None) -> Path:
    """The folder whose configuration rules a run over `paths` that starts in `cwd`."""
    cwd = cwd or Path.cwd()
    start = cwd
    if not all(path.is_relative_to(cwd) for path in paths):
        start = _common_folder(paths)
    root = _marked_folder(start, tree)
    if root is None and paths:
        root = _marked_folder(_common_folder(paths), tree)
    if root is None:
        folders = (start, *start.parents)
        packaged = (f for f in folders if any(tree.is_file(f / name) for name in _ROOT_MARKERS))
        root = next(packaged, start)
        while tree.is_file(root / "__init__.py") and root != root.parent:
            root = root.parent
    return root


def load_settings(root: Path, tree: Tree) -> Settings:
    table = _own_table(root, tree) or _Table({}, root / "reviewer.toml")
    table.allow_only(_KEYS)
    ignores = table.table("per-path-ignores")
    return Settings(
        root=root,
        select=table.strings("select") if "select" in table.values else None,
        extend_select=table.strings("extend-select"),
        ignore=table.strings("ignore"),
        exclude=table.patterns("exclude", table.strings("exclude")),
        per_path_ignores={
            ignores.patterns(key, (key,)): ignores.strings(key) for key in ignores.values
        },
        converters=table.patterns("converters", table.strings("converters")),
        not_converters=table.patterns("not-converters", table.strings("not-converters")),
        line_length=_line_length(table, root, tree),
        resolver=_resolver_names(table.table("resolver")),
        origin=table.file,
    )


class _Table:
    """A TOML table whose getters name the file and the key when a value is wrong."""

    def __init__(self, values: dict[str, Any], file: Path, prefix: str = "") -> None:
        self.values = values
        self.file = file
        self._prefix = prefix

    def error(self, key: str, problem: str) -> ReviewerError:
        return ReviewerError(f"{self.file}: `{self._prefix}{key}` {problem}")

    def allow_only(self, keys: Iterable[str]) -> None:
        for key in self.values:
            if key not in keys:
                raise self.error(key, f"is not a setting; {did_you_mean(key, keys)}")

    def table(self, key: str) -> _Table:
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self.error(key, f"must be a table, not {value!r}")
        return _Table(value, self.file, f"{self._prefix}{key}.")

    def strings(self, key: str, default: Sequence[str] = ()) -> tuple[str, ...]:
        value = self.values.get(key, list(default))
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise self.error(key, f"must be a list of strings, not {value!r}")
        return tuple(value)

    def patterns(self, key: str, lines: tuple[str, ...]) -> Patterns:
        patterns = Patterns(lines)
        try:
            patterns.match("probe")
        except (ValueError, re.error) as error:
            raise self.error(key, f"holds a bad pattern: {error}") from None
        return patterns

    def identifier(self, key: str, value: object) -> str:
        if not isinstance(value, str) or not value.isidentifier() or keyword.iskeyword(value):
            raise self.error(key, f"must name a Python function, not {value!r}")
        return value


def _common_folder(paths: Sequence[Path]) -> Path:
    common = Path(os.path.commonpath(paths))
    return common if os.path.isdir(common) else common.parent  # noqa: PTH112 - never raises


def _marked_folder(start: Path, tree: Tree) -> Path | None:
    for folder in (start, *start.parents):
        if os.path.lexists(folder / ".git") or _own_table(folder, tree):
            return folder
    return None


def _own_table(folder: Path, tree: Tree) -> _Table | None:
    file = folder / "reviewer.toml"
    # To pass over a broken link would be to lose `exclude`, and let `fix` edit those files.
    if tree.is_file(file) or (not isinstance(tree, Committed) and os.path.lexists(file)):
        return _parse(_read(file, tree), file)
    if tree.is_file(file := folder / "pyproject.toml"):
        data = _read(file, tree)
        # A broken file that never names this tool is no error. UTF-16 adds the NULs.
        if b"reviewer" in data.replace(b"\0", b""):
            tools = _parse(data, file).table("tool")
            return tools.table("reviewer") if "reviewer" in tools.values else None
    return None


def _read(file: Path, tree: Tree) -> bytes:
    try:
        return tree.read(file)
    except OSError as error:
        raise ReviewerError(f"{file} cannot be read: {error.strerror}") from None


def _parse(data: bytes, file: Path) -> _Table:
    try:
        text = with_plain_breaks(data.decode("utf-8-sig"))
        return _Table(parse_toml(text), file)
    except UnicodeDecodeError:
        raise ReviewerError(f"{file} is not saved as UTF-8, which TOML requires") from None
    except ValueError as problem:
        raise ReviewerError(f"{file} {problem}") from None


def _line_length(table: _Table, root: Path, tree: Tree) -> int:
    value = table.values.get("line-length")
    if value is None:
        return _formatter_line_length(root, tree) or Settings.line_length
    if type(value) is not int or value < 40:
        raise table.error("line-length", f"must be a whole number of 40 or more, not {value!r}")
    return value


def _formatter_line_length(root: Path, tree: Tree) -> int | None:
    """The line length in ruff's or black's settings. Errors in their files are ignored."""
    for name in ("ruff.toml", ".ruff.toml", "pyproject.toml"):
        try:
            table = _parse(_read(root / name, tree), root / name)
            tools = table.table("tool")
            for each in (table, tools.table("ruff"), tools.table("black")):
                if type(length := each.values.get("line-length")) is int:
                    return length
            if name != "pyproject.toml" or {"ruff", "black"} & tools.values.keys():
                return 88  # The default of ruff and of black.
        except ReviewerError:
            continue
    return None


def _resolver_names(table: _Table) -> ResolverNames:
    table.allow_only(_RESOLVER_KEYS)
    usual = ResolverNames()
    file = table.values.get("helper-file")
    if file is not None and not (isinstance(file, str) and file.endswith(".py")):
        raise table.error("helper-file", f"must be the path of a .py file, not {file!r}")
    return ResolverNames(
        infer=table.identifier("infer", table.values.get("infer", usual.infer)),
        variants=tuple(
            table.identifier("variants", name) for name in table.strings("variants", usual.variants)
        ),
        helper=table.identifier("helper", table.values.get("helper", usual.helper)),
        helper_file=file,
    )
