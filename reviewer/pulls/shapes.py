"""The JSON structure that the bot expects of each answer. Any other is not from GitHub's API."""

from __future__ import annotations

import re
from typing import Any

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REPOSITORY = {"full_name": str}
_POSTED = {"id": int, "user": (None, {"login": str}), "body": (None, str)}

WRITTEN = {"id": int}
REFUSAL = {"message": str}
PULL = {
    "number": int,
    "state": str,
    "head": {"sha": _HASH, "repo": (None, _REPOSITORY)},
    "base": {"ref": str, "repo": _REPOSITORY},
}
BRANCH = {"commit": {"sha": _HASH}}
COMPARISON = {"merge_base_commit": {"sha": _HASH}}
FILE = {"filename": str, "patch": (None, str)}
COMMENT = _POSTED
REVIEW = {**_POSTED, "state": str}
INLINE_COMMENT = {
    **_POSTED,
    "node_id": str,
    "path": str,
    "original_commit_id": (None, str),
    **dict.fromkeys(["line", "start_line", "original_line", "in_reply_to_id"], (None, int)),
}
VIEWER = {"viewer": {"login": str}}
GRAPHQL_ERRORS = {"errors": [{"message": str}]}


def fits(value: Any, shape: object) -> bool:
    """Whether `value` has this shape. A tuple lists alternatives, and a missing key is None."""
    match shape:
        case tuple():
            return any(fits(value, each) for each in shape)
        case dict():
            return isinstance(value, dict) and all(fits(value.get(k), shape[k]) for k in shape)
        case [item]:
            return isinstance(value, list) and all(fits(each, item) for each in value)
        case re.Pattern():
            return isinstance(value, str) and shape.fullmatch(value) is not None
        case type():
            return isinstance(value, shape)
    return value is shape
