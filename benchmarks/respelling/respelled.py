"""Applies rewrites to a file, and traces each new line back to the statements that it came from."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .draft import Draft
from .library import Library
from .rewrites import REWRITES
from .syntax import Clause, clauses, header


class Respelled(NamedTuple):
    """`starts` has each new statement's line, and `sources` the original lines behind it."""

    text: str
    places: int
    starts: list[int]
    sources: list[frozenset[int]]

    def origins(self, line: int) -> frozenset[int]:
        """The first lines of the original statements that have a part in this line."""
        return self.sources[max(bisect_right(self.starts, line) - 1, 0)]


def respell(
    path: Path, text: str, rewrites: Sequence[str], seed: int, library: Library
) -> Respelled:
    """With no rewrites this only drops comments and layout, which gives the baseline."""
    draft = Draft(path, text, library)
    old_starts = [_first_line(each) for each in clauses(draft.tree)]
    for name in rewrites:
        draft.begin(name, seed)
        REWRITES[name](draft)
    new_text = ast.unparse(draft.tree) + "\n"

    starts, sources = [], []
    for drafted, written in zip(clauses(draft.tree), clauses(ast.parse(new_text)), strict=True):
        lines = {getattr(node, "lineno", 0) for node in header(drafted)} - {0}
        lines.update(draft.users.get(drafted, ()))
        starts.append(_first_line(written))
        sources.append(frozenset(old_starts[bisect_right(old_starts, n) - 1] for n in lines))
    return Respelled(new_text, draft.places, starts, sources)


def _first_line(clause: Clause) -> int:
    if isinstance(clause, ast.match_case):
        return clause.pattern.lineno
    decorators: list[ast.expr] = getattr(clause, "decorator_list", [])
    return decorators[0].lineno if decorators else clause.lineno
