"""Follows a value forwards, for as long as it keeps its dtype."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import Module, is_converter, uses

from ..._code import later_reads
from .._operators import CASTS, COMPARISONS, CONSTANTS, Call, describe, dtype_literal

# How frontends that return nothing record an operator's output.
_RECORD_OUTPUT = frozenset({"add_node", "set_expr", "emit_func_output"})


class Destinations:
    """Where the result of a call ends up.

    `index_of` names an operator that takes it as an index, size or shape. `partners` are the
    other operands that must have its dtype, and `carriers` the expressions that hold it.
    """

    def __init__(self, module: Module, call: Call) -> None:
        self.index_of: str | None = None
        self.needed_by: str | None = None
        self.is_output = False
        self.becomes_tensor = False
        self.partners: list[ast.expr] = call.bounds
        self._module = module
        # Tuples of which one item matters, such as topk's (values, indices), with its position.
        self._pairs: dict[ast.AST, int] = {}
        if call.name == "topk" and returned_by_topk(call) == "both":
            self._pairs[call.node] = 1
        self.carriers: set[ast.AST] = {call.node}
        pending: list[ast.AST] = [call.node]
        while pending:
            fresh = [each for each in self._step(pending.pop()) if each not in self.carriers]
            self.carriers.update(fresh)
            pending += fresh

    def _step(self, value: ast.AST) -> list[ast.AST]:
        parent = self._module.syntax.parent(value)
        if value not in self._pairs:
            return list(self._onward(value, parent))
        position = self._pairs[value]
        match parent:
            case ast.Subscript(slice=item):
                return [parent] if ast.unparse(item) in (f"{position}", f"{position - 2}") else []
            case ast.Call(args=[_, item]) if self._name(parent) == "TupleGetItem":
                return [parent] if ast.unparse(item) == f"{position}" else []
            case ast.Assign([ast.Tuple([_, _] as targets)]):
                return list(self._stored_in(targets[position]))
        onward = list(self._onward(value, parent))
        self._pairs.update(dict.fromkeys(onward, position))
        return onward

    def _name(self, call: ast.Call) -> str:
        return describe(self._module, call).name

    def _onward(self, value: ast.AST, parent: ast.AST | None) -> Iterator[ast.AST]:
        above = parent and self._module.syntax.parent(parent)
        match parent:
            case ast.Call():
                yield from self._passed_to(describe(self._module, parent), value)
            case ast.keyword() | ast.Attribute() if isinstance(above, ast.Call):
                yield from self._passed_to(describe(self._module, above), value)
            case ast.Return():
                yield from self._returned(parent)
            case ast.Lambda():
                self.is_output = True
            case ast.BinOp(left, _, right):
                self.partners.append(right if value is left else left)
                yield parent
            case ast.Compare(left, _, [right]):
                self.partners.append(right if value is left else left)
            case ast.Tuple(items) if isinstance(above, ast.Assign) and isinstance(value, ast.expr):
                yield from self._assigned_item(above, parent, items.index(value))
            case ast.Subscript(whole) | ast.ListComp(whole) | ast.GeneratorExp(whole):
                yield from [parent] if value is whole else []
            case ast.List() | ast.Tuple() | ast.Starred() | ast.UnaryOp() | ast.IfExp():
                yield parent
            case _:
                yield from self._assigned(value, parent)

    def _assigned(self, value: ast.AST, parent: ast.AST | None) -> Iterator[ast.AST]:
        match parent:
            case ast.Assign(targets):
                for target in targets:
                    yield from self._stored_in(target)
            case ast.AugAssign(target, _, operand):
                self.partners.append(operand if value is target else target)
                yield from self._stored_in(target)
            case ast.AnnAssign(target) | ast.For(target) | ast.comprehension(target):
                yield from self._stored_in(target)
            case ast.NamedExpr(target):
                yield from (parent, *self._stored_in(target))

    def _assigned_item(self, to: ast.Assign, items: ast.Tuple, position: int) -> Iterator[ast.AST]:
        match to.targets:
            case [ast.Tuple(targets)] if len(targets) == len(items.elts):
                yield from self._stored_in(targets[position])
            case _:
                yield items

    def _stored_in(self, target: ast.expr) -> Iterator[ast.AST]:
        match target:
            case ast.Name():
                yield from uses(self._module, target)
            case ast.Subscript(ast.Name() as container):
                yield from later_reads(self._module, container)
            case ast.Subscript(ast.Attribute(attr="env" | "nodes" | "_nodes")):
                self.is_output = True

    def _passed_to(self, call: Call, value: ast.AST) -> Iterator[ast.AST]:
        if call.needs_int32:
            self.needed_by = call.name
        elif value in call.indices:
            self.index_of = self.index_of or call.name
        elif value in call.sharing_dtype:
            self.partners += (each for each in call.sharing_dtype if each is not value)
            if call.name in ("concat", "concatenate", "stack"):
                self.partners += call.sharing_dtype
            yield call.node
        elif call.name in COMPARISONS:
            self.partners += (each for each in call.arguments((0, 1)) if each is not value)
        elif call.name in CASTS | CONSTANTS | {"arange"}:
            keeps_dtype = call.dtype is None and call.name in CONSTANTS
            if keeps_dtype or dtype_literal(self._module, call.dtype) == "int32":
                self.becomes_tensor |= call.is_operator
                self.partners += call.bounds
                yield call.node
        else:
            yield from self._passed_to_helper(call, value)

    def _passed_to_helper(self, call: Call, value: ast.AST) -> Iterator[ast.AST]:
        if call.name in _RECORD_OUTPUT:
            self.is_output = True
        elif call.name == self._module.project.settings.resolver.helper:
            self._pairs[call.node] = 0  # It returns (value, succeeded).
            yield call.node
        match call.node.func:
            case ast.Attribute(ast.Name() as container, "append" | "extend" | "insert"):
                yield from later_reads(self._module, container) if value is not container else []

    def _returned(self, statement: ast.Return) -> Iterator[ast.AST]:
        function = self._module.syntax.function(statement)
        is_helper = function is not None and not is_converter(function)
        callers = self._module.names.calls(function.name) if function and is_helper else []
        callers = [each for each in callers if not describe(self._module, each).is_operator]
        self.is_output |= not callers
        yield from callers


def returned_by_topk(call: Call) -> object:
    """One of "both", "values" and "indices", or None if that is computed."""
    choice = call.argument(3, "ret_type") or ast.Constant("both")
    return choice.value if isinstance(choice, ast.Constant) else None
