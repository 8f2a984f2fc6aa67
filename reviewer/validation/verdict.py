"""The judge: what one trial says about a change. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from reviewer.validation.trial import Trial
from reviewer.worker.protocol import Failure, Mismatch, Outcome

_STAGES = ("load", "import", "compile", "run")
# A wrong result is clearly worse if its largest error, or its share of wrong values, grows so much.
_ERROR_GROWTH = 10
_SHARE_GROWTH = 4


class Finding(Enum):
    """The values are the fields of a `Tally`. `WORSE` and `WITHDRAWN` need a second opinion."""

    REGRESSED = "regressed"
    WORSE = "worse"
    WITHDRAWN = "withdrawn"
    IMPROVED = "improved"
    EQUIVALENT = "equivalent"
    UNCHANGED = "unchanged"
    STILL_REFUSED = "still_refused"
    ALREADY_WRONG = "already_wrong"
    UNDECIDED = "undecided"
    LEFT_OUT = "left_out"


AGAINST_THE_CHANGE = (Finding.REGRESSED, Finding.WORSE, Finding.WITHDRAWN)
# These show something about the code that they ran.
PASSED = (Finding.IMPROVED, Finding.EQUIVALENT, Finding.UNCHANGED, Finding.STILL_REFUSED)
COMPARED = (Finding.REGRESSED, *PASSED)


def judge(trial: Trial) -> Finding:
    base, head = trial.before, trial.head
    if is_cut_short(trial) or is_unexported(trial):
        return Finding.UNDECIDED
    if base is head:
        return _of_one_version(trial)
    if not trial.is_finished:
        return Finding.LEFT_OUT
    if head.has_passed:
        return Finding.IMPROVED if base.is_broken or base.is_refused else Finding.EQUIVALENT
    if head.is_refused:
        return _of_refusal(trial)
    if not head.is_broken:
        return _of_marginal_result(trial)
    if base.has_passed:
        return Finding.REGRESSED
    if base.is_refused:
        return Finding.UNDECIDED if trial.case.info.is_optional else Finding.REGRESSED
    return _of_two_faults(trial)


def decisive(trials: Sequence[Trial]) -> Trial:
    """Of one case's trials, the CPU's first, the one that gives its verdict."""
    # A fallback schedule is not what users compile with, so it counts only for its numbers.
    counted = [
        each
        for each in trials
        if not each.target.has_fallback_schedule or (each.target.is_gpu and each.head.is_compiled)
    ]
    findings = [judge(each) for each in counted]
    for wanted in AGAINST_THE_CHANGE:
        if wanted in findings:
            return counted[findings.index(wanted)]
    if trials[0].base is None:
        return next((each for each in counted if each.head.is_broken), counted[-1])
    if on_gpu := [e for e in counted if e.ran_on_gpu or (e.target.is_gpu and is_cut_short(e))]:
        return on_gpu[0]
    mends_cuda = findings[0] is Finding.EQUIVALENT and findings[-1] is Finding.IMPROVED
    return counted[-1 if mends_cuda else 0]


def is_cut_short(trial: Trial) -> bool:
    """Whether the machine may have run short, so that the trial says nothing of the frontend."""
    base, before, after = trial.before, trial.before.failure, trial.head.failure
    if any(each and each.kind == "unavailable" for each in (before, after)):
        return True
    # A small case that goes past its own limits has gone wrong.
    if trial.case.info.is_small:
        return False
    if before and before.is_shortage:
        return True
    if after is None or not after.is_shortage:
        return False
    was_slow = base.seconds.get(after.stage, 0) > after.seconds / 2
    return before is not None or (after.kind == "timeout" and was_slow)


def is_unexported(trial: Trial) -> bool:
    """Whether the case's own framework failed on it."""
    return any(e.failure and e.failure.stage == "export" for e in (trial.before, trial.head))


def new_mismatches(trial: Trial) -> list[Mismatch]:
    """An output's values and its dtype are judged apart, so that an old fault hides no new one."""
    old = {each.where for each in trial.before.mismatches}
    # The dtype of an output whose values were wrong was no use to anybody.
    old |= {(each.output, "dtype") for each in trial.before.clear_mismatches}
    return [each for each in trial.head.clear_mismatches if each.where not in old]


def worse_mismatches(base: Outcome, head: Outcome) -> list[Mismatch]:
    old = {each.where: each for each in base.mismatches}
    return [e for e in head.clear_mismatches if e.where in old and _is_worse(old[e.where], e)]


def _is_worse(old: Mismatch, new: Mismatch) -> bool:
    has_larger_error = new.error > old.error and new.error >= _ERROR_GROWTH * old.error
    has_larger_share = new.share > old.share and new.share >= _SHARE_GROWTH * old.share
    return has_larger_error or (has_larger_share and new.error >= old.error)


def _of_one_version(trial: Trial) -> Finding:
    head = trial.head
    if head.is_refused:
        return Finding.STILL_REFUSED
    if head.is_broken:
        return Finding.ALREADY_WRONG
    return Finding.UNCHANGED if trial.has_same_ir or head.has_passed else Finding.UNDECIDED


def _of_refusal(trial: Trial) -> Finding:
    if trial.before.has_passed:
        return Finding.WITHDRAWN
    if trial.case.subject.is_new:
        return Finding.IMPROVED
    return Finding.STILL_REFUSED if trial.before.is_refused else Finding.UNDECIDED


def _of_marginal_result(trial: Trial) -> Finding:
    return Finding.EQUIVALENT if trial.has_same_outputs else Finding.UNDECIDED


def _of_two_faults(trial: Trial) -> Finding:
    """The head is broken, and the base was broken or marginal."""
    base, head = trial.before, trial.head
    if base.results and head.results and new_mismatches(trial):
        return Finding.REGRESSED
    if not base.is_broken:
        is_clear = head.failure or worse_mismatches(base, head)
        return Finding.REGRESSED if is_clear else Finding.UNDECIDED
    if head.failure and head.failure.stage == "load":
        return Finding.REGRESSED
    if _has_grown_worse(base, head) and not trial.case.info.is_optional:
        return Finding.WORSE
    aspects = [{each.aspect for each in one.clear_mismatches} for one in (base, head)]
    has_mended_values = "values" in aspects[0] and aspects[1] == {"dtype"}
    old = {each.where for each in base.mismatches}
    if has_mended_values and old.issuperset(each.where for each in head.mismatches):
        return Finding.IMPROVED
    return Finding.ALREADY_WRONG


def _has_grown_worse(base: Outcome, head: Outcome) -> bool:
    if head.failure:
        # The frontend's own error says more than a wrong result or a later crash did.
        return head.failure.kind != "raised" and _progress(head.failure) < _progress(base.failure)
    # A crash is at least seen.
    return base.failure is not None or bool(worse_mismatches(base, head))


def _progress(failure: Failure | None) -> int:
    return _STAGES.index(failure.stage) if failure else len(_STAGES)
