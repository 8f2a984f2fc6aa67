"""The configuration, once it has been read and checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    """Patterns in .gitignore's syntax, relative to the project's root."""

    lines: tuple[str, ...] = ()

    def match(self, relative_path: str) -> bool:
        return bool(self.lines) and _spec(self.lines).match_file(relative_path)


@cache
def _spec(lines: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)


class ResolverNames(NamedTuple):
    """What the project calls the functions that evaluate a graph value at import time."""

    infer: str = "infer_value"
    variants: tuple[str, ...] = ("infer_value_simulated",)
    helper: str = "try_infer_value"
    helper_file: str | None = None


_NO_PATTERNS = Patterns()
_TVM_NAMES = ResolverNames()


@dataclass(frozen=True)
class Settings:
    root: Path
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: Patterns = _NO_PATTERNS
    per_path_ignores: Mapping[Patterns, tuple[str, ...]] = field(default_factory=dict)
    converters: Patterns = _NO_PATTERNS
    not_converters: Patterns = _NO_PATTERNS
    line_length: int = 100
    resolver: ResolverNames = _TVM_NAMES
    origin: Path | None = None

    def matches(self, patterns: Patterns, path: Path, *, is_folder: bool = False) -> bool:
        if not patterns.lines or not path.is_relative_to(self.root):
            return False
        return patterns.match(path.relative_to(self.root).as_posix() + ("/" if is_folder else ""))

    def excludes(self, path: Path, *, is_folder: bool = False) -> bool:
        return self.matches(self.exclude, path, is_folder=is_folder)

    def rules_ignored_at(self, path: Path) -> set[str]:
        return {
            rule
            for patterns, rules in self.per_path_ignores.items()
            if self.matches(patterns, path)
            for rule in rules
        }
