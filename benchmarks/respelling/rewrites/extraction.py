"""A value or a test moves into a new function: `inputs[1]` becomes `_second(inputs)`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from ..draft import Draft
from ..order import always_evaluated
from ..scopes import Scope
from ..syntax import (
    Comprehension,
    Definition,
    Slot,
    assignment,
    binds_or_yields,
    blocks,
    dotted,
    load,
    names_in,
    slots,
)

_ORDINALS = {"0": "_first", "1": "_second", "2": "_third", "-1": "_last"}
_READ_SHARE = 0.6
# Whole calls are extracted less often, or they would contain most of the other candidates.
_CALL_SHARE = 0.2


def extract_helpers(draft: Draft) -> None:
    """Extract into module-level functions. The simplest are shared, as a maintainer's would be."""
    helpers: dict[object, ast.FunctionDef] = {}
    for function, scope in draft.functions():
        for statement in [each for block in blocks(function) for each in block]:
            for slot in _chosen(statement, draft, scope, _can_leave_scope):
                value = slot.get()
                variables = _variables(value, scope)
                stem = _shared_name(value, variables)
                key = ast.dump(value).replace(ast.dump(load(variables[0])), "") if stem else value
                if key not in helpers:
                    name = draft.fresh(stem or f"_{_stem(slot)}", numbered=not stem)
                    helpers[key] = _function(name, variables, value)
                draft.users[helpers[key].body[0]].append(value.lineno)
                slot.put(_call(helpers[key].name, variables))
    draft.define(list(helpers.values()))


def extract_closures(draft: Draft) -> None:
    """Extract into a `def` or lambda just above the statement. Half capture their variables."""
    for function, scope in draft.functions():
        done: set[ast.stmt] = set()
        for block in blocks(function):
            new: list[ast.stmt] = []
            for statement in block:
                for branch in _with_elifs(statement) if statement not in done else ():
                    done.add(branch)
                    chosen = _chosen(branch, draft, scope, lambda *_: True)
                    new += [_closure(slot, draft, scope) for slot in chosen]
                new.append(statement)
            block[:] = new


def _with_elifs(statement: ast.stmt) -> Iterator[ast.stmt]:
    yield statement
    match statement:
        case ast.If(orelse=[ast.If() as branch]):
            yield from _with_elifs(branch)


def _closure(slot: Slot, draft: Draft, scope: Scope) -> ast.stmt:
    name, value = draft.fresh(_stem(slot)), slot.get()
    is_passed = draft.random.random() < 0.5 and _can_leave_scope(value, draft, scope)
    variables = _variables(value, scope) if is_passed else []
    slot.put(_call(name, variables))
    if draft.random.random() < 0.5:
        return _function(name, variables, value)
    return assignment(name, ast.copy_location(ast.Lambda(_arguments(variables), value), value))


def _chosen(
    node: ast.AST, draft: Draft, scope: Scope, allows: Callable[[ast.expr, Draft, Scope], bool]
) -> Iterator[Slot]:
    """The expressions to move, none inside another."""
    if isinstance(node, Definition | Comprehension | ast.Lambda):
        return
    for slot in slots(node):
        value, share = slot.get(), _share(slot, scope)
        is_eligible = share and _can_move(value, scope) and allows(value, draft, scope)
        if is_eligible and draft.takes(share):
            yield slot
        else:
            yield from _chosen(value, draft, scope, allows)


def _share(slot: Slot, scope: Scope) -> float:
    """How often to move this kind of expression."""
    value = slot.get()
    if slot.is_callee or isinstance(getattr(value, "ctx", None), ast.Store | ast.Del):
        return 0
    if _is_test(slot) or isinstance(value, ast.Subscript):
        return _READ_SHARE
    match value:
        case ast.Attribute() if not isinstance(slot.parent, ast.Attribute):
            owner = "".join(dotted(value)[:1])
            return 0 if owner in ("self", "cls") or scope.is_imported(owner) else _READ_SHARE
        case ast.Call(ast.Attribute(attr="get")) | ast.Call(ast.Attribute(), [], []):
            return 0 if isinstance(slot.parent, ast.Expr) else _READ_SHARE
        case ast.Call() if isinstance(slot.parent, ast.Assign):
            return _CALL_SHARE
    return 0


def _is_test(slot: Slot) -> bool:
    value = slot.get()
    if isinstance(value, ast.Call) and dotted(value.func) == ["isinstance"]:
        return True
    return isinstance(value, ast.Compare) or (slot.field == "test" and not dotted(value))


def _can_move(value: ast.expr, scope: Scope) -> bool:
    """Whether it uses a variable, and means the same in another function."""
    if binds_or_yields(value) or not _variables(value, scope):
        return False
    for node in ast.walk(value):
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        if isinstance(node, ast.Lambda | Comprehension) or name == "super" or name[:2] == "__":
            return False
    return True


def _can_leave_scope(value: ast.expr, draft: Draft, scope: Scope) -> bool:
    """Whether its variables may be read at once, as arguments, and are all that it needs."""
    surely_read = set(_surely_read(value))
    for name in _variables(value, scope):
        bindings = scope.lookup(name)
        is_deleted = any(isinstance(getattr(each, "ctx", None), ast.Del) for each in bindings)
        is_bound = name in surely_read or (isinstance(bindings[0], ast.arg) and not is_deleted)
        if not is_bound or name in draft.shared_variables or scope.is_imported(name):
            return False
    return draft.shared_variables.isdisjoint(names_in([value]))


def _surely_read(node: ast.expr) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    for slot in always_evaluated(node):
        yield from _surely_read(slot.get())


def _variables(value: ast.expr, scope: Scope) -> list[str]:
    return list(filter(scope.is_local, names_in([value])))


def _shared_name(value: ast.expr, variables: list[str]) -> str | None:
    match value:
        case ast.Subscript(ast.Name(), index) if len(variables) == 1:
            return _ORDINALS.get(ast.unparse(index))
        case ast.Call(ast.Name("isinstance"), [ast.Name(subject), kind]) if dotted(kind):
            return f"_is_{dotted(kind)[-1].lower()}" if variables == [subject] else None
    return None


def _stem(slot: Slot) -> str:
    return "holds" if _is_test(slot) else "fetch"


def _function(name: str, variables: list[str], value: ast.expr) -> ast.FunctionDef:
    body: list[ast.stmt] = [ast.copy_location(ast.Return(value), value)]
    return ast.copy_location(ast.FunctionDef(name, _arguments(variables), body, []), value)


def _arguments(variables: list[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(each) for each in variables], None, [], [], None, [])


def _call(name: str, variables: list[str]) -> ast.Call:
    return ast.Call(load(name), [load(each) for each in variables], [])
