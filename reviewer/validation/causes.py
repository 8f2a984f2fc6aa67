"""Whose fault a failure is, and which failures have one cause. Pure."""

from __future__ import annotations

import re

from reviewer.engine.caches import digest
from reviewer.validation.change.versions import Version
from reviewer.validation.symptoms import error_words
from reviewer.validation.trial import Subject
from reviewer.worker.protocol import Outcome

_METHOD = re.compile(r"self\.\w+")
# An error names the operator that met it, as in "unknown intrinsic tirx.acos".
_DOTTED_NAME = re.compile(r"\w+(\.\w+)+")


def fault_of(outcome: Outcome) -> str | None:
    """Who is at fault.

    None for wrong values, which may come from the converter or from a kernel.
    """
    if kind := _root_mismatch(outcome):
        return None if kind == "wrong-values" else "converter"
    assert outcome.failure
    if outcome.failure.stage == "import" or not outcome.is_well_formed:
        return "converter"
    return "compiler" if outcome.failure.stage == "compile" else "runtime"


def cause_of(operator: Subject, outcome: Outcome, version: Version) -> str:
    """A digest of the likely cause: the place that raised the error, or else the converter."""
    importer = version.importers.get(operator.route)
    if importer is None:  # A model may take a route whose convert map was not found.
        return ""
    converter = importer.converter(operator.name)
    # Converters from one factory share their handling of shapes and dtypes, but not their
    # arithmetic.
    factory = next(iter(_METHOD.findall(converter)), converter)
    framework = operator.route.replace("fx", "torch")
    if kind := _root_mismatch(outcome):
        return digest(framework, kind, converter if kind == "wrong-values" else factory)[:16]

    failure = outcome.failure
    assert failure
    words = error_words(_DOTTED_NAME.sub("", failure.message))
    file, _, line = (failure.frontend_line or "").rpartition(":")
    # Errors pass through shared code whatever their cause, so group by a line there only if the
    # error starts there.
    if file and not importer.is_shared(version.folder / file, int(line)):
        parts = [file, line, *words[:1]]
    elif failure.origin and (failure.starts_in_frontend or fault_of(outcome) != "converter"):
        parts = [failure.origin, *words]
    else:
        parts = [framework, factory, *words]
    return digest(failure.stage, *parts)[:16]


def _root_mismatch(outcome: Outcome) -> str | None:
    """The most basic kind of mismatch, since a wrong shape or dtype also makes the values wrong."""
    kinds = {each.kind for each in outcome.clear_mismatches}
    return next((e for e in ("wrong-shape", "wrong-dtype", "wrong-values") if e in kinds), None)
