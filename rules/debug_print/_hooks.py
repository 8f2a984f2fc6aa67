"""The project's own code that merely showing a value runs: properties and special methods."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from reviewer.api import Function, Module, last_name, per_module

from .._callers.references import called_from
from ._effects import acts, evaluated

_SHOWING = {"__str__", "__repr__", "__format__"}
_BINARY = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_OTHERS = "neg pos invert eq ne lt le gt ge bool len hash"
_OPERATORS = {f"__{side}{each}__" for each in _BINARY.split() for side in ("", "r")}
_OPERATORS |= {f"__{each}__" for each in _OTHERS.split()}
_SHOWN = ast.Name | ast.Constant | ast.JoinedStr | ast.FormattedValue | ast.Tuple | ast.List
_MUTATORS = {
    *("add", "append", "clear", "discard", "extend", "insert", "next", "pop", "popitem"),
    *("popleft", "read", "readline", "remove", "send", "setattr", "setdefault", "update", "write"),
}


def hooks(call: ast.Call, modules: Iterable[Module]) -> Iterator[tuple[Module, Function]]:
    """The methods that the arguments of `call` may run, in `modules` and what they import."""
    parts = evaluated(call)
    if all(isinstance(each, ast.Constant) for each in call.args):
        return
    names = _SHOWING.union(*map(_methods_run_by, parts))
    for module, path in _nearby(modules):
        text = module.project.text(path) or ""
        if any(f"def {each}" in text for each in names) and (other := module.project.module(path)):
            yield from ((other, each) for each in _implicit_methods(other) if each.name in names)


def may_add_a_key(call: ast.Call, modules: Iterable[Module]) -> bool:
    """Whether it looks something up, and a nearby file has a `defaultdict` or the like."""
    looks_up = any(isinstance(each, ast.Subscript) for each in evaluated(call))
    texts = (module.project.text(path) or "" for module, path in _nearby(modules))
    return looks_up and any("defaultdict" in each or "__missing__" in each for each in texts)


def changes_state(module: Module, method: Function) -> bool:
    """Whether `method`, or a function of its file that it calls, stores or uses up something."""
    return any(
        _decorators(function) - {"property"}  # It may cache the result.
        or any(_mutates(node, function, module) for node in ast.walk(function))
        for function in called_from(module, method)
        if isinstance(function, Function)
    )


def may_raise(module: Module, method: Function) -> bool:
    """Whether it does more than put its own fields into a string."""
    return method.name not in _SHOWING or any(
        isinstance(node, ast.Raise | ast.Assert | ast.Subscript | ast.BinOp) or acts(node, module)
        for node in ast.walk(method)
    )


def _methods_run_by(node: ast.AST) -> set[str]:
    match node:
        case ast.Attribute(_, name) | ast.Call(ast.Name("hasattr"), [_, ast.Constant(str(name))]):
            return {name, "__getattr__", "__getattribute__"}
        case ast.Subscript():
            return {"__getitem__"}
    return _OPERATORS if isinstance(node, ast.expr) and not isinstance(node, _SHOWN) else set()


def _nearby(modules: Iterable[Module]) -> Iterator[tuple[Module, Path]]:
    paths = {path: module for module in modules for path in _with_imports(module)}
    return ((module, path) for path, module in paths.items())


@per_module
def _with_imports(module: Module) -> list[Path]:
    dotted = {each for name in module.names.imports for each in (name, name.rpartition(".")[0])}
    found = (module.project.find_file(each, module) for each in sorted(dotted) if each)
    return [module.path, *filter(None, found)]


@per_module
def _implicit_methods(module: Module) -> list[Function]:
    """Special methods, those of a mapping, and any that a decorator may make a getter."""
    return [
        each
        for each in module.syntax.nodes(*Function.__args__)
        if each.name.startswith("__")
        or each.name in ("items", "keys", "values")
        or _decorators(each)
    ]


def _mutates(node: ast.AST, function: Function, module: Module) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal():
            return True
        case ast.Attribute(owner) | ast.Subscript(owner) if not isinstance(node.ctx, ast.Load):
            return not _is_own_variable(owner, function, module)
        case ast.Call(callee) if last_name(callee) in _MUTATORS or _is_discarded(node, module):
            return not _is_own_variable(getattr(callee, "value", callee), function, module)
    return False


def _is_discarded(call: ast.AST, module: Module) -> bool:
    """A call whose result is not used is there for its effect."""
    return isinstance(module.syntax.parent(call), ast.Expr)


def _is_own_variable(node: ast.expr, function: Function, module: Module) -> bool:
    """A list or the like that the function made for itself."""
    bindings = module.names.bindings(node.id, node) if isinstance(node, ast.Name) else []
    return bool(bindings) and all(
        module.syntax.function(each.node) is function
        and isinstance(each.value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.Call)
        for each in bindings
    )


def _decorators(function: Function) -> set[str | None]:
    return set(map(last_name, function.decorator_list)) - {"classmethod", "staticmethod"}
