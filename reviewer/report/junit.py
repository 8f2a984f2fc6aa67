"""JUnit XML, which Jenkins and other CI systems show as tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from click import unstyle

from reviewer.engine.review import Report
from reviewer.report import full
from reviewer.report.wording import escaped, location, relative, summary

Result = Literal["passed", "failure", "error", "skipped"]


class Test(NamedTuple):
    """One test case.

    `group` is its class name, which Jenkins splits into a package at the last dot.
    """

    group: str
    name: str
    result: Result
    message: str = ""
    text: str = ""


def render(report: Report) -> str:
    """Jenkins fails a job whose report has no test, so a clean run is one that passes."""
    clean = Test("summary", "findings", "passed" if report.files else "skipped", summary(report))
    return document("reviewer.check", [*_tests(report)] or [clean], summary(report))


def render_error(message: str) -> str:
    """For a check that could not start."""
    error = Test("summary", "problem 1", "error", f"It could not run: {message}")
    return document("reviewer.check", [error], message)


def document(suite: str, tests: Sequence[Test], log: str) -> str:
    """In ASCII, so that no locale can spoil it on its way to a file."""
    totals = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {name: str(sum(e.result == result for e in tests)) for name, result in totals.items()}
    root = Element("testsuites")
    parent = SubElement(root, "testsuite", {"name": suite, "tests": str(len(tests)), **counts})
    for group, name, result, message, text in tests:
        attributes = {"classname": escaped(f"{suite}.{group}"), "name": escaped(name)}
        case = SubElement(parent, "testcase", attributes)
        if result == "passed":
            SubElement(case, "system-out").text = escaped(text or message)
        else:
            SubElement(case, result, message=escaped(message)).text = escaped(text or message)
    SubElement(parent, "system-out").text = escaped(log)
    indent(root)
    body = tostring(root).decode("ascii")
    # GitHub's runner would take these for commands in its log. The escapes are the same XML.
    body = body.replace("::", "&#58;&#58;").replace("##[", "##&#91;")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def _tests(report: Report) -> Iterator[Test]:
    for path, message in report.errors:
        result: Result = "skipped" if path in report.excused else "error"
        yield Test("files", relative(path), result, message)
    for each, block in zip(report.diagnostics, full.blocks(report), strict=True):
        yield Test(each.rule, location(each), "failure", each.message, unstyle(block))
