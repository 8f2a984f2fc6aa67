"""Records the function and the code that each comment is on.

Renaming a function changes its findings' fingerprints. A site tells such a rename from a different
finding on the same line.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from reviewer.analysis.syntax import Definition, SyntaxIndex, first_line, last_line, past_ifs
from reviewer.errors import UnreadableSourceError
from reviewer.findings import Span
from reviewer.git import Repository
from reviewer.pulls.ledger import Site
from reviewer.pulls.markers import digest
from reviewer.pulls.model import Assessment, Regression, Remark
from reviewer.source import Source
from reviewer.trees import CommitTree

# What a formatter may change.
_LAYOUT = re.compile(r"""(?m)[\s'",()\\]|#[^'"\n]*$""")


def with_sites(assessment: Assessment, repository: Repository) -> Assessment:
    if not (assessment.remarks or assessment.regressions):
        return assessment
    tree = CommitTree(repository, assessment.head)

    @cache
    def file_at(path: str) -> _File | None:
        try:
            return _File(Source(repository.root / path, tree.read(repository.root / path)))
        except (OSError, UnreadableSourceError):
            return None

    def of_finding(remark: Remark) -> Remark:
        file = file_at(remark.path)
        return replace(remark, site=file.site(remark.diagnostic.span)) if file else remark

    def of_regression(regression: Regression) -> Regression:
        path, lines = regression.path, regression.lines
        if not (path and lines and (file := file_at(path))):
            return regression
        return replace(regression, site=file.site(Span.of_lines(lines[0], lines[-1])))

    remarks = list(map(of_finding, assessment.remarks))
    regressions = list(map(of_regression, assessment.regressions))
    return replace(assessment, remarks=remarks, regressions=regressions)


class _File:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._definitions = [
            (_short(name), range(first_line(node), last_line(node) + 1), source.span(node))
            for name, node in _definitions(source.parse())
        ]
        self._scopes = frozenset([_short(""), *(scope for scope, _, _ in self._definitions)])

    def site(self, span: Span) -> Site:
        around = [each for each in self._definitions if span.start.line in each[1]]
        scope, _, whole = around[-1] if around else (_short(""), None, None)
        # A finding on a definition spans only its name, which may change. Use the rest of it.
        if whole and whole.start == span.start:
            span = Span(min(span.end, whole.end), whole.end)
        return Site(scope, _short(_LAYOUT.sub("", self._source.read(span))), self._scopes)


def _definitions(tree: ast.Module) -> Iterator[tuple[str, Definition]]:
    """Every function and class with its dotted name, outer ones first."""
    syntax = SyntaxIndex(tree)
    found: list[Definition] = syntax.nodes(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    for node in sorted(found, key=first_line):
        outer = [each for each in past_ifs(syntax, node) if isinstance(each, Definition)]
        yield "".join(f".{each.name}" for each in (*reversed(outer), node)), node


def _short(text: str) -> str:
    return digest(text)[:6]
