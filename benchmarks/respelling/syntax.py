"""Walks over a syntax tree. The rewrites share no analysis with the rules that they measure."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Clause = ast.stmt | ast.ExceptHandler | ast.match_case

_BLOCK_FIELDS = ("body", "handlers", "cases", "orelse", "finalbody")
_ANNOTATION_FIELDS = ("annotation", "returns")


class Slot(NamedTuple):
    """The place of one expression in its parent."""

    parent: ast.AST
    field: str
    position: int | None = None

    def get(self) -> ast.expr:
        held = getattr(self.parent, self.field)
        node: ast.expr = held if self.position is None else held[self.position]
        return node

    def put(self, node: ast.expr) -> None:
        """The new node takes the old one's line, which is how findings are traced back."""
        ast.copy_location(node, self.get())
        if self.position is None:
            setattr(self.parent, self.field, node)
        else:
            getattr(self.parent, self.field)[self.position] = node

    @property
    def is_callee(self) -> bool:
        return self.field == "func"


def slots(node: ast.AST) -> Iterator[Slot]:
    """The expressions directly in `node`, without annotations, patterns and f-strings' parts."""
    if isinstance(node, ast.JoinedStr | ast.pattern):
        return
    for field, held in ast.iter_fields(node):
        if field in _ANNOTATION_FIELDS:
            continue
        for position, child in enumerate(held) if isinstance(held, list) else [(None, held)]:
            if isinstance(child, ast.expr):
                yield Slot(node, field, position)
            elif isinstance(child, ast.AST) and not isinstance(child, Clause):
                yield from slots(child)


def clauses(node: ast.AST, *, into_definitions: bool = True) -> Iterator[Clause]:
    """The statements, `except` clauses and cases below `node`, in the order of the text."""
    for field in _BLOCK_FIELDS:
        for child in getattr(node, field, ()):
            yield child
            if into_definitions or not isinstance(child, Definition):
                yield from clauses(child, into_definitions=into_definitions)


def blocks(function: Function) -> list[list[ast.stmt]]:
    """The lists of statements that run in the function's own scope."""
    inner = clauses(function, into_definitions=False)
    owners = [function, *(each for each in inner if not isinstance(each, Definition))]
    found = (getattr(each, field, []) for each in owners for field in _BLOCK_FIELDS)
    return [block for block in found if block and isinstance(block[0], ast.stmt)]


def header(clause: Clause) -> Iterator[ast.AST]:
    """The clause and every node in it, apart from its blocks."""
    yield clause
    for child in ast.iter_child_nodes(clause):
        if not isinstance(child, Clause):
            yield from ast.walk(child)


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    rest = filter(None, [arguments.vararg, arguments.kwarg])
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *rest]


def dotted(node: ast.AST) -> list[str]:
    """The parts of `a.b.c`, or none for any other expression."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return [*owner, node.attr] if owner else []
    return [node.id] if isinstance(node, ast.Name) else []


def names_in(nodes: Iterable[ast.AST]) -> list[str]:
    """The variables that are mentioned, each once."""
    found = (each for node in nodes for each in ast.walk(node))
    return list(dict.fromkeys(each.id for each in found if isinstance(each, ast.Name)))


def bound_by(node: ast.AST) -> str | None:
    """The name that this one node binds or deletes."""
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        return node.name
    return node.rest if isinstance(node, ast.MatchMapping) else None


def binds_or_yields(node: ast.AST) -> bool:
    kinds = ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await
    return any(isinstance(each, kinds) for each in ast.walk(node))


def plain_assignment(statement: ast.AST) -> tuple[ast.Name, ast.expr] | None:
    match statement:
        case ast.Assign(targets=[ast.Name() as target], value=value):
            return target, value
    return None


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), value)


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())
