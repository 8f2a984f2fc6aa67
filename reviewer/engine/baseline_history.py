"""What git knows of the code that a baseline was made from. Without git, it knows nothing."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from reviewer.git import GitError, Repository


class BaselineHistory:
    """The files as they were when `file` was last committed. Git is run only when asked.

    `head` is the commit under review, if that is not the working tree.
    """

    def __init__(self, file: Path, head: str | None = None) -> None:
        self._file = file
        self._head = head

    @cached_property
    def renames(self) -> dict[Path, Path]:
        """Today's path of each Python file that has been renamed since."""
        try:
            return self._repository.renames(self._commit, "*.py", self._head)
        except GitError:
            return {}

    def not_checked_out(self) -> list[Path]:
        """Files and folders that are missing here, but are still part of the project."""
        try:
            return self._repository.not_checked_out()
        except GitError:
            return []

    def read(self, path: Path) -> bytes:
        """What the file that is now at `path` held, or nothing."""
        try:
            return self._repository.read_file(self._commit, path)
        except GitError:
            former = next((old for old, new in self.renames.items() if new == path), None)
            return self.read(former) if former else b""

    @cached_property
    def _repository(self) -> Repository:
        return Repository.around(Path.cwd() if self._head else self._file.parent)

    @cached_property
    def _commit(self) -> str:
        return self._repository.last_change(self._file, self._head)
