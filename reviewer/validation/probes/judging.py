"""Judges one case before and after a change, and names the symptom of a failure. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from reviewer.validation.probes.outcomes import Mismatch, Result, Trial

_KINDS = ("wrong-shape", "wrong-values", "wrong-dtype")
# Whatever tells one case from another: numbers, dtypes, and what is quoted or in brackets.
_PARTICULAR = re.compile(r"""\[.*\]|\(.*\)|".*"|'.*'|[\w.-]*\d[\w.]*|\bbool\b""")
_WORDS_COMPARED = 8


class Finding(Enum):
    """The values are the fields of a `Tally`."""

    REGRESSED = "regressed"
    IMPROVED = "improved"
    EQUIVALENT = "equivalent"
    UNCHANGED = "unchanged"
    STILL_REFUSED = "still_refused"
    ALREADY_WRONG = "already_wrong"
    UNDECIDED = "undecided"
    LEFT_OUT = "left_out"


# These show something about the code that they ran.
PASSED = (Finding.IMPROVED, Finding.EQUIVALENT, Finding.UNCHANGED, Finding.STILL_REFUSED)
COMPARED = (Finding.REGRESSED, *PASSED)


class Symptom(NamedTuple):
    """Cases that fail alike probably share a cause."""

    kind: str
    stage: str
    frontend_line: str | None = None
    error: str = ""


def judge(trial: Trial) -> Finding:
    case, base, head = trial
    if base.was_cut_short or head.was_cut_short:
        return Finding.UNDECIDED
    if trial.has_same_ir:
        return Finding.ALREADY_WRONG if head.is_broken else Finding.UNCHANGED
    if trial.needs_running:
        return Finding.LEFT_OUT
    if head.agrees:
        is_better = base.is_broken or base.is_refused
        return Finding.IMPROVED if is_better else Finding.EQUIVALENT
    if head.is_refused:
        return _of_refusal(trial)
    if not head.is_broken:
        return Finding.UNDECIDED
    if base.agrees or (base.mismatches and new_mismatches(trial)):
        return Finding.REGRESSED
    if base.is_refused:
        return Finding.UNDECIDED if case.is_optional else Finding.REGRESSED
    return Finding.ALREADY_WRONG if base.is_broken else Finding.UNDECIDED


def _of_refusal(trial: Trial) -> Finding:
    if trial.base.agrees:
        return Finding.REGRESSED
    if trial.case.operator.is_new:
        return Finding.IMPROVED
    return Finding.STILL_REFUSED if trial.base.is_refused else Finding.UNDECIDED


def new_mismatches(trial: Trial) -> list[Mismatch]:
    """An output's values and its dtype are judged apart, so that an old fault hides no new one."""
    old = {each.where for each in trial.base.mismatches}
    # The dtype of an output whose values were wrong was no use to anybody.
    old |= {(output, "dtype") for output, _ in old}
    return [each for each in trial.head.mismatches if each.where not in old]


def worst_mismatch(trial: Trial) -> Mismatch | None:
    """Of the new ones, if there are any."""
    return worst_of(new_mismatches(trial) or trial.head.mismatches)


def worst_of(mismatches: Iterable[Mismatch]) -> Mismatch | None:
    return min(mismatches, key=lambda each: _KINDS.index(each.kind), default=None)


def symptom_of(trial: Trial) -> Symptom:
    """Of a case that fails at the head."""
    if mismatch := worst_mismatch(trial):
        return Symptom(mismatch.kind, "compare")
    return error_symptom(trial.head)


def error_words(message: str) -> list[str]:
    """The first few that the same error would have for another case, from its type on."""
    return _PARTICULAR.sub("", message).split()[:_WORDS_COMPARED]


def error_symptom(result: Result) -> Symptom:
    failure = result.failure
    assert failure
    words = error_words(failure.message)
    # With a line to go by, the error's type is enough.
    error = " ".join(words[:1] if failure.frontend_line else words)
    kind = "refused" if result.is_refused else "crash"
    return Symptom(kind, failure.stage, failure.frontend_line, error)
