"""Works out, from what git and pre-commit tell a hook, which commits to compare with."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from reviewer.git import Repository


def hook_bases(repository: Repository, named: Sequence[Path]) -> list[str]:
    """The commits whose findings are not new. With none, every finding is."""
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        return [repository.merge_base(start, "HEAD")]
    if not repository.has_commit("HEAD"):
        return []
    # Before a pre-merge-commit hook, git has named the other parents only in the environment.
    merging = [n.removeprefix("GITHEAD_") for n in sorted(os.environ) if n.startswith("GITHEAD_")]
    parents = [repository.commit("HEAD"), *(repository.merge_heads() or merging)]
    if "GIT_INDEX_FILE" in os.environ:  # Git is making a commit.
        return parents
    # pre-commit does not say that it was given --all-files. It shows in files that no commit is
    # about to change, and to compare those with HEAD would pass whatever they hold.
    staged = {path for parent in parents for path in repository.staged_paths(parent)}
    return parents if all(path in staged or os.path.isdir(path) for path in named) else []  # noqa: PTH112
