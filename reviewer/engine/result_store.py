"""A bounded folder of cache entries. Whatever goes wrong with it, an entry is merely missing."""

from __future__ import annotations

import gzip
import os
import pickle
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

# A check of all of TVM takes about 8 MB of disk blocks.
MAX_BYTES = 128_000_000
# One for each first digit of a key. A run trims only those that it added to.
_SHARDS = 16
_BLOCK_BYTES = 4096


class Store:
    """Values by hexadecimal key. Writes are atomic, so runs may share it and may be killed.

    Large entries, such as weights, do not compress, and would not fit a shard's part of the room.
    """

    def __init__(
        self, folder: Path, max_bytes: int | None = None, *, has_large_entries: bool = False
    ) -> None:
        self._folder = folder
        self._has_large_entries = has_large_entries
        self._shard_bytes = (max_bytes or MAX_BYTES) // (1 if has_large_entries else _SHARDS)
        self._grown: set[Path] = set()

    def get(self, key: str) -> object:
        path = self._path(key)
        try:
            # gzip checks a checksum, and the key shows that the entry is in its own place.
            stored_as, value = pickle.loads(gzip.decompress(path.read_bytes()))
        except Exception:  # Damaged bytes may raise anything.
            return None
        with suppress(OSError):
            os.utime(path)
        return value if stored_as == key else None

    def put(self, key: str, value: object) -> None:
        path = self._path(key)
        # A rule pack may put something of its own, which pickle refuses, in a result.
        with suppress(OSError, pickle.PicklingError, AttributeError, TypeError):
            level = 0 if self._has_large_entries else 1
            data = gzip.compress(pickle.dumps((key, value)), compresslevel=level)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._grown.add(path.parent)
            with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(data)
            Path(draft.name).replace(path)

    def remove(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def trim(self) -> None:
        """Remove the entries that were used longest ago, and with them any abandoned drafts."""
        for shard in self._grown:
            with suppress(OSError):  # Another run is trimming too.
                room = self._shard_bytes
                files = [(each.stat(), each) for each in shard.iterdir()]
                for facts, file in sorted(files, key=lambda each: -each[0].st_mtime_ns):
                    if (room := room - max(facts.st_size, _BLOCK_BYTES)) < 0:
                        file.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / key if self._has_large_entries else self._folder / key[0] / key
