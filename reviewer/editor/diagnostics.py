"""Findings in the protocol's terms."""

from __future__ import annotations

from lsprotocol import types
from pygls.workspace import PositionCodec

from reviewer.editor.buffers import Buffer
from reviewer.findings import Diagnostic, Severity

_SOURCE = "reviewer"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}


def diagnostic(finding: Diagnostic, buffer: Buffer, codec: PositionCodec) -> types.Diagnostic:
    return types.Diagnostic(
        range=buffer.range(finding.span, codec),
        message=finding.message,
        severity=_SEVERITIES[finding.severity],
        code=finding.rule,
        source=_SOURCE,
    )


def not_checked(cause: str) -> types.Diagnostic:
    """Shows why nothing was checked, on the first line. A pop-up would come back on each key."""
    return types.Diagnostic(
        range=types.Range(types.Position(0, 0), types.Position(0, 0)),
        message=f"Not checked: {cause}",
        severity=types.DiagnosticSeverity.Information,
        source=_SOURCE,
    )
