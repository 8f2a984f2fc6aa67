"""Matches today's findings with those known earlier, from a base revision or the baseline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.checker import FileResult, Job
from reviewer.engine.runner import check_files
from reviewer.findings import Diagnostic
from reviewer.trees import Tree, real_path


class Identity(NamedTuple):
    """What all copies of a finding share."""

    rule: str
    fingerprint: str

    @classmethod
    def of(cls, diagnostic: Diagnostic) -> Identity:
        return cls(diagnostic.rule, diagnostic.fingerprint)


# How many copies of each finding each file has.
Copies = Mapping[Path, Counter[Identity]]


def count_copies(diagnostics: Iterable[Diagnostic]) -> defaultdict[Path, Counter[Identity]]:
    copies: defaultdict[Path, Counter[Identity]] = defaultdict(Counter)
    for diagnostic in diagnostics:
        copies[diagnostic.path][Identity.of(diagnostic)] += 1
    return copies


def copies_like(diagnostics: Iterable[Diagnostic], known: Copies) -> Copies:
    """The part of `known` that could match one of `diagnostics`."""
    wanted = set(map(Identity.of, diagnostics))
    return {
        path: Counter({each: copies[each] for each in shared})
        for path, copies in known.items()
        if (shared := copies.keys() & wanted)
    }


def check_for(rules: Iterable[str], job: Job, paths: Iterable[Path]) -> list[FileResult]:
    """Run only these rules, and build no fixes."""
    narrow = replace(job, rules=tuple(sorted(set(rules))), with_fixes=False)
    files = sorted(filter(job.tree.is_file, paths))
    return check_files(narrow, files) if files else []


def departed(known: Copies, now: Copies, job: Job) -> Copies:
    """The known findings that have left their file. Files that `now` lacks are checked."""
    # A link's findings are counted in the file that it leads to.
    unseen = {path for path in known.keys() - now.keys() if real_path(job.tree, path) not in now}
    results = check_for((each.rule for path in unseen for each in known[path]), job, unseen)
    found = {**now, **count_copies(d for result in results for d in result.diagnostics)}
    # A deleted file has lost its findings, but a broken one may still hold them.
    broken = {result.path for result in results if result.errors}
    return {path: known[path] - found.get(path, Counter()) for path in known.keys() - broken}


class Matcher:
    """Lets each known copy excuse one finding. `read_earlier` gives a file as it was then."""

    def __init__(self, read_earlier: Callable[[Path], bytes], tree: Tree) -> None:
        @cache
        def kept_lines(origin: Path, path: Path) -> set[int]:
            before, after = read_earlier(origin).splitlines(), tree.read(path).splitlines()
            blocks = SequenceMatcher(None, before, after).get_matching_blocks()
            return {line + 1 for _, start, size in blocks for line in range(start, start + size)}

        self._kept_lines = kept_lines

    def unmatched(
        self, diagnostics: Sequence[Diagnostic], known: Copies, *, in_any_file: bool = False
    ) -> list[Diagnostic]:
        groups: defaultdict[tuple[Path | None, Identity], list[Diagnostic]] = defaultdict(list)
        for diagnostic in diagnostics:
            path = None if in_any_file else diagnostic.path
            groups[path, Identity.of(diagnostic)].append(diagnostic)
        for origin in sorted(known):
            for identity, copies in known[origin].items():
                alike = groups[None if in_any_file else origin, identity]
                if copies < len(alike):
                    alike.sort(key=self._novelty(origin))
                del alike[:copies]
        left = {id(diagnostic) for alike in groups.values() for diagnostic in alike}
        return [diagnostic for diagnostic in diagnostics if id(diagnostic) in left]

    def _novelty(self, origin: Path) -> Callable[[Diagnostic], tuple[bool, int]]:
        """Sorts the likeliest old copy first: on a line kept from `origin`, in the closest file."""

        def key(diagnostic: Diagnostic) -> tuple[bool, int]:
            kept = self._kept_lines(origin, diagnostic.path)
            return diagnostic.span.start.line not in kept, -len(kept)

        return key
