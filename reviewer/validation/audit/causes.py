"""Whose fault a failure is, and which failures have one cause. Pure."""

from __future__ import annotations

import re
from pathlib import Path

from reviewer.engine.caches import digest
from reviewer.validation.probes.judging import error_words
from reviewer.validation.probes.operators import Operator
from reviewer.validation.probes.outcomes import Result
from reviewer.validation.probes.versions import Version

_METHOD = re.compile(r"self\.\w+")
# An error names the operator that met it, as in "unknown intrinsic tirx.acos".
_DOTTED_NAME = re.compile(r"\w+(\.\w+)+")


def fault_of(result: Result) -> str | None:
    """Wrong values may be the converter's, or those of a kernel that it rightly calls."""
    if kind := _root_mismatch(result):
        return None if kind == "wrong-values" else "converter"
    assert result.failure
    if result.failure.stage == "import" or not result.is_well_formed:
        return "converter"
    return "compiler" if result.failure.stage == "compile" else "runtime"


def cause_of(operator: Operator, result: Result, version: Version) -> str:
    """The place that raised the error, or for want of one the converter."""
    importer = version.importers[operator.route]
    converter = importer.converter(operator.name)
    # A factory's products share their handling of shapes and dtypes, but not their arithmetic.
    factory = next(iter(_METHOD.findall(converter)), converter)
    framework = operator.route.replace("fx", "torch")
    if kind := _root_mismatch(result):
        return digest(framework, kind, converter if kind == "wrong-values" else factory)[:16]

    failure = result.failure
    assert failure
    words = error_words(_DOTTED_NAME.sub("", failure.message))
    file, _, line = (failure.frontend_line or "").rpartition(":")
    # Every operator's errors pass through shared code, but one that starts there is its own.
    is_raised_there = Path(failure.origin or "").name == f"{Path(file).name}:{line}"
    if file and not importer.is_shared(version.folder / file, int(line)):
        parts = [file, line, *words[:1]]
    elif failure.origin and (is_raised_there or fault_of(result) != "converter"):
        parts = [failure.origin, *words]
    else:
        parts = [framework, factory, *words]
    return digest(failure.stage, *parts)[:16]


def _root_mismatch(result: Result) -> str | None:
    """A result of the wrong shape or dtype has wrong values as a matter of course."""
    kinds = {each.kind for each in result.mismatches}
    return next((e for e in ("wrong-shape", "wrong-dtype", "wrong-values") if e in kinds), None)
