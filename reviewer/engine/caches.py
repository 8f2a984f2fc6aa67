"""What the caches share: where they live, and how their entries are named."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_dir


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()[:32]


def cache_folder() -> Path:
    folder = os.environ.get("REVIEWER_CACHE_DIR") or user_cache_dir("tvm-reviewer", appauthor=False)
    return Path(folder).absolute()
