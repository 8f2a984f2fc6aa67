"""Parses TOML that anyone may have written."""

from __future__ import annotations

import re
import sys
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MAX_KEY_PARTS = 100


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, whose message is the rest of a sentence about the file."""
    try:
        if not any(map(_has_deep_key, text.split("\n"))):
            return tomllib.loads(text)
    except RecursionError:
        pass
    except ValueError as error:  # A very long number raises no TOMLDecodeError.
        raise ValueError(f"is not valid TOML: {error}") from None
    raise ValueError("is nested too deeply")


def _has_deep_key(line: str) -> bool:
    """tomllib's time and memory grow with the square of a key's parts."""
    if line.count(".") < _MAX_KEY_PARTS:
        return False
    bare = re.sub(r""""(?:[^"\\]|\\.)*"?|'[^']*'?|#.*""", "", line)
    return any(key.count(".") >= _MAX_KEY_PARTS for key in re.split("[=,]", bare))
