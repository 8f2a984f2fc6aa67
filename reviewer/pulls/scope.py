"""Chooses the files and rules that the review of a change must check."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.base_revision import BaseRevision
from reviewer.engine.checker import Job
from reviewer.engine.config import find_root, load_settings
from reviewer.engine.dependents import dependents
from reviewer.engine.discovery import find_committed
from reviewer.engine.registry import choose_rules
from reviewer.engine.review import Review
from reviewer.errors import ReviewerError
from reviewer.git import Repository
from reviewer.trees import CommitTree


class Commits(NamedTuple):
    """Full hashes. `base` is the tip of the target branch, whose configuration is trusted."""

    base: str
    merge_base: str
    head: str


@dataclass(frozen=True)
class Scope:
    """The command line's choice of paths and rules."""

    paths: Sequence[str] = ()
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()

    def named(self) -> list[Path]:
        # Not resolved: the checkout may be the pull request's, and its links lead anywhere.
        return [Path(os.path.abspath(each)) for each in self.paths or ["."]]  # noqa: PTH100

    def arguments(self, root: Path) -> list[str]:
        """The arguments that choose the same paths and rules, for a command run in `root`."""
        options = {"--select": self.select, "--ignore": self.ignore}
        words = [f"{option}={','.join(rules)}" for option, rules in options.items() if rules]
        return words + [path.relative_to(root).as_posix() for path in self.named() if path != root]


def review_of(repository: Repository, commits: Commits, scope: Scope) -> Review:
    """A review of the changed files, and of those that depend on them, such as their tests."""
    base, head = CommitTree(repository, commits.base), CommitTree(repository, commits.head)
    named = scope.named()
    for path in named:
        if not any(tree.is_file(path) or tree.children(path) for tree in (base, head)):
            raise ReviewerError(f"{path} is in neither the base commit nor the head commit")
    settings = load_settings(find_root(named, base), base)
    job = Job(settings, head, choose_rules(settings, scope.select, scope.ignore), with_fixes=True)
    changed = repository.changed_paths(commits.merge_base, commits.head)
    old = CommitTree(repository, commits.merge_base)
    affected = dependents(changed, old, head, job, repository.root)
    files = [file for file in find_committed(named, head, settings) if file in affected]
    earlier = BaseRevision(repository, commits.merge_base, commits.head)
    return Review(job, files, earlier, only_new=True)
