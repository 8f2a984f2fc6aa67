"""`f(g(x))` becomes `tmp1 = g(x)` and `f(tmp1)`."""

from __future__ import annotations

import ast

from ..draft import Draft
from ..order import always_evaluated, is_inert, without_method
from ..scopes import Scope
from ..syntax import Slot, assignment, binds_or_yields, blocks, dotted, load, slots

_SHARE = 0.5


def hoist_temporaries(draft: Draft) -> None:
    for function, scope in draft.functions():
        hoister = _Hoister(draft, scope)
        for block in blocks(function):
            block[:] = [new for old in block for new in (*hoister.before(old), old)]


class _Hoister:
    def __init__(self, draft: Draft, scope: Scope) -> None:
        self._draft = draft
        self._scope = scope

    def before(self, statement: ast.stmt) -> list[ast.stmt]:
        """Take parts out of the statement, and return the assignments that must precede it."""
        if any(binds_or_yields(slot.get()) for slot in slots(statement)):
            return []
        return self._split(statement)

    def _split(self, node: ast.AST) -> list[ast.stmt]:
        hoisted: list[ast.stmt] = []
        earlier: list[Slot] = []
        for slot in always_evaluated(node):
            new = self._split(slot.get())
            if self._is_worth_a_name(slot) and self._draft.takes(_SHARE):
                new.append(self._hoist(slot))
            if new:
                # What ran before this part must still run before it.
                hoisted += [each for waiting in earlier for each in self._settle(waiting)]
                hoisted += new
                earlier.clear()
            earlier.append(slot)
        return hoisted

    def _is_worth_a_name(self, slot: Slot) -> bool:
        node = slot.get()
        if slot.is_callee or isinstance(slot.parent, ast.Expr | ast.Assign | ast.AnnAssign):
            return False
        if isinstance(node, ast.Constant):
            return isinstance(slot.parent, ast.Call | ast.keyword)
        if parts := dotted(node):
            return len(parts) > 1 and not self._scope.is_imported(parts[0])
        return not _has_slice(node)

    def _settle(self, slot: Slot) -> list[ast.stmt]:
        slot = without_method(slot, self._draft)
        if is_inert(slot.get(), self._draft, self._scope):
            return []
        if _has_slice(slot.get()):
            return [each for part in slots(slot.get()) for each in self._settle(part)]
        return [self._hoist(slot)]

    def _hoist(self, slot: Slot) -> ast.stmt:
        name, value = self._draft.fresh("tmp"), slot.get()
        slot.put(load(name))
        return assignment(name, value)


def _has_slice(node: ast.expr) -> bool:
    """`a:b` can be written only between brackets."""
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    return any(isinstance(each, ast.Slice) for each in parts)
