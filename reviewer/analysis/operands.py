"""Which expressions in a converter are the operands of the node that it converts."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from reviewer.analysis.converters import OPERAND_LISTS
from reviewer.analysis.flow import reaching
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.names import Binding
from reviewer.analysis.syntax import Function, last_name

_LIST_GETTERS = frozenset({"get_input_tensors", "retrieve_args"})
# Each gives its first argument back in another form, and as constant or computed as it was.
_LOOKUPS = frozenset({"fold_constant", "get_constant", "get_expr", "get_node", "get_tensor_expr"})
_MAX_DEPTH = 12


class Operand(NamedTuple):
    """`position` is None where the code does not show it.

    `origin` is the expression, or the loop or unpacking target, that takes it from the node.
    """

    position: int | None
    origin: ast.AST


class _Run(NamedTuple):
    """A list of operands, and the position of its first."""

    start: int | None

    def position(self, index: int | None) -> int | None:
        return None if self.start is None or index is None else self.start + index


def operand(module: Module, expression: ast.expr) -> Operand | None:
    """The operand that `expression` is, on every path where the model supplies one.

    Aliases, unpacking, loops and literal defaults are followed, from `inputs[1]` (Relay and
    Relax), `self.get_input_tensors(op)` (TFLite), `op.input("X")` (PaddlePaddle), and `node.args`
    or `node.kwargs` (torch.fx). A value that the converter may have replaced is not an operand.
    """
    return _Tracer(module).operand(expression, _MAX_DEPTH)


class _Tracer:
    def __init__(self, module: Module) -> None:
        self._module = module
        # Without this, a run of `x = x if ... else x` would be followed exponentially many ways.
        self._variables: dict[Binding, Operand | None] = {}

    def operand(self, expression: ast.expr, depth: int) -> Operand | None:
        if not depth:
            return None
        depth -= 1
        match expression:
            case ast.Name():
                bindings = reaching(self._module, expression)
                supplied = (each for each in bindings if not _is_literal(each.value))
                return _agreed(self._variable(each, depth) for each in supplied)
            case ast.IfExp(_, body, orelse):
                supplied_values = (each for each in (body, orelse) if not _is_literal(each))
                return _agreed(self.operand(each, depth) for each in supplied_values)
            case ast.Subscript(ast.Attribute(_, "env"), key) | ast.Attribute(key, "tensor_idx"):
                return self.operand(key, depth)
            case ast.Subscript(ast.Attribute(node, "kwargs")) | ast.Call(
                ast.Attribute(ast.Attribute(node, "kwargs"), "get")
            ):
                return Operand(None, expression) if self._is_fx_node(node) else None
            case ast.Subscript(operands, index) if not isinstance(index, ast.Slice):
                return self._item(expression, operands, index, depth)
            case ast.Call(ast.Attribute(operands, "pop"), arguments):
                return self._item(expression, operands, next(iter(arguments), None), depth)
            case ast.Call(function, [first, *_]) if last_name(function) in _LOOKUPS:
                return self.operand(first, depth)
        return None

    def _item(
        self, item: ast.expr, operands: ast.expr, index: ast.expr | None, depth: int
    ) -> Operand | None:
        run = self._run(operands, depth)
        if run is None:
            return None
        position = run.position(_index(index))
        for change in self._changes_before(item, operands):
            if not isinstance(change, ast.Subscript):
                position = None
            elif self._replaces(change, _index(index), depth):
                return None
        return Operand(position, item)

    def _replaces(self, store: ast.Subscript, index: int | None, depth: int) -> bool:
        stored = _index(store.slice)
        if None not in (stored, index) and stored != index:
            return False
        match self._module.syntax.parent(store):
            case ast.Assign(value=value) if kept := self.operand(value, depth):
                return kept.position != index
        return True

    def _changes_before(self, read: ast.expr, operands: ast.expr) -> list[ast.expr]:
        if not isinstance(operands, ast.Name):
            return []
        syntax = self._module.syntax
        changes = _list_changes(self._module).get((syntax.function(read), operands.id), [])
        line = syntax.statement(read).lineno
        return [each for each in changes if each.lineno < line]

    def _variable(self, binding: Binding, depth: int) -> Operand | None:
        if binding not in self._variables:
            self._variables[binding] = None
            self._variables[binding] = self._bound(binding, depth)
        return self._variables[binding]

    def _bound(self, binding: Binding, depth: int) -> Operand | None:
        if binding.value:
            return self.operand(binding.value, depth)
        target, parent = binding.node, self._module.syntax.parent
        match owner := parent(target):
            case ast.For(iter=operands) | ast.comprehension(iter=operands):
                return Operand(None, target) if self._run(operands, depth) else None
            case ast.Tuple(targets) | ast.List(targets) if isinstance(target, ast.expr):
                index = targets.index(target)
                if isinstance(assignment := parent(owner), ast.Assign):
                    return self._unpacked(targets, index, assignment.value, depth)
        return None

    def _unpacked(
        self, targets: list[ast.expr], index: int, value: ast.expr, depth: int
    ) -> Operand | None:
        if isinstance(value, ast.Tuple | ast.List):
            is_paired = len(value.elts) == len(targets) and not _has_star([*targets, *value.elts])
            return self.operand(value.elts[index], depth) if is_paired else None
        run = self._run(value, depth)
        if run is None or self._changes_before(value, value):
            return None
        return Operand(None if _has_star(targets[:index]) else run.position(index), targets[index])

    def _run(self, expression: ast.expr, depth: int) -> _Run | None:
        if not depth:
            return None
        depth -= 1
        match expression:
            case ast.Name():
                runs = {self._bound_run(each, depth) for each in reaching(self._module, expression)}
                return runs.pop() if len(runs) == 1 else None
            case ast.Attribute(node, "args") if self._is_fx_node(node):
                return _Run(0)
            case ast.Subscript(whole, ast.Slice(lower, _, None)) if run := self._run(whole, depth):
                return _Run(run.position(_index(lower) if lower else 0))
            case ast.Call(ast.Name("list" | "tuple"), [whole]):
                return self._run(whole, depth)
            case ast.Call(function) if last_name(function) in _LIST_GETTERS:
                return _Run(0)
            case ast.Call(ast.Attribute(ast.Name("op"), "input"), [ast.Constant(str())]):
                return _Run(None)
            case ast.ListComp(item, [ast.comprehension(target, whole, [])]):
                each = self.operand(item, depth)
                return self._run(whole, depth) if each and each.origin is target else None
        return None

    def _bound_run(self, binding: Binding, depth: int) -> _Run | None:
        if isinstance(binding.node, ast.arg):
            return _Run(0) if binding.node.arg in OPERAND_LISTS else None
        return self._run(binding.value, depth) if binding.value else None

    def _is_fx_node(self, expression: ast.expr) -> bool:
        if not isinstance(expression, ast.Name):
            return False
        match reaching(self._module, expression):
            case [Binding(ast.arg(name, annotation))]:
                return "Node" in ast.unparse(annotation) if annotation else name == "node"
        return False


@per_module
def _list_changes(module: Module) -> dict[tuple[Function | None, str], list[ast.expr]]:
    """By function and variable: each `items[0] = ...`, and each call or `del` that shifts items."""
    changes = defaultdict(list)
    for item in module.syntax.nodes(ast.Subscript):
        if not isinstance(item.ctx, ast.Load) and isinstance(item.value, ast.Name):
            change: ast.expr = item if isinstance(item.ctx, ast.Store) else item.value
            changes[module.syntax.function(item), item.value.id].append(change)
    for call in module.names.calls("insert", "pop", "remove", "reverse"):
        match call:
            case ast.Call(ast.Attribute(_, "pop"), []):
                pass
            case ast.Call(ast.Attribute(ast.Name(name))):
                changes[module.syntax.function(call), name].append(call)
    return dict(changes)


def _agreed(alternatives: Iterable[Operand | None]) -> Operand | None:
    """One operand for several paths, such as by position on one and by keyword on another."""
    found = []
    for each in alternatives:
        if each is None:
            return None
        found.append(each)
    placed = [each for each in found if each.position is not None]
    if len({each.position for each in placed}) > 1:
        return Operand(None, found[0].origin)
    return next(iter(placed or found), None)


def _index(expression: ast.expr | None) -> int | None:
    match expression:
        case ast.Constant(int(index)):
            return index
    return None


def _has_star(items: list[ast.expr]) -> bool:
    return any(isinstance(each, ast.Starred) for each in items)


def _is_literal(expression: ast.expr | None) -> bool:
    if isinstance(expression, ast.UnaryOp):
        expression = expression.operand
    return isinstance(expression, ast.Constant)
