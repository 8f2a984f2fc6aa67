"""An audit in words, for a terminal or as Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from reviewer.report import models, suite
from reviewer.report.failures import evidence, name_of
from reviewer.report.markdown import bullets, code, folded, prose
from reviewer.report.wording import aligned, count, listed, printable, wrapped
from reviewer.validation.audit_report import Audit, Counts, by_cause
from reviewer.validation.report import CaseFailure

_HEADINGS = ("operator", "route", "cases", "agree", "refused", "failed")
_NAMED_OPERATORS = 6
# GitHub shows a job's summary of up to 1 MiB.
_ROOM_FOR_FAILURES = 600_000
_ROOM_FOR_REFUSALS = 200_000
_REFUSED = "Valid models that are refused, which do not count as failures"
_FAULTS = {
    "converter": "the converter",
    "compiler": "TVM's compiler, which cannot build the well-formed IR that it was given",
    "runtime": "TVM's runtime, or what the converter gave a kernel",
}
_UNKNOWN_FAULT = "the converter, or a kernel that it calls"


def render_text(audit: Audit, commands: Mapping[str, str]) -> str:
    """`commands` has, by symptom, how to run a failure's script."""
    parts = [*models.text_parts(audit, commands), "\n".join(_text_table(audit))]
    parts.append("\n".join(wrapped(each, "") for each in _remarks(audit)))
    parts += ("\n".join(_text_failures(each, commands)) for each in by_cause(audit.of_operators))
    if audit.refused:
        parts.append(f"{_REFUSED}:")
        parts += ("\n".join(_text_failures(each, commands)) for each in by_cause(audit.refused))
    parts += ["\n".join(suite.text_lines(audit.tests))] if audit.tests else []
    parts.append("\n".join(wrapped(each, "") for each in (*audit.problems, _conclusion(audit))))
    return "\n\n".join(filter(None, parts)) + "\n"


def render_markdown(audit: Audit) -> str:
    """Escapes every string, as the report is untrusted. Scripts are left to `--reproducers`."""
    parts = ["#### Audit", prose(_conclusion(audit))]
    parts.append(bullets([prose(each) for each in audit.problems], 10_000))
    parts += models.markdown_parts(audit)
    parts += suite.markdown_parts(audit.tests, 50_000) if audit.tests else []
    if rows := [each for each in audit.operators if each.cases]:
        routes = [_total(list(alike)) for _, alike in groupby(rows, lambda each: each.route)]
        failing = [each for each in rows if each.failed]
        others = [each for each in rows if not each.failed]
        parts.append(_markdown_table(routes))
        if failing:
            parts.append(_markdown_table(failing))
        if others:
            parts.append(folded("Operators without a failure", _markdown_table(others)))
    parts.append(bullets([prose(each) for each in _remarks(audit)], 50_000))
    causes = [_markdown_failures(each) for each in by_cause(audit.of_operators)]
    if causes:
        parts += ["#### Failures, by cause", bullets(causes, _ROOM_FOR_FAILURES)]
    if refusals := [_markdown_failures(each) for each in by_cause(audit.refused)]:
        parts.append(folded(_REFUSED, bullets(refusals, _ROOM_FOR_REFUSALS)))
    return "\n\n".join(filter(None, parts)) + "\n"


def _cells(row: Counts) -> list[str]:
    return [printable(str(getattr(row, each))) for each in _HEADINGS]


def _total(rows: Sequence[Counts]) -> Counts:
    cases, agree, refused, failed = (sum(getattr(e, name) for e in rows) for name in _HEADINGS[2:])
    return Counts(f"all {len(rows)}", rows[0].route, cases, agree, refused, failed)


def _text_table(audit: Audit) -> Iterator[str]:
    if not audit.cases:
        return
    rows = [list(_HEADINGS), *(_cells(each) for each in audit.operators if each.cases)]
    yield from aligned(rows, "<<>>>>")


def _markdown_table(rows: Sequence[Counts]) -> str:
    lines = [list(_HEADINGS), ["---"] * 2 + ["--:"] * 4]
    for name, route, *numbers in map(_cells, rows):
        # A bar ends a cell even inside a code span.
        lines.append([*(each.replace("|", "¦") for each in (code(name), prose(route))), *numbers])
    return "\n".join(f"| {' | '.join(each)} |" for each in lines)


def _remarks(audit: Audit) -> Iterator[str]:
    yield from audit.notes
    without: dict[tuple[str, str], list[str]] = {}
    for each in audit.operators:
        if each.why_no_cases:
            without.setdefault((each.route, each.why_no_cases), []).append(f"`{each.operator}`")
    for (route, reason), names in without.items():
        yield f"No cases for {listed(names, 2 * _NAMED_OPERATORS)} by {route}: {reason}."


def _headline(failure: CaseFailure) -> str:
    errors = {"crash": f"crashes at {failure.stage}", "refused": "is refused"}
    what = errors.get(failure.kind, failure.detail.rstrip("."))
    return f"{name_of(failure)}: {what} ({count(failure.cases, 'case')})."


def rows_of(failure: CaseFailure) -> list[tuple[str, str]]:
    rows = [
        *evidence(failure),
        ("error", failure.detail if failure.kind in ("crash", "refused") else ""),
        ("raised", failure.frontend_line or ""),
    ]
    return [(label, text) for label, text in rows if text]


def _fault(failure: CaseFailure) -> str:
    if failure.kind == "refused":
        return ""
    return _FAULTS.get(failure.fault or "", _UNKNOWN_FAULT)


def _text_failures(alike: Sequence[CaseFailure], commands: Mapping[str, str]) -> Iterator[str]:
    first, *others = alike
    yield wrapped(_headline(first), "")
    rows = [*rows_of(first), ("fault", _fault(first)), ("script", commands.get(first.symptom, ""))]
    yield from (printable(f"  {label:<8} {text}") for label, text in rows if text)
    for each in others:
        yield wrapped(f"Also {_headline(each)}", "  ")
        lines = each.model, each.test_line, commands.get(each.symptom)
        yield from (printable(f"    {line}") for line in lines if line)


def _markdown_failures(alike: Sequence[CaseFailure]) -> str:
    first, *others = alike
    items = [f"{label}: {code(text)}" for label, text in rows_of(first)]
    if fault := _fault(first):
        items.append(f"fault: {fault}")
    if names := list(dict.fromkeys(f"`{each.operator}` by {each.route}" for each in others)):
        items.append(prose(f"also: {listed(names, _NAMED_OPERATORS)}"))
    return "\n  - ".join([prose(_headline(first)), *items])


def _conclusion(audit: Audit) -> str:
    rows = [each for each in audit.operators if each.cases]
    where = f"{'the installed ' if audit.is_installed else ''}`{audit.frontend}`"
    if rows:
        total = _total(rows)
        subjects = count(len(rows), "test file" if audit.tests else "operator")
        text = (
            f"Ran {count(total.cases, 'case')} of {subjects} through {where}:"
            f" {total.agree} agree, {total.refused} refused and {total.failed} failed."
        )
    else:
        text = "" if audit.models else "No case could run, so nothing was tested."
    if on_gpu := [each for each in rows if each.ran_on_gpu]:
        text += f" {sum(each.ran_on_gpu for each in on_gpu)} ran on {on_gpu[0].gpu}."
    elif compiled := [each for each in rows if each.compiled_for_cuda]:
        number, architecture = sum(e.compiled_for_cuda for e in compiled), compiled[0].architecture
        text += f" {number} were compiled for {architecture}, not run on a GPU."
    if failures := audit.of_operators:
        symptoms, causes = count(len(failures), "symptom"), len(by_cause(failures))
        text += f" That is {symptoms}, with {count(causes, 'likely cause')}."
    if skipped := sum(each.skipped for each in audit.operators):
        kinds = "" if audit.tests else "optional, repeated or "
        text += f" Skipped {skipped} more: {kinds}without a result to trust."
    if audit.models:
        text = f"{models.conclusion(audit, where)} {text}".rstrip()
    if audit.problems and rows:
        text += " The audit is incomplete."
    if shard := audit.shard:
        text += f" This is shard {shard.index} of {shard.count}; `--merge` joins them."
    return text
