"""What the repository's own tests did, in words. Every string is taken as untrusted."""

from __future__ import annotations

from collections.abc import Iterator

from reviewer.report.markdown import bullets, fenced, folded, prose
from reviewer.report.wording import listed, printable, wrapped
from reviewer.validation.report import NewExpected, SuiteResult

_NAMED_TESTS = 3
_MAX_LISTED = 20


def summary(result: SuiteResult) -> str:
    """One line, with code in backticks."""
    counts = {
        "broken by the change": result.broken,
        "fail without it": result.need_change,
        "fail regardless" if result.broken or result.need_change else "fail": result.failing,
    }
    parts = [f"{result.ran} ran", *(f"{len(each)} {what}" for what, each in counts.items() if each)]
    text = f"Tests: {', '.join(parts)}"
    text += f"; {len(result.not_run)} could not run." if result.not_run else "."
    operators = [*(each.operator for each in result.suggested), *result.untested]
    if names := listed([f"`{each}`" for each in operators], _NAMED_TESTS):
        text += f" The change improves {names}, and no test shows that."
    return text


def text_lines(result: SuiteResult) -> Iterator[str]:
    yield wrapped(summary(result), "")
    lines = list(_details(result))
    yield from (wrapped(each, "  ") for each in lines[:_MAX_LISTED])
    if more := lines[_MAX_LISTED:]:
        yield f"  And {len(more)} more, in the JSON report."
    for title, python in _blocks(result):
        yield from ("", wrapped(f"{title}:", ""), "")
        yield from (printable(f"    {line}").rstrip() for line in python.splitlines())


def markdown_parts(result: SuiteResult, room: int) -> list[str]:
    """Code that does not fit `room` is left to the JSON report."""
    parts = [prose(summary(result))]
    if lines := [prose(each) for each in _details(result)]:
        parts.append(folded("Which tests", bullets(lines, room // 4)))
    for title, python in _blocks(result):
        text = "".join(f"{printable(line)}\n" for line in python.splitlines())
        label = "The missing test" if python.startswith("def ") else "The IR that a test now needs"
        block = folded(label, f"{prose(title)}:", fenced(text, "python"))
        if sum(len(each.encode()) for each in (*parts, block)) > room:
            return [*parts, "More code is in the JSON report."]
        parts.append(block)
    return parts


def _details(result: SuiteResult) -> Iterator[str]:
    reasons = {each.test: each.reason for each in result.errors}
    for label, tests in (("Broken", result.broken), ("Fails", result.failing)):
        yield from (f"{label}: `{each}`: {reasons.get(each, 'it fails')}." for each in tests)
    unrun: dict[str, list[str]] = {}
    for each in result.not_run:
        unrun.setdefault(each.reason, []).append(f"`{each.test}`")
    for reason, tests in unrun.items():
        yield f"Not run: {listed(tests, _NAMED_TESTS)}: {reason}."
    if tests := [f"`{each}`" for each in result.need_change]:
        yield f"Failing without the change: {listed(tests, _NAMED_TESTS)}."
    for name in result.untested:
        yield f"No test of `{name}` could be written in its file's form."


def _blocks(result: SuiteResult) -> Iterator[tuple[str, str]]:
    """The code blocks to show, each with the sentence that introduces it."""
    for each in result.suggested:
        checked = "passes with the change, and fails without it"
        if each.is_added:
            yield f"This test was added to `{each.path}`. It {checked}", each.code
        else:
            yield f"This test {checked}. `--add-tests` adds it to `{each.path}`", each.code
    yield from ((_title(each), each.code) for each in result.expected)


def _title(expected: NewExpected) -> str:
    known = "agrees with the framework" if expected.agrees else "could not be held to the framework"
    return f"`{expected.test}` now needs this IR at line {expected.line}, which {known}"
