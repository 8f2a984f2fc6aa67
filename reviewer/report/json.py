"""The report as one JSON object. Keys may be added; none is renamed or removed."""

from __future__ import annotations

import json

from reviewer.engine.review import Report
from reviewer.findings import Diagnostic, Fix, Span
from reviewer.report.wording import relative


def render(report: Report) -> str:
    document = {
        "version": 1,
        "findings": [_finding(diagnostic) for diagnostic in report.diagnostics],
        "errors": [{"path": relative(path), "message": text} for path, text in report.errors],
        "baselined": report.accepted,
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(diagnostic: Diagnostic) -> dict[str, object]:
    return {
        "rule": diagnostic.rule,
        "severity": diagnostic.severity.value,
        "message": diagnostic.message,
        "path": relative(diagnostic.path),
        **_span(diagnostic.span),
        "fingerprint": diagnostic.fingerprint,
        "fix": diagnostic.fix and _fix(diagnostic.fix),
        "why_no_fix": diagnostic.why_no_fix,
    }


def _fix(fix: Fix) -> dict[str, object]:
    return {
        "safety": "safe" if fix.is_safe else "unsafe",
        "title": fix.title,
        "risk": fix.risk,
        "edits": [{"path": relative(e.path), **_span(e.span), "text": e.text} for e in fix.edits],
    }


def _span(span: Span) -> dict[str, int]:
    start, end = span
    return {
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    }
