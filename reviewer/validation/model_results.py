"""Says in words what became of one model. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from reviewer.validation.batch import Judged
from reviewer.validation.diagnosis.diagnose import Diagnosis
from reviewer.validation.report import (
    EQUIVALENT,
    IMPROVED,
    NOT_COVERED,
    REGRESSED,
    UNCHANGED,
    IrChange,
    ModelResult,
)
from reviewer.validation.symptoms import worst_mismatch
from reviewer.validation.trial import Trial
from reviewer.validation.verdict import Verdict, is_cut_short, judge
from reviewer.worker.protocol import CPU, Outcome

_ONLY_ROUNDING = (
    "Its outputs differ from the reference's ({}), but every node is right on what it is given:"
    " rounding adds up, or the model leaves a result open."
)


def audited_model(judged: Judged, ir: str, diagnosis: Diagnosis | None) -> ModelResult:
    """The result for an audit. A model that could be judged is `unchanged`, right or wrong."""
    result, head = model_result(judged, ir, diagnosis), judged.trial.head
    if diagnosis and diagnosis.is_only_rounding:
        return replace(result, verdict=UNCHANGED)
    if diagnosis and (diagnosis.blockers or result.is_wrong):
        sentences = (f"There may be more blockers, as {each}." for each in diagnosis.gaps)
        return replace(result, verdict=UNCHANGED, is_wrong=True, detail=" ".join(sentences))
    if head.failure or head.is_broken:
        return replace(result, verdict=None)
    if reason := judged.trial.case.info.why_no_evidence:
        detail = f"It runs, and agrees with the reference, but {reason}. Give it other `--inputs`."
        return replace(result, verdict=None, detail=detail)
    return replace(result, verdict=UNCHANGED, detail="")


def model_result(judged: Judged, ir: str, diagnosis: Diagnosis | None = None) -> ModelResult:
    """The result for a report. The caller fills in the lines of code."""
    trial, subject, head = judged.trial, judged.subject, judged.trial.head
    is_only_rounding = diagnosis is not None and diagnosis.is_only_rounding
    verdict = None if is_only_rounding else _verdict(judged)
    detail = " ".join([*_sentences(judged, verdict), *_about_cuda(judged)])
    stage = "compare" if verdict == REGRESSED else None
    compiled_only = (e.target for e in judged.trials if e.head.is_compiled and not e.target.device)
    # Prefer the last trial that ran, which is the GPU's if there is one.
    ran = next((each for each in reversed(judged.trials) if each.head.results), None)
    return ModelResult(
        subject.name,
        ir,
        subject.route,
        verdict,
        _ONLY_ROUNDING.format(head.mismatches[0].text) if is_only_rounding else detail,
        stage=head.failure.stage if head.failure else stage,
        largest_error=ran.head.results.largest_error if ran and ran.head.results else None,
        disagreed_before=bool(trial.before.mismatches),
        ir_changes=_ir_changes(trial.before.operators, head.operators),
        ran_on=(ran.target.architecture or ran.target.name) if ran else None,
        compiled_only_for=next((each.architecture for each in compiled_only), None),
        seconds={name: round(each, 1) for name, each in head.seconds.items() if name != "export"},
        megabytes=head.megabytes,
        device=ran.target.device if ran else None,
        target=trial.target.name,
        is_wrong=subject.is_named and judged.is_wrong and not is_only_rounding,
        inputs=trial.case.info.chosen_inputs,
    )


def _verdict(judged: Judged) -> str | None:
    trial, results = judged.trial, judged.trial.head.results
    is_still_wrong = judged.verdict is Verdict.ALREADY_WRONG and results is not None
    if judged.verdict is Verdict.UNCHANGED or (is_still_wrong and trial.has_same_ir):
        return UNCHANGED if judged.is_relevant else NOT_COVERED
    if is_still_wrong and trial.has_same_outputs and results and not results.is_blank:
        return EQUIVALENT
    verdicts = (REGRESSED, IMPROVED, EQUIVALENT)
    return judged.verdict.value if judged.verdict.value in verdicts else None


def _sentences(judged: Judged, verdict: str | None) -> Iterator[str]:
    trial, base, head = judged.trial, judged.trial.before, judged.trial.head
    if judged.skew:
        whose = "The" if judged.skew == head.failure else "The base's"
        yield f"{whose} frontend does not fit this TVM."
    elif verdict == REGRESSED:
        yield from _of_regression(trial)
    elif verdict == IMPROVED:
        agrees = "Its values now agree" if head.mismatches else "It now agrees"
        yield f"{agrees} with the reference." if head.results else "It now compiles for CUDA."
        yield f"Before, it {_trouble(base, past=True)}."
    elif verdict == EQUIVALENT:
        yield "The IR differs; the outputs do not."
    elif trial.has_same_ir:
        is_covered = judged.is_relevant
        yield f"The IR is identical{'' if is_covered else ', and it ran none of the changed code'}."
    else:
        yield _why_not_compared(trial)
    if verdict != REGRESSED and not judged.skew:
        if head.failure:
            yield f"It {_trouble(head)}."
        elif head.mismatches:
            as_before = ", as it did before" if base.mismatches else ""
            yield f"It disagrees with the reference{as_before}: {head.mismatches[0].text}."


def _of_regression(trial: Trial) -> Iterator[str]:
    mismatch = worst_mismatch(trial)
    what = f"disagrees: {mismatch.text}" if mismatch else _trouble(trial.head)
    yield f"On CUDA it now {what}." if trial.target != CPU else f"It now {what}."
    if trial.before.is_refused:
        yield "Before, it was refused as unsupported."
    elif judge(trial) is Verdict.WORSE:
        yield f"That is clearly worse than before, when it {_trouble(trial.before, past=True)}."


def _why_not_compared(trial: Trial) -> str:
    base, head = trial.before, trial.head
    if is_cut_short(trial) or (head.failure and head.failure.is_transient and not base.failure):
        return "The machine may be the cause."
    if head.failure and base.failure:
        return "It failed before too."
    if head.failure:
        return "It was wrong before, and is now refused."
    if not head.is_broken:
        return "It is so near the tolerance that rounding may be the cause."
    if trial.has_same_outputs:
        return "Both versions give an empty, constant or non-finite output, which shows nothing."
    return "It was wrong before too, and is not clearly worse."


def _about_cuda(judged: Judged) -> Iterator[str]:
    trial = judged.trial
    on_cpu = [each for each in judged.trials if each.target == CPU]
    own = [e for e in judged.trials if e.target != CPU and not e.target.has_fallback_schedule]
    fails_on_cuda = trial.target != CPU and trial.head.is_broken and not is_cut_short(trial)
    if fails_on_cuda and on_cpu and on_cpu[0].head.has_passed:
        yield "It is right on the CPU."
    if not own or own[0] is trial or not (failure := own[0].head.failure):
        return
    cause = f"{failure.stage}: {failure.message.rstrip('.')}"
    if any(each.target.has_fallback_schedule and each.head.is_compiled for each in judged.trials):
        yield (
            "TVM's own pipeline does not compile it for CUDA, with or without the change"
            f" ({cause}), so a fallback schedule was used."
        )
    elif own[0].before.failure and own[0].target.is_gpu:
        yield f"It fell back to llvm, as neither version runs on CUDA ({cause})."
    else:
        yield f"It also fails for CUDA ({cause})."


def _trouble(outcome: Outcome, *, past: bool = False) -> str:
    if failure := outcome.failure:
        return f"{'failed' if past else 'fails'} at {failure.stage}: {failure.message.rstrip('.')}"
    return f"{'disagreed' if past else 'disagrees'}: {outcome.mismatches[0].text}"


def _ir_changes(
    before: Mapping[str, int] | None, after: Mapping[str, int] | None
) -> list[IrChange]:
    if before is None or after is None:
        return []
    counts = ((key, before.get(key, 0), after.get(key, 0)) for key in sorted({*before, *after}))
    return [IrChange(*key.partition(" ")[::2], old, new) for key, old, new in counts if old != new]
