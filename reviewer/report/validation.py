"""A validation in words, for a terminal or as Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from reviewer.report import suite
from reviewer.report.failures import evidence, headline, markdown_details
from reviewer.report.markdown import bullets, code, folded, prose
from reviewer.report.wording import count, listed, location, printable, wrapped
from reviewer.validation.report import (
    EQUIVALENT,
    IMPROVED,
    NOT_COVERED,
    REGRESSED,
    UNCHANGED,
    VERDICTS,
    CaseFailure,
    Gap,
    ModelResult,
    Tally,
    Validation,
)

if TYPE_CHECKING:
    from reviewer.validation.fixes import ValidatedFixes

_MAX_IR_CHANGES = 8
_MAX_LINES_NAMED = 3
_MAX_OPERATORS_NAMED = 8
_MAX_OLD_FAILURES = 3
_OLD_FAILURES = "Already wrong before this change, and not counted against it"
NOT_RUN = "Changed code that no model ran"
_MEANINGS = {
    REGRESSED: "a model newly fails or disagrees",
    IMPROVED: "a model that failed or disagreed now agrees",
    EQUIVALENT: "the IR differs, and the outputs are the same",
    UNCHANGED: "the IR is identical",
    NOT_COVERED: "no model ran the changed code, so this shows nothing about it",
}


def render_text(validation: Validation, commands: Mapping[str, str] | None = None) -> str:
    """`commands` has, by symptom, how to run a failure's script."""
    lines = [line for each in _by_line(validation) for line in _failures(each, commands or {})]
    for verdict, names, sentences in _groups(validation):
        lines += [
            wrapped(f"{verdict}: {names}", ""),
            *(wrapped(each, "  ") for each in sentences),
        ]
    if old := _old_failures(validation):
        lines += ["", f"{_OLD_FAILURES}:", *(wrapped(each, "  ") for each in old)]
    if gaps := not_run(validation):
        lines += ["", f"{NOT_RUN}:", *(printable(f"  {each}") for each in gaps)]
    if tests := validation.tests:
        if lines:
            lines.append("")
        lines += suite.text_lines(tests)
    conclusion = " ".join(_conclusion(validation))
    closing = [*validation.notes, *validation.problems, conclusion, *_still_wrong(validation)]
    if lines:
        lines.append("")
    return "\n".join([*lines, *(wrapped(each, "") for each in closing)]) + "\n"


def render_markdown(validation: Validation, room: int = 1_000_000) -> str:
    """Every string is taken as untrusted. Lists are cut so that the whole fits `room` bytes."""
    verdict, *rest = *_conclusion(validation), *_still_wrong(validation)
    remarks = [prose(each) for each in (*validation.problems, *validation.notes)]
    models = [
        f"**{verdict}**: {prose(names)}" + "".join(f"\n  - {prose(s)}" for s in sentences)
        for verdict, names, sentences in _groups(validation)
    ]
    gaps = [f"{code(_place(gap))}: {prose(gap.what)}" for gap in _joined(validation.not_run)]
    parts = ["#### Validation", f"**{verdict}** {prose(' '.join(rest))}".strip()]
    parts.append(bullets(remarks, room // 8))
    tests = suite.markdown_parts(validation.tests, room // 4) if validation.tests else []
    room -= sum(len(each.encode()) + 2 for each in tests)
    parts += [*tests, *_markdown_failures(validation, room // 4), bullets(models, room // 3)]
    if old := _old_failures(validation):
        parts.append(folded(_OLD_FAILURES, bullets([prose(each) for each in old], room // 16)))
    if gaps and validation.compared:
        parts.append(folded(NOT_RUN, bullets(gaps, room // 5)))
    return "\n\n".join(filter(None, parts)) + "\n"


def render_fixes(result: ValidatedFixes) -> str:
    parts = [render_text(result.validation)] if result.validation else []
    for diagnostic, model in result.rejected:
        heading = (
            f"Left out: the {diagnostic.rule} fix at {location(diagnostic)} breaks {_name(model)}"
        )
        sentences = (
            wrapped(each, "  ")
            for each in sentences_of(replace(model, frontend_line=None, changed_lines_run=()))
        )
        parts.append("\n".join([printable(heading), *sentences]) + "\n")
    if result.unexercised:
        lines = [printable(f"  {location(each)}: {each.rule}") for each in result.unexercised]
        parts.append("\n".join(["Fixes that no model exercised, so not validated:", *lines]) + "\n")
    return "\n".join(parts)


def _by_line(validation: Validation) -> list[list[CaseFailure]]:
    groups: dict[str, list[CaseFailure]] = {}
    for each in validation.failures:
        groups.setdefault(each.changed_line or each.symptom, []).append(each)
    return list(groups.values())


def _failures(alike: Sequence[CaseFailure], commands: Mapping[str, str]) -> Iterator[str]:
    """One mistake often causes several failures, so only the first on a line is shown in full."""
    first, *others = alike
    yield wrapped(headline(first), "")
    yield from _evidence(first, commands)
    for each in others:
        yield wrapped(f"Also {headline(each)}", "  ")
        if each.symptom in commands:
            yield printable(f"    {commands[each.symptom]}")
    yield ""


def _evidence(failure: CaseFailure, commands: Mapping[str, str]) -> Iterator[str]:
    labelled = [*rows_of(failure), ("script", commands.get(failure.symptom))]
    return (printable(f"  {label:<8} {text}") for label, text in labelled if text)


def rows_of(failure: CaseFailure) -> list[tuple[str, str]]:
    """Labelled rows that say where the failure comes from, and show its smallest case."""
    places = [("changed", failure.changed_line), ("", failure.changed_code)]
    if failure.is_deletion:
        places = [("deleted", f"above {failure.changed_line}")]
    if failure.converter_line not in (failure.changed_line, failure.frontend_line):
        places.append(("ran", failure.converter_line))
    if failure.frontend_line != failure.changed_line:
        places.append(("raised", failure.frontend_line))
    return [(label, text) for label, text in (*places, *evidence(failure)) if text]


def not_run(validation: Validation) -> list[str]:
    gaps = _joined(validation.not_run) if validation.compared else ()
    return [f"{_place(gap)}: {gap.what}" for gap in gaps]


def _markdown_failures(validation: Validation, room: int) -> list[str]:
    """With their scripts if all fit, and otherwise a line each."""
    lines = [
        prose(headline(each)) + (f" At {code(each.changed_line)}." if each.changed_line else "")
        for each in validation.failures
    ]
    pairs = zip(lines, validation.failures, strict=True)
    in_full = [part for line, each in pairs for part in (line, *markdown_details(each))]
    fits = sum(len(each.encode()) + 2 for each in in_full) <= room
    return in_full if fits else [bullets(lines, room)]


def _old_failures(validation: Validation) -> list[str]:
    """The failures that the base has too, starting with those of operators that improved."""
    improved = {each.operator for each in validation.operators if each.improved}
    ordered = sorted(validation.old_failures, key=lambda each: each.operator not in improved)
    shown = ordered[:_MAX_OLD_FAILURES]
    places = (f", at `{each.test_line}`" if each.test_line else "" for each in shown)
    lines = [
        f"{headline(e)} For example `{e.model}`{at}." for e, at in zip(shown, places, strict=True)
    ]
    more = len(validation.old_failures) - len(shown)
    if more:
        lines.append(f"And {more} more; `--reproducers DIR` writes a script for each.")
    return lines


def _conclusion(validation: Validation) -> Iterator[str]:
    if shard := validation.shard:
        yield from _of_all(validation) if validation.compared else ["Nothing was compared."]
        yield f"This is shard {shard.index} of {shard.count}; `--merge` gives the whole verdict."
    else:
        yield from _of_all(validation)


def _of_all(validation: Validation) -> Iterator[str]:
    if not validation.compared:
        yield "Nothing could be compared, so nothing was validated."
        return
    verdict = validation.verdict
    if validation.not_run and verdict not in (REGRESSED, NOT_COVERED):
        yield f"Verdict: {verdict}, but some of the changed code did not run."
        yield f"That is, {_MEANINGS[verdict]}, as far as the changed code ran."
    else:
        yield f"Verdict: {verdict}."
        yield f"That is, {_MEANINGS[verdict]}."
    totals = []
    files = {each.operator for each in validation.operators if each.is_suite}
    groups: dict[str, list[ModelResult]] = {"operator": [], "test file": [], "model": []}
    for each in validation.models:
        noun = "model" if each.cases is None else "test file" if each.model in files else "operator"
        groups[noun].append(each)
    for noun, group in groups.items():
        if group:
            totals.append(
                f"{sum(e.verdict is not None for e in group)} of {count(len(group), noun)}"
            )
    yield f"Compared {', and '.join(totals)}."
    if validation.problems:
        yield "The validation is incomplete."
    if only := sorted({e.compiled_only_for for e in validation.models if e.compiled_only_for}):
        yield f"CUDA code was compiled for {', '.join(only)}, not run on a GPU."


def _still_wrong(validation: Validation) -> Iterator[str]:
    """Sentences on what is still wrong, so that a passing verdict is not read as "all is well"."""
    improved = {(each.route, each.operator) for each in validation.operators if each.improved}
    left = (e for e in validation.old_failures if e.kind != "refused")
    if names := sorted({f"`{e.operator}`" for e in left if (e.route, e.operator) in improved}):
        yield f"Some cases of {listed(names, _MAX_OPERATORS_NAMED)} are still wrong."
    if validation.tests and (broken := validation.tests.broken):
        yield f"The change breaks {count(len(broken), 'test')}."
    if validation.tests and (failing := validation.tests.failing):
        yield f"The change leaves {count(len(failing), 'test')} failing."
    for each in validation.models:
        if each.is_wrong and each.verdict != REGRESSED:
            ending = f"goes wrong at {each.stage}" if each.stage else "is wrong"
            yield f"With this frontend, `{each.model}` by {each.route} {ending}."


def _groups(validation: Validation) -> Iterator[tuple[str, str, list[str]]]:
    """Group the models that have the same result, to show it once."""
    rank = {verdict: number for number, verdict in enumerate((*VERDICTS, None))}
    alike: dict[tuple[str | None, tuple[str, ...]], list[str]] = {}
    for each in validation.models:
        if each.cases is None:
            alike.setdefault((each.verdict, tuple(sentences_of(each))), []).append(_name(each))
    fixed = [(verdict, ", ".join(names), [*said]) for (verdict, said), names in alike.items()]
    entries = sorted([*_probed(validation), *fixed], key=lambda each: rank[each[0]])
    return ((verdict or "not compared", names, said) for verdict, names, said in entries)


def _probed(validation: Validation) -> Iterator[tuple[str | None, str, list[str]]]:
    """An entry for the operators of each route and verdict."""
    alike: dict[tuple[str | None, str, bool, bool], list[Tally]] = {}
    for each in validation.operators:
        has_cases = bool(each.cases or each.unaffected)
        alike.setdefault((each.verdict, each.route, has_cases, each.is_suite), []).append(each)
    for (verdict, route, has_cases, _), tallies in alike.items():
        total = Tally.total(tallies)
        sentences = [total.detail]
        if total.cases:
            sentences.append(" ".join(_where_they_ran(total)))
        if total.without_oracle and (has_cases or not total.is_suite):
            lack = "cannot serve as evidence" if total.is_suite else "had no result to trust"
            sentences.append(f"Another {total.without_oracle} {lack}.")
        names = listed([each.operator for each in tallies], _MAX_OPERATORS_NAMED)
        yield verdict, f"{names} ({route})", sentences


def _where_they_ran(tally: Tally) -> Iterator[str]:
    if tally.ran_on_gpu:
        gpu = f"{tally.gpu} ({tally.architecture})"
        yield f"{tally.compiled} were compiled, and {tally.ran_on_gpu} of them run on {gpu}."
    else:
        yield f"{tally.compiled} were compiled, and run on the CPU."
        if tally.architecture:
            yield f"{tally.compiled_for_cuda} compiled for {tally.architecture} too."
    if tally.left_out and not (tally.regressed or tally.is_suite):
        yield "Raise `--budget` to run more."


def _name(model: ModelResult) -> str:
    return f"{model.model} ({model.route})"


def sentences_of(model: ModelResult) -> Iterator[str]:
    yield model.detail
    if model.inputs:
        yield f"It was given {model.inputs}."
    if model.frontend_line:
        yield f"It was raised through `{model.frontend_line}`."
    elif model.verdict == REGRESSED and (lines := model.changed_lines_run):
        yield f"Changed lines that it ran: {listed([f'`{e}`' for e in lines], _MAX_LINES_NAMED)}."
    if model.ir_changes:
        changes = [f"`{e.operator} {e.dtype}` {e.before} to {e.after}" for e in model.ir_changes]
        yield f"Calls in the IR: {listed(changes, _MAX_IR_CHANGES)}."
    elif model.verdict == EQUIVALENT:
        yield "It has the same operators and dtypes; an attribute, a constant or the order differs."
    if model.ran_on:
        device = (
            "the CPU" if model.ran_on == "llvm" else f"{model.device or 'a GPU'} ({model.ran_on})"
        )
        yield f"It ran on {device}, with a largest error of {model.largest_error or 0:.2g}."
    if model.compiled_only_for:
        yield f"It was compiled for {model.compiled_only_for}, not run on a GPU."


def _joined(gaps: Sequence[Gap]) -> Iterator[Gap]:
    """Merge adjacent statements that never ran into one range of lines."""
    for _, run in groupby(gaps, key=lambda gap: (gap.path, gap.what)):
        stretch, *others = run
        for gap in others:
            if gap.line > stretch.end_line + 2:
                yield stretch
                stretch = gap
            stretch = replace(stretch, end_line=max(gap.end_line, stretch.end_line))
        yield stretch


def _place(gap: Gap) -> str:
    start = f"{gap.path}:{gap.line}"
    return start if gap.end_line == gap.line else f"{start}-{gap.end_line}"
