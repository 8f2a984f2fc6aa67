"""The models of an audit and their blockers in words, for a terminal or as Markdown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from reviewer.report.failures import evidence, lost_shape, with_target
from reviewer.report.markdown import bullets, code, prose
from reviewer.report.wording import aligned, count, listed, printable, wrapped
from reviewer.validation.audit_report import Audit, ModelVerdict
from reviewer.validation.report import CaseFailure

_VERDICTS = {
    "works": ("works", "work"),
    "wrong": ("is wrong", "are wrong"),
    "fails": ("fails", "fail"),
    None: ("could not be judged", "could not be judged"),
}
_NAMED = 6
_ROOM = 60_000


def text_parts(audit: Audit, commands: Mapping[str, str]) -> Iterator[str]:
    """`commands` has, by symptom, how to run a failure's script."""
    yield "\n".join(wrapped(_summary(each, audit), "") for each in audit.models)
    if len(audit.models) > 1 and audit.blockers:
        rows = [["models", "nodes", "operator", "blocker"], *map(_ranked_row, audit.blockers)]
        yield "\n".join(map(printable, aligned(rows, ">><<")))
    if unsupported := [each for each in audit.blockers if each.kind == "unsupported"]:
        scripts = (
            f"  script     {commands[e.symptom]}" for e in unsupported if e.symptom in commands
        )
        yield "\n".join([wrapped(_without_converter(unsupported), ""), *map(printable, scripts)])
    for each in audit.blockers:
        if each.kind != "unsupported":
            labelled = [*_rows(each, audit), ("script", commands.get(each.symptom, ""))]
            lines = (printable(f"  {label:<10} {text}") for label, text in labelled if text)
            yield "\n".join([wrapped(_headline(each), ""), *lines])


def markdown_parts(audit: Audit) -> Iterator[str]:
    yield bullets([prose(_summary(each, audit)) for each in audit.models], _ROOM)
    items = [
        "\n  - ".join(
            [prose(_headline(e)), *(f"{label}: {code(t)}" for label, t in _rows(e, audit))]
        )
        for e in audit.blockers
        if e.kind != "unsupported"
    ]
    if unsupported := [each for each in audit.blockers if each.kind == "unsupported"]:
        items.insert(0, prose(_without_converter(unsupported)))
    if len(audit.models) > 1 and audit.blockers:
        lines = ["| Models | Nodes | Operator | Blocker |", "|--:|--:|---|---|"]
        for models, nodes, operator, what in map(_ranked_row, audit.blockers):
            # A bar ends a cell even inside a code span.
            cells = (
                each.replace("|", "¦") for each in (models, nodes, code(operator), prose(what))
            )
            lines.append(f"| {' | '.join(cells)} |")
        yield "\n".join(lines)
    if items:
        yield from ("#### Blockers", bullets(items, 2 * _ROOM))


def conclusion(audit: Audit, frontend: str) -> str:
    verdicts = Counter(each.verdict for each in audit.models)
    counts = [f"{n} {words[n > 1]}" for each, words in _VERDICTS.items() if (n := verdicts[each])]
    text = f"Took {count(len(audit.models), 'model')} through {frontend}: {', '.join(counts)}."
    return f"{text} Found {count(len(audit.blockers), 'blocker')}." if audit.blockers else text


def sentences_of(model: ModelVerdict) -> Iterator[str]:
    if model.detail:
        yield model.detail
    if model.inputs:
        yield f"It was given {model.inputs}."
    if model.ran_on:
        device = "the CPU" if model.ran_on == "llvm" else f"{model.device} ({model.ran_on})"
        yield f"On {device}, its largest error is {model.largest_error or 0:.2g}."
    if model.compiled_only_for:
        yield f"It was compiled for {model.compiled_only_for}, not run on a GPU."


def rows_of(failure: CaseFailure) -> list[tuple[str, str]]:
    is_error = failure.kind in ("crash", "refused", "unsupported")
    rows = [
        ("converter", failure.converter_line),
        ("raised", failure.frontend_line != failure.converter_line and failure.frontend_line),
        ("error", is_error and failure.detail),
        ("part", len(failure.part) > 1 and listed(failure.part, _NAMED)),
        *evidence(failure)[: 1 if is_error else None],
    ]
    return [(label, text) for label, text in rows if text]


def _rows(failure: CaseFailure, audit: Audit) -> list[tuple[str, str]]:
    stopped = [("stops", listed(failure.models, _NAMED))] if len(audit.models) > 1 else []
    return [*stopped, *rows_of(failure)]


def _summary(model: ModelVerdict, audit: Audit) -> str:
    ours = [e for e in audit.blockers if model.model in e.models and e.route == model.route]
    blockers = f", with {count(len(ours), 'blocker')}" if ours else ""
    stage = f" at {model.stage}" if model.verdict == "fails" else ""
    verdict, _ = _VERDICTS.get(model.verdict, _VERDICTS[None])
    return " ".join(
        [f"`{model.model}` by {model.route} {verdict}{stage}{blockers}.", *sentences_of(model)]
    )


def _headline(failure: CaseFailure) -> str:
    if failure.node is None:
        return f"{with_target(f'`{failure.models[0]}` as a whole', failure)}: {_what(failure)}."
    name = with_target(f"`{failure.operator}` at `{failure.node}`", failure)
    return f"{name}: {_what(failure)} ({count(failure.nodes, 'node')})."


def _what(failure: CaseFailure) -> str:
    if failure.failing_node:
        return lost_shape(failure)
    errors = {"crash": f"crashes at {failure.stage}", "refused": "is refused"}
    return errors.get(failure.kind, failure.detail.rstrip("."))


def _ranked_row(failure: CaseFailure) -> list[str]:
    kinds = {"unsupported": "has no converter", "crash": _what(failure), "refused": _what(failure)}
    what = kinds.get(failure.kind, failure.kind.replace("-", " "))
    what = "loses its result's shape" if failure.failing_node else what
    if failure.converter_line:
        what += f", {failure.converter_line.rpartition('/')[2]}"
    return [
        str(len(failure.models)),
        str(failure.nodes),
        failure.operator or "(no node)",
        with_target(what, failure),
    ]


def _without_converter(failures: Sequence[CaseFailure]) -> str:
    names = [f"`{e.operator}` at `{e.node}` ({count(e.nodes, 'node')})" for e in failures]
    return f"No converter: {', '.join(names)}."
