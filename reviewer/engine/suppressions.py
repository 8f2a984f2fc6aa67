"""`# reviewer: ignore[rule]` and `# reviewer: ignore-file[rule]` comments."""

from __future__ import annotations

import ast
import re
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from reviewer.analysis.module import Module, per_module
from reviewer.analysis.syntax import first_line, last_line
from reviewer.engine.fingerprints import digest
from reviewer.errors import did_you_mean
from reviewer.findings import Diagnostic, Edit, Finding, Position, Span
from reviewer.rule import Example, rule

_DIRECTIVE = re.compile(r"#\s*reviewer:\s*ignore(?P<file>-file)?\b(?:\s*\[(?P<rules>[^\]]*)\])?")


@rule(
    "unused-suppression",
    on=(),
    bad=[Example("total = 1  # reviewer: ignore[debug-print]\n")],
    good=[
        Example(
            """
            import tvm

            def convert(inputs):
                print(inputs)  # reviewer: ignore[debug-print]
                return tvm.relay.abs(inputs[0])
            """
        )
    ],
)
def UNUSED_SUPPRESSION(node: ast.AST, module: Module) -> Iterable[Finding]:
    """A `# reviewer: ignore` comment that silences nothing.

    ## Why it matters

    The comment misleads its reader, and will hide the next real finding on that statement.
    One that names no rule, or a rule that does not exist, is reported too.
    """
    return ()  # `unused_suppressions` reports these, once the other rules have run.


class Suppression(NamedTuple):
    """One rule's name in one comment."""

    rule: str
    comment: Span
    lines: range


class Silencers:
    """Finds the suppressions that cover a finding's first line, or stand on any of its lines."""

    def __init__(self, suppressions: Iterable[Suppression]) -> None:
        self._covering: defaultdict[tuple[str, int], list[Suppression]] = defaultdict(list)
        self._standing: defaultdict[tuple[str, int], list[Suppression]] = defaultdict(list)
        for each in suppressions:
            self._standing[each.rule, each.comment.start.line].append(each)
            for line in each.lines:
                self._covering[each.rule, line].append(each)

    def of(self, diagnostic: Diagnostic) -> list[Suppression]:
        rule, (start, end) = diagnostic.rule, diagnostic.span
        lines = range(start.line, end.line + 1)
        standing = (each for line in lines for each in self._standing.get((rule, line), ()))
        return [*self._covering.get((rule, start.line), ()), *standing]


def find_suppressions(module: Module) -> list[Suppression]:
    if not _DIRECTIVE.search(module.source.text):
        return []
    found = []
    for (line, column), comment in module.source.comments.items():
        for match in _DIRECTIVE.finditer(comment):
            span = Span(
                Position(line, column + match.start()), Position(line, column + match.end())
            )
            whole_file = range(1, len(module.source.lines) + 1)
            lines = whole_file if match["file"] else _statement_lines(module, line, column)
            names = re.findall(r"[^,\s]+", match["rules"] or "") or [""]
            found += [Suppression(name, span, lines) for name in dict.fromkeys(names)]
    return found


def unused_suppressions(
    module: Module,
    suppressions: Sequence[Suppression],
    used: Collection[Suppression],
    known_rules: Collection[str],
) -> Iterator[Diagnostic]:
    name, severity = UNUSED_SUPPRESSION.name, UNUSED_SUPPRESSION.severity
    for each in suppressions:
        if each.rule == name or each in used:
            continue
        if not each.rule:
            message = "This comment silences nothing. Name a rule: `# reviewer: ignore[rule]`."
        elif each.rule not in known_rules:
            message = f"There is no rule `{each.rule}`; {did_you_mean(each.rule, known_rules)}"
        else:
            message = f"`{each.rule}` finds nothing here. Remove the suppression."
        identity = "".join(module.source.lines[each.comment.start.line - 1].split())
        fingerprint = digest(name, each.rule, identity)
        yield Diagnostic(name, severity, message, module.path, each.comment, fingerprint)


def suppressing_edit(module: Module, diagnostic: Diagnostic) -> Edit | None:
    """Adds a comment that silences `diagnostic` above its statement, if one can stand there."""
    around = _statements_by_line(module)[diagnostic.span.start.line]
    if diagnostic.rule == UNUSED_SUPPRESSION.name or not around:
        return None
    innermost = min(around, key=len)
    line = max(each for each in _lines_after_a_break(module) if each <= innermost.start)
    if not any(each.start == line for each in around):
        return None
    comment = f"{module.source.indentation(line)}# reviewer: ignore[{diagnostic.rule}]\n"
    return Edit(module.path, Span(Position(line, 1), Position(line, 1)), comment)


@per_module
def _lines_after_a_break(module: Module) -> set[int]:
    """The lines that start neither inside a string nor after a backslash."""
    tokens = tokenize.generate_tokens((line + "\n" for line in module.source.lines).__next__)
    breaks = (token for token in tokens if token.type in (tokenize.NL, tokenize.NEWLINE))
    return {1, *(token.start[0] + 1 for token in breaks)}


def _statement_lines(module: Module, line: int, column: int) -> range:
    """The statement that the comment is on, or the next one if it stands between statements."""
    extents = _statements_by_line(module)
    innermost = min(extents[line], key=len, default=range(0))
    if module.source.lines[line - 1][: column - 1].strip():
        return innermost
    text = module.source.lines
    code_lines = (n + 1 for n in range(line, len(text)) if text[n].strip()[:1] not in ("", "#"))
    below = next(code_lines, 0)
    return max((each for each in extents[below] if each.start == below), key=len, default=innermost)


@per_module
def _statements_by_line(module: Module) -> defaultdict[int, list[range]]:
    extents = defaultdict(list)
    for statement in module.syntax.nodes(ast.stmt):
        lines = range(first_line(statement), last_line(statement) + 1)
        for line in lines:
            extents[line].append(lines)
    return extents
