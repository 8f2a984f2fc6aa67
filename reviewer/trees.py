"""Where files come from: the disk, a commit, or fixes that are not written yet."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

from reviewer.git import Repository

# Over ten times TVM's largest file. Checking one takes up to 120 times its size in memory.
MAX_FILE_BYTES = 6_000_000
INSTALL_FOLDERS = frozenset({"site-packages", "dist-packages"})
_FOREIGN_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
# Linux's limits on the links in one path, and on the length of a link's target.
_MAX_LINKS, _MAX_TARGET_BYTES = 40, 4096
# Listing stops sooner: two links to their parent folder double the paths at each level.
_MAX_LINKS_TO_LIST = 4


class Tree(Protocol):
    """Files by absolute path."""

    def read(self, path: Path) -> bytes:
        """The file's bytes. Raises OSError, as for one with more than MAX_FILE_BYTES."""

    def is_file(self, path: Path) -> bool: ...

    def children(self, folder: Path) -> list[Path]:
        """The files and folders directly in `folder`, sorted; none if it is missing."""

    def python_files(self, top: Path) -> list[Path]:
        """Python files at any depth, except in hidden folders and installed packages."""


class DiskTree:
    def read(self, path: Path) -> bytes:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):  # Reading a pipe would wait for ever.
            raise OSError(errno.EINVAL, "Not a regular file")
        if facts.st_size > MAX_FILE_BYTES:
            raise _too_large()
        return path.read_bytes()

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises in an unreadable folder

    def children(self, folder: Path) -> list[Path]:
        try:
            return sorted(folder.iterdir())
        except OSError:
            return []

    def python_files(self, top: Path) -> list[Path]:
        files = []
        for folder, inner, names in os.walk(top):
            inner[:] = (n for n in inner if n[0] != "." and not is_foreign(Path(folder, n)))
            files += [Path(folder, name) for name in names if name.endswith(".py")]
        return files


class CommitTree:
    """A commit's files, read from git's objects without a checkout.

    A symbolic link is followed within the commit. One that leaves it leads to nothing.
    """

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        # By text, as thousands of Path objects would take longer to make than a small review.
        self._root = repository.root.as_posix()
        self._prefix = root = posixpath.join(self._root, "")
        self._blobs = {root + name: id_ for name, id_ in repository.blobs(commit).items()}
        links = repository.blobs(commit, of_links=True)
        self._links = {root + name: id_ for name, id_ in links.items()}
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        for path in (*self._blobs, *self._links):
            while len(path) > len(root):
                path, name = posixpath.split(path)
                if name in self._children[path]:
                    break
                self._children[path].add(name)

    def read(self, path: Path) -> bytes:
        if not (blob := self._blobs.get(self._follow(path.as_posix()))):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        try:
            return self._repository.read_blob(blob, MAX_FILE_BYTES)
        except OverflowError:
            raise _too_large() from None

    def is_file(self, path: Path) -> bool:
        return self._follow(path.as_posix()) in self._blobs

    def children(self, folder: Path) -> list[Path]:
        names = self._children.get(self._follow(folder.as_posix(), _MAX_LINKS_TO_LIST), ())
        return [folder / name for name in sorted(names)]

    def python_files(self, top: Path) -> list[Path]:
        files = (Path(name) for name in (*self._blobs, *self._links) if name.endswith(".py"))
        return [file for file in files if _is_searched(file, top) and self.is_file(file)]

    def resolve(self, path: Path) -> Path:
        """The file or folder that `path` leads to, or `path` itself if there is none."""
        return Path(self._follow(path.as_posix()) or path)

    def links(self) -> dict[Path, Path]:
        """Each link that leads to a file or a folder, and where."""
        return {Path(link): Path(end) for link in self._links if (end := self._follow(link))}

    def _follow(self, path: str, links_left: int = _MAX_LINKS) -> str:
        """The same file or folder by a path without links, or "" if there is none."""
        if path in self._blobs or path in self._children:
            return path
        if not (self._links and path.startswith(self._prefix)):
            return ""
        here, pending = self._root, path.removeprefix(self._prefix).split("/")
        while pending:
            name = pending.pop(0)
            if here not in self._children or (name == ".." and here == self._root):
                return ""
            if name == "..":
                here = posixpath.dirname(here)
            elif blob := self._links.get(posixpath.join(here, name)):
                if not (links_left and (target := self._relative_target(blob))):
                    return ""
                pending, links_left = target.split("/") + pending, links_left - 1
            elif name not in ("", "."):
                here = posixpath.join(here, name)
        return here if here in self._blobs or here in self._children else ""

    def _relative_target(self, blob: str) -> str | None:
        try:
            target = self._repository.read_blob(blob, _MAX_TARGET_BYTES)
        except OverflowError:
            return None
        return None if target.startswith(b"/") else target.decode(errors="surrogateescape")


class RewoundTree:
    """The disk, with what has `changed` since a commit put back.

    What a commit cannot hold, such as a submodule's files, is then the same before and after.
    A commit that `is_checked_out` is read from the disk, whose line endings `fix` must keep.
    """

    def __init__(
        self, commit: CommitTree, changed: Iterable[Path], *, is_checked_out: bool = False
    ) -> None:
        self._commit = commit
        self._is_checked_out = is_checked_out
        self._changed = set(changed)
        self._changed_links = set(filter(os.path.islink, self._changed))
        self._changed.update([folder for path in self._changed for folder in path.parents])

    def read(self, path: Path) -> bytes:
        tree, path = self._locate(path)
        return tree.read(path)

    def is_file(self, path: Path) -> bool:
        tree, path = self._locate(path)
        return tree.is_file(path)

    def children(self, folder: Path) -> list[Path]:
        return self._joined(self._commit.children(folder), DiskTree().children(folder))

    def python_files(self, top: Path) -> list[Path]:
        return self._joined(self._commit.python_files(top), DiskTree().python_files(top))

    def resolve(self, path: Path) -> Path:
        return self._commit.resolve(path)

    def _joined(self, committed: list[Path], on_disk: list[Path]) -> list[Path]:
        others = set(on_disk).difference(committed)
        return sorted([*committed, *(e for e in others if not self._has_changed(e))])

    def _locate(self, path: Path) -> tuple[Tree, Path]:
        if self._commit.is_file(path):
            target = self.resolve(path)
            is_same = self._is_checked_out and target not in self._changed
            return DiskTree() if is_same and DiskTree().is_file(target) else self._commit, target
        if self._has_changed(path):
            return self._commit, path
        # A link that the commit cannot follow, such as an absolute one, may lead back into it.
        target = Path(os.path.realpath(path))
        if self._commit.is_file(target) or target in self._changed:
            return self._commit, target
        return DiskTree(), path

    def _has_changed(self, path: Path) -> bool:
        return (
            path in self._changed
            or self._commit.resolve(path.parent) / path.name in self._changed
            or not self._changed_links.isdisjoint(path.parents)
        )


Committed = CommitTree | RewoundTree


class OverlayTree:
    """Another tree, with some files replaced or added in memory."""

    def __init__(self, below: Tree, files: Mapping[Path, bytes]) -> None:
        self._below = below
        self._files = files

    def read(self, path: Path) -> bytes:
        return self._files[path] if path in self._files else self._below.read(path)

    def is_file(self, path: Path) -> bool:
        return path in self._files or self._below.is_file(path)

    def children(self, folder: Path) -> list[Path]:
        added = (path for path in self._files if path.parent == folder)
        return sorted({*self._below.children(folder), *added})

    def python_files(self, top: Path) -> list[Path]:
        added = (file for file in self._files if _is_searched(file, top))
        return sorted({*self._below.python_files(top), *added})


def real_path(tree: Tree, path: Path) -> Path:
    """`path` with the links resolved that `tree` has."""
    return tree.resolve(path) if isinstance(tree, Committed) else Path(os.path.realpath(path))


def is_foreign(folder: Path) -> bool:
    """Whether `folder` holds an environment, installed packages or bytecode."""
    markers = (folder / name for name in _ENVIRONMENT_MARKERS)
    return folder.name in _FOREIGN_FOLDERS or any(map(os.path.lexists, markers))


def _is_searched(file: Path, top: Path) -> bool:
    """Whether `python_files(top)` would include `file`, judging by the path alone."""
    depth = len(top.parts)
    return (
        file.suffix == ".py"
        and file.parts[:depth] == top.parts
        and not any(n.startswith(".") or n in _FOREIGN_FOLDERS for n in file.parts[depth:])
    )


def _too_large() -> OSError:
    return OSError(errno.EFBIG, f"Larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
