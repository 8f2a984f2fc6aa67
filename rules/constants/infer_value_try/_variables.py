"""Which variables a `try` sets, who reads them, and names for new ones."""

import ast
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count, takewhile
from typing import NamedTuple

from reviewer.analysis.module import per_variable
from reviewer.analysis.syntax import past_ifs
from reviewer.api import Binding, Function, Module, per_node, reaching, uses, walk_scope


def stores_in(module: Module, statements: Sequence[ast.stmt]) -> list[ast.Name]:
    """Assignments to the function's own variables, which leaves out a comprehension's."""
    return [
        node
        for node in walk_scope(*statements)
        if isinstance(node, ast.Name)
        and not isinstance(node.ctx, ast.Load)
        and module.names.scope(node) is module.names.scope(statements[0])
    ]


def always_sets(statements: Sequence[ast.stmt], name: str) -> bool:
    """Whether every path sets `name` or leaves the function."""
    for statement in statements:
        targets = map(ast.unparse, statement.targets) if isinstance(statement, ast.Assign) else ()
        if name in targets or isinstance(statement, ast.Return | ast.Raise):
            return True
        if any(isinstance(each, ast.Break | ast.Continue) for each in ast.walk(statement)):
            return False
        if isinstance(statement, ast.If) and all(
            always_sets(branch, name) for branch in (statement.body, statement.orelse)
        ):
            return True
    return False


class Reads(NamedTuple):
    """The reads of a variable that may see any of its values, wherever they stand.

    One that is `captured` is in a nested function or generator, and so may run at any time. One
    that is `after_with` follows an assignment in a `with`, which may swallow an error and skip it.
    """

    captured: list[ast.Name]
    after_with: list[ast.Name]


@per_variable
def reads_of(module: Module, name: str, block: ast.Try) -> Reads:
    reads, scope = module.names.reads(name, block), module.names.scope(block)
    has_with = any(_with_around(module, each) for each in module.names.bindings(name, block))
    return Reads(
        [each for each in reads if _is_captured(module, each, scope)],
        [each for each in reads if has_with and _is_after_with(module, each)],
    )


def is_observed(module: Module, name: str, block: ast.Try, ignoring: Collection[ast.AST]) -> bool:
    """Whether a read other than those in `ignoring` may see what `block` puts in `name`."""
    if _is_nonlocal(module, name, module.names.scope(block)):
        return True
    stores = (each for each in stores_in(module, block.body) if each.id == name)
    reads = chain(*reads_of(module, name, block), *(uses(module, each) for each in stores))
    return any(each not in ignoring for each in reads)


def is_exposed(module: Module, name: str, block: ast.Try) -> bool:
    """Whether `name` may be read while `block` runs, or after an error has left it."""
    scope = module.names.scope(block)
    if _is_nonlocal(module, name, scope) or reads_of(module, name, block).captured:
        return True
    outer = takewhile(lambda node: node is not scope, past_ifs(module.syntax, block))
    return any(_may_resume(module, each, block) for each in outer)


@per_variable
def is_set_elsewhere(module: Module, name: str, at: ast.AST) -> bool:
    """Whether a call may change the variable, by way of `global` or `nonlocal`."""
    scopes = (module.names.scope(each.node) for each in module.names.bindings(name, at))
    return len(set(scopes)) > 1


def can_discard(module: Module, block: ast.Try) -> bool:
    """Whether `_` can be assigned to without any code noticing."""
    scope = module.names.scope(block)
    return not _is_nonlocal(module, "_", scope) and "_" not in read_in(module, scope)


def lists_its_variables(module: Module, scope: ast.AST) -> bool:
    """Whether the function may notice a variable that is added, or that moves to a callback."""
    return any(
        call in module.syntax.nodes_in(scope, ast.Call)
        and (not call.args or module.code(call.func) in ("eval", "exec"))
        for call in module.names.calls("locals", "vars", "dir", "eval", "exec")
        if isinstance(scope, Function) and isinstance(call.func, ast.Name)
    )


def fresh_name(wishes: Sequence[str], taken: Iterable[str]) -> str:
    used = set(taken)
    numbered = (f"{wishes[0]}_{number}" for number in count(2))
    return next(name for name in chain(wishes, numbered) if name not in used)


@per_node
def taken_in(module: Module, scope: ast.AST) -> frozenset[str]:
    """Every name that a new variable in `scope` must avoid."""
    fields = ("id", "arg", "name", "asname")
    values = (getattr(node, field, None) for node in ast.walk(scope) for field in fields)
    return _declared_in(module, scope).union(each for each in values if isinstance(each, str))


@per_node
def read_in(module: Module, code: ast.AST) -> frozenset[str]:
    """The names whose value `code` needs, as `x += 1` and `del x` do too."""
    nodes = list(ast.walk(code))
    updated = {each.target for each in nodes if isinstance(each, ast.AugAssign)}
    names = (each for each in nodes if isinstance(each, ast.Name))
    return frozenset(n.id for n in names if n in updated or not isinstance(n.ctx, ast.Store))


@per_node
def _declared_in(module: Module, scope: ast.AST) -> frozenset[str]:
    declarations = (n for n in ast.walk(scope) if isinstance(n, ast.Global | ast.Nonlocal))
    return frozenset(name for each in declarations for name in each.names)


def _may_resume(module: Module, outer: ast.AST, block: ast.Try) -> bool:
    """Whether `outer` may go on with the function after an error in `block`."""
    if not hasattr(outer, "handlers"):
        return isinstance(outer, ast.With | ast.AsyncWith)
    tried = vars(outer)["body"]
    is_tried = any(each in tried for each in (block, *past_ifs(module.syntax, block)))
    return is_tried or bool(vars(outer)["finalbody"])


def _is_captured(module: Module, read: ast.Name, scope: ast.AST) -> bool:
    inner = module.names.scope(read)
    while inner is not scope and isinstance(inner, ast.ListComp | ast.SetComp | ast.DictComp):
        inner = module.names.scope(inner)
    return inner is not scope


def _is_after_with(module: Module, read: ast.Name) -> bool:
    blocks = filter(None, (_with_around(module, each) for each in reaching(module, read)))
    return any(each not in past_ifs(module.syntax, read) for each in blocks)


def _with_around(module: Module, binding: Binding) -> ast.AST | None:
    return module.syntax.enclosing(binding.node, ast.With, ast.AsyncWith)


def _is_nonlocal(module: Module, name: str, scope: ast.AST) -> bool:
    return scope is module.tree or name in _declared_in(module, scope)
