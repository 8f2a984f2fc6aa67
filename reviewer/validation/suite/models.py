"""Tries the models that tests hand to the importers, as any other cases are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from reviewer.validation.batch import BatchResult, try_cases
from reviewer.validation.comparison import Comparison
from reviewer.validation.plan import RUNS_PER_BATCH
from reviewer.validation.suite.edits import edit_at
from reviewer.validation.suite.runner import Run, Runner, function_of
from reviewer.validation.trial import Missing, SavedCase, Subject
from reviewer.worker.protocol import AdoptModels, CaseInfo, Provenance

_SECONDS_TO_ADOPT = 60.0


def try_models(
    comparison: Comparison, runs: Sequence[Run], edited: Collection[str], touched: Collection[str]
) -> list[BatchResult]:
    """The models of a file and a route have one subject. `edited` has node ids.

    A model stands for one of the `touched` operators, or else for its rarest.
    """
    uses = Counter(name for each in runs for model in each.head.models for name in model.operators)

    def rank(operator: str) -> tuple[bool, int]:
        return operator not in touched, uses[operator]

    subjects: dict[Subject, list[Provenance]] = {}
    for run in runs:
        for each in _models(run, is_edited=run.test in edited):
            subject = Subject(
                each.handed.route, run.file.name, always_runs=True, is_users_own=True, is_suite=True
            )
            operator = min(each.handed.operators, key=rank, default=function_of(run.test))
            subjects.setdefault(subject, []).append(each._replace(operator=operator))
    batches = [
        (subject, models[start : start + RUNS_PER_BATCH])
        for subject, models in subjects.items()
        for start in range(0, len(models), RUNS_PER_BATCH)
    ]
    workspace = comparison.executor.workspace

    def show(done: int) -> None:
        workspace.say(f"{done} of {len(batches)} batches of the tests' models")

    return workspace.pool.map(lambda each: _try(comparison, *each), batches, show)


def _models(run: Run, *, is_edited: bool) -> Iterator[Provenance]:
    """A test that fails with the head may get further with the base."""
    head, base = run.head, run.base
    if any(each.expects_error or each.outcome == "skipped" for each in (head, base) if each):
        return
    before = base.models if base else ()
    for each in head.models:
        origin = Provenance(run.test, each, "")
        if is_edited and head.outcome == "passed":
            line, is_added = edit_at(run.file, function_of(run.test), each.line)
            if run.file.head and (is_added or run.needs_change):
                code = run.file.head.source.lines[line - 1].strip()
                origin = origin._replace(edited_line=line, edited_code=code, is_added=is_added)
        yield origin
    yield from (Provenance(run.test, e, "", is_from_base=True) for e in before[len(head.models) :])


def _try(comparison: Comparison, subject: Subject, models: Sequence[Provenance]) -> BatchResult:
    workspace = comparison.executor.workspace
    folder, saved = workspace.new_folder(), [each for each in models if each.handed.folder]
    items = [(each.handed, str(folder / str(number))) for number, each in enumerate(saved)]
    limit = min(_SECONDS_TO_ADOPT, workspace.options.timeout)
    infos = Runner(comparison).worker([subject.route]).map(partial(AdoptModels, limit=limit), items)
    cases = [
        SavedCase(subject, file, info._replace(provenance=each))
        for each, (_, file), info in zip(saved, items, infos, strict=True)
        if isinstance(info, CaseInfo)
    ]
    result = try_cases(comparison, cases, 2 * len(cases))
    result.missing += [Missing(subject)] * (len(models) - len(cases))
    return result
