"""Writes the test that a change lacks, from the smallest case that it improves."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count

from reviewer.validation.batch import BatchResult, Judged
from reviewer.validation.blame import places_run
from reviewer.validation.comparison import Comparison
from reviewer.validation.execution.supervisor import WorkerError
from reviewer.validation.report import Suggestion
from reviewer.validation.shrink import shrink_improvement
from reviewer.validation.style import Style
from reviewer.validation.suite.appending import with_tests
from reviewer.validation.suite.files import SuiteFile
from reviewer.validation.suite.forms import ABOVE_HELPERS, Forms
from reviewer.validation.suite.runner import Run, Runner
from reviewer.validation.symptoms import symptom_of
from reviewer.validation.trial import SavedCase, Subject, Trial
from reviewer.validation.verdict import Verdict
from reviewer.worker.protocol import CPU, DraftTest

_MOST_SUGGESTIONS = 3
_CASES_TRIED = 4
_TRIES_TO_SHRINK = 30
_MAX_LINES = 80
# A form that the file prefers may be this many lines longer than the shortest form.
_MAX_EXTRA_LINES = 25
_MAX_EXTRA_LINES_WITHOUT_HELPER = 15
_FEATURES_IN_A_NAME = 2
_MENDED = {"wrong-values": "values", "wrong-shape": "output_shape", "wrong-dtype": "output_dtype"}
_PLACEHOLDER = "test_suggested"


def improvements(comparison: Comparison, batches: Sequence[BatchResult]) -> list[list[Judged]]:
    """Each operator's improved cases, the smallest first.

    An operator is left out if it runs no changed code that an earlier one does not.
    """
    by_subject: dict[Subject, list[Judged]] = {}
    for each in sorted((e for batch in batches for e in batch.judged), key=_rank):
        is_probe = not (each.subject.is_model or each.subject.is_suite)
        if is_probe and each.verdict is Verdict.IMPROVED and each.trials[0].head.has_passed:
            by_subject.setdefault(each.subject, []).append(each)
    found: list[list[Judged]] = []
    covered: set[tuple[str, str]] = set()
    for cases in sorted(by_subject.values(), key=_priority):
        ran = places_run(comparison.change, cases[0].trial)
        places = {(e.file, e.place.function) for e in ran.values() if not e.place.is_table_entry}
        is_new_entry = not places and cases[0].subject.is_directly_changed
        if places - covered or is_new_entry or not found:
            found.append(cases)
        covered |= places
    return found[:_MOST_SUGGESTIONS]


def _rank(judged: Judged) -> tuple[object, ...]:
    case = judged.trial.case
    return case.info.is_optional, case.weakness, case.info.size, judged.position


def _priority(cases: Sequence[Judged]) -> tuple[object, ...]:
    subject = cases[0].subject
    return not subject.is_directly_changed, subject.route == "fx", _rank(cases[0])[:-1], subject


class Writer:
    """Writes tests for one route, in one file."""

    def __init__(self, comparison: Comparison, file: SuiteFile, route: str) -> None:
        assert file.head
        self._comparison = comparison
        self._workspace = comparison.executor.workspace
        self._runner = Runner(comparison)
        self._file = file
        self._source = file.head.source
        self._names = {*file.head.tests, *file.head.helpers}
        self._forms = Forms(file.head, route)
        self._style = Style(file.root, file.name)

    def suggest(self, improved: Sequence[Judged]) -> Suggestion | None:
        """A test that has passed with the change and failed without it, if one can be written."""
        subject = improved[0].subject
        self._workspace.say(f"writing a test of {subject.name}")
        for trial in self._smallest(improved):
            if verified := self._verified(self._candidates(trial.case)):
                shortest = min(code.count("\n") for _, code in verified)
                short = (e for e in verified if e[1].count("\n") - shortest <= _allowance(e[0]))
                _, code = min(short, key=lambda each: (each[0], len(each[1])))
                code = code.replace(_PLACEHOLDER, self._new_name(trial), 1)
                return Suggestion(self._file.name, code, subject.name)
        return None

    def _smallest(self, improved: Sequence[Judged]) -> Iterator[Trial]:
        """A few shrunk cases with different features, as a helper may not reproduce every one."""
        unlike = {tuple(each.trial.case.info.features): each for each in reversed(improved)}
        for each in sorted(unlike.values(), key=_rank)[:_CASES_TRIED]:
            trial = next((e for e in each.trials if e.target == CPU), each.trial)
            shrinking = partial(shrink_improvement, self._comparison, trial, _TRIES_TO_SHRINK)
            yield self._workspace.pool.run(shrinking)

    def _candidates(self, case: SavedCase) -> list[tuple[int, str]]:
        route, drafts = case.subject.route, []
        request = DraftTest(route, self._comparison.head, case.file)
        with suppress(WorkerError):  # Not every model can be written as a test.
            drafts = self._workspace.pool.run(lambda: self._runner.worker([route]).call(request))
        written = dict.fromkeys(e for each in drafts for e in self._forms.tests(_PLACEHOLDER, each))
        tidy = dict.fromkeys((rank, self._style.tidy(code)) for rank, code in written)
        return [each for each in tidy if each[1].count("\n") <= _MAX_LINES]

    def _verified(self, candidates: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
        """The candidates that pass ruff, and pass only with the change, in a copy of the file."""
        names = [f"{_PLACEHOLDER}_{number}" for number in range(len(candidates))]
        tests = [
            e.replace(_PLACEHOLDER, name, 1) for name, (_, e) in zip(names, candidates, strict=True)
        ]
        whole = with_tests(self._source, tests)
        copy = self._workspace.new_folder() / self._file.path.name
        copy.write_bytes(whole.data)
        faulty = self._style.faulty_lines(whole.text)
        clean = {}
        for name, test, candidate in zip(names, tests, candidates, strict=True):
            first = whole.lines.index(f"def {name}():") + 1
            if faulty.isdisjoint(range(first, first + test.count("\n"))):
                clean[f"{self._file.name}::{name}"] = candidate
        runs = self._runner.run([(self._file, list(clean))], str(copy))
        return [clean[each.test] for each in runs if _shows_the_change(each)]

    def _new_name(self, trial: Trial) -> str:
        """Name a test for its operator and features and, if that is taken, for what is mended."""
        operator = trial.case.subject.name.removeprefix("nn.").partition(".")[0]
        if not any(each.startswith(f"test_{operator.lower()}") for each in self._names):
            operator = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", operator)
        features = (each.rpartition("=")[2] for each in trial.case.info.features if " " not in each)
        words = ["test", operator, *[*features][:_FEATURES_IN_A_NAME]]
        stem = "_".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))
        before = symptom_of(Trial(trial.case, None, trial.before))
        longer = f"{stem}_{_MENDED.get(before.kind) or before.stage + 's'}"
        names = chain([stem, longer], (f"{longer}_{number}" for number in count(2)))
        self._names.add(name := next(each for each in names if each not in self._names))
        return name


def _shows_the_change(run: Run) -> bool:
    """Whether the test passes only with the change.

    A timeout or a load error in the base is no proof.
    """
    failure = run.base and run.base.failure
    return bool(
        run.needs_change and failure and not failure.is_shortage and failure.stage != "load"
    )


def _allowance(rank: int) -> int:
    return _MAX_EXTRA_LINES_WITHOUT_HELPER if rank == ABOVE_HELPERS else _MAX_EXTRA_LINES
