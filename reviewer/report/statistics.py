"""How many findings each rule has."""

from collections import Counter

from reviewer.engine.review import Report


def render(report: Report) -> str:
    counts = Counter(diagnostic.rule for diagnostic in report.diagnostics)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    return "".join(f"{number:>5}  {rule}\n" for rule, number in rows)
