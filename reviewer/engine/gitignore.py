"""What git ignores. In a repository git says so, and elsewhere pathspec reads .gitignore."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reviewer.git import GitError, Repository, repository_top
from reviewer.trees import DiskTree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Ignores(NamedTuple):
    """`paths` is git's answer. Without one, `specs` has each folder's patterns, innermost first."""

    paths: frozenset[Path] | None = None
    specs: tuple[tuple[Path, GitIgnoreSpec], ...] = ()

    @classmethod
    def at(cls, folder: Path, root: Path) -> Ignores:
        """For a search that starts in `folder`. If that is itself ignored, nothing in it is."""
        if top := repository_top(folder):
            with suppress(GitError):
                git = Repository(top)
                is_ignored = folder != top and git.ignores(folder)
                return cls(frozenset(() if is_ignored else git.ignored()))
        ignores = cls()
        for each in reversed([folder, *folder.parents]):
            if ignores.hide(each, is_folder=True):
                return cls(frozenset())
            if each == folder or each.is_relative_to(top or root):
                ignores = ignores.inside(each)
        return ignores

    def inside(self, folder: Path) -> Ignores:
        if self.paths is not None:
            return self
        return Ignores(specs=((folder, _read(folder / ".gitignore")), *self.specs))

    def hide(self, path: Path, is_folder: bool) -> bool:
        if self.paths is not None:
            return path in self.paths
        for folder, spec in self.specs:
            name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
            if (verdict := spec.check_file(name).include) is not None:
                return verdict
        return False


def _read(file: Path) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    with suppress(OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `re` warns about valid patterns such as `[[]`.
        for line in DiskTree().read(file).decode("utf-8-sig", "surrogateescape").splitlines():
            # Git skips an invalid pattern, where pathspec would reject the whole file.
            with suppress(ValueError, re.error):
                spec += GitIgnoreSpec.from_lines([line])
    return spec
