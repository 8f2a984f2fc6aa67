"""Reads the entry points of installed distributions.

Importing importlib.metadata, which brings email and zipfile, would take a fifth of a small check.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def entry_points(group: str) -> list[str]:
    """Each target in `group`, as `module` or `module:name`."""
    distributions: dict[str, Path] = {}
    for folder in sys.path:
        with suppress(OSError):
            for name in sorted(os.listdir(folder or ".")):  # noqa: PTH208 - thousands of names
                if name.endswith((".dist-info", ".egg-info")):
                    # As with modules, the first copy on the path hides the others.
                    project = name.rpartition(".")[0].partition("-")[0]
                    distributions.setdefault(project.lower().replace(".", "_"), Path(folder, name))
    return [target for each in distributions.values() for target in _targets(each, group)]


def _targets(distribution: Path, group: str) -> Iterator[str]:
    try:
        text = (distribution / "entry_points.txt").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return
    section = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = line.strip("[]")
        elif section == group and "=" in line and line[0] not in "#;":
            target = line.partition("=")[2].partition("[")[0]  # Extras may follow.
            yield "".join(target.split())
