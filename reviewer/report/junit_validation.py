"""A validation or an audit as JUnit tests. Some test fails exactly when the command does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from reviewer.report import audit as audit_words
from reviewer.report import models, suite
from reviewer.report import validation as words
from reviewer.report.failures import headline
from reviewer.report.junit import Result, Test, document
from reviewer.validation.audit_report import Audit, Counts, ModelVerdict
from reviewer.validation.report import (
    NOT_COVERED,
    REGRESSED,
    CaseFailure,
    ModelResult,
    SuiteResult,
    Validation,
)


def render_validation(validation: Validation) -> str:
    old: Result = "failure" if validation.has_no_change else "skipped"
    tests = [_failure(each, "failure", words.rows_of(each)) for each in validation.failures]
    tests += [_failure(each, old, words.rows_of(each)) for each in validation.old_failures]
    shown = _operators(validation.failures)
    for each in validation.models:
        if each.cases is None or (each.route, each.model) not in shown:
            tests.append(_model(each, validation))
    if gaps := words.not_run(validation):
        tests.append(Test("summary", "coverage", "skipped", words.NOT_RUN, "\n".join(gaps)))
    tests += _suite(validation.tests) if validation.tests else ()
    tests += _problems(validation, tests)
    return document("reviewer.validate", tests, words.render_text(validation))


def render_audit(run: Validation) -> str:
    audit = Audit.of(run)
    tests = [_failure(each, "failure", audit_words.rows_of(each)) for each in audit.of_operators]
    tests += [_failure(each, "failure", models.rows_of(each)) for each in audit.blockers]
    tests += map(_audited_model, audit.models)
    tests += [_failure(each, "skipped", audit_words.rows_of(each)) for each in audit.refused]
    shown = _operators(audit.of_operators)
    tests += [
        _operator(each) for each in audit.operators if (each.route, each.operator) not in shown
    ]
    tests += _suite(run.tests) if run.tests else ()
    tests += _problems(run, tests)
    return document("reviewer.probe", tests, audit_words.render_text(audit, {}))


def _operators(failures: Sequence[CaseFailure]) -> set[tuple[str, str]]:
    probes = (each for each in failures if not each.models)
    return {(e.route, name) for e in probes for name in (e.operator, *e.other_operators)}


def _failure(failure: CaseFailure, result: Result, rows: Sequence[tuple[str, str]]) -> Test:
    """The test's name includes the symptom's digest, so that it is stable between builds."""
    label = "Refused: " if failure.kind == "refused" else "Already wrong: "
    message = (label if result == "skipped" else "") + headline(failure)
    parts = [message, "\n".join(f"{label:<8} {text}" for label, text in rows)]
    if failure.reproducer:
        parts += [
            "Save this script, and run it with `reviewer reproduce FILE`:",
            failure.reproducer,
        ]
    name = f"{failure.operator} {failure.kind} {failure.symptom[:6]}"
    return Test(failure.route, name, result, message, "\n\n".join(parts))


def _model(model: ModelResult, validation: Validation) -> Test:
    result: Result = "passed"
    if model.verdict == REGRESSED or (model.is_wrong and validation.has_no_change):
        result = "failure"
    elif model.verdict in (None, NOT_COVERED) or model.is_wrong:
        result = "skipped"
    verdict = model.verdict or "not compared"
    sentences = words.sentences_of(model) if model.cases is None else [model.detail]
    text = "\n".join([f"{verdict}:", *sentences])
    return Test(model.route, model.model, result, f"{verdict}: {model.detail}", text)


def _audited_model(model: ModelVerdict) -> Test:
    result: Result = "passed" if model.verdict == "works" else "failure"
    text = " ".join([f"{model.verdict or 'not judged'}.".capitalize(), *models.sentences_of(model)])
    return Test(model.route, model.model, result if model.verdict else "skipped", text)


def _operator(counts: Counts) -> Test:
    result: Result = "passed" if counts.agree and not counts.failed else "skipped"
    message = counts.why_no_cases or (
        f"{counts.agree} agree, {counts.refused} refused and {counts.failed} failed."
    )
    text = "\n".join([message, *counts.refusals])
    return Test(counts.route, counts.operator, result, message, text)


def _suite(result: SuiteResult) -> list[Test]:
    """Broken tests are shown as skipped, since the repository's own test run fails for them."""
    is_remarkable = result.errors or result.not_run or result.suggested or result.untested
    text = "\n".join(suite.text_lines(result))
    return [
        Test(
            "summary",
            "tests",
            "skipped" if is_remarkable or not result.ran else "passed",
            suite.summary(result),
            text,
        )
    ]


def _problems(run: Validation, tests: Sequence[Test]) -> Iterator[Test]:
    for number, each in enumerate(run.problems, 1):
        yield Test("summary", f"problem {number}", "error", each)
    if run.exit_status == 2 and not run.problems:
        yield Test("summary", "problem 1", "error", "Nothing could be compared.")
    elif not (tests or run.problems):
        yield Test("summary", "shard", "skipped", "This shard had nothing to do.")
