"""`a = x` and `b = y` become `a, b = x, y`."""

from __future__ import annotations

import ast

from ..draft import Draft
from ..order import is_inert
from ..syntax import (
    Definition,
    Function,
    binds_or_yields,
    blocks,
    clauses,
    names_in,
    plain_assignment,
)


def join_assignments(draft: Draft) -> None:
    for function, scope in draft.functions():
        watched = _captured(function) | draft.shared_variables
        caught = _caught(function)
        for block in blocks(function):
            for index in reversed(range(len(block) - 1)):
                first, second = map(plain_assignment, block[index : index + 2])
                if not first or not second:
                    continue
                targets: list[ast.expr] = [first[0], second[0]]
                values = ast.copy_location(ast.Tuple([first[1], second[1]], ast.Load()), first[1])
                # The first name is now bound after the second value, so nothing may read it in
                # between.
                is_seen = first[0].id in watched or block[index] in caught
                if is_seen and not is_inert(second[1], draft, scope):
                    continue
                if first[0].id in names_in(second) or binds_or_yields(values):
                    continue
                if draft.takes():
                    joined = ast.Assign([ast.Tuple(targets, ast.Store())], values)
                    block[index : index + 2] = [ast.copy_location(joined, block[index])]


def _captured(function: Function) -> set[str]:
    inner = (each for statement in function.body for each in ast.walk(statement))
    lazy = Definition | ast.Lambda | ast.GeneratorExp
    return set(names_in(each for each in inner if isinstance(each, lazy)))


def _caught(function: Function) -> set[ast.AST]:
    """The statements whose exceptions the function may catch."""
    guards = (c for c in clauses(function) if hasattr(c, "handlers") or hasattr(c, "items"))
    return {each for guard in guards for each in clauses(guard)}
