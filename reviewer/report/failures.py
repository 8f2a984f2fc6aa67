"""A probe's failure in words."""

from __future__ import annotations

from reviewer.report.markdown import code, fenced, folded, prose
from reviewer.report.wording import count, listed, printable
from reviewer.validation.report import CaseFailure

_MAX_SCRIPT_CHARACTERS = 12_000
_NAMED_OPERATORS = 3
_NAMED_MODELS = 2


def headline(failure: CaseFailure) -> str:
    """Plain text, with code in backticks."""
    others = [f"`{each}`" for each in failure.other_operators[:_NAMED_OPERATORS]]
    more = len(failure.other_operators) - len(others)
    also = f", also of {', '.join(others)}" if others else ""
    if more:
        also += f" and {more} more"
    cases = f"{count(failure.cases, 'node' if failure.node else 'case')}{also}"
    if failure.failing_node:
        return f"{name_of(failure)}: {lost_shape(failure)} ({cases})."
    return f"{name_of(failure)}: {failure.detail.rstrip('.')} ({cases})."


def lost_shape(failure: CaseFailure) -> str:
    victim = f"`{failure.failing_operator}` at `{failure.failing_node}`"
    return f"loses its result's shape, so {victim} fails at {failure.stage}"


def name_of(failure: CaseFailure) -> str:
    name = f"`{failure.operator}` by {failure.route}"
    if failure.is_approved and failure.test:
        name += f" in `{failure.test.partition('::')[2]}`"
    if failure.node:
        models = listed([f"`{each}`" for each in failure.models], _NAMED_MODELS)
        name = f"`{failure.operator}` at `{failure.node}` in {models}"
    return with_target(name, failure)


def with_target(name: str, failure: CaseFailure) -> str:
    if failure.target == "llvm":
        return name
    return (
        f"{name}, on CUDA only (the CPU is right)"
        if failure.is_right_on_cpu
        else f"{name}, on CUDA"
    )


def evidence(failure: CaseFailure) -> list[tuple[str, str]]:
    """The smallest case and its results, with a label for each."""
    rows = {
        "test": failure.test
        and f"{failure.test}, line {(failure.test_line or '').rpartition(':')[2]}",
        "model": failure.model,
        "inputs": failure.inputs,
        "right": failure.right,
        "TVM": failure.wrong,
    }
    return [(label, text) for label, text in rows.items() if text]


def markdown_details(failure: CaseFailure) -> list[str]:
    """The paragraphs that follow the headline: the evidence, and the script folded below it."""
    parts = ["\n".join(f"- {label}: {code(text)}" for label, text in evidence(failure))]
    script = failure.reproducer or ""
    if len(script) > _MAX_SCRIPT_CHARACTERS:
        parts.append(prose("Its script is too long to show, and is in the JSON report."))
    elif script:
        text = "".join(f"{printable(line)}\n" for line in script.splitlines())
        parts.append(folded("A script that fails while this is so", fenced(text, "python")))
    return list(filter(None, parts))
