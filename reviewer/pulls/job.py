"""What a job can say without a token: log lines, annotations, its summary page and outputs."""

from __future__ import annotations

import os
from pathlib import Path

from reviewer.pulls import summary
from reviewer.pulls.ledger import Ledger
from reviewer.pulls.model import Assessment
from reviewer.report.failures import headline
from reviewer.report.github import annotation, command
from reviewer.report.wording import count, printable

_STEP_SUMMARY_BYTES = 1_000_000
_MAX_REGRESSIONS = 10
_MAX_MESSAGE_CHARACTERS = 1000


def say(level: str, message: str) -> None:
    """Log a message as a workflow command, escaped so that the runner takes it as text."""
    print(command(level, {"title": "reviewer"}, message), end="")


def annotate(assessment: Assessment) -> None:
    """Print annotations. GitHub shows only ten of each severity; the summary page has all."""
    for remark in assessment.remarks:
        print(annotation(remark.diagnostic, remark.path), end="")
    for regression in assessment.regressions[:_MAX_REGRESSIONS]:
        properties: dict[str, object] = {"title": "regression"}
        if regression.lines:
            properties |= {"file": regression.path, "line": regression.lines[0]}
        message = printable(headline(regression.failures[0])[:_MAX_MESSAGE_CHARACTERS])
        print(command("error", properties, message), end="")


def report(assessment: Assessment) -> None:
    for path, cause in assessment.unchecked:
        level = "notice" if path in assessment.already_broken else "error"
        print(command(level, {"title": "reviewer", "file": path}, f"{path}: {cause}"), end="")
    print(f"{count(len(assessment.remarks), 'new finding')} at {assessment.head[:12]}.")
    _append("GITHUB_STEP_SUMMARY", summary.render(assessment, (), Ledger(), _STEP_SUMMARY_BYTES))
    errors = sum(remark.is_error for remark in assessment.remarks)
    set_outputs(findings=len(assessment.remarks), errors=errors)


def set_outputs(**values: object) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
