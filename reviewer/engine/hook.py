"""Works out, from what git and pre-commit tell a hook, what to check and to compare it with."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewer.git import Repository
from reviewer.trees import CommitTree, RewoundTree


@dataclass(frozen=True)
class Push:
    """A range of commits: a push, or pre-commit's `--from-ref` and `--to-ref`.

    `to_remote` is true for a push. `start` is None if the push includes a root commit.
    """

    repository: Repository
    start: str | None
    head: str
    to_remote: bool

    @classmethod
    def from_environment(cls) -> Push | None:
        start, branch = os.getenv("PRE_COMMIT_FROM_REF"), os.getenv("PRE_COMMIT_LOCAL_BRANCH")
        # A post-checkout hook is given a range too.
        if not (start or branch) or "PRE_COMMIT_CHECKOUT_TYPE" in os.environ:
            return None
        repository = Repository.around(Path.cwd())
        head = repository.commit(os.getenv("PRE_COMMIT_TO_REF") or branch or "HEAD")
        return cls(repository, repository.commit(start) if start else None, head, bool(branch))

    @cached_property
    def bases(self) -> list[str]:
        """The commits whose findings are not new. With none, every finding is."""
        start = [self.start] if self.start else []
        merge_bases = self.repository.fork_points(self.head, start) if start else []
        if not self.to_remote:
            return merge_bases or start
        # Any remote counts: a branch that goes to a fork takes in upstream's commits.
        published = self.repository.fork_points(self.head, [*start, "--remotes"])
        # A forced push replaces `start`, but the remote has had its findings too.
        return published if merge_bases == start else [*published, *start]

    def unnamed_files(self) -> list[Path]:
        """The pushed Python files that pre-commit left out, as they are no regular file on disk."""
        repository = self.repository
        files = {repository.root / e for e in repository.blobs(self.head) if e.endswith(".py")}
        if self.start:
            base, *_ = repository.fork_points(self.head, [self.start]) or [self.start]
            offered = repository.changed_paths(base, self.head)
            # On a first push, `start` may be older than the commits that the remote has.
            differing = (repository.changed_paths(each, self.head) for each in self.bases)
            files = files.intersection(offered) | files.intersection(*differing)
        else:
            offered = repository.tracked()
        regular = (e for e in offered if os.path.isfile(e) and not os.path.islink(e))  # noqa: PTH113, PTH114
        return sorted(files.difference(regular))

    @cached_property
    def commit(self) -> CommitTree:
        return CommitTree(self.repository, self.head)

    @cached_property
    def tree(self) -> RewoundTree:
        """The commit's files, and from the disk those of submodules and those that git ignores."""
        return RewoundTree(self.commit, self._changed, is_checked_out=self._is_checked_out)

    def is_on_disk(self, files: Collection[Path]) -> bool:
        """Whether the commit is checked out, and these files on disk are its versions."""
        are_same = self._changed.isdisjoint(files) and all(map(os.path.isfile, files))
        return self._is_checked_out and are_same

    @cached_property
    def _changed(self) -> set[Path]:
        return set(self.repository.changed_paths(self.head))

    @cached_property
    def _is_checked_out(self) -> bool:
        return self.repository.has_commit("HEAD") and self.repository.commit("HEAD") == self.head


def commit_bases(repository: Repository, named: Sequence[Path]) -> list[str]:
    """The commits whose findings are not new in the next one. With none, every finding is."""
    if not repository.has_commit("HEAD"):
        return []
    # Before a pre-merge-commit hook, git has named the other parents only in the environment.
    merging = [n.removeprefix("GITHEAD_") for n in sorted(os.environ) if n.startswith("GITHEAD_")]
    parents = [repository.commit("HEAD"), *(repository.merge_heads() or merging)]
    if "GIT_INDEX_FILE" in os.environ:  # Git is making a commit.
        return parents
    # pre-commit does not say that it was given --all-files, but then it names files that are not
    # staged. Compared with HEAD, those would always pass, so such a run has no base.
    staged = {path for parent in parents for path in repository.staged_paths(parent)}
    return parents if all(path in staged or os.path.isdir(path) for path in named) else []  # noqa: PTH112
