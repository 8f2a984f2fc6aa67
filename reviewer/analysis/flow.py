"""Which assignments a read of a variable may see, and which reads may see an assignment."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from reviewer.analysis.guards import swallows
from reviewer.analysis.module import Module, per_module
from reviewer.analysis.names import Binding, source_order
from reviewer.analysis.syntax import Function

_Step = ast.stmt | ast.ExceptHandler | ast.match_case
_Live = frozenset[Binding]
_UNREACHABLE: _Live = frozenset()


def reaching(module: Module, read: ast.Name) -> list[Binding]:
    """The bindings, in source order, whose value `read` may see.

    Branches, loops, handlers and early exits are followed, but conditions are not evaluated.
    A global, or a variable of an enclosing function, may see all of its bindings.
    """
    bindings = module.names.bindings(read.id, read)
    if len(bindings) < 2:
        return list(bindings)
    known = _variables(module)
    if bindings[0] not in known:
        known[bindings[0]] = _follow(module, bindings, module.names.reads(read.id, read))
    live = known[bindings[0]].get(read)
    return list(bindings) if live is None else sorted(live, key=_place)


def only_value(module: Module, read: ast.AST | None) -> ast.expr | None:
    """What was assigned to the variable `read`, if one plain assignment alone reaches it."""
    bindings = reaching(module, read) if isinstance(read, ast.Name) else []
    return bindings[0].value if len(bindings) == 1 else None


def uses(module: Module, target: ast.Name | ast.arg) -> list[ast.Name]:
    """The reads, in source order, that may see the value given to a name or a parameter."""
    name = target.id if isinstance(target, ast.Name) else target.arg
    known = _uses(module)
    if target not in known:
        found: dict[ast.AST, list[ast.Name]] = {target: []}
        found |= {binding.node: [] for binding in module.names.bindings(name, target)}
        for read in module.names.reads(name, target):
            for binding in reaching(module, read):
                found[binding.node].append(read)
        known |= found
    return list(known[target])


def unbound_steps(
    module: Module, scope: Function | ast.Module, bindings: Sequence[Binding]
) -> set[ast.AST]:
    """The statements that may start before a variable is bound, and `scope` if it may end so."""
    known = _unbound_steps(module)
    if bindings[0] not in known:
        walk = _UnboundWalk(Binding(scope, None))
        for binding in bindings:
            if module.names.scope(binding.node) is scope and _is_certain(module, binding):
                walk.bindings[_step(module, binding.node)].append(binding)
        end = walk.block(scope.body, frozenset(walk.bindings[scope] or [walk.unbound]))
        known[bindings[0]] = walk.steps | ({scope} if walk.unbound in end else set())
    return known[bindings[0]]


def _is_certain(module: Module, binding: Binding) -> bool:
    """A `:=` may be skipped, and `name: type` alone binds nothing."""
    parent = module.syntax.parent(binding.node)
    is_bare = isinstance(parent, ast.AnnAssign) and parent.value is None
    return not (is_bare or isinstance(parent, ast.NamedExpr))


@per_module
def _unbound_steps(module: Module) -> dict[Binding, set[ast.AST]]:
    return {}


@per_module
def _uses(module: Module) -> dict[ast.AST, list[ast.Name]]:
    """Worked out for all of a variable's bindings at once."""
    return {}


def _place(binding: Binding) -> tuple[int, int]:
    return source_order(binding.node)


@per_module
def _variables(module: Module) -> dict[Binding, dict[ast.Name, _Live]]:
    """The variables followed so far, each under its first binding."""
    return {}


def _follow(
    module: Module, bindings: Sequence[Binding], reads: Sequence[ast.Name]
) -> dict[ast.Name, _Live]:
    """What each read in the variable's own function sees. It is empty when that is not known."""
    function = module.names.scope(bindings[0].node)
    if not isinstance(function, Function):
        return {}
    walk = _Walk()
    for binding in bindings:
        if module.names.scope(binding.node) is not function:
            return {}  # A nested function assigns to it, and may be called at any time.
        walk.bindings[_step(module, binding.node)].append(binding)
        if isinstance(module.syntax.parent(binding.node), ast.NamedExpr):
            walk.inline.add(binding)
    for read in reads:
        # A read in a lambda runs later; one in a nested def is at a step that is never walked.
        if module.syntax.enclosing(read, ast.Lambda) is None:
            walk.reads[_step(module, read)].append(read)
    walk.block(function.body, frozenset(walk.bindings[function]))
    return walk.seen


def _step(module: Module, node: ast.AST) -> ast.AST:
    if isinstance(node, _Step):
        return node
    return next(above for above in module.syntax.ancestors(node) if isinstance(above, _Step))


class _Walk:
    """Runs through a function, carrying the bindings of one variable that may be live."""

    def __init__(self) -> None:
        self.bindings: defaultdict[ast.AST, list[Binding]] = defaultdict(list)
        self.reads: defaultdict[ast.AST, list[ast.Name]] = defaultdict(list)
        self.inline: set[Binding] = set()
        self.seen: dict[ast.Name, _Live] = {}
        self._passed: list[Binding] = []
        self._jumps: dict[type[ast.stmt], _Live] = {}

    def block(self, statements: Sequence[ast.stmt], live: _Live) -> _Live:
        for statement in statements:
            live = self._statement(statement, live)
        return live

    def _statement(self, statement: ast.stmt, live: _Live) -> _Live:
        if isinstance(statement, ast.If):
            return self._branches(statement, live)
        if isinstance(statement, ast.For | ast.AsyncFor | ast.While):
            return self._loop(statement, live)
        live = self._bind(statement, self._read(statement, live))
        match statement:
            case ast.Break() | ast.Continue():
                self._jumps[type(statement)] = self._jumps.get(type(statement), live) | live
                return _UNREACHABLE
            case ast.Return() | ast.Raise():
                return _UNREACHABLE
            case ast.With() | ast.AsyncWith():
                start = len(self._passed)
                after = self.block(statement.body, live)
                interrupted = live.union(self._passed[start:])
                return after | interrupted if self._swallows(statement) else after
            case ast.Match():
                return live.union(*(self._clause(case, live) for case in statement.cases))
        if hasattr(statement, "handlers"):
            return self._try(statement, live)
        return live

    def _swallows(self, block: ast.With | ast.AsyncWith) -> bool:
        return swallows(block)

    def _branches(self, statement: ast.If, live: _Live) -> _Live:
        after = _UNREACHABLE
        while True:  # Not recursion, because `elif` nests.
            live = self._read(statement, live)
            after |= self.block(statement.body, live)
            match statement.orelse:
                case [ast.If() as statement]:
                    continue
            return after | self.block(statement.orelse, live)

    def _loop(self, loop: ast.For | ast.AsyncFor | ast.While, live: _Live) -> _Live:
        outer, self._jumps = self._jumps, {}
        live = self._read(loop, live)
        while True:
            end = self.block(loop.body, self._bind(loop, live))
            end |= self._jumps.get(ast.Continue, _UNREACHABLE)
            if end <= live:
                break
            live |= end
            if isinstance(loop, ast.While):
                live = self._read(loop, live)
        broken, self._jumps = self._jumps.get(ast.Break, _UNREACHABLE), outer
        return broken | self.block(loop.orelse, live)

    def _try(self, statement: ast.stmt, live: _Live) -> _Live:
        parts = vars(statement)  # `try` and `try ... except*` are different classes.
        start = len(self._passed)
        after = self.block(parts["body"], live)
        interrupted = live.union(self._passed[start:])
        after = self.block(parts["orelse"], after)
        after = after.union(*(self._clause(each, interrupted) for each in parts["handlers"]))
        if parts["finalbody"]:
            self.block(parts["finalbody"], live.union(self._passed[start:]))
        return self.block(parts["finalbody"], after)

    def _clause(self, clause: ast.ExceptHandler | ast.match_case, live: _Live) -> _Live:
        return self.block(clause.body, self._read(clause, self._bind(clause, live)))

    def _read(self, step: ast.AST, live: _Live) -> _Live:
        # A `:=` may be skipped by `and` or `or`, so it ends no other binding.
        if inline := self.inline.intersection(self.bindings.get(step, ())):
            self._passed += inline
            live |= inline
        for read in self.reads.get(step, ()):
            self.seen[read] = self.seen.get(read, live) | live
        return live

    def _bind(self, step: ast.AST, live: _Live) -> _Live:
        made = [each for each in self.bindings.get(step, ()) if each not in self.inline]
        self._passed += made
        return frozenset(made) or live


class _UnboundWalk(_Walk):
    """Notes the steps that `unbound`, which stands for having no value, is carried to."""

    def __init__(self, unbound: Binding) -> None:
        super().__init__()
        self.unbound = unbound
        self.steps: set[ast.AST] = set()

    def _swallows(self, block: ast.With | ast.AsyncWith) -> bool:
        return True  # Any context manager may.

    def _read(self, step: ast.AST, live: _Live) -> _Live:
        if self.unbound in live:
            self.steps.add(step)
        return live
