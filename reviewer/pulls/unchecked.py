"""Tells a file that a change breaks from one that could not be checked before it either."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from reviewer.errors import UnreadableSourceError
from reviewer.git import FileChange, Repository
from reviewer.source import Source
from reviewer.trees import MAX_FILE_BYTES


def already_broken(
    repository: Repository, merge_base: str, changes: Mapping[Path, FileChange]
) -> set[Path]:
    """The files that parse in neither version. One on which a rule crashed is not among them."""
    if not changes:
        return set()
    # A template that is renamed to `.py` was not broken before.
    python = {blob for name, blob in repository.blobs(merge_base).items() if name.endswith(".py")}

    def parses(path: Path, blob: str) -> bool:
        try:
            Source(path, repository.read_blob(blob, MAX_FILE_BYTES)).parse()
        except (UnreadableSourceError, OverflowError):
            return False
        return True

    return {
        path
        for path, each in changes.items()
        if each.old in python and not (parses(path, each.old) or parses(path, each.new))
    }
