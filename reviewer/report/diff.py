"""Changes as a patch that `git apply` accepts."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator

from reviewer.fixing.writer import Change
from reviewer.report.wording import relative

_NEEDS_QUOTING = re.compile(rb'["\\\x00-\x1f]')


def render(changes: Iterable[Change]) -> bytes:
    """Bytes, since the files may be in any encoding. git will not patch through a link."""
    return b"".join(
        line for change in changes for line in diff_lines(change, relative(change.path.resolve()))
    )


def diff_lines(change: Change, name: str) -> Iterator[bytes]:
    old_name = b"/dev/null" if change.old is None else _header(f"a/{name}")
    new_name = _header(f"b/{name}")
    old, new = (io.BytesIO(data).readlines() for data in (change.old or b"", change.new))
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _header(name: str) -> bytes:
    """`name` as git writes it."""
    escaped, escapes = _NEEDS_QUOTING.subn(lambda odd: b"\\%03o" % ord(odd[0]), os.fsencode(name))
    quoted = b'"%b"' % escaped if escapes else escaped
    return quoted + b"\t" if " " in name else quoted
