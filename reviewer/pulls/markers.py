"""The hidden first line by which the bot knows its comments.

Markers live on in posted comments, so every form that was ever written must stay readable. Only
the first line counts, as the rest of a body quotes the pull request.
"""

from __future__ import annotations

import re

from reviewer.findings import Diagnostic

REVIEW = "<!-- tvm-reviewer:1 review -->"
SUMMARY = "<!-- tvm-reviewer:1 summary -->"
_FINDING = re.compile(r"<!-- tvm-reviewer:1 finding ([a-z0-9-]+) ([0-9a-f]+) -->")


def of_finding(diagnostic: Diagnostic) -> str:
    return f"<!-- tvm-reviewer:1 finding {diagnostic.rule} {diagnostic.fingerprint} -->"


def read_finding(body: str) -> tuple[str, str] | None:
    """The rule and the fingerprint that a comment is about."""
    match = _FINDING.match(body)
    return (match[1], match[2]) if match else None
