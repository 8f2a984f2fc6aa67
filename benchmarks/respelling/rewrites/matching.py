"""An `if` chain that tests one subject's class or value becomes a `match`."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from ..draft import Draft
from ..scopes import Scope
from ..syntax import binds_or_yields, blocks, dotted

# `isinstance` also takes a variable that holds a tuple of classes, which a pattern does not.
_CLASS_NAME = re.compile(r"_?[A-Z]\w*[a-z]\w*|bool|bytes|dict|float|int|list|ndarray|str|tuple")


class _Test(NamedTuple):
    subject: ast.expr
    pattern: ast.pattern
    guard: ast.expr | None = None


def use_match(draft: Draft) -> None:
    for function, scope in draft.functions():
        absorbed: set[ast.stmt] = set()
        for block in blocks(function):
            for index, statement in enumerate(block):
                if isinstance(statement, ast.If) and statement not in absorbed:
                    block[index] = _as_match(statement, draft, scope, absorbed)


def _as_match(head: ast.If, draft: Draft, scope: Scope, absorbed: set[ast.stmt]) -> ast.stmt:
    match head.test:
        case ast.UnaryOp(ast.Not(), operand) if test := _read(operand, scope):
            cases = [_case(test, head.orelse or [ast.Pass()], head)]
            chain, rest = [head], head.body
        case _ if test := _read(head.test, scope):
            chain, cases = _chain(head, test, scope)
            rest = chain[-1].orelse
        case _:
            return head
    if not draft.takes():
        return head
    if rest:
        cases.append(_case(_Test(test.subject, ast.MatchAs()), rest, chain[-1]))
    absorbed.update(chain)
    statement = ast.copy_location(ast.Match(test.subject, cases), head)
    draft.users[statement] += [each.lineno for each in chain]
    return statement


def _chain(head: ast.If, first: _Test, scope: Scope) -> tuple[list[ast.If], list[ast.match_case]]:
    chain, cases = [head], [_case(first, head.body, head)]
    # The subject is now evaluated once, and a guard might have changed it.
    while _is_plain_read(first.subject) and not cases[-1].guard:
        match chain[-1].orelse:
            case [ast.If() as branch] if test := _read(branch.test, scope):
                if ast.dump(test.subject) != ast.dump(first.subject):
                    break
                chain.append(branch)
                cases.append(_case(test, branch.body, branch))
            case _:
                break
    return chain, cases


def _case(test: _Test, body: list[ast.stmt], origin: ast.If) -> ast.match_case:
    return ast.match_case(ast.copy_location(test.pattern, origin), test.guard, body)


def _read(test: ast.expr, scope: Scope) -> _Test | None:
    if binds_or_yields(test):
        return None
    match test:
        case ast.BoolOp(ast.And(), [first, *others]) if found := _read(first, scope):
            guard = others[0] if len(others) == 1 else ast.BoolOp(ast.And(), others)
            return None if found.guard else found._replace(guard=guard)
        case ast.Call(ast.Name("isinstance"), [subject, kinds]):
            listed = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
            if listed and all(_is_class(each, scope) for each in listed):
                return _Test(subject, _either([ast.MatchClass(c, [], [], []) for c in listed]))
        case ast.Compare(subject, [ast.Eq()], [value]) if _is_literal(value):
            return _Test(subject, ast.MatchValue(value))
        case ast.Compare(subject, [ast.In()], [ast.Tuple(values) | ast.List(values)]):
            if values and all(map(_is_literal, values)):
                return _Test(subject, _either([ast.MatchValue(each) for each in values]))
        case ast.Compare(subject, [ast.Is()], [ast.Constant(None)]):
            return _Test(subject, ast.MatchSingleton(None))
    return None


def _either(patterns: list[ast.pattern]) -> ast.pattern:
    return patterns[0] if len(patterns) == 1 else ast.MatchOr(patterns)


def _is_class(node: ast.expr, scope: Scope) -> bool:
    parts = dotted(node)
    if not parts or not _CLASS_NAME.fullmatch(parts[-1]):
        return False
    return all(isinstance(each, ast.alias | ast.ClassDef) for each in scope.lookup(parts[0]))


def _is_literal(node: ast.expr) -> bool:
    """Not True or False, which a pattern compares by identity."""
    match node:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return type(value) in (str, bytes, int, float)
    return False


def _is_plain_read(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(inner) | ast.Subscript(inner, ast.Constant()):
            return _is_plain_read(inner)
        case ast.Call(ast.Name("len"), [inner]):
            return _is_plain_read(inner)
    return isinstance(node, ast.Name)
