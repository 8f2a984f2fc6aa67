"""Which commits a validation of the working tree compares."""

from __future__ import annotations

from pathlib import Path

from reviewer.git import GitError, Repository
from reviewer.trees import DiskTree
from reviewer.validation.change.frontends import find_frontends, is_left_out
from reviewer.validation.report import ComparedCommits


def compared_commits(base: str, frontend: Path | None) -> ComparedCommits:
    """Only an edit in a frontend counts as uncommitted, as a build leaves other files."""
    repository = Repository.around(Path.cwd())
    base, head = repository.commit(base), repository.commit("HEAD")
    folders = find_frontends(repository.root, DiskTree(), frontend)
    is_dirty = any(
        not any(map(is_left_out, path.relative_to(folder).parts))
        for path in repository.changed_paths(head)
        for folder in folders
        if path.is_relative_to(folder)
    )
    return ComparedCommits(base, head, _parents_of_head(repository), is_dirty)


def old_version(repository: Repository, base: str) -> tuple[str, str | None]:
    """The commit that `base` stands for, and a note if that needs saying.

    What a branch has gained since HEAD left it is no part of the change, and would look undone.
    """
    tip = repository.commit(base)
    name = repository.run("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", base)
    if not name.startswith((b"refs/heads/", b"refs/remotes/")):
        return tip, None
    try:
        fork = tip if tip in _parents_of_head(repository) else repository.merge_base(tip, "HEAD")
    except GitError:
        return tip, (
            f"This clone has no merge base with `{base}`, so whatever that branch has gained counts"
            " as undone by the change. If the clone is shallow, run `git fetch --unshallow`."
        )
    note = f"`{base}` has moved on, so the old version is the merge base, `{fork[:12]}`."
    return fork, None if fork == tip else note


def _parents_of_head(repository: Repository) -> list[str]:
    """Read from the commit object, as git hides the parents at the edge of a shallow clone."""
    header = repository.run("cat-file", "commit", "HEAD").partition(b"\n\n")[0].split(b"\n")
    return [line.split()[1].decode() for line in header if line.startswith(b"parent ")]
