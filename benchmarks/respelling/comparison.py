"""Checks respelled files, and pairs their findings with those of the baseline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewer.engine.checker import Job
from reviewer.engine.runner import check_files
from reviewer.settings import Settings
from reviewer.trees import OverlayTree, Tree

from .respelled import Respelled


class Found(NamedTuple):
    """`line` is in the respelled file, and `origins` are in the original."""

    rule: str
    path: Path
    line: int
    origins: frozenset[int]
    message: str


class Checked(NamedTuple):
    findings: list[Found]
    errors: list[str]


class Difference(NamedTuple):
    lost: list[Found]
    added: list[Found]


def check(
    files: Mapping[Path, Respelled], rules: Sequence[str], settings: Settings, below: Tree
) -> Checked:
    tree = OverlayTree(below, {path: each.text.encode() for path, each in files.items()})
    checked = Checked([], [])
    for result in check_files(Job(settings, tree, tuple(rules)), list(files)):
        checked.errors.extend(f"{each.path}: {each.message}" for each in result.errors)
        for each in result.diagnostics:
            line = each.span.start.line
            origins = files[each.path].origins(line)
            checked.findings.append(Found(each.rule, each.path, line, origins, each.message))
    return checked


def compare(before: Sequence[Found], after: Sequence[Found]) -> Difference:
    """Pair findings, one to one, by their rule and the statement that they came from."""
    waiting: defaultdict[tuple[str, Path, int], list[Found]] = defaultdict(list)
    for each in before:
        waiting[each.rule, each.path, min(each.origins)].append(each)
    added = []
    # Match lines with one origin first. Those with several take the findings that are left.
    for each in sorted(after, key=lambda found: len(found.origins)):
        candidates = (waiting[each.rule, each.path, line] for line in sorted(each.origins))
        if partners := next(filter(None, candidates), None):
            same = (old for old in partners if old.message == each.message)
            partners.remove(next(same, partners[0]))
        else:
            added.append(each)
    return Difference([each for left in waiting.values() for each in left], added)
