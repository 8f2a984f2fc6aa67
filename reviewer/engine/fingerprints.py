"""Identifies a finding in a way that survives moves, reformatting and new Python versions.

Fingerprints are stored in saved reports and posted comments, so the algorithm must not change.
"""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Iterator

from reviewer.analysis.module import Module
from reviewer.analysis.syntax import Definition, past_ifs
from reviewer.findings import Finding

_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment"})


def fingerprint(rule: str, finding: Finding, module: Module) -> str:
    ancestors = past_ifs(module.syntax, finding.node)
    enclosing = [each.name for each in ancestors if isinstance(each, Definition)]
    identity = finding.identity or finding.node
    if finding.identity is None and isinstance(identity, Definition):
        identity = identity.name
    return digest(rule, ".".join(reversed(enclosing)), *_tokens(identity))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:16]


def _tokens(root: ast.AST | str) -> Iterator[str]:
    """Like ast.dump, but without the empty fields that differ between versions of Python."""
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, ast.Constant):
            yield hex(item.value) if type(item.value) is int else ascii(item.value)
        elif isinstance(item, ast.AST):
            yield type(item).__name__
            pending.append(")")
            for field, value in reversed(list(ast.iter_fields(item))):
                if field not in _IGNORED_FIELDS and value not in (None, []):
                    pending += [value, field]
        elif isinstance(item, list):
            pending += reversed(item)
        else:
            yield str(item)
