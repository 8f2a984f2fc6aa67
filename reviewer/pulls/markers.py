"""The hidden first line by which the bot knows its comments.

Markers live on in posted comments, so every form that was ever written must stay readable. Only
the first line counts, as the rest of a body quotes the pull request.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from reviewer.findings import Diagnostic

if TYPE_CHECKING:
    from reviewer.validation.report import CaseFailure

REVIEW = "<!-- tvm-reviewer:1 review -->"
SUMMARY = "<!-- tvm-reviewer:1 summary -->"
_FINDING = re.compile(r"<!-- tvm-reviewer:1 finding ([a-z0-9-]+) ([0-9a-f]+) -->")
# Regressions have their own marker, so that no release of the bot takes one for a finding.
_REGRESSION = re.compile(r"<!-- tvm-reviewer:1 regression((?: [0-9a-f]+:[0-9a-f]+)+) -->")
MAX_FAILURES = 100


class Subject(NamedTuple):
    """What an inline comment is about: a rule's finding, or with no `rule`, failures of probes."""

    rule: str | None
    fingerprints: frozenset[str]
    probes: frozenset[str] = frozenset()


def of_finding(diagnostic: Diagnostic) -> str:
    return f"<!-- tvm-reviewer:1 finding {diagnostic.rule} {diagnostic.fingerprint} -->"


def of_regression(failures: Sequence[CaseFailure]) -> str:
    names = (
        f"{probe(_compared_as(each), each.route)}:{fingerprint(each)}"
        for each in failures[:MAX_FAILURES]
    )
    return f"<!-- tvm-reviewer:1 regression {' '.join(names)} -->"


def _compared_as(failure: CaseFailure) -> str:
    """The model, test file or operator that a run must compare to show that `failure` is gone."""
    if failure.test and not failure.reproducer:
        return failure.test.partition("::")[0]
    return next(iter(failure.models), failure.operator)


def read_subject(body: str) -> Subject | None:
    if match := _FINDING.match(body):
        return Subject(match[1], frozenset([match[2]]))
    if match := _REGRESSION.match(body):
        probes, fingerprints = zip(*(each.split(":") for each in match[1].split()), strict=True)
        return Subject(None, frozenset(fingerprints), frozenset(probes))
    return None


def fingerprint(failure: CaseFailure) -> str:
    return digest(failure.symptom)


def probe(operator: str, route: str) -> str:
    return digest(f"{operator} {route}")


def digest(text: str) -> str:
    """Markers hold only digests, since the text of a report is untrusted."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
