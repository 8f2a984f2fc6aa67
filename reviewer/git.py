"""The few things that are asked of git."""

from __future__ import annotations

import os
import subprocess
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from reviewer.errors import ReviewerError

_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitError(ReviewerError):
    """git is missing, or refused."""


class FileChange(NamedTuple):
    """Blob ids. `old` is None for a new file, and follows a rename."""

    old: str | None
    new: str


class FileVersion(NamedTuple):
    commit: str
    path: Path
    blob: str


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Repository:
        top = cls(folder).run("rev-parse", "--show-toplevel")
        return cls(Path(os.fsdecode(top.rstrip(b"\n"))))

    def run(self, *arguments: str, environment: Mapping[str, str] | None = None) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env={**_environment(self.root), **(environment or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except FileNotFoundError:
            raise GitError("this needs git, which is not on PATH") from None
        if done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())
            raise GitError(f"git {arguments[0]} failed in {self.root}: {complaint}")
        return done.stdout

    def commit(self, revision: str) -> str:
        """The full hash of `revision`."""
        try:
            name = f"{revision}^{{commit}}"
            return self.run("rev-parse", "--verify", "--end-of-options", name).decode().strip()
        except GitError:
            raise GitError(f"`{revision}` is not a commit here{self._shallow_hint()}") from None

    def has_commit(self, revision: str) -> bool:
        try:
            return bool(self.commit(revision))
        except GitError:
            return False

    def merge_base(self, first: str, second: str) -> str:
        commits = self.commit(first), self.commit(second)
        try:
            return self.run("merge-base", *commits).decode().strip()
        except GitError:
            raise GitError(
                f"`{first}` and `{second}` have no common ancestor{self._shallow_hint()}"
            ) from None

    def fork_points(self, head: str, others: Sequence[str]) -> list[str]:
        """The newest commits that `head` shares with any of `others`, which `rev-list` reads."""
        listed = self.run("rev-list", "--boundary", head, "--not", *others, "--").decode().split()
        if not listed:
            return [head]
        shared = [each.removeprefix("-") for each in listed if each.startswith("-")]
        return self.run("merge-base", "--independent", *shared).decode().split() if shared else []

    def blobs(self, commit: str, *, of_links: bool = False) -> dict[str, str]:
        """The object id of each regular file, or else of each symbolic link, by path."""
        mode = "120" if of_links else "100"
        entries = (e.split("\t", 1) for e in self._records("ls-tree", "-r", "-z", commit))
        return {path: facts.split()[2] for facts, path in entries if facts.startswith(mode)}

    def read_blob(self, id_: str, at_most: int | None = None) -> bytes:
        """Raises OverflowError, from its size alone, if it has more bytes than `at_most`."""
        return _blob_reader(self.root, os.getpid(), threading.get_ident()).read(id_, at_most)

    def changed_paths(
        self, base: str, head: str | None = None, *, untracked: bool = True
    ) -> list[Path]:
        """Files that differ between `base` and `head`, which defaults to the working tree."""
        diff = ("diff", "--name-only", "--no-renames", "-z", base)
        names = self._records(*diff, *filter(None, [head]), "--")
        if untracked and not head:
            names += self._records("ls-files", "--others", "--exclude-standard", "-z")
        return [self.root / name for name in names]

    def staged_paths(self, base: str) -> list[Path]:
        """Files that differ between `base` and the index."""
        names = self._records("diff", "--cached", "--name-only", "--no-renames", "-z", base, "--")
        return [self.root / name for name in names]

    def tracked(self) -> list[Path]:
        return [self.root / name for name in self._records("ls-files", "-z")]

    def ignored(self) -> list[Path]:
        """The ignored files and folders. None is tracked, or holds a file that is."""
        options = "--others", "--ignored", "--exclude-standard", "--directory", "-z"
        return [self.root / name for name in self._records("ls-files", *options)]

    def ignores(self, path: Path) -> bool:
        """Whether a pattern matches `path` or a folder above it, even if it is tracked."""
        try:
            return bool(self.run("check-ignore", "--no-index", "--", str(path)))
        except GitError:  # It exits with 1 to say no.
            return False

    def not_checked_out(self) -> list[Path]:
        """The files that a sparse checkout leaves out, and the submodules that are not set up."""
        entries = (each.split("\t", 1) for each in self._records("ls-files", "-t", "--stage", "-z"))
        return [
            self.root / name
            for facts, name in entries
            if facts[0] == "S"
            or ("160000" in facts.split() and not (self.root / name / ".git").exists())
        ]

    def merge_heads(self) -> list[str]:
        """The commits that an unfinished merge is bringing in."""
        name = os.fsdecode(self.run("rev-parse", "--git-path", "MERGE_HEAD").rstrip(b"\n"))
        try:
            return (self.root / name).read_text(encoding="ascii").split()
        except FileNotFoundError:
            return []

    def changed_files(self, base: str, head: str) -> dict[Path, FileChange]:
        """The regular files at `head` that are new, edited or renamed since `base`."""
        return {path: change for _, path, change in self._changes(base, head)}

    def previous_versions(self, commit: str, path: Path) -> Iterator[FileVersion]:
        """The file in each parent of the commit that last changed it, through a rename."""
        last = self.last_change(path, commit)
        for parent in self.run("rev-parse", f"{last}^@").decode().split():
            for old_path, new_path, change in self._changes(parent, last):
                if new_path == path and change.old:
                    yield FileVersion(parent, old_path, change.old)

    def renames(self, base: str, pattern: str, head: str | None = None) -> dict[Path, Path]:
        """The path in `head`, or on disk, of each matching file that was renamed since `base`."""
        options = "--name-status", "--find-renames", "--diff-filter=R", "-z"
        records = self._records("diff", *options, base, *filter(None, [head]), "--", pattern)
        pairs = zip(records[1::3], records[2::3], strict=True)
        return {self.root / old: self.root / new for old, new in pairs}

    def last_change(self, path: Path, head: str | None = None) -> str:
        """The last commit that changed `path`. With no `head`, an uncommitted change is HEAD's."""
        only = "--", f":(literal){path}"
        status = "status", "--porcelain", "--untracked-files", "--ignored", *only
        # An editor asks at any moment, and must not hold the index's lock against the user.
        if not head and self.run(*status, environment={"GIT_OPTIONAL_LOCKS": "0"}):
            return self.commit("HEAD")
        head = head or "HEAD"
        return self.run("rev-list", "-1", head, *only).decode().strip() or self.commit(head)

    def read_file(self, commit: str, path: Path) -> bytes:
        name = Path(os.path.relpath(path, self.root)).as_posix()
        return self.run("cat-file", "blob", f"{commit}:{name}")

    def patch(self, change: FileChange) -> str:
        """The hunks that git prints by default, whatever it is configured to do here."""
        if change.old is None:
            lines = self.read_blob(change.new).removesuffix(b"\n").count(b"\n") + 1
            return f"@@ -0,0 +1,{lines} @@"
        plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--indent-heuristic")
        shape = ("--diff-algorithm=myers", "--unified=3", "--inter-hunk-context=0")
        return self.run("diff", *plain, *shape, change.old, change.new).decode(errors="replace")

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def is_partial(self) -> bool:
        option = "--type=bool", "--default=false", "remote.origin.promisor"
        return self.run("config", *option).strip() == b"true"

    def _changes(self, base: str, head: str) -> Iterator[tuple[Path, Path, FileChange]]:
        """Each with its old path and its new one."""
        records = iter(self._records("diff-tree", "-r", "-z", "--find-renames", base, head))
        for record in records:
            old_mode, new_mode, old, new, status = record.removeprefix(":").split()
            paths = [self.root / next(records) for _ in range(1 + status.startswith("R"))]
            if new_mode.startswith("100"):
                was_file = old_mode.startswith("100")
                yield paths[0], paths[-1], FileChange(old if was_file else None, new)

    def _records(self, *arguments: str) -> list[str]:
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def _shallow_hint(self) -> str:
        return "; the clone is shallow, so try `git fetch --unshallow`" if self.is_shallow() else ""


def repository_top(folder: Path) -> Path | None:
    """The nearest folder with a .git, at or above `folder`. This does not run git."""
    return next((f for f in (folder, *folder.parents) if os.path.lexists(f / ".git")), None)


def _environment(folder: Path) -> Mapping[str, str]:
    """What git tells a hook holds only at the top of that repository: not below, nor in another."""
    if repository_top(folder) is None:
        return os.environ
    return {name: value for name, value in os.environ.items() if name not in _LOCATORS}


class _BlobReader:
    """One `git cat-file` for many blobs: starting one for each would double a review's time."""

    def __init__(self, root: Path) -> None:
        command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
        self._process = subprocess.Popen(
            command, cwd=root, env=_environment(root), stdin=pipe, stdout=pipe
        )
        self._stop = weakref.finalize(self, self._close, self._process, os.getpid())

    @staticmethod
    def _close(process: subprocess.Popen[bytes], owner: int) -> None:
        if os.getpid() == owner:
            process.kill()  # A forked worker may hold its input open.
            process.communicate()

    def read(self, id_: str, at_most: int | None) -> bytes:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        requests.write(f"{id_}\n".encode())
        requests.flush()
        match answers.readline().split():
            case [_, b"blob", size] if at_most is not None and int(size) > at_most:
                self._stop()  # The unread bytes would be taken for the next answer.
                _blob_reader.cache_clear()
                raise OverflowError
            case [_, b"blob", size]:
                return answers.read(int(size) + 1)[:-1]
        raise GitError(f"git cannot read the object {id_}; the clone is incomplete or damaged")


@lru_cache(maxsize=8)
def _blob_reader(root: Path, process: int, thread: int) -> _BlobReader:
    """Each process and thread has its own, or they would read each other's answers."""
    return _BlobReader(root)
