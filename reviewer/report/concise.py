"""One line for each finding."""

from reviewer.engine.review import Report
from reviewer.report.wording import location, printable


def render(report: Report) -> str:
    lines = (f"{location(each)}: {each.rule} {each.message}" for each in report.diagnostics)
    return "".join(f"{printable(line)}\n" for line in lines)
