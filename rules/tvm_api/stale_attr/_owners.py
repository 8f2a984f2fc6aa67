"""Which operators an `attrs` expression may belong to."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from reviewer.api import (
    Function,
    Module,
    converter_parameters,
    frontend,
    guards,
    last_line,
    last_name,
    reaching,
    served_operators,
)

from ..._code import same_code

_UNKNOWN: frozenset[str] = frozenset()


def owners(module: Module, attrs: ast.expr) -> frozenset[str]:
    """Empty where the source does not show it."""
    source = _assigned(module, attrs) or attrs
    if isinstance(source, ast.Attribute) and source.attr == "attrs":
        call = source.value
        if tested := _tested(module, call, at=attrs):
            return tested
        return _UNKNOWN if _is_narrowed(module, call, at=attrs) else _received(module, call)
    return _received(module, attrs)


def _assigned(module: Module, variable: ast.expr) -> ast.expr | None:
    """The one value that a variable has, also after `attrs, args = call.attrs, call.args`."""
    match reaching(module, variable) if isinstance(variable, ast.Name) else []:
        case [binding] if binding.value:
            return binding.value
        case [binding] if isinstance(target := binding.node, ast.Name):
            match module.syntax.statement(target):
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                    if target in targets and len(targets) == len(values):
                        return values[targets.index(target)]
    return None


def _received(module: Module, value: ast.expr) -> frozenset[str]:
    """The operators of the hook that was handed `value` as its call or its attributes."""
    bindings = reaching(module, value) if isinstance(value, ast.Name) else []
    if len(bindings) != 1 or not isinstance(parameter := bindings[0].node, ast.arg):
        return _UNKNOWN
    hook = module.names.scope(parameter)
    if not isinstance(hook, Function) or parameter is not _subject(hook):
        return _UNKNOWN
    # A frontend's tables hold another framework's operators, some of which share TVM's names.
    return _UNKNOWN if frontend(module) else served_operators(module, hook)


def _subject(hook: Function) -> ast.arg | None:
    parameters = converter_parameters(hook)
    match parameters:
        case [ast.arg(_, ast.expr() as first), ast.arg(_, ast.expr() as second) as call, *_]:
            if (last_name(first), last_name(second)) == ("Var", "Call"):  # A Relax gradient.
                return call
    return next(iter(parameters), None)


def _tested(module: Module, call: ast.expr, at: ast.expr) -> frozenset[str]:
    """The operators that a test such as `call.op.name == "take"` lets through."""
    for test, holds, since in _conditions(module, at):
        match test, holds:
            case (ast.Compare(left, [ast.Eq() | ast.In()], [right]), True) | (
                ast.Compare(left, [ast.NotEq() | ast.NotIn()], [right]),
                False,
            ):
                tested, names = _compared(_assigned(module, left) or left, right)
                if tested and _is_same(module, tested, call, since):
                    return names
    return _UNKNOWN


def _is_narrowed(module: Module, call: ast.expr, at: ast.expr) -> bool:
    """Whether a test that `_tested` cannot read, such as `"conv" in call.op.name`, comes first."""
    matches = (each for each in module.syntax.ancestors(at) if isinstance(each, ast.Match))
    tests = [*(each.test for each in guards(module, at)), *(each.subject for each in matches)]
    parts = (part for test in tests for part in ast.walk(test) if isinstance(part, ast.Attribute))
    return any(each.attr == "op" and same_code(each.value, call) for each in parts)


def _conditions(module: Module, node: ast.expr) -> Iterator[tuple[ast.expr, bool, int]]:
    """Each test, its outcome, and the line from which that is known."""
    for test, holds, _ in guards(module, node):
        yield test, holds, test.lineno
    # Pattern checks walk down to their operator: `while call.op.name != "nn.conv2d": ...`.
    for loop in module.syntax.nodes(ast.While):
        is_after = last_line(loop) < node.lineno and any(
            each in module.syntax.block(loop) for each in module.syntax.ancestors(node)
        )
        if is_after and not any(isinstance(each, ast.Break) for each in ast.walk(loop)):
            yield loop.test, False, last_line(loop)


def _compared(left: ast.expr, right: ast.expr) -> tuple[ast.expr | None, frozenset[str]]:
    """The call whose operator is on the left, and the operators on the right."""
    names = set()
    call: ast.expr | None = None
    for each in right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]:
        match left, each:
            case ast.Attribute(ast.Attribute(call, "op"), "name"), ast.Constant(str(name)):
                names.add(name)
            case ast.Attribute(call, "op"), ast.Call(
                ast.Attribute(_, "get"), [ast.Constant(str(name))]
            ):
                names.add(name)
            case _:
                return None, _UNKNOWN
    return call, frozenset(names)


def _is_same(module: Module, tested: ast.expr, read: ast.expr, since: int) -> bool:
    """Whether the two are written alike, and no part of them is assigned to in between."""
    if ast.dump(tested) != ast.dump(read):
        return False
    fields = module.syntax.nodes_in(module.syntax.function(read), ast.Attribute)
    stored = (f for f in fields if isinstance(f.ctx, ast.Store) and since < f.lineno < read.lineno)
    if any(same_code(each, part) for each in stored for part in ast.walk(read)):
        return False
    for before, after in zip(ast.walk(tested), ast.walk(read), strict=True):
        if isinstance(before, ast.Name) and isinstance(after, ast.Name):
            seen = reaching(module, after)
            lines = (each.node.lineno for each in seen if isinstance(each.node, ast.Name))
            if seen != reaching(module, before) or any(since < n < read.lineno for n in lines):
                return False
    return True
