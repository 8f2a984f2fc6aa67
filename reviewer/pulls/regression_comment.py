"""The text of the inline comment on a line's regressions, which come from an untrusted report."""

from __future__ import annotations

import re
from dataclasses import replace

from reviewer.pulls import markers
from reviewer.pulls.model import Regression
from reviewer.report.failures import headline, markdown_details
from reviewer.report.markdown import folded, prose
from reviewer.report.wording import count
from reviewer.validation.report import CaseFailure

_MAX_SHOWN = 4
# GitHub takes 65,536 bytes. The rest is for the marker, the headlines and the closing lines.
_DETAILS_BYTES = 36_000
_AFTER_SUGGESTION_FENCE = re.compile(r"(?i)(?<=```|~~~)(?=\s*suggestion)")
_CAVEAT = (
    "`reviewer validate` reported this from a job that ran the pull request's own code,"
    " so read a script before you run it."
)


def render(regression: Regression) -> str:
    """The first failure is shown in full. Others often share its cause, so they are folded."""
    parts, room = [markers.of_regression(regression.failures)], _DETAILS_BYTES
    for number, failure in enumerate(regression.failures[:_MAX_SHOWN]):
        details = "\n\n".join(markdown_details(_without_suggestion(failure)))
        if len(details.encode()) > room:
            details = "Its case is too long to show, and is in the JSON report."
        room -= len(details.encode())
        label = "Also" if number else "Wrong test" if failure.is_approved else "Regression"
        parts.append(f"**{label}:** {prose(headline(failure))}")
        if details:
            parts.append(folded("Its smallest case", details) if number else details)
    if rest := regression.failures[_MAX_SHOWN:]:
        parts.append(f"See the summary for {count(len(rest), 'more failure')}.")
    return "\n\n".join([*parts, _CAVEAT])


def _without_suggestion(failure: CaseFailure) -> CaseFailure:
    """Break any suggestion fence in the script. GitHub might honour even a nested one."""
    script = _AFTER_SUGGESTION_FENCE.sub("\N{REPLACEMENT CHARACTER}", failure.reproducer or "")
    return replace(failure, reproducer=script)
