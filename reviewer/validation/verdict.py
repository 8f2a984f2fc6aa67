"""The judge: what one trial says about a change. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from reviewer.validation.trial import Trial
from reviewer.worker.protocol import CPU, Failure, Mismatch, Outcome

_STAGES = ("load", "import", "compile", "run")
# A wrong result is clearly worse if its largest error, or its share of wrong values, grows by these
# factors.
_ERROR_GROWTH = 10
_SHARE_GROWTH = 4


class Verdict(Enum):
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


AGAINST_THE_CHANGE = (Verdict.REGRESSED, Verdict.WORSE, Verdict.WITHDRAWN)
# The verdicts whose cases count as evidence for the code that they ran.
PASSED = (Verdict.IMPROVED, Verdict.EQUIVALENT, Verdict.UNCHANGED, Verdict.STILL_REFUSED)
COMPARED = (Verdict.REGRESSED, *PASSED)


def judge(trial: Trial) -> Verdict:
    base, head = trial.before, trial.head
    if is_cut_short(trial) or is_unexported(trial) or _is_unlike_its_test(trial):
        return Verdict.UNDECIDED
    if trial.is_approved and head.is_broken and trial.target == CPU and not head.has_hung:
        return Verdict.REGRESSED
    # A timeout under a shortened limit proves nothing. Only an apparent regression is retried with
    # the full limit.
    if base.was_hurried or (head.was_hurried and not base.has_passed):
        return Verdict.UNDECIDED
    if base is head:
        return _of_one_version(trial)
    if not trial.is_finished:
        return Verdict.LEFT_OUT
    if head.has_passed:
        return Verdict.IMPROVED if base.is_broken or base.is_refused else Verdict.EQUIVALENT
    if head.is_refused:
        return _of_refusal(trial)
    if not head.is_broken:
        return _of_marginal_result(trial)
    if base.has_passed:
        return Verdict.REGRESSED
    if base.is_refused:
        if head.failure and trial.case.info.excuses_a_crash:
            return Verdict.ALREADY_WRONG
        return Verdict.UNDECIDED if trial.case.info.is_optional else Verdict.REGRESSED
    return _of_two_faults(trial)


def decisive(trials: Sequence[Trial]) -> Trial:
    """The trial that gives a case its verdict, of one for each target with the CPU's first."""
    counted = list(filter(_counts, trials))
    verdicts = [judge(each) for each in counted]
    for wanted in AGAINST_THE_CHANGE:
        if wanted in verdicts:
            return counted[verdicts.index(wanted)]
    if trials[0].base is None:
        return next((e for e in counted if e.head.is_broken or e.head.is_refused), counted[-1])
    if Verdict.IMPROVED in verdicts and {*verdicts} <= {Verdict.IMPROVED, Verdict.EQUIVALENT}:
        counted = [
            e for e, found in zip(counted, verdicts, strict=True) if found is Verdict.IMPROVED
        ]
    on_gpu = (e for e in counted if e.ran_on_gpu or (e.target.is_gpu and is_cut_short(e)))
    return next(on_gpu, counted[0])


def _counts(trial: Trial) -> bool:
    if trial.target.has_fallback_schedule:
        # Users do not compile with the fallback schedule, so only its results on a GPU count.
        return trial.target.is_gpu and trial.head.is_compiled
    # A new converter that is right is not blamed for a kernel that TVM cannot schedule.
    is_uncompiled = trial.head.failure is not None and trial.head.failure.stage == "compile"
    return not (trial.target.architecture and is_uncompiled and trial.before.is_refused)


def is_cut_short(trial: Trial) -> bool:
    """Whether a lack of time, memory, disk or GPU may explain the trial's outcome."""
    base, before, after = trial.before, trial.before.failure, trial.head.failure
    if any(each and each.kind == "unavailable" for each in (before, after)):
        return True
    # A generated case that goes past its own limits has gone wrong. A test's may just be slow.
    if trial.case.info.is_small and not trial.case.subject.is_suite:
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


def _is_unlike_its_test(trial: Trial) -> bool:
    """Whether the saved model gives other IR than in its test, which may patch the frontend."""
    if (origin := trial.case.info.provenance) is None:
        return False
    seen = trial.base if trial.base and origin.is_from_base else trial.head
    is_imported = seen.ir or (seen.failure and seen.failure.stage == "import")
    return bool(is_imported) and seen.ir != origin.handed.ir


def new_mismatches(trial: Trial) -> list[Mismatch]:
    """An output's values and its dtype are judged apart, so that an old fault hides no new one."""
    old = {each.where for each in trial.before.mismatches}
    # If an output was clearly wrong before, a wrong dtype for it is not new.
    old |= {(each.output, "dtype") for each in trial.before.clear_mismatches}
    return [each for each in trial.head.clear_mismatches if each.where not in old]


def worse_mismatches(base: Outcome, head: Outcome) -> list[Mismatch]:
    old = {each.where: each for each in base.mismatches}
    return [e for e in head.clear_mismatches if e.where in old and _is_worse(old[e.where], e)]


def _is_worse(old: Mismatch, new: Mismatch) -> bool:
    errors = (old.error, new.error), (old.finite_error, new.finite_error)
    has_larger_error = any(0 < before < after >= _ERROR_GROWTH * before for before, after in errors)
    has_larger_share = new.share > old.share and new.share >= _SHARE_GROWTH * old.share
    return has_larger_error or (has_larger_share and new.error >= old.error)


def _of_one_version(trial: Trial) -> Verdict:
    head = trial.head
    if head.is_refused:
        return Verdict.STILL_REFUSED
    if head.is_broken:
        return Verdict.ALREADY_WRONG
    return Verdict.UNCHANGED if trial.has_same_ir or head.has_passed else Verdict.UNDECIDED


def _of_refusal(trial: Trial) -> Verdict:
    if trial.before.has_passed:
        return Verdict.WITHDRAWN
    if trial.case.subject.is_new:
        return Verdict.IMPROVED
    return Verdict.STILL_REFUSED if trial.before.is_refused else Verdict.UNDECIDED


def _of_marginal_result(trial: Trial) -> Verdict:
    return Verdict.EQUIVALENT if trial.has_same_outputs else Verdict.UNDECIDED


def _of_two_faults(trial: Trial) -> Verdict:
    """The verdict when the head is broken, and the base was broken or near the tolerance."""
    base, head = trial.before, trial.head
    if base.results and head.results and new_mismatches(trial):
        return Verdict.REGRESSED
    if not base.is_broken:
        is_clear = head.failure or worse_mismatches(base, head)
        return Verdict.REGRESSED if is_clear else Verdict.UNDECIDED
    if head.failure and head.failure.stage == "load":
        return Verdict.REGRESSED
    if _has_grown_worse(base, head) and not trial.case.info.is_optional:
        return Verdict.WORSE
    aspects = [{each.aspect for each in one.clear_mismatches} for one in (base, head)]
    has_mended_values = "values" in aspects[0] and aspects[1] == {"dtype"}
    old = {each.where for each in base.mismatches}
    if has_mended_values and old.issuperset(each.where for each in head.mismatches):
        return Verdict.IMPROVED
    return Verdict.ALREADY_WRONG


def _has_grown_worse(base: Outcome, head: Outcome) -> bool:
    if head.failure:
        # Failing at an earlier stage is worse, unless the frontend itself raises a clear error.
        return head.failure.kind != "raised" and _progress(head.failure) < _progress(base.failure)
    # A silently wrong result is worse than a crash.
    return base.failure is not None or bool(worse_mismatches(base, head))


def _progress(failure: Failure | None) -> int:
    return _STAGES.index(failure.stage) if failure else len(_STAGES)
