"""Names the way in which a case fails, so that cases which fail alike can be grouped. Pure."""

from __future__ import annotations

import re
from typing import NamedTuple

from reviewer.validation.trial import Trial
from reviewer.validation.verdict import new_mismatches, worse_mismatches
from reviewer.worker.protocol import Mismatch, Outcome

_KINDS = ("wrong-shape", "wrong-values", "wrong-dtype")
# Whatever tells one case from another: numbers, dtypes, and what is quoted or in brackets.
_PARTICULAR = re.compile(r"""\[.*\]|\(.*\)|".*"|'.*'|[\w.-]*\d[\w.]*|\bbool\b""")
# What a model decomposes to, and the frontend has no converter for: 'diagonal.default'.
_OVERLOAD = re.compile(r"'([a-z_]\w*\.\w+)'")
_WORDS_COMPARED = 8


class Symptom(NamedTuple):
    kind: str
    stage: str
    frontend_line: str | None = None
    error: str = ""


def symptom_of(trial: Trial) -> Symptom:
    """The symptom of a case that fails with the head."""
    if mismatch := worst_mismatch(trial):
        return Symptom(mismatch.kind, "compare", error="bias" if mismatch.is_bias else "")
    # Only an audit tells errors on one line apart: a new mistake often gives several errors, but an
    # old line may hold several bugs.
    return error_symptom(trial.head, is_detailed=trial.base is None)


def error_symptom(outcome: Outcome, *, is_detailed: bool = False) -> Symptom:
    failure = outcome.failure
    assert failure
    words = error_words(failure.message)
    error = " ".join(words[:1] if failure.frontend_line and not is_detailed else words)
    if is_detailed and outcome.is_refused:
        error = " ".join([error, *sorted(_OVERLOAD.findall(failure.message))])
    kind = "refused" if outcome.is_refused else "crash"
    return Symptom(kind, failure.stage, failure.frontend_line, error)


def worst_mismatch(trial: Trial) -> Mismatch | None:
    """The most serious mismatch, preferring those that the change caused."""
    caused = new_mismatches(trial) or worse_mismatches(trial.before, trial.head)
    found = caused or trial.head.clear_mismatches
    return min(found, key=lambda each: _KINDS.index(each.kind), default=None)


def error_words(message: str) -> list[str]:
    """The first words of an error message, without what varies from case to case."""
    return _PARTICULAR.sub("", message).split()[:_WORDS_COMPARED]
