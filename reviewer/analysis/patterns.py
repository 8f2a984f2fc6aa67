"""The test that a `case` makes, as the expression that an `if` would have.

The outer nodes are made here, so they have no place in the file and no parent.
"""

from __future__ import annotations

import ast


def case_test(subject: ast.expr, case: ast.match_case) -> ast.expr | None:
    """None for a case that always matches."""
    return _all_of([pattern_test(subject, case.pattern), case.guard])


def pattern_test(subject: ast.expr, pattern: ast.pattern | None) -> ast.expr | None:
    """Like `case_test`, without the guard."""
    match pattern:
        case None:
            return None
        case ast.MatchAs(inner):
            return pattern_test(subject, inner)
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchSingleton(value):
            return ast.Compare(subject, [ast.Is()], [ast.Constant(value)])
        case ast.MatchOr(choices):
            tests = [test for each in choices if (test := pattern_test(subject, each))]
            return ast.BoolOp(ast.Or(), tests) if len(tests) == len(choices) else None
        case ast.MatchClass(named, by_position, _, by_keyword):
            is_instance = ast.Call(ast.Name("isinstance", ast.Load()), [subject, named], [])
            return _all_of([is_instance, _unknown(subject) if by_position or by_keyword else None])
        case ast.MatchSequence(items) if isinstance(subject, ast.Tuple):
            has_star = any(isinstance(each, ast.MatchStar) for each in items)
            if len(items) == len(subject.elts) and not has_star:
                return _all_of(list(map(pattern_test, subject.elts, items)))
    return _unknown(subject)


def _unknown(subject: ast.expr) -> ast.expr:
    """A test that looks at the subject in a way that nothing understands."""
    return ast.Call(ast.Constant(None), [subject], [])


def _all_of(tests: list[ast.expr | None]) -> ast.expr | None:
    parts = [each for each in tests if each]
    return ast.BoolOp(ast.And(), parts) if len(parts) > 1 else next(iter(parts), None)
