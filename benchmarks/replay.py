"""Shows what the bot would have said on TVM's latest merged pull requests.

Usage: python -m benchmarks.replay TVM_CLONE [--until REV] [--frontend 150] [--other 50]

TVM squashes each pull request into one commit, which is reviewed against its parent. It is reviewed
again with a check of every file, and the status is 1 if the two ever differ. Unlike the bot, this
uses the result cache, which saves hours.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from reviewer.git import Repository
from reviewer.pulls.scope import Commits, Scope, review_of

_FRONTEND = re.compile(r"python/tvm/rela[xy]/frontend/.*\.py")
_NUMBER = re.compile(r"\(#(\d+)\)$")


class Pull(NamedTuple):
    number: int
    commits: Commits
    changed: list[str]

    @property
    def touches_frontend(self) -> bool:
        return any(map(_FRONTEND.fullmatch, self.changed))


def merged_pulls(clone: Repository, until: str) -> Iterator[Pull]:
    """Those that change Python code, the newest first."""
    log = clone.run("log", "--first-parent", "--format=%H %P %s", until).decode(errors="replace")
    for line in log.splitlines()[:-1]:
        head, base, subject = line.split(" ", 2)
        paths = [p.relative_to(clone.root).as_posix() for p in clone.changed_paths(base, head)]
        if (number := _NUMBER.search(subject)) and any(path.endswith(".py") for path in paths):
            yield Pull(int(number[1]), Commits(base, base, head), paths)


class Outcome(NamedTuple):
    findings: int
    files: int
    is_same_as_full: bool


def replay(clone: Repository, pull: Pull) -> Outcome:
    """Print the findings."""
    review = review_of(clone, pull.commits, Scope())
    review = review._replace(job=replace(review.job, with_fixes=False, use_cache=True))
    report = review.check()
    everything = sorted(review.job.tree.python_files(clone.root))
    full = report if review.files == everything else review._replace(files=everything).check()
    label = f"#{pull.number} {pull.commits.head:.10}"
    for found in dict.fromkeys([*report.diagnostics, *full.diagnostics]):
        place = f"{found.path.relative_to(clone.root)}:{found.span.start.line}"
        missed = "" if found in report.diagnostics else " MISSED"
        print(f"{label}{missed} {place} {found.rule}: {found.message}", flush=True)
    for path, cause in report.errors:
        if (name := path.relative_to(clone.root).as_posix()) in pull.changed:
            print(f"{label} {name} unchecked: {cause}", flush=True)
    print(f"{label} checked {report.files} of {full.files} files", file=sys.stderr)
    return Outcome(len(report.diagnostics), report.files, report.diagnostics == full.diagnostics)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--until", default="HEAD")
    parser.add_argument("--frontend", type=int, default=150)
    parser.add_argument("--other", type=int, default=50)
    options = parser.parse_args()
    clone = Repository.around(options.clone)
    os.chdir(clone.root)
    wanted = {True: options.frontend, False: options.other}
    outcomes: dict[bool, list[Outcome]] = {True: [], False: []}
    for pull in merged_pulls(clone, options.until):
        if len(outcomes[pull.touches_frontend]) < wanted[pull.touches_frontend]:
            outcomes[pull.touches_frontend].append(replay(clone, pull))
        if all(len(outcomes[kind]) == count for kind, count in wanted.items()):
            break
    print(
        "\n| Pull requests | Silent | Findings | Most | Files checked, median | Same as in full |"
    )
    print("|---|---|---|---|---|---|")
    for touches, rows in outcomes.items():
        if rows:
            counts, files, same = zip(*rows, strict=True)
            print(
                f"| {len(rows)} that touch {'a' if touches else 'no'} frontend | {counts.count(0)} "
                f"| {sum(counts)} | {max(counts)} | {median(files):g} | {sum(same)} |"
            )
    sys.exit(not all(row.is_same_as_full for rows in outcomes.values() for row in rows))


if __name__ == "__main__":
    main()
