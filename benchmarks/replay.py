"""Shows what the bot would have said on TVM's latest merged pull requests.

Usage: python -m benchmarks.replay TVM_CLONE [--until REV] [--frontend 150] [--other 50] [--quick]

TVM squashes each pull request into one commit, which is reviewed against its parent. The bot checks
every file. `--quick` checks only the changed files and Relax's frontends, unless the change touches
what other files' findings depend on: pytest's set-up, or an operator's attributes.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from reviewer.git import Repository
from reviewer.pulls.assess import assess
from reviewer.pulls.scope import Commits, Scope

_FRONTEND = re.compile(r"python/tvm/rela[xy]/frontend/.*\.py")
_FAR_REACHING = re.compile(
    r"conftest\.py|pytest\.ini|^pyproject\.toml|^python/tvm/testing/|/attrs/"
)
_NUMBER = re.compile(r"\(#(\d+)\)$")


class Pull(NamedTuple):
    number: int
    commits: Commits
    changed: list[str]

    @property
    def touches_frontend(self) -> bool:
        return any(map(_FRONTEND.fullmatch, self.changed))

    @property
    def likely_scope(self) -> Scope:
        if any(map(_FAR_REACHING.search, self.changed)):
            return Scope()
        return Scope(["python/tvm/relax/frontend", *(p for p in self.changed if p.endswith(".py"))])


def merged_pulls(clone: Repository, until: str) -> Iterator[Pull]:
    """Those that change Python code, the newest first."""
    log = clone.run("log", "--first-parent", "--format=%H %P %s", until).decode(errors="replace")
    for line in log.splitlines()[:-1]:
        head, base, subject = line.split(" ", 2)
        paths = [p.relative_to(clone.root).as_posix() for p in clone.changed_paths(base, head)]
        if (number := _NUMBER.search(subject)) and any(path.endswith(".py") for path in paths):
            yield Pull(int(number[1]), Commits(base, base, head), paths)


def replay(clone: Repository, pull: Pull, *, quick: bool) -> int:
    """Print the findings, and return how many there are."""
    assessment = assess(clone, pull.commits, pull.likely_scope if quick else Scope())
    label = f"#{pull.number} {pull.commits.head:.10}"
    for remark in assessment.remarks:
        found = remark.diagnostic
        place = f"{remark.path}:{found.span.start.line}"
        where = "inline" if remark.lines else "summary"
        print(f"{label} {place} {where} {found.rule}: {found.message}", flush=True)
    for path, cause in assessment.unchecked:
        print(f"{label} {path} unchecked: {cause}", flush=True)
    print(f"{label} reviewed", file=sys.stderr)
    return len(assessment.remarks)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--until", default="HEAD")
    parser.add_argument("--frontend", type=int, default=150)
    parser.add_argument("--other", type=int, default=50)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    clone = Repository.around(options.clone)
    os.chdir(clone.root)
    table = ["| Pull requests | Silent | Findings | Median | Most |", "|---|---|---|---|---|"]
    for touches, wanted in ((True, options.frontend), (False, options.other)):
        pulls = (p for p in merged_pulls(clone, options.until) if p.touches_frontend == touches)
        if counts := [replay(clone, pull, quick=options.quick) for pull in islice(pulls, wanted)]:
            table.append(
                f"| {len(counts)} that touch {'a' if touches else 'no'} frontend "
                f"| {counts.count(0)} | {sum(counts)} | {median(counts):g} | {max(counts)} |"
            )
    print("", *table, sep="\n")


if __name__ == "__main__":
    main()
