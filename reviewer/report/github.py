"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from collections.abc import Mapping

from reviewer.engine.review import Report
from reviewer.findings import Diagnostic
from reviewer.report.wording import relative


def render(report: Report) -> str:
    errors = (
        command("error", {"title": "reviewer", "file": relative(error.path)}, error.message)
        for error in report.errors
    )
    return "".join(
        [*errors, *(annotation(each, relative(each.path)) for each in report.diagnostics)]
    )


def annotation(diagnostic: Diagnostic, path: str) -> str:
    start, end = diagnostic.span
    properties = {"title": diagnostic.rule, "file": path, "line": start.line, "endLine": end.line}
    if start.line == end.line:  # GitHub refuses columns on a range of lines.
        properties |= {"col": start.column, "endColumn": end.column}
    # The log shows only the message, so it names the place too.
    message = f"{path}:{start.line}:{start.column}: {diagnostic.rule} {diagnostic.message}"
    return command(diagnostic.severity.value, properties, message)


def command(name: str, properties: Mapping[str, object], message: str) -> str:
    listed = ",".join(
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {listed}::{_escape(message)}\n"


def defused(text: str) -> str:
    """Break up `##[command]`, which GitHub's runner would obey anywhere in a line."""
    return text.replace("##[", "## [")


def _escape(text: str) -> str:
    return defused(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
