"""What a converter reads of its `fx.Node`, found by following the node through its helpers."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import NamedTuple

from reviewer.analysis.calls import Callee, callee
from reviewer.api import Module, last_name, uses

from ..._code import leads_to_raise

_Follower = Callable[[Module, ast.AST], None]
_WITHOUT_ARGUMENTS = {"name", "op", "users", "graph", "stack_trace"}
_INSPECTORS = {"isinstance", "hasattr", "type"}
# These give back a sequence or a mapping with the same places.
_COPIES = {"list", "tuple", "dict", "retrieve_args", "_retrieve_args", "map_arg"}
_NEVER = 1 << 16


class Read(NamedTuple):
    """`key` is a position in `node.args`, or a name in `node.kwargs`."""

    module: Module
    node: ast.AST
    key: int | str


class Reads:
    """Whatever goes where it cannot be followed counts as read."""

    def __init__(self, converter: Callee) -> None:
        self.places: list[Read] = []
        self.counts: set[ast.AST] = set()
        """The expressions that stand for `len(node.args)`."""
        self.is_normalized = False
        """Whether PyTorch is asked to fill in the defaults."""
        self.sees_output = False
        self.tells_overloads_apart = False
        self.reads_any_keyword = False
        self.replaces_arguments = False
        self.given: dict[ast.AST, list[tuple[Module, ast.AST]]] = {}
        """For each variable or parameter that was followed, the expressions that fill it."""
        self._all_from = self._refused_from = _NEVER
        self._importer = converter.receiver
        self._seen: set[tuple[ast.AST, _Follower]] = set()
        self._pending: list[tuple[_Follower, Module, ast.Name]] = []
        self._variable(converter.module, converter.parameter(0), self._node)
        while self._pending:
            follow, module, use = self._pending.pop()
            follow(module, use)

    def has_position(self, position: int | None) -> bool:
        return position is not None and (position >= self._all_from or bool(self.of(position)))

    def refuses_position(self, position: int | None) -> bool:
        return position is not None and position >= self._refused_from

    def has_keyword(self, name: str) -> bool:
        return self.reads_any_keyword or bool(self.of(name))

    def of(self, key: int | str) -> list[Read]:
        return [each for each in self.places if each.key == key]

    def _node(self, module: Module, node: ast.AST) -> None:
        match parent := module.syntax.parent(node):
            case ast.Attribute(attr="args"):
                self.replaces_arguments |= not isinstance(parent.ctx, ast.Load)
                self._args(module, parent)
            case ast.Attribute(attr="kwargs"):
                self._kwargs(module, parent)
            case ast.Attribute(attr="meta"):
                self.sees_output = True
            case ast.Attribute(attr="target"):
                around = module.syntax.parent(parent) or parent
                self.tells_overloads_apart |= "modules" not in module.code(around)
            case ast.Attribute(attr="normalized_arguments"):
                self._normalized(module, module.syntax.parent(parent) or parent)
            case ast.Attribute(attr=name) if name in _WITHOUT_ARGUMENTS:
                pass
            case ast.Call(function) if last_name(function) == "normalized_arguments":
                pass
            case ast.Call(function) if last_name(function) == "retrieve_args":
                self._args(module, parent)
            case ast.Subscript(slice=key, ctx=ast.Store()) if key is node:
                pass
            case _ if not self._handed_on(module, node, self._node):
                self._all_from, self.reads_any_keyword = 0, True

    def _normalized(self, module: Module, call: ast.AST) -> None:
        self.is_normalized = True
        match module.syntax.parent(call):
            case ast.Assign([ast.Tuple([ast.Name() as args, ast.Name() as kwargs])]):
                self._variable(module, args, self._args)
                self._variable(module, kwargs, self._kwargs)
            case _:
                self._all_from, self.reads_any_keyword = 0, True

    def _args(self, module: Module, args: ast.AST) -> None:
        match parent := module.syntax.parent(args):
            case ast.Subscript(slice=ast.Constant(int(position))):
                self.places.append(Read(module, parent, position))
            case ast.Subscript(slice=ast.Slice(lower, upper, None)):
                self._slice(module, parent, lower, upper)
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
                self._unpack(module, targets, start=0)
                self._open_from(len(targets))  # Any more would raise.
            case ast.Call(ast.Name("len")):
                self._count(module, parent)
            case ast.Call(function, [first, *_]) if (
                last_name(function) in _COPIES and first is args
            ):
                self._args(module, parent)
            case _ if not self._handed_on(module, args, self._args):
                self._open_from(0)

    def _slice(
        self, module: Module, part: ast.AST, lower: ast.expr | None, upper: ast.expr | None
    ) -> None:
        start, stop = _integer(lower) or 0, _integer(upper)
        match module.syntax.parent(part):
            case _ if stop is None or (lower and _integer(lower) is None):
                self._open_from(start)
            case ast.Assign([ast.Tuple(targets)]) if len(targets) == stop - start:
                self._unpack(module, targets, start)
            case _:
                self.places += [Read(module, part, each) for each in range(stop)[start:_NEVER]]

    def _unpack(self, module: Module, targets: list[ast.expr], start: int) -> None:
        for position, target in enumerate(targets, start):
            if isinstance(target, ast.Starred):
                self._open_from(position)
                return
            self.places.append(Read(module, target, position))

    def _count(self, module: Module, count: ast.AST) -> None:
        self.counts.add(count)
        match parent := module.syntax.parent(count):
            case ast.Assign([ast.Name() as name]):
                self._variable(module, name, self._count)
            case ast.Compare() if (limit := _most_accepted(module, parent)) is not None:
                self._refused_from = min(self._refused_from, limit)

    def _kwargs(self, module: Module, kwargs: ast.AST) -> None:
        parent = module.syntax.parent(kwargs)
        match parent, module.syntax.parent(parent or kwargs):
            case ast.Subscript(slice=ast.Constant(str(name))) as read, _:
                self.places.append(Read(module, read, name))
            case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()]) as test, _:
                self.places.append(Read(module, test, name))
            case ast.Attribute(attr="get" | "pop"), ast.Call(
                args=[ast.Constant(str(name)), *_]
            ) as call:
                self.places.append(Read(module, call, name))
            case ast.Attribute(attr="keys" | "copy"), ast.Call() as call:
                self._kwargs(module, call)
            case ast.Call(function, [first, *_]) as call, _ if (
                last_name(function) in _COPIES and first is kwargs
            ):
                self._kwargs(module, call)
            case _ if not self._handed_on(module, kwargs, self._kwargs):
                self.reads_any_keyword = True

    def _handed_on(self, module: Module, value: ast.AST, follow: _Follower) -> bool:
        """Follow `value` into a variable or a helper. False if it goes anywhere else."""
        if isinstance(module.syntax.statement(value), ast.Raise):
            return True
        receiver: ast.Name | ast.arg | None = None
        helper = None
        parent = module.syntax.parent(value)
        match module.syntax.parent(parent) if isinstance(parent, ast.keyword) else parent:
            case ast.Assign([ast.Name() as name]) | ast.AnnAssign(ast.Name() as name):
                receiver = name
            case ast.Call(ast.Name(function)) if function in _INSPECTORS:
                return True
            case ast.Call(function) as call if function is not value:
                helper = callee(module, function, self._importer)
                receiver = helper.parameter_for(call, value) if helper else None
        if receiver is not None:
            self.given.setdefault(receiver, []).append((module, value))
        self._variable(helper.module if helper else module, receiver, follow)
        return receiver is not None

    def _variable(self, module: Module, name: ast.Name | ast.arg | None, follow: _Follower) -> None:
        if name is not None and (name, follow) not in self._seen:
            self._seen.add((name, follow))
            self._pending += [(follow, module, use) for use in reversed(uses(module, name))]

    def _open_from(self, position: int) -> None:
        self._all_from = min(self._all_from, position)


def _most_accepted(module: Module, test: ast.Compare) -> int | None:
    """How many positional arguments pass, if this test of their number refuses any more."""
    numbers = [n for each in ast.walk(test) if (n := _integer(each)) is not None]
    if not numbers:
        return None
    operator = test.ops[-1]
    limit = max(numbers) - isinstance(operator, ast.Lt | ast.GtE)
    holds_for_many = isinstance(operator, ast.Gt | ast.GtE | ast.NotEq | ast.NotIn)
    match module.syntax.statement(test):
        case ast.Assert() if not holds_for_many:
            return limit
        case ast.If() as statement if leads_to_raise(module, statement, holds_for_many):
            return limit
    return None


def _integer(node: ast.AST | None) -> int | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int) else None
