"""What git knows of the code that a baseline was made from. Without git, it knows nothing."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from reviewer.git import GitError, Repository


class BaselineHistory:
    """The files as they were when `file` was last committed. Git is run only when asked."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @cached_property
    def renames(self) -> dict[Path, Path]:
        """Today's path of each Python file that has been renamed since."""
        with suppress(GitError):
            if self._revision:
                repository, commit = self._revision
                return repository.renames(commit, "*.py")
        return {}

    def read(self, path: Path) -> bytes:
        """What the file that is now at `path` held, or nothing."""
        with suppress(GitError):
            if self._revision:
                repository, commit = self._revision
                former = next((old for old, new in self.renames.items() if new == path), path)
                return repository.read_file(commit, former)
        return b""

    @cached_property
    def _revision(self) -> tuple[Repository, str] | None:
        with suppress(GitError):
            repository = Repository.around(self._file.parent)
            return repository, repository.last_change(self._file)
        return None
