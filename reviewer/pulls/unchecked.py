"""Tells a file that a change breaks or mends from one that is broken before and after it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from reviewer.engine.last_parsed import blob_parses
from reviewer.git import FileChange, Repository


def already_broken(
    repository: Repository, merge_base: str, changes: Mapping[Path, FileChange]
) -> set[Path]:
    """The files that parse in neither version. One on which a rule crashed is not among them."""
    if not changes:
        return set()
    # A template that is renamed to `.py` was not broken before.
    python = {blob for name, blob in repository.blobs(merge_base).items() if name.endswith(".py")}
    return {
        path
        for path, each in changes.items()
        if each.old in python
        and not any(blob_parses(repository, blob, path) for blob in (each.old, each.new))
    }


def mends_a_file(repository: Repository, merge_base: str, head: str) -> bool:
    """Whether a Python file parses only in its new version."""
    return any(
        not blob_parses(repository, old, path) and blob_parses(repository, new, path)
        for path, (old, new) in repository.changed_files(merge_base, head).items()
        if old and path.suffix == ".py"
    )
