"""What moving a piece of code out of its `try`, or into a callback, could change."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from reviewer.api import Module, guards, last_name

from .._code import same_code

_PLAIN = (ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.expr_context)
_LOOKUPS = (*_PLAIN, ast.Attribute, ast.Subscript, ast.Slice, ast.UnaryOp, ast.USub)
_FRAME_BOUND = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
_FRAME_READERS = ("super", "locals", "vars", "eval", "exec")


def is_lookup(expression: ast.expr) -> bool:
    """Whether `expression` only reads, so that reading it again gives the same."""
    return all(isinstance(node, _LOOKUPS) for node in ast.walk(expression))


def is_repeatable(module: Module, expression: ast.expr) -> bool:
    """A lookup, or a graph operator applied to lookups."""
    if not isinstance(expression, ast.Call):
        return is_lookup(expression)
    owners = (module.names.qualified(expression.func) or "").split(".")[:-1]
    arguments = [*expression.args, *(each.value for each in expression.keywords)]
    return bool({"op", "relay", "expr"} & set(owners)) and all(map(is_lookup, arguments))


def needs_its_frame(node: ast.AST) -> bool:
    """Whether `node` would mean something else inside a lambda or a nested function."""
    return any(
        isinstance(each, _FRAME_BOUND) or (isinstance(each, ast.Name) and each.id in _FRAME_READERS)
        for each in ast.walk(node)
    )


def runs_first(node: ast.expr, within: ast.AST) -> bool:
    """Whether `node` is evaluated whenever `within` is, once, and before any other call."""
    for each in _certain_order(within):
        if each is node:
            return True
        if isinstance(each, ast.Call) and node not in ast.walk(each) and each not in ast.walk(node):
            return False
    return False


def cannot_raise(module: Module, expression: ast.expr) -> bool:
    match expression:
        case ast.Name() | ast.Constant() | ast.Attribute(ast.Name("self" | "cls")):
            return True
        case ast.UnaryOp(ast.USub(), ast.Constant()) | ast.Dict(keys=[]):
            return True
        case ast.Tuple(items) | ast.List(items):
            return all(cannot_raise(module, item) for item in items)
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
            return cannot_raise(module, left) and cannot_raise(module, right)
        case ast.Call(ast.Name("isinstance"), [ast.Name(), kind]):
            return module.names.qualified(kind) is not None
    return False


def raises_anyway(module: Module, expression: ast.expr, block: ast.Try) -> bool:
    """Whether an error in `expression` would reach the caller with or without the handler.

    It would if the handler starts by evaluating the same, or the code above has just done so.
    """
    if _is_evaluated_by(expression, block.handlers[0].body[0]):
        return True
    if not is_lookup(expression):
        return False
    statements = module.syntax.block(block)
    witnesses: list[ast.AST] = [guard.test for guard in guards(module, block)]
    witnesses += statements[: statements.index(block)]
    return any(
        _is_evaluated_by(expression, witness)
        and not _is_disturbed(module, expression, witness, block)
        for witness in witnesses
    )


def is_declared_field(module: Module, expression: ast.expr, block: ast.Try) -> bool:
    """`a.b`, where the handler calls a method of `a` and that method's class always sets `b`."""
    if not (isinstance(expression, ast.Attribute) and isinstance(expression.value, ast.Name)):
        return False
    used = {
        node.attr
        for node in ast.walk(block.handlers[0])
        if isinstance(node, ast.Attribute) and same_code(node.value, expression.value)
    }
    for owner in module.syntax.nodes(ast.ClassDef):
        methods = {each.name: each for each in owner.body if isinstance(each, ast.FunctionDef)}
        if used & methods.keys() and "__init__" in methods:
            assignments = (s for s in methods["__init__"].body if isinstance(s, ast.Assign))
            if expression.attr in (last_name(each.targets[0]) for each in assignments):
                return True
    return False


def is_harmless(module: Module, statement: ast.stmt) -> bool:
    """Whether `statement` cannot raise, and so needs no handler."""
    match statement:
        case ast.Pass() | ast.Break() | ast.Continue() | ast.Return(None):
            return True
        case ast.Return(ast.expr() as value):
            return cannot_raise(module, value)
        case ast.Assign([ast.Name() | ast.Attribute(ast.Name("self"))], value):
            return cannot_raise(module, value)
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [value], [])):
            return cannot_raise(module, value) and is_list(module, owner)
        case ast.If(test, body, orelse):
            is_plain_test = isinstance(test, ast.Compare | ast.Call) and cannot_raise(module, test)
            return is_plain_test and all(is_harmless(module, each) for each in [*body, *orelse])
    return False


def is_list(module: Module, expression: ast.expr) -> bool:
    if not isinstance(expression, ast.Name):
        return False
    tested = f"isinstance({expression.id}, list)"
    if any(g.holds and ast.unparse(g.test) == tested for g in guards(module, expression)):
        return True
    values = [binding.value for binding in module.names.bindings(expression.id, expression)]
    return bool(values) and all(isinstance(value, ast.List | ast.ListComp) for value in values)


def _is_evaluated_by(expression: ast.expr, code: ast.AST) -> bool:
    return any(
        type(n) is type(expression) and same_code(n, expression) for n in _certain_order(code)
    )


def _is_disturbed(module: Module, expression: ast.expr, witness: ast.AST, block: ast.Try) -> bool:
    """Whether a variable of `expression` may be rebound or changed between the two."""
    start, end = module.source.span(witness).start, module.source.span(block).start
    variables = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    for loop in module.syntax.ancestors(block):
        if isinstance(loop, ast.For | ast.While) and loop not in module.syntax.ancestors(witness):
            end = module.source.span(loop).end
    for node in ast.walk(module.names.scope(block)):
        if isinstance(node, ast.Name) and node.id in variables:
            above = module.syntax.parent(node)
            is_method = isinstance(above, ast.Attribute) and above.attr in (
                "pop",
                "clear",
                "remove",
            )
            is_written = is_method or isinstance(getattr(above, "ctx", None), ast.Del)
            is_written |= not isinstance(node.ctx, ast.Load)
            if is_written and start <= module.source.span(node).start < end:
                return True
    return False


def _certain_order(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of `node` that are evaluated exactly once whenever it is, innermost first."""
    parts: Sequence[ast.AST | None]
    match node:
        case ast.If(test) | ast.IfExp(test):
            parts = [test]
        case ast.BoolOp(values=values):
            parts = values[:1]
        case ast.Compare(left, _, comparators):
            parts = [left, comparators[0]]
        case (
            ast.Assign(value=value)
            | ast.Return(value)
            | ast.Expr(value)
            | ast.AnnAssign(value=value)
        ):
            parts = [value]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            parts = [node.generators[0].iter]
        case ast.Lambda() | ast.stmt():
            parts = []
        case _:
            parts = list(ast.iter_child_nodes(node))
    for part in filter(None, parts):
        yield from _certain_order(part)
    yield node
