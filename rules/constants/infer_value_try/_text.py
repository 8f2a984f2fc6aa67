"""Copies code out of a `try` with its comments, and lays out new code as black would."""

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reviewer.api import Module, NoFix, Span, last_line

Substitutions = Mapping[ast.AST, str]


class Argument(NamedTuple):
    code: str
    comments: Sequence[str] = ()


class BlockText:
    """The text of one `try`. Each comment is handed out once, and none may be left behind."""

    def __init__(self, module: Module, block: ast.Try) -> None:
        self._module = module
        self._source = source = module.source
        self.outer = source.indentation(block.lineno)
        self.inner = source.indentation(block.body[0].lineno)
        if self.inner == self.outer:  # `try: ...` on one line
            self.inner += "\t" if "\t" in self.outer else "    "
        self.step = self.inner[len(self.outer) :]
        comments = source.comments_in(range(block.lineno, last_line(block) + 1))
        self._comments = {at.line: text for at, text in comments.items()}

    def fits(self, *lines: str) -> bool:
        limit = self._module.project.settings.line_length
        return all(len(line.expandtabs(4)) <= limit for line in lines)

    def take_comments(self, first: int = 0, last: int | None = None) -> list[str]:
        lines = [line for line in self._comments if first <= line <= (last or line)]
        return [self._comments.pop(line) for line in lines]

    def code(self, node: ast.AST, substitutions: Substitutions | None = None) -> str:
        return self._splice(self._source.span(node), self._spans(substitutions or {}))

    def one_line(self, node: ast.expr, substitutions: Substitutions | None = None) -> str:
        """`node` without its line breaks. Its comments stay here, to be taken."""
        code = self.code(node, substitutions)
        if "\n" not in code and not isinstance(node, ast.Tuple):
            return code
        from ._expressions import is_enclosed, join_lines  # Importing libcst is slow.

        if "\n" in code:
            code = join_lines(code)
        if "\n" in code:
            raise NoFix("A string in it spans several lines.")
        is_bare_tuple = isinstance(node, ast.Tuple) and not is_enclosed(code)
        return f"({code})" if is_bare_tuple else code

    def copy(
        self, statements: Sequence[ast.stmt], replacements: Mapping[Span, str] | None = None
    ) -> list[str]:
        """The statements as they are written, one level in, with the comments above and in them."""
        lines: list[str] = []
        for statement in statements:
            start, end = self._source.span(statement)
            if self._source.lines[start.line - 1][: start.column - 1] != self.inner and (
                end.line > start.line
            ):
                raise NoFix("Its blocks are indented differently.")
            above = start.line
            while self._source.lines[above - 2].strip()[:1] in ("", "#"):
                above -= 1
            if lines and not self._source.lines[above - 1].strip():
                lines.append("")
            lines += [self.inner + each for each in self.take_comments(above, start.line - 1)]
            rest = self._source.lines[end.line - 1][end.column - 1 :]
            comment = self._comments.get(end.line, "")
            self.take_comments(start.line, end.line)
            gap = "  " if rest.removesuffix(comment).strip() else rest.removesuffix(comment)
            code = self._splice(Span(start, end), replacements or {})
            lines += (self.inner + code + (comment and gap + comment)).split("\n")
        return lines

    def call(self, head: str, arguments: Sequence[Argument], tail: str, indent: str) -> list[str]:
        """`head(arguments)tail` on one line, on three, or with a line for each argument."""
        deeper = indent + self.step
        if not any(argument.comments for argument in arguments):
            listed = ", ".join(argument.code for argument in arguments)
            for lines in (
                [f"{indent}{head}({listed}){tail}"],
                [f"{indent}{head}(", deeper + listed, f"{indent}){tail}"],
            ):
                if self.fits(*lines):
                    return lines
        listing = [
            deeper + line for each in arguments for line in (*each.comments, f"{each.code},")
        ]
        return [f"{indent}{head}(", *listing, f"{indent}){tail}"]

    def _spans(self, substitutions: Substitutions) -> dict[Span, str]:
        return {self._source.span(node): text for node, text in substitutions.items()}

    def _splice(self, span: Span, replacements: Mapping[Span, str]) -> str:
        pieces, done = [], span.start
        for part in sorted(
            replacements, key=lambda each: (each.start, -each.end.line, -each.end.column)
        ):
            if done <= part.start and part.end <= span.end:
                pieces += [self._source.read(Span(done, part.start)), replacements[part]]
                done = part.end
        return "".join([*pieces, self._source.read(Span(done, span.end))])
