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
    """A commit's regular files, read from git's objects without a checkout."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        # By text, as thousands of Path objects would take longer to make than a small review.
        root = posixpath.join(repository.root.as_posix(), "")
        self._blobs = {root + name: id_ for name, id_ in repository.blobs(commit).items()}
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        for path in self._blobs:
            while len(path) > len(root):
                path, name = posixpath.split(path)
                if name in self._children[path]:
                    break
                self._children[path].add(name)

    def read(self, path: Path) -> bytes:
        if not self.is_file(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        try:
            return self._repository.read_blob(self._blobs[path.as_posix()], MAX_FILE_BYTES)
        except OverflowError:
            raise _too_large() from None

    def is_file(self, path: Path) -> bool:
        return path.as_posix() in self._blobs

    def children(self, folder: Path) -> list[Path]:
        return [folder / name for name in sorted(self._children.get(folder.as_posix(), ()))]

    def python_files(self, top: Path) -> list[Path]:
        files = (Path(name) for name in self._blobs if name.endswith(".py"))
        return [file for file in files if _is_searched(file, top)]


class RewoundTree:
    """The disk, with what has `changed` since a commit put back.

    What a commit cannot hold, such as a submodule's files, is then the same before and after.
    """

    def __init__(self, commit: CommitTree, changed: Iterable[Path]) -> None:
        self._commit = commit
        self._changed = {each for path in changed for each in (path, *path.parents)}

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

    def _joined(self, committed: list[Path], on_disk: list[Path]) -> list[Path]:
        return sorted(set(on_disk).difference(self._changed).union(committed))

    def _locate(self, path: Path) -> tuple[Tree, Path]:
        target = path if self._commit.is_file(path) else Path(os.path.realpath(path))
        if self._commit.is_file(target) or not self._changed.isdisjoint([path, target]):
            return self._commit, target
        return DiskTree(), path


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
