"""Judges what became of one model before and after a change. Pure.

A verdict of None says that the two outcomes show nothing about the change.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from reviewer.validation.outcomes import Failure, Fault, Outcome
from reviewer.validation.results import (
    EQUIVALENT,
    IMPROVED,
    NOT_COVERED,
    REGRESSED,
    UNCHANGED,
    IrChange,
    ModelResult,
)

_STAGES = ("load", "import", "compile", "run")
_AGREES = "It now agrees with the reference."


def has_same_ir(base: Outcome, head: Outcome) -> bool:
    return "ir" in head.facts and head.facts["ir"] == base.facts.get("ir")


def judge(blank: ModelResult, base: Outcome, head: Outcome, *, is_covered: bool) -> ModelResult:
    """Fill in `blank`. `is_covered` says that the model ran the change, or that there is none."""
    compiled = head.facts.get("compiled", [])
    result = replace(
        blank,
        largest_error=head.facts["outputs"]["error"] if head.has_run else None,
        disagreed_before=bool(base.faults),
        ir_changes=_ir_changes(base.facts.get("operators"), head.facts.get("operators")),
        ran_on=compiled[0] if head.has_run else None,
        compiled_only_for=compiled[1] if len(compiled) > 1 else None,
        seconds={stage: round(each, 1) for stage, each in head.seconds.items() if stage != "load"},
        megabytes=head.megabytes,
    )
    if has_same_ir(base, head):
        return _of_same_ir(result, head, is_covered)
    if not head.has_run:
        return _of_failure(result, base, head, is_covered)
    result = _of_outputs(result, base, head) if base.has_run else _of_first_run(result, base, head)
    return _with_second_target(result, base, head) if result.verdict != REGRESSED else result


def is_cut_short(base: Outcome, head: Outcome, verdict: str | None) -> bool:
    """Whether a want of time, memory or disk kept the comparison from being made in full."""
    lacks_base = verdict is None and base.failure is not None and base.failure.is_shortage
    return lacks_base or _is_machines_fault(base, head)


def _is_machines_fault(base: Outcome, head: Outcome) -> bool:
    """Whether the head ran short, and the base does not show that there was enough."""
    before, after = base.failure, head.failure
    if after is None or not after.is_shortage:
        return False
    if after.kind == "unavailable" or has_same_ir(base, head):
        return True
    if before and (before.is_transient or _progress(before) < _progress(after)):
        return True
    was_slow = base.seconds.get(after.stage, 0) > head.seconds.get(after.stage, 0) / 2
    return after.kind == "timeout" and was_slow


def _of_same_ir(result: ModelResult, head: Outcome, is_covered: bool) -> ModelResult:
    detail = "The IR is identical" + ", and it ran none of the changed code" * (not is_covered)
    result = replace(result, verdict=UNCHANGED if is_covered else NOT_COVERED, detail=f"{detail}.")
    if head.faults:
        result = _adding(replace(result, disagreed_before=True), _as_before(head.faults.values()))
    if failure := head.failure:
        verdict = result.verdict if head.has_run else None
        result = _adding(result, f"It fails at {_describe(failure)}")
        return replace(result, verdict=verdict, stage=failure.stage)
    return result


def _of_failure(result: ModelResult, base: Outcome, head: Outcome, is_covered: bool) -> ModelResult:
    failure = head.failure
    assert failure
    result = replace(result, stage=failure.stage, frontend_line=failure.frontend_line)
    if excuse := _excuse(base, head, is_covered):
        return replace(result, detail=f"{excuse} It fails at {_describe(failure)}")
    result = replace(result, verdict=REGRESSED, detail=f"It now fails at {_describe(failure)}")
    if base.failure and base.failure.kind == "unsupported":
        return _adding(result, "Before, it was refused as unsupported.")
    return result


def _excuse(base: Outcome, head: Outcome, is_covered: bool) -> str | None:
    """Why the head's failure is not the change's fault."""
    before, after = None if base.has_run else base.failure, head.failure
    assert after
    if _is_machines_fault(base, head):
        return "The machine may be the cause."
    if after.kind == "unsupported" and after.stage != "load" and (before or base.faults):
        return "It failed before too." if before else "It was wrong before, and is now refused."
    if before is None or _progress(after) < _progress(before):
        return None
    # A crash is worse than a clear refusal, unless it is in old code that the refusal kept it from.
    return None if before.kind == "unsupported" and is_covered else "It failed before too."


def _of_first_run(result: ModelResult, base: Outcome, head: Outcome) -> ModelResult:
    assert base.failure
    was = f"It failed at {_describe(base.failure)}"
    if base.failure.is_transient:
        return replace(result, detail=f"The base gave no result to compare with. {was}")
    if head.faults:
        detail = f"It now runs but is wrong: {_first(head.faults.values())}. {was}"
        return replace(result, verdict=REGRESSED, stage="compare", detail=detail)
    return replace(result, verdict=IMPROVED, detail=f"{_AGREES} {was}")


def _of_outputs(result: ModelResult, base: Outcome, head: Outcome) -> ModelResult:
    """Only what differs between the versions is judged, so rounding cannot tip a verdict."""
    before, after, changed = base.faults, head.faults, head.changed
    # The versions were compared at their own dtype's tolerance, which may be too loose.
    changed |= {each for each in before.keys() ^ after.keys() if (each[0], "dtype") in before}
    altered = {aspect: fault for aspect, fault in after.items() if aspect in changed}
    new = [fault for aspect, fault in altered.items() if aspect not in before]
    no_better = [
        fault
        for aspect, fault in altered.items()
        if aspect in before and not fault.is_nearer_than(before[aspect])
    ]
    if new or no_better:
        how = "now disagrees" if new else "disagreed before, and is now no better"
        detail = f"It {how}: {_first(new or no_better)}."
        return replace(result, verdict=REGRESSED, stage="compare", detail=detail)

    mended = [fault for aspect, fault in before.items() if aspect in changed]
    left = {aspect: fault for aspect, fault in after.items() if aspect in before}
    has_wrong_values = any(aspect == "values" for _, aspect in left)
    if mended and (has_wrong_values or altered):
        detail = (
            f"It is nearer the reference than before, but still wrong: {_first(left.values())}."
        )
        return replace(result, detail=detail)
    if any((number, "values") in left for number in head.facts["outputs"]["blank"]):
        detail = "Both versions give an empty, constant or non-finite output, which shows nothing"
        return replace(result, detail=f"{detail}: {_first(left.values())}.")
    if mended:
        agrees = "Its values now agree with the reference." if left else _AGREES
        result = replace(result, verdict=IMPROVED, detail=f"{agrees} Before, {_first(mended)}.")
    else:
        result = replace(result, verdict=EQUIVALENT, detail="The IR differs; the outputs do not.")
    return _adding(result, _as_before(left.values())) if left else result


def _with_second_target(result: ModelResult, base: Outcome, head: Outcome) -> ModelResult:
    """Both may have run on the CPU, and yet have failed to compile for the GPU."""
    before, after = base.failure, head.failure
    if after is None:
        if result.verdict == EQUIVALENT and before and not before.is_transient:
            return _adding(replace(result, verdict=IMPROVED), f"It failed at {_describe(before)}")
        return result
    if _is_machines_fault(base, head) or (before and before.kind != "unsupported"):
        return _adding(result, f"It fails at {_describe(after)}")
    detail = f"It now fails at {_describe(after)}"
    return replace(result, verdict=REGRESSED, stage=after.stage, detail=detail)


def _progress(failure: Failure) -> int:
    return _STAGES.index(failure.stage) if failure.stage in _STAGES else len(_STAGES)


def _describe(failure: Failure) -> str:
    return f"{failure.stage}: {failure.message.rstrip('.')}."


def _first(faults: Iterable[Fault]) -> str:
    return next(iter(faults)).text


def _as_before(faults: Iterable[Fault]) -> str:
    return f"It disagrees with the reference, as it did before: {_first(faults)}."


def _adding(result: ModelResult, sentence: str) -> ModelResult:
    return replace(result, detail=f"{result.detail} {sentence}")


def _ir_changes(before: dict[str, int] | None, after: dict[str, int] | None) -> list[IrChange]:
    if before is None or after is None:
        return []
    counts = ((key, before.get(key, 0), after.get(key, 0)) for key in sorted(before | after))
    return [IrChange(*key.partition(" ")[::2], old, new) for key, old, new in counts if old != new]
