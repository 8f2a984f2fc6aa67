"""SARIF 2.1.0, for GitHub's code scanning and for editors."""

from __future__ import annotations

import json
import os
from pathlib import Path
from urllib.parse import quote

from reviewer import __version__
from reviewer.engine.registry import all_rules
from reviewer.engine.review import Report
from reviewer.findings import Diagnostic, FileError, Fix, Span
from reviewer.report.wording import relative
from reviewer.rule import Rule

_Json = dict[str, object]


def render(report: Report) -> str:
    rules = [_rule(all_rules()[name]) for name in sorted({d.rule for d in report.diagnostics})]
    run = {
        "tool": {"driver": {"name": "tvm-reviewer", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not report.errors,
                "toolExecutionNotifications": [_notification(error) for error in report.errors],
            }
        ],
        "results": [_result(diagnostic) for diagnostic in report.diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> _Json:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.docs, "markdown": rule.docs},
        "defaultConfiguration": {"level": rule.severity.value},
    }


def _result(diagnostic: Diagnostic) -> _Json:
    place = {"artifactLocation": _artifact(diagnostic.path), "region": _region(diagnostic.span)}
    result: _Json = {
        "ruleId": diagnostic.rule,
        "level": diagnostic.severity.value,
        "message": {"text": diagnostic.message},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"reviewer/v1": diagnostic.fingerprint},
    }
    if diagnostic.fix and diagnostic.fix.is_safe:  # SARIF cannot mark a fix as needing review.
        result["fixes"] = [_fix(diagnostic.fix)]
    return result


def _fix(fix: Fix) -> _Json:
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": [
                {"deletedRegion": _region(edit.span), "insertedContent": {"text": edit.text}}
                for edit in sorted(fix.edits)
                if edit.path == path
            ],
        }
        for path in sorted({edit.path for edit in fix.edits})
    ]
    return {"description": {"text": fix.title}, "artifactChanges": changes}


def _notification(error: FileError) -> _Json:
    return {
        "level": "error",
        "message": {"text": error.message},
        "locations": [{"physicalLocation": {"artifactLocation": _artifact(error.path)}}],
    }


def _artifact(path: Path) -> _Json:
    return {"uri": quote(os.fsencode(relative(path)))}


def _region(span: Span) -> _Json:
    start, end = span
    return {
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    }
