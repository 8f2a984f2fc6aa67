"""Tries the models that tests hand to the importers, as any other cases are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from reviewer.validation.batch import BatchResult, try_cases
from reviewer.validation.comparison import Comparison
from reviewer.validation.plan import RUNS_PER_BATCH
from reviewer.validation.suite.edits import differing_tests, nearest_new_line
from reviewer.validation.suite.files import SuiteFile
from reviewer.validation.suite.outline import Outline
from reviewer.validation.suite.runner import Run, Runner
from reviewer.validation.trial import Missing, SavedCase, Subject
from reviewer.worker.protocol import AdoptModels, CaseInfo, Provenance

_SECONDS_TO_ADOPT = 60.0


def try_models(
    comparison: Comparison,
    files: Sequence[SuiteFile],
    runs: Sequence[Run],
    edited: Collection[str],
    touched: Collection[str],
) -> list[BatchResult]:
    """Run the tests' models as cases. `edited` has the node ids of the edited tests.

    The models of one file and route share a subject. Each is filed under one of the `touched`
    operators, or else under its rarest operator.
    """
    passed = (each for each in runs if each.head.outcome == "passed" and each.head.models)
    written = {each.test: each.file for each in passed if each.test in edited}
    hosts = list(dict.fromkeys(written.values()))
    old_ir = _ir_of_replaced_tests(Runner(comparison), files, hosts) if hosts else None
    uses = Counter(name for each in runs for model in each.head.models for name in model.operators)

    def rank(operator: str) -> tuple[bool, int]:
        return operator not in touched, uses[operator]

    subjects: dict[Subject, list[Provenance]] = {}
    for run in runs:
        for each in _models(run, old_ir if run.test in written else None):
            subject = Subject(
                each.handed.route, run.file.name, always_runs=True, is_users_own=True, is_suite=True
            )
            operator = min(each.handed.operators, key=rank, default=run.file.name_of(run.test))
            subjects.setdefault(subject, []).append(each._replace(operator=operator))
    batches = [
        (subject, models[start : start + RUNS_PER_BATCH])
        for subject, models in subjects.items()
        for start in range(0, len(models), RUNS_PER_BATCH)
    ]
    workspace = comparison.executor.workspace
    progress = workspace.progress("batches of the tests' models", len(batches))
    return workspace.pool.map(lambda each: _try(comparison, *each), batches, progress)


def _ir_of_replaced_tests(
    runner: Runner, files: Sequence[SuiteFile], hosts: Sequence[SuiteFile]
) -> set[str | None] | None:
    """The IR hashes of the old tests that the change edits, moves or deletes.

    A model with such IR is not new, whatever its test is now called. A deleted file is run in the
    place of one of the `hosts`. None if the old tests cannot run.
    """
    suite = hosts[0].suite
    assert suite.base
    places = {each: each for each in files if each.is_edited}
    for deleted in suite.deleted_files():
        if routes := deleted.routes_in(suite.base):
            places[deleted] = next((each for each in hosts if each.routes == routes), hosts[0])
    found: set[str | None] = set()
    for old, place in places.items():
        if old.base and (names := differing_tests(old.base, old.head)):
            results = runner.run_as_in_base(place, old, partial(_is_among, old.base, names))
            if results is None:
                return None
            found.update(model.ir for each in results.values() for model in each.models)
    return found - {None}


def _is_among(outline: Outline, names: Collection[str], test: str) -> bool:
    return outline.name_of(test) in names


def _models(run: Run, old_ir: Collection[str | None] | None) -> Iterator[Provenance]:
    """The models that a test imported. `old_ir` is given if the test is edited and passes."""
    head, base, file = run.head, run.base, run.file
    if any(each.expects_error or each.outcome == "skipped" for each in (head, base) if each):
        yield from (Provenance(run.test, each._replace(folder=None), "") for each in head.models)
        return
    before = base.models if base else ()
    for number, each in enumerate(head.models):
        origin = Provenance(run.test, each, "")
        if old_ir is not None and file.head:
            is_added = all(one.ir not in old_ir for one in (each, *before[number : number + 1]))
            if is_added or run.needs_change:
                line = nearest_new_line(file.head, file.base, file.name_of(run.test), each.line)
                code = file.head.source.lines[line - 1].strip()
                origin = origin._replace(edited_line=line, edited_code=code, is_added=is_added)
        yield origin
    # A test that fails with the head may get further with the base.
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
