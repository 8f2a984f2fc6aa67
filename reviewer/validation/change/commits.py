"""Which commits a validation of the working tree compares."""

from __future__ import annotations

from pathlib import Path

from reviewer.git import Repository
from reviewer.trees import DiskTree
from reviewer.validation.change.frontends import find_frontends, is_left_out
from reviewer.validation.report import ComparedCommits


def compared_commits(base: str, frontend: Path | None) -> ComparedCommits:
    """Only an edit in a frontend counts as uncommitted, as nothing else is taken from the tree."""
    repository = Repository.around(Path.cwd())
    base, head = repository.commit(base), repository.commit("HEAD")
    # In a shallow clone, only the commit's own text is sure to name its parents.
    header = repository.run("cat-file", "commit", head).partition(b"\n\n")[0].split(b"\n")
    parents = [line.split()[1].decode() for line in header if line.startswith(b"parent ")]
    folders = find_frontends(repository.root, DiskTree(), frontend)
    is_dirty = any(
        not any(map(is_left_out, path.relative_to(folder).parts))
        for path in repository.changed_paths(head)
        for folder in folders
        if path.is_relative_to(folder)
    )
    return ComparedCommits(base, head, parents, is_dirty)
