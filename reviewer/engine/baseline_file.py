"""The baseline's file: sorted lines that each stand alone, so that git can merge them."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from reviewer.engine.matching import Copies, Identity
from reviewer.errors import ReviewerError
from reviewer.source import with_plain_breaks

# TVM's own hooks admit a .txt file, and ask for no licence header in one.
FILE_NAME = "reviewer-baseline.txt"

_VERSION = 1
_HEADER = """\
# Findings that `reviewer check` and `reviewer fix` pass over. `reviewer baseline` writes this file.
# Each line is a path, a rule, a fingerprint and the number of copies.
"""
_VERSION_LINE = re.compile(r"version ([1-9][0-9]{0,8})")
_ENTRY = re.compile(r"(\S+)\s+(\S+)\s+([0-9a-f]{16})\s+([1-9][0-9]{0,8})")
_CONFLICT_MARKER = re.compile(r"([<=>|])\1{6}")


def parse(data: bytes, file: Path) -> Copies:
    def error(number: int, problem: str) -> ReviewerError:
        return ReviewerError(f"{file}: line {number} {problem}")

    lines = [(n, line) for n, line in enumerate(map(str.strip, _lines(data)), 1) if _counts(line)]
    for number, line in lines:
        if _CONFLICT_MARKER.match(line):
            raise error(number, "is a merge conflict's marker; keep the entries of both sides")
    number, line = lines[0] if lines else (1, "")
    if not (version := _VERSION_LINE.fullmatch(line)):
        raise error(number, f"should be `version {_VERSION}`, and the file saved as UTF-8")
    if int(version[1]) > _VERSION:
        raise error(number, f"says {line}, which a later release wrote; upgrade tvm-reviewer")
    entries: defaultdict[Path, Counter[Identity]] = defaultdict(Counter)
    for number, line in lines[1:]:
        if not (entry := _ENTRY.fullmatch(line)):
            raise error(number, "is not a path, a rule, a fingerprint and a number of copies")
        if not (path := _path(entry[1], file.parent)):
            raise error(number, "does not name a file in the project")
        copies, identity = entries[path], Identity(entry[2], entry[3])
        # A merge that keeps both sides may repeat an entry, which must not excuse twice as many.
        copies[identity] = max(copies[identity], int(entry[4]))
    return dict(entries)


def render(entries: Copies, file: Path, old: bytes | None) -> bytes:
    """The comments at the top of the `old` file are kept, since they may be a licence."""
    header = _HEADER
    if old is not None:
        lines = _lines(old)
        version = next(index for index, line in enumerate(lines) if _counts(line.strip()))
        header = "".join(f"{line}\n" for line in lines[:version])
    names = {quote(os.fsencode(path.relative_to(file.parent).as_posix())): path for path in entries}
    blocks = [f"{header}version {_VERSION}\n"]
    for name, path in sorted(names.items()):
        rows = sorted(entries[path].items())
        blocks.append("".join(f"{name} {rule} {id_} {copies}\n" for (rule, id_), copies in rows))
    # Git sees a conflict in edits to adjacent lines, so a blank line parts one file from the next.
    return "\n".join(filter(None, blocks)).encode(errors="surrogateescape")


def _lines(data: bytes) -> list[str]:
    return with_plain_breaks(data.decode("utf-8-sig", errors="surrogateescape")).split("\n")


def _counts(line: str) -> bool:
    return bool(line) and not line.startswith("#")


def _path(quoted: str, root: Path) -> Path | None:
    name = os.fsdecode(unquote_to_bytes(quoted.encode(errors="surrogateescape")))
    is_inside = "\0" not in name and not {"", ".", ".."} & set(name.split("/"))
    return root / name if is_inside else None
