"""Literals that take the place of an operand when it is not a constant."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from reviewer.api import Module, guards, last_name, reaching, uses, walk_scope

from ._computed import Computed, Verdict
from ._reads import Read, is_diverted

_INSPECTORS = frozenset({"isinstance", "hasattr", "get_name"})


def stand_ins(module: Module, read: Read, computed: Computed) -> Iterator[ast.expr]:
    """The numbers that a computed operand leaves in the variable that `read` would have filled."""
    if not _needs_constant(module, read.node, computed):
        return
    choice = module.syntax.enclosing(read.node, ast.IfExp)
    if choice and (verdict := computed.verdict(choice.test)) in (Verdict.TRUE, Verdict.FALSE):
        taken = choice.body if verdict is Verdict.TRUE else choice.orelse
        candidates = [taken] if _is_number(taken) else []
    else:
        candidates = list(_rival_numbers(module, read, computed))
    candidates = [each for each in candidates if not _only_sets_dropout(module, each)]
    if candidates and not _is_dealt_with(module, read, computed):
        yield from (each for each in candidates if not is_diverted(module, each, computed))


def _only_sets_dropout(module: Module, number: ast.expr) -> bool:
    """Dropout is the identity at inference, whatever its rate."""
    places: Sequence[ast.AST] = [number]
    match module.syntax.statement(number):
        case ast.Assign([ast.Name() as target]) if not _feeds_dropout(module, number):
            places = uses(module, target)
    return bool(places) and all(_feeds_dropout(module, each) for each in places)


def _feeds_dropout(module: Module, node: ast.AST) -> bool:
    call = module.syntax.enclosing(node, ast.Call)
    return call is not None and last_name(call.func) in ("dropout", "dropout_raw")


def _needs_constant(module: Module, node: ast.AST, computed: Computed) -> bool:
    return any(
        computed.verdict(test) is Verdict.of(not holds)
        for test, holds, _ in guards(module, node, earlier_exits=False)
    )


def _rival_numbers(module: Module, read: Read, computed: Computed) -> Iterator[ast.expr]:
    """Numbers assigned to the same variable, where no other value can replace them."""
    for target in _filled_by(module, read.node):
        rivals = {each for use in uses(module, target) for each in reaching(module, use)}
        live = [
            each
            for each in rivals
            if each.value
            and not computed.is_subject(each.value)
            and not _needs_constant(module, each.node, computed)
        ]
        values = [each.value for each in live if each.value and _is_number(each.value)]
        others = [each for each in live if each.value not in values]
        if not any(_is_sure_branch(module, each.node, computed) for each in others):
            yield from (each for each in values if _is_chosen(module, each, read, computed))


def _is_chosen(module: Module, number: ast.expr, read: Read, computed: Computed) -> bool:
    """Whether `number` is in the computed operand's branch, or is the value before the branch."""
    if _is_sure_branch(module, number, computed):
        return True
    statement = module.syntax.statement(number)
    block = module.syntax.block(statement)
    later = block[block.index(statement) + 1 :]
    return any(above in later for above in module.syntax.ancestors(read.node))


def _is_sure_branch(module: Module, node: ast.AST, computed: Computed) -> bool:
    return any(
        computed.verdict(test) is Verdict.of(holds)
        for test, holds, _ in guards(module, node, earlier_exits=False)
    )


def _filled_by(module: Module, node: ast.AST) -> list[ast.Name]:
    """The variables that get the value at `node`, directly or later in the same block."""
    statement = module.syntax.statement(node)
    block = module.syntax.block(statement)
    filled: list[ast.Name] = []
    for step in walk_scope(*block[block.index(statement) :]):
        if isinstance(step, ast.Assign):
            names = {each.id for each in filled}
            sources = (each.id for each in ast.walk(step.value) if isinstance(each, ast.Name))
            if step is statement or names.intersection(sources):
                stored = (each for target in step.targets for each in _stored(target))
                filled.extend(stored)
    return filled


def _stored(target: ast.expr) -> list[ast.Name]:
    items = target.elts if isinstance(target, ast.Tuple) else [target]
    return [each for each in items if isinstance(each, ast.Name)]


def _is_dealt_with(module: Module, read: Read, computed: Computed) -> bool:
    """Whether a computed operand still reaches the graph, or brings an error or a warning."""
    function = module.syntax.function(read.node)
    for node in module.syntax.nodes_in(function, ast.AST):
        is_complaint = isinstance(node, ast.Raise) or (
            isinstance(node, ast.Call) and last_name(node.func) in ("warn", "warning")
        )
        if is_complaint and _is_sure_branch(module, node, computed):
            if not _needs_constant(module, node, computed):
                return True
        elif _is_passed_on(module, node, computed) and not _needs_constant(module, node, computed):
            return True
    return False


def _is_passed_on(module: Module, node: ast.AST, computed: Computed) -> bool:
    if not isinstance(node, ast.Name | ast.Subscript) or not isinstance(node.ctx, ast.Load):
        return False
    parent = module.syntax.parent(node)
    if not isinstance(parent, ast.Call | ast.keyword | ast.BinOp | ast.Return | ast.List):
        return False
    if isinstance(parent, ast.Call) and last_name(parent.func) in _INSPECTORS:
        return False
    return computed.is_operand(node) and not computed.is_subject(parent)


def _is_number(value: ast.expr) -> bool:
    match value:
        case ast.UnaryOp(_, inner) | ast.Call(ast.Attribute(_, "const"), [inner, *_]):
            return _is_number(inner)
        case ast.List(items) | ast.Tuple(items):
            return bool(items) and all(map(_is_number, items))
        case ast.BinOp(ast.List() as items, ast.Mult()):
            return _is_number(items)
    return isinstance(value, ast.Constant) and type(value.value) in (int, float)
