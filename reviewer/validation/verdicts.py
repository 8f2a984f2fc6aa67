"""Judges what became of one model before and after a change. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reviewer.validation.results import (
    EQUIVALENT,
    IMPROVED,
    NOT_COVERED,
    REGRESSED,
    UNCHANGED,
    IrChange,
    ModelResult,
)
from reviewer.validation.supervisor import Failure, Outcome

_STAGES = ("load", "import", "compile", "run")


def has_same_ir(base: Outcome, head: Outcome) -> bool:
    return "ir" in head.facts and head.facts["ir"] == base.facts.get("ir")


def judge(blank: ModelResult, base: Outcome, head: Outcome, *, is_covered: bool) -> ModelResult:
    """Fill in `blank`. `is_covered` says that the model ran the change, or that there is none."""
    reference = head.facts.get("reference")
    compiled = head.facts.get("compiled", [])
    result = replace(
        blank,
        largest_error=reference and reference["error"],
        disagreed_before=bool(base.facts.get("reference", {}).get("difference")),
        ir_changes=_ir_changes(base.facts.get("operators"), head.facts.get("operators")),
        ran_on=compiled[0] if reference else None,
        compiled_only_for=compiled[1] if len(compiled) > 1 else None,
        seconds={stage: each for stage, each in head.seconds.items() if stage != "load"},
        megabytes=head.megabytes,
    )
    if has_same_ir(base, head):
        return _of_same_ir(result, head, is_covered)
    if head.failure and not reference:
        return _of_failure(result, base, head.failure)
    result = _of_outputs(result, base, head)
    return _with_second_target(result, base, head) if result.verdict != REGRESSED else result


def _of_same_ir(result: ModelResult, head: Outcome, is_covered: bool) -> ModelResult:
    detail = "The IR is identical" + ", and it ran none of the changed code" * (not is_covered)
    result = replace(result, verdict=UNCHANGED if is_covered else NOT_COVERED, detail=f"{detail}.")
    if difference := head.facts.get("reference", {}).get("difference"):
        result = _adding(replace(result, disagreed_before=True), _as_before(difference))
    if failure := head.failure:
        verdict = result.verdict if result.ran_on else None
        result = _adding(result, f"It fails at {_describe(failure)}")
        return replace(result, verdict=verdict, stage=failure.stage)
    return result


def _of_failure(result: ModelResult, base: Outcome, failure: Failure) -> ModelResult:
    result = replace(result, stage=failure.stage, frontend_line=failure.frontend_line)
    if base.failure and _progress(base.failure) <= _progress(failure):
        return replace(result, detail=f"It failed before too. It fails at {_describe(failure)}")
    return replace(result, verdict=REGRESSED, detail=f"It now fails at {_describe(failure)}")


def _of_outputs(result: ModelResult, base: Outcome, head: Outcome) -> ModelResult:
    before, after = base.facts.get("reference"), head.facts["reference"]
    if before is None:
        assert base.failure
        was = f"It failed at {_describe(base.failure)}"
        if base.failure.is_accident:
            return replace(result, detail=f"The base gave no result to compare with. {was}")
        if after["difference"]:
            detail = f"It now runs but is wrong: {after['difference']}. {was}"
            return replace(result, verdict=REGRESSED, stage="compare", detail=detail)
        return replace(result, verdict=IMPROVED, detail=f"It now agrees with the reference. {was}")

    if not after["difference"]:
        if before["difference"]:
            detail = f"It now agrees with the reference. Before, {before['difference']}."
            return replace(result, verdict=IMPROVED, detail=detail)
        return replace(result, verdict=EQUIVALENT, detail="The IR differs; the outputs do not.")
    if before["difference"] and not head.facts["earlier"]["difference"]:
        detail = f"The IR differs; the outputs do not. {_as_before(after['difference'])}"
        return replace(result, verdict=EQUIVALENT, detail=detail)
    if before["difference"] and _distance(after) < _distance(before):
        detail = f"It is nearer the reference than before, but still wrong: {after['difference']}."
        return replace(result, detail=detail)
    how = "disagreed before, and is now no better" if before["difference"] else "now disagrees"
    detail = f"It {how}: {after['difference']}."
    return replace(result, verdict=REGRESSED, stage="compare", detail=detail)


def _with_second_target(result: ModelResult, base: Outcome, head: Outcome) -> ModelResult:
    """Both may have run on the CPU, and yet have failed to compile for the GPU."""
    if head.failure:
        if base.failure:
            return _adding(result, f"It fails at {_describe(head.failure)}")
        detail = f"It now fails at {_describe(head.failure)}"
        return replace(result, verdict=REGRESSED, stage=head.failure.stage, detail=detail)
    if result.verdict == EQUIVALENT and base.failure and not base.failure.is_accident:
        result = replace(result, verdict=IMPROVED)
        return _adding(result, f"It failed at {_describe(base.failure)}")
    return result


def _progress(failure: Failure) -> int:
    return _STAGES.index(failure.stage) if failure.stage in _STAGES else len(_STAGES)


def _distance(comparison: Mapping[str, Any]) -> tuple[float, float]:
    return comparison["wrong"], comparison["error"]


def _describe(failure: Failure) -> str:
    return f"{failure.stage}: {failure.message.rstrip('.')}."


def _as_before(difference: str) -> str:
    return f"It disagrees with the reference, as it did before: {difference}."


def _adding(result: ModelResult, sentence: str) -> ModelResult:
    return replace(result, detail=f"{result.detail} {sentence}")


def _ir_changes(before: dict[str, int] | None, after: dict[str, int] | None) -> list[IrChange]:
    if before is None or after is None:
        return []
    counts = ((key, before.get(key, 0), after.get(key, 0)) for key in sorted(before | after))
    return [IrChange(*key.partition(" ")[::2], old, new) for key, old, new in counts if old != new]
