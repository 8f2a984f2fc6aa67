"""Which assignments a read of a variable may see, and which reads may see an assignment.

Each variable is put in static single-assignment form when it is first asked about.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from reviewer.analysis.guards import branches, swallows
from reviewer.analysis.module import Module, per_module, per_node
from reviewer.analysis.names import Binding, source_order
from reviewer.analysis.syntax import Comprehension, Function

_Step = ast.stmt | ast.ExceptHandler | ast.match_case
_SIMPLE = frozenset({ast.Assert, ast.Assign, ast.AugAssign, ast.Expr})


class Merge(ast.AST):
    """A phi node: the variable has one of `inputs`, each a binding's node or another merge.

    With a `test`, it has the first where that held and the second where it did not.
    """

    def __init__(self, inputs: Iterable[ast.AST | None], test: ast.expr | None = None) -> None:
        self.inputs = list(dict.fromkeys(filter(None, inputs)))
        self.test = test


def definition(module: Module, read: ast.Name, at: ast.AST | None = None) -> ast.AST | None:
    """The binding's node or the merge that `read` sees. `at` is where its closure is called."""
    bindings = module.names.bindings(read.id, read)
    if len(bindings) < 2:
        return bindings[0].node if bindings else None
    walk = _walk(module, bindings[0].node)
    place = at or read
    if module.syntax.enclosing(place, ast.Lambda):  # It runs later.
        return walk.anywhere
    return walk.seen.get(place, walk.seen.get(_step(module, place), walk.anywhere))


def reaching(module: Module, read: ast.Name) -> list[Binding]:
    """The bindings, in source order, whose value `read` may see.

    Branches, loops, handlers and early exits are followed, but conditions are not evaluated.
    A global, or a variable of an enclosing function, may see all of its bindings.
    """
    bindings = module.names.bindings(read.id, read)
    if len(bindings) < 2:
        return list(bindings)
    seen = definition(module, read)
    if not isinstance(seen, Merge):
        return [module.names._binding(seen)] if seen else []
    nodes = (each for each in _merged(seen) if not isinstance(each, Merge))
    return [module.names._binding(each) for each in sorted(nodes, key=source_order)]


def only_value(module: Module, read: ast.AST | None) -> ast.expr | None:
    """What was assigned to the variable `read`, if one plain assignment alone reaches it."""
    merged = _merged(definition(module, read)) if isinstance(read, ast.Name) else ()
    nodes = list(islice((each for each in merged if not isinstance(each, Merge)), 2))
    return module.names._binding(nodes[0]).value if len(nodes) == 1 else None


def readers(module: Module, defined: ast.Name | ast.arg | Merge) -> list[ast.Name | Merge]:
    """The reads and merges whose `definition`, or one of whose inputs, is `defined`."""
    known = _readers(module)
    if defined not in known and not isinstance(defined, Merge):
        name = defined.id if isinstance(defined, ast.Name) else defined.arg
        known |= {each.node: [] for each in module.names.bindings(name, defined)}
        edges: list[tuple[ast.AST | None, ast.Name | Merge]]
        edges = [(definition(module, read), read) for read in module.names.reads(name, defined)]
        for source, reader in edges:  # The list grows as merges are found.
            if isinstance(source, Merge) and source not in known:
                edges += [(each, source) for each in source.inputs]
            known.setdefault(source, []).append(reader)
    return known.get(defined, [])


def uses(module: Module, target: ast.Name | ast.arg) -> list[ast.Name]:
    """The reads, in source order, that may see the value given to a name or a parameter."""
    found = list(readers(module, target))
    seen = set(found)
    for reader in found:  # The list grows as merges are passed.
        if isinstance(reader, Merge):
            found += (fresh := [each for each in readers(module, reader) if each not in seen])
            seen.update(fresh)
    return sorted((each for each in found if isinstance(each, ast.Name)), key=source_order)


def unbound_steps(
    module: Module, scope: Function | ast.Module, bindings: Sequence[Binding]
) -> set[ast.AST]:
    """The statements that may start before a variable is bound, and `scope` if it may end so."""
    known = _unbound_steps(module)
    if bindings[0] not in known:
        walk = _Walk(every_with_swallows=True)
        for binding in bindings:
            if module.names.scope(binding.node) is scope and _is_certain(module, binding):
                walk.bindings[_step(module, binding.node)].append(binding.node)
        # The scope's own node stands for having no value.
        walk.seen[scope] = walk.block(scope.body, next(iter(walk.bindings[scope]), scope))
        unbound = {each for each in set(walk.seen.values()) if scope in _merged(each)}
        known[bindings[0]] = {step for step, seen in walk.seen.items() if seen in unbound}
    return known[bindings[0]]


def _merged(start: ast.AST | None) -> Iterator[ast.AST]:
    """`start`, and all that is merged into it, the nearest first."""
    pending = [start] if start else []
    found = set(pending)
    for node in pending:  # The list grows as merges are opened.
        yield node
        if isinstance(node, Merge):
            pending += (each for each in node.inputs if each not in found)
            found.update(node.inputs)


def _is_certain(module: Module, binding: Binding) -> bool:
    """A `:=` may be skipped."""
    is_inline = isinstance(module.syntax.parent(binding.node), ast.NamedExpr)
    return not (is_inline or _is_declaration(module, binding.node))


def _is_declaration(module: Module, target: ast.AST) -> bool:
    """`name: type` alone binds nothing."""
    parent = module.syntax.parent(target)
    return isinstance(parent, ast.AnnAssign) and parent.value is None


@per_module
def _unbound_steps(module: Module) -> dict[Binding, set[ast.AST]]:
    return {}


@per_module
def _readers(module: Module) -> dict[ast.AST | None, list[ast.Name | Merge]]:
    return {}


@per_node
def _walk(module: Module, first: ast.AST) -> _Walk:
    """Follows the variable whose first binding is `first`, if one function alone assigns to it."""
    nodes = [each.node for each in module.names._variables[first]]
    nodes = [each for each in nodes if not _is_declaration(module, each)]
    walk = _Walk()
    walk.anywhere = Merge(nodes)
    function = module.names.scope(first)
    owners = {module.names.scope(each) for each in nodes}
    if isinstance(function, Function) and owners == {function}:
        for node in nodes:
            is_inline = isinstance(module.syntax.parent(node), ast.NamedExpr)
            (walk.inline if is_inline else walk.bindings)[_step(module, node)].append(node)
        walk.block(function.body, first if isinstance(first, ast.arg) else None)
    return walk


def _step(module: Module, node: ast.AST) -> ast.AST:
    return (
        node if isinstance(node, _Step) else module.syntax.enclosing(node, *_Step.__args__) or node
    )


def _merge(*inputs: ast.AST | None, test: ast.expr | None = None) -> ast.AST | None:
    distinct = dict.fromkeys(filter(None, inputs))
    return Merge(distinct, test) if len(distinct) > 1 else next(iter(distinct), None)


class _Walk:
    """Runs through a function, carrying one variable's definition. None is "no value"."""

    def __init__(self, every_with_swallows: bool = False) -> None:
        self.bindings: defaultdict[ast.AST, list[ast.AST]] = defaultdict(list)
        self.inline: defaultdict[ast.AST, list[ast.AST]] = defaultdict(list)
        self.seen: dict[ast.AST, ast.AST | None] = {}
        self.anywhere: ast.AST | None = None
        self._every_with_swallows = every_with_swallows
        self._passed: list[ast.AST] = []
        self._jumps: dict[type[ast.stmt], ast.AST | None] = {}

    def block(self, statements: Sequence[ast.stmt], live: ast.AST | None) -> ast.AST | None:
        for statement in statements:
            # Most statements are simple, are passed once, and leave the variable alone.
            is_plain = type(statement) in _SIMPLE and statement not in self.seen
            if is_plain and statement not in self.bindings and statement not in self.inline:
                self.seen[statement] = live
            else:
                live = self._statement(statement, live)
        return live

    def _statement(self, statement: ast.stmt, live: ast.AST | None) -> ast.AST | None:
        if isinstance(statement, ast.If | ast.Match):
            return self._branches(statement, live)
        if isinstance(statement, ast.For | ast.AsyncFor | ast.While):
            return self._loop(statement, live)
        live = self._bind(statement, self._read(statement, live))
        if isinstance(statement, ast.Return | ast.Raise):
            return None
        if isinstance(statement, ast.Break | ast.Continue):
            self._jumps[type(statement)] = _merge(self._jumps.get(type(statement)), live)
            return None
        if isinstance(statement, ast.With | ast.AsyncWith):
            start = len(self._passed)
            after = self.block(statement.body, live)
            may_be_cut_short = self._every_with_swallows or swallows(statement)
            return _merge(after, live, *self._passed[start:]) if may_be_cut_short else after
        return self._try(statement, live) if hasattr(statement, "handlers") else live

    def _branches(self, statement: ast.If | ast.Match, live: ast.AST | None) -> ast.AST | None:
        if isinstance(statement, ast.Match):
            live = self._read(statement, live)
        ends = []
        for test, body, owner in branches(statement):
            if isinstance(owner, ast.match_case):
                ends.append((test, self._clause(owner, live)))
            else:
                live = self._read(owner, live) if test else live
                ends.append((test, self.block(body, live)))
        after = None
        for test, end in reversed(ends):
            after = _merge(end, after, test=test)
        return after

    def _loop(
        self, loop: ast.For | ast.AsyncFor | ast.While, live: ast.AST | None
    ) -> ast.AST | None:
        outer, self._jumps = self._jumps, {}
        is_while = isinstance(loop, ast.While)
        head = Merge([live if is_while else self._read(loop, live)])
        live = self._read(loop, head) if is_while else head
        end = self.block(loop.body, self._bind(loop, live))
        head.inputs = Merge([*head.inputs, end, self._jumps.get(ast.Continue)]).inputs
        head.inputs = [each for each in head.inputs if each is not head]
        broken, self._jumps = self._jumps.get(ast.Break), outer
        return _merge(broken, self.block(loop.orelse, live))

    def _try(self, statement: ast.stmt, live: ast.AST | None) -> ast.AST | None:
        parts = vars(statement)  # `try` and `try ... except*` are different classes.
        start = len(self._passed)
        after = self.block(parts["body"], live)
        interrupted = _merge(live, *self._passed[start:])
        after = self.block(parts["orelse"], after)
        after = _merge(after, *(self._clause(each, interrupted) for each in parts["handlers"]))
        if parts["finalbody"]:
            self.block(parts["finalbody"], _merge(live, *self._passed[start:]))
        return self.block(parts["finalbody"], after)

    def _clause(
        self, clause: ast.ExceptHandler | ast.match_case, live: ast.AST | None
    ) -> ast.AST | None:
        return self.block(clause.body, self._read(clause, self._bind(clause, live)))

    def _read(self, step: ast.AST, live: ast.AST | None) -> ast.AST | None:
        self.seen[step] = _merge(self.seen[step], live) if step in self.seen else live
        if step in self.inline:
            self._passed += self.inline[step]
            return self._evaluate(step, live, self.inline[step])
        return live

    def _evaluate(self, node: Any, live: ast.AST | None, targets: list[ast.AST]) -> ast.AST | None:
        """Goes through a step that has a `:=`, in the order of evaluation."""
        self.seen.setdefault(node, live)
        parts = [each for each in ast.iter_child_nodes(node) if not isinstance(each, _Step)]
        match node:
            case ast.NamedExpr(target, value) if target in targets:
                self._evaluate(value, live, targets)
                return target
            case ast.IfExp(test, body, orelse):
                live = self._evaluate(test, live, targets)
                return _merge(*(self._evaluate(each, live, targets) for each in (body, orelse)))
            case ast.Assign() | ast.AnnAssign():
                parts.reverse()
            case ast.Dict(keys, values):
                parts = [each for pair in zip(keys, values, strict=True) for each in pair if each]
            case _ if isinstance(node, Comprehension):
                live = _merge(live, *(each for each in ast.walk(node) if each in targets))
                self.seen |= dict.fromkeys(ast.walk(node), live)
                return live
        ends = [live := self._evaluate(each, live, targets) for each in parts]
        may_stop_early = isinstance(node, ast.BoolOp | ast.Compare | ast.Assert)
        return _merge(*ends) if may_stop_early else live

    def _bind(self, step: ast.AST, live: ast.AST | None) -> ast.AST | None:
        if step not in self.bindings:
            return live
        self._passed += self.bindings[step]
        return _merge(*self.bindings[step]) or live
