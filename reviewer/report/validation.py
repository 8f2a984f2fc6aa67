"""A validation in words, for a terminal or as Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING

from reviewer.report.markdown import bullets, code, folded, prose
from reviewer.report.wording import count, location, printable
from reviewer.validation.results import (
    EQUIVALENT,
    IMPROVED,
    NOT_COVERED,
    REGRESSED,
    UNCHANGED,
    VERDICTS,
    Gap,
    ModelResult,
    Validation,
)

if TYPE_CHECKING:
    from reviewer.validation.fixes import ValidatedFixes

_MAX_IR_CHANGES = 8
_MAX_LINES_NAMED = 3
_MEANINGS = {
    REGRESSED: "a model newly fails or disagrees",
    IMPROVED: "a model that failed or disagreed now agrees",
    EQUIVALENT: "the IR differs, and the outputs are the same",
    UNCHANGED: "the IR is identical",
    NOT_COVERED: "no model ran the changed code, so this shows nothing about it",
}


def render_text(validation: Validation) -> str:
    lines = []
    for verdict, names, sentences in _groups(validation):
        lines += [
            _wrapped(f"{verdict}: {names}", ""),
            *(_wrapped(each, "  ") for each in sentences),
        ]
    if validation.not_run and validation.compared:
        lines += ["", "Changed code that no model ran:"]
        lines += [printable(f"  {_place(gap)}: {gap.what}") for gap in _joined(validation.not_run)]
    closing = [*validation.notes, *validation.problems, " ".join(_conclusion(validation))]
    return (
        "\n".join([*lines, *[""] * bool(lines), *(_wrapped(each, "") for each in closing)]) + "\n"
    )


def render_markdown(validation: Validation, room: int = 1_000_000) -> str:
    """Every string is taken as untrusted. Lists are cut so that the whole fits `room` bytes."""
    headline, *rest = _conclusion(validation)
    remarks = [prose(each) for each in (*validation.problems, *validation.notes)]
    models = [
        f"**{verdict}**: {prose(names)}" + "".join(f"\n  - {prose(s)}" for s in sentences)
        for verdict, names, sentences in _groups(validation)
    ]
    gaps = [f"{code(_place(gap))}: {prose(gap.what)}" for gap in _joined(validation.not_run)]
    parts = ["#### Validation", f"**{headline}** {prose(' '.join(rest))}".strip()]
    parts += [bullets(remarks, room // 8), bullets(models, room // 2)]
    if gaps and validation.compared:
        parts.append(folded("Changed code that no model ran", bullets(gaps, room // 4)))
    return "\n\n".join(filter(None, parts)) + "\n"


def render_fixes(result: ValidatedFixes) -> str:
    parts = [render_text(result.validation)] if result.validation else []
    for diagnostic, model in result.rejected:
        heading = (
            f"Left out: the {diagnostic.rule} fix at {location(diagnostic)} breaks {_name(model)}"
        )
        sentences = (
            _wrapped(each, "  ")
            for each in _sentences(replace(model, frontend_line=None, changed_lines_run=()))
        )
        parts.append("\n".join([printable(heading), *sentences]) + "\n")
    if result.unexercised:
        lines = [printable(f"  {location(each)}: {each.rule}") for each in result.unexercised]
        parts.append("\n".join(["Fixes that no model exercised, so not validated:", *lines]) + "\n")
    return "\n".join(parts)


def _conclusion(validation: Validation) -> Iterator[str]:
    if not validation.compared:
        yield "Nothing could be compared, so nothing was validated."
        return
    yield f"Verdict: {validation.verdict}."
    yield f"That is, {_MEANINGS[validation.verdict]}."
    yield f"Compared {validation.compared} of {count(len(validation.models), 'model')}."
    if validation.problems:
        yield "The validation is incomplete."
    if validation.not_run and validation.verdict != NOT_COVERED:
        yield "Some of the changed code did not run."
    if only := sorted({e.compiled_only_for for e in validation.models if e.compiled_only_for}):
        yield f"CUDA code was compiled for {', '.join(only)}, not run on a GPU."


def _groups(validation: Validation) -> Iterator[tuple[str, str, list[str]]]:
    """Models about which there is the same to say share an entry."""
    rank = {verdict: number for number, verdict in enumerate((*VERDICTS, None))}
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for each in sorted(validation.models, key=lambda model: rank[model.verdict]):
        key = each.verdict or "not compared", tuple(_sentences(each))
        alike.setdefault(key, []).append(_name(each))
    for (verdict, sentences), names in alike.items():
        yield verdict, ", ".join(names), list(sentences)


def _name(model: ModelResult) -> str:
    return f"{model.model} ({model.route})"


def _sentences(model: ModelResult) -> Iterator[str]:
    yield model.detail
    if model.frontend_line:
        yield f"It was raised through `{model.frontend_line}`."
    elif model.verdict == REGRESSED and (lines := model.changed_lines_run):
        yield f"Changed lines that it ran: {_listed([f'`{e}`' for e in lines], _MAX_LINES_NAMED)}."
    if model.ir_changes:
        changes = [f"`{e.operator} {e.dtype}` {e.before} to {e.after}" for e in model.ir_changes]
        yield f"Calls in the IR: {_listed(changes, _MAX_IR_CHANGES)}."
    elif model.verdict == EQUIVALENT:
        yield "It has the same operators and dtypes; an attribute, a constant or the order differs."
    if model.ran_on:
        device = (
            "the CPU" if model.ran_on == "llvm" else f"{model.device or 'a GPU'} ({model.ran_on})"
        )
        yield f"It ran on {device}, with a largest error of {model.largest_error or 0:.2g}."
    if model.compiled_only_for:
        yield f"It was compiled for {model.compiled_only_for}, not run on a GPU."


def _listed(items: Sequence[str], limit: int) -> str:
    return ", ".join(items[:limit]) + f" and {len(items) - limit} more" * (len(items) > limit)


def _joined(gaps: Sequence[Gap]) -> Iterator[Gap]:
    """Neighbouring statements that never ran are one stretch."""
    for _, run in groupby(gaps, key=lambda gap: (gap.path, gap.what)):
        stretch, *others = run
        for gap in others:
            if gap.line > stretch.end_line + 2:
                yield stretch
                stretch = gap
            stretch = replace(stretch, end_line=max(gap.end_line, stretch.end_line))
        yield stretch


def _place(gap: Gap) -> str:
    return f"{gap.path}:{gap.line}" + f"-{gap.end_line}" * (gap.end_line != gap.line)


def _wrapped(text: str, indent: str) -> str:
    return fill(
        printable(text),
        100,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
