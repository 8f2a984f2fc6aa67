"""A folder of frontends in a checkout, and its respelled versions."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

from reviewer.engine.config import find_root, load_settings
from reviewer.errors import ReviewerError
from reviewer.source import Source
from reviewer.trees import DiskTree

from .library import Library
from .respelled import Respelled, respell

_HERE = Path(__file__).parent
# Rewriting costs more than checking, and does not change when a rule does.
_CACHE = _HERE / "__pycache__" / "respelled"


class Frontends:
    def __init__(self, folder: Path) -> None:
        self.tree = DiskTree()
        self.settings = load_settings(find_root([folder], self.tree), self.tree)
        # `nn` is a library for writing models, and converts nothing.
        found = self.tree.python_files(folder)
        self._paths = sorted(each for each in found if not each.is_relative_to(folder / "nn"))
        if not self._paths:
            raise ReviewerError(f"there is no Python file below {folder}")
        self._library = Library(self.settings.root, self.tree, self._paths)
        self._version = _version([*_HERE.rglob("*.py"), *self.tree.python_files(_package(folder))])

    def respelled(self, rewrites: Sequence[str], seed: int) -> dict[Path, Respelled]:
        key = repr((self._version, self._paths, rewrites, seed))
        saved = _CACHE / hashlib.sha256(key.encode()).hexdigest()
        if not saved.exists():
            files = {path: self._respell(path, rewrites, seed) for path in self._paths}
            _CACHE.mkdir(parents=True, exist_ok=True)
            partial = saved.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(files))
            partial.replace(saved)
        loaded: dict[Path, Respelled] = pickle.loads(saved.read_bytes())
        return loaded

    def copy_of(self, path: Path, top: Path) -> Path:
        return top / path.relative_to(self.settings.root.parent)

    def _respell(self, path: Path, rewrites: Sequence[str], seed: int) -> Respelled:
        text = Source(path, self.tree.read(path)).text
        return respell(path, text, rewrites, seed, self._library)


def _package(folder: Path) -> Path:
    """The outermost package around `folder`, from which the operators' parameters are read."""
    return _package(folder.parent) if (folder.parent / "__init__.py").exists() else folder


def _version(files: list[Path]) -> str:
    stamps = sorted((str(each), each.stat().st_mtime_ns) for each in files)
    return hashlib.sha256(repr((sys.version, stamps)).encode()).hexdigest()
