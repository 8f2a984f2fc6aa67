"""Scores the rules on the labelled places in history.csv.

Usage: python -m benchmarks.accuracy TVM_CLONE

The clone needs the pull requests too: git fetch origin '+refs/pull/*/head:refs/pull/*/head'
"""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from reviewer.engine.checker import Job
from reviewer.engine.config import load_settings
from reviewer.engine.runner import check_files
from reviewer.findings import Diagnostic
from reviewer.git import Repository
from reviewer.trees import CommitTree

Case = dict[str, str]


def is_reported(case: Case, diagnostics: Sequence[Diagnostic]) -> bool:
    """Whether a finding of the rule starts inside the place, and names what the case is about."""
    lines = range(int(case["line"]), int(case["end_line"]) + 1)
    return any(
        each.rule == case["rule"]
        and each.span.start.line in lines
        and re.search(rf"\b{re.escape(case['mentions'])}\b", each.message)
        for each in diagnostics
    )


def judge(clone: Repository, cases: Sequence[Case]) -> Iterator[tuple[Case, bool]]:
    by_commit = defaultdict(list)
    for case in cases:
        by_commit[case["commit"]].append(case)
    for commit, here in by_commit.items():
        tree = CommitTree(clone, commit)
        job = Job(load_settings(clone.root, tree), tree, tuple({case["rule"] for case in here}))
        paths = sorted({clone.root / case["path"] for case in here})
        results = {result.path: result for result in check_files(job, paths)}
        if errors := [error for result in results.values() for error in result.errors]:
            sys.exit(f"{commit}: {errors[0].path}: {errors[0].message}")
        for case in here:
            yield case, is_reported(case, results[clone.root / case["path"]].diagnostics)


def main(folder: str) -> None:
    with Path(__file__).with_name("history.csv").open(newline="") as file:
        cases = list(csv.DictReader(file))
    reported: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for case, was_reported in judge(Repository.around(Path(folder)), cases):
        for row in (case["rule"], "All"):
            reported[row, case["expect"]].append(was_reported)
        if was_reported != (case["expect"] == "flag"):
            mistake = "false alarm" if was_reported else "missed"
            print(mistake, "{rule} {commit:.10}:{path}:{line}".format(**case), file=sys.stderr)
    print("| Rule | Defects caught | False alarms |\n|---|---|---|")
    for row in [*sorted({case["rule"] for case in cases}), "All"]:
        caught, false = (reported[row, label] for label in ("flag", "clean"))
        print(f"| {row} | {sum(caught)} of {len(caught)} | {sum(false)} of {len(false)} |")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
