"""Tells whether a version of a file parses, and finds the last ones of a broken file that did."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from reviewer.errors import UnreadableSourceError
from reviewer.git import GitError, Repository
from reviewer.source import Source
from reviewer.trees import MAX_FILE_BYTES, Tree

# A file that has been broken through this many edits is taken never to have parsed.
_MAX_VERSIONS = 20


def last_parsed(repository: Repository, commit: str, path: Path) -> list[bytes]:
    """One version for each side of a merge that broke it. A shallow clone may have none."""
    found: dict[str, bytes] = {}
    broken = [(commit, path)]
    with suppress(GitError):  # A partial clone may lack the old versions.
        for version in broken:  # The list grows as the search goes back.
            for earlier in repository.previous_versions(*version):
                if earlier.path.suffix != path.suffix:  # A template was not Python.
                    continue
                if _blob_parses(repository, earlier.blob, path):
                    found[earlier.blob] = repository.read_blob(earlier.blob)
                elif len(broken) < _MAX_VERSIONS:
                    broken.append((earlier.commit, earlier.path))
    return list(found.values())


def is_broken(tree: Tree, path: Path) -> bool:
    """Whether the file is there, and does not parse."""
    return tree.is_file(path) and not _parses(path, partial(tree.read, path))


def mends_a_file(repository: Repository, base: str, head: str) -> bool:
    """Whether a Python file parses only in its new version."""
    return any(
        not _blob_parses(repository, old, path) and _blob_parses(repository, new, path)
        for path, (old, new) in repository.changed_files(base, head).items()
        if old and path.suffix == ".py"
    )


def _blob_parses(repository: Repository, blob: str, path: Path) -> bool:
    return _parses(path, partial(repository.read_blob, blob, MAX_FILE_BYTES))


def _parses(path: Path, read: Callable[[], bytes]) -> bool:
    try:
        Source(path, read()).parse()
    except (UnreadableSourceError, OSError, OverflowError):
        return False
    return True
