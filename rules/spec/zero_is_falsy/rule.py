from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Framework,
    Module,
    NoFix,
    frontend,
    guards,
    insert,
    last_name,
    operand,
    reaching,
    replace,
    rule,
)

from ..._code import tested_types
from ._zero import loses_zero

_ATTRIBUTE_TABLES = frozenset({"attr", "attrs", "attributes", "kwargs"})
_GETTERS = frozenset({"get", "get_float", "get_int", "pop"})
_CONVERSIONS = frozenset({"bool", "const", "float", "int"})


class _Choice(NamedTuple):
    """`tested`, perhaps converted, is `kept` if it is truthy. Otherwise `default` is used."""

    tested: ast.expr
    kept: ast.expr
    default: ast.expr
    target: ast.expr | None = None


def _choices(module: Module) -> list[ast.AST]:
    return module.syntax.nodes(ast.If, ast.IfExp, ast.BoolOp) if frontend(module) else []


@rule(
    "zero-is-falsy",
    on=_choices,
    bad=[
        Example(
            """
            from tvm import relay

            def convert_limit(inputs, input_types):
                low = inputs[1] if inputs[1] else float("-inf")
                high = inputs[2] or float("inf")
                return relay.clip(inputs[0], low, high)
            """,
            fixed="""
            from tvm import relay

            def convert_limit(inputs, input_types):
                low = inputs[1] if inputs[1] is not None else float("-inf")
                high = inputs[2] if inputs[2] is not None else float("inf")
                return relay.clip(inputs[0], low, high)
            """,
        ),
    ],
    good=[
        Example(
            """
            from tvm import relay

            def convert_pool(inputs, input_types):
                stride = inputs[1] or 1
                padding = inputs[2] or 0
                return relay.nn.max_pool1d(inputs[0], strides=stride, padding=padding)
            """
        ),
    ],
)
def zero_is_falsy(node: ast.If | ast.IfExp | ast.BoolOp, module: Module) -> Iterator[Finding]:
    """A truth test stands in for "is None" on a number for which 0 is valid.

    ## Why it matters

    `inputs[1] if inputs[1] else default` takes the default for 0 as well as for None. The model
    imports without an error and computes something else: `clamp(min=0)` loses its lower bound.

    The rule looks at operands and attributes that are tested with `if`, `not` or `or`. The default
    has to show that the value is a number: a literal other than 0, `True`, or a limit such as
    infinity. It is silent where 0 is no valid value, which it judges by names such as `stride`,
    `groups` and `size`.

    ## Fix

    The test becomes `is not None`. This is unsafe, as other falsy values, such as an empty list,
    no longer get the default either.
    """
    choice = _choice(module, node)
    if choice is None or not _is_from_model(module, choice.tested):
        return
    if _has_falsy_default(module, choice.tested) or _is_told_apart(module, choice):
        return
    names = _names(module, node, choice)
    if not loses_zero(choice.default, names, is_scalar=_is_scalar(module, choice)):
        return
    tested, default = ast.unparse(choice.tested), ast.unparse(choice.default)
    zero = "False" if default == "True" else "0"
    yield Finding(
        choice.tested,
        f"When `{tested}` is {zero}, this test takes it for missing and uses `{default}`. "
        "Compare it with None.",
        lambda: _compare_with_none(module, node, choice),
    )


def _choice(module: Module, node: ast.If | ast.IfExp | ast.BoolOp) -> _Choice | None:
    if isinstance(node, ast.BoolOp):
        is_value = isinstance(node.op, ast.Or) and len(node.values) == 2
        return _Choice(node.values[0], node.values[0], node.values[1]) if is_value else None
    for tested, is_truthy in _truth_tests(node.test):
        if isinstance(node, ast.IfExp):
            kept, default = (node.body, node.orelse) if is_truthy else (node.orelse, node.body)
            if _is_same(_unconverted(kept), tested):
                return _Choice(tested, kept, default)
        elif choice := _branches(module, node, tested, is_truthy):
            return choice
    return None


def _truth_tests(test: ast.expr) -> Iterator[tuple[ast.expr, bool]]:
    """Each value whose being falsy settles `test`, and whether it is truthy where `test` holds."""
    is_either = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or)
    for part in test.values if isinstance(test, ast.BoolOp) else [test]:
        match part:
            case ast.UnaryOp(ast.Not(), tested) if is_either or part is test:
                yield tested, False
            case ast.Name() | ast.Subscript() | ast.Call() if not is_either:
                yield part, True


def _branches(module: Module, node: ast.If, tested: ast.expr, is_truthy: bool) -> _Choice | None:
    present, missing = (node.body, node.orelse) if is_truthy else (node.orelse, node.body)
    match present, missing:
        case [], [ast.Assign([target], default)] if _is_same(target, tested):
            return _Choice(tested, tested, default, target)
        case [ast.Assign([target], kept)], _ if _is_same(_unconverted(kept), tested):
            block = module.syntax.block(node)
            for statement in reversed(missing or block[: block.index(node)]):
                match statement:
                    case ast.Assign([other], default) if _is_same(other, target):
                        return _Choice(tested, kept, default, target)
    return None


def _unconverted(expression: ast.expr) -> ast.expr:
    match expression:
        case ast.Call(function, [inner, *_]) if last_name(function) in _CONVERSIONS:
            return _unconverted(inner)
    return expression


def _is_same(one: ast.expr, other: ast.expr) -> bool:
    if type(one) is not type(other):
        key = _attribute_name(one)  # `attr["axis"] if attr.get("axis") else ...`
        return key is not None and key == _attribute_name(other)
    return ast.unparse(one) == ast.unparse(other)


def _attribute_name(expression: ast.expr) -> str | None:
    match expression:
        case ast.Subscript(table, ast.Constant(str(name))):
            return name if last_name(table) in _ATTRIBUTE_TABLES else None
        case ast.Call(ast.Attribute(table, getter), [ast.Constant(str(name)), *_]):
            is_table = last_name(table) in _ATTRIBUTE_TABLES and getter in _GETTERS
            return name if is_table or getter == "attr" else None
    return None


def _sources(module: Module, tested: ast.expr) -> list[ast.expr]:
    """The expressions that `tested` may have its value from."""
    values = [tested]
    if isinstance(tested, ast.Name):
        values = [each.value or tested for each in reaching(module, tested)]
    return [
        side
        for each in values
        for side in ([each.body, each.orelse] if isinstance(each, ast.IfExp) else [each])
    ]


def _is_from_model(module: Module, tested: ast.expr) -> bool:
    if operand(module, tested):
        # Elsewhere an operand is an expression, which is truthy whatever it holds.
        converter = frontend(module)
        return converter is not None and converter.frameworks <= {Framework.PYTORCH}
    sources = [each for each in _sources(module, tested) if not isinstance(each, ast.Constant)]
    return bool(sources) and all(map(_attribute_name, sources))


def _has_falsy_default(module: Module, tested: ast.expr) -> bool:
    """Whether the converter itself writes 0 for "missing", as in `attr.get("axis", 0)`."""
    for source in _sources(module, tested):
        match source:
            case ast.Constant(value) | ast.Call(_, [_, ast.Constant(value)]):
                if value is not None and not value:
                    return True
    return False


def _is_told_apart(module: Module, choice: _Choice) -> bool:
    """Whether None or 0 has been dealt with already, so that the truth test is meant."""
    for test, holds, _ in guards(module, choice.tested):
        typed = tested_types(test) if holds else None
        if typed and typed[1] <= {"list", "str", "tuple"} and _is_same(typed[0], choice.tested):
            return True
        match test:
            case ast.Compare(left, _, [ast.Constant(None | 0)]) if _is_same(left, choice.tested):
                return True
    return False


def _is_scalar(module: Module, choice: _Choice) -> bool:
    converter = frontend(module)
    is_onnx = converter is not None and converter.frameworks == {Framework.ONNX}
    return is_onnx or choice.kept is not _unconverted(choice.kept)


def _names(module: Module, node: ast.AST, choice: _Choice) -> list[str]:
    """What the value is called, where it comes from and where it goes."""
    named = [choice.tested, *_sources(module, choice.tested), choice.target]
    names = []
    holder = module.syntax.parent(node)
    while isinstance(holder, ast.Call) and last_name(holder.func) in _CONVERSIONS:
        holder = module.syntax.parent(holder)
    if isinstance(holder, ast.Assign):
        named += holder.targets
    elif isinstance(holder, ast.keyword):
        names.append(holder.arg)
    names += [_attribute_name(each) or last_name(each) for each in named if each]
    return [each for each in names if each]


def _compare_with_none(module: Module, node: ast.AST, choice: _Choice) -> Fix:
    tested = choice.tested
    code, parent = module.code(tested), module.syntax.parent(tested)
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        if any(last_name(each) == "pop" for each in ast.walk(tested)):
            raise NoFix("The value would be popped twice. Give it a name first.")
        text = f"{code} if {code} is not None else {module.code(choice.default)}"
        if "#" in module.code(node) or _is_nested(module, node):
            raise NoFix("The expression cannot be rewritten in place.")
        edit = replace(module, node, text)
    elif isinstance(parent, ast.UnaryOp):
        edit = replace(module, parent, f"{code} is None")
    else:
        edit = insert(module, module.source.span(tested).end, " is not None")
    risk = "Other falsy values, such as an empty list, no longer get the default."
    return Fix.unsafe("Compare with None", edit, risk=risk)


def _is_nested(module: Module, node: ast.BoolOp) -> bool:
    """Whether a conditional expression would bind differently here than the `or` does."""
    around = [module.syntax.parent(node), *node.values]
    loose = ast.IfExp | ast.NamedExpr | ast.Lambda | ast.comprehension
    return any(isinstance(each, loose) for each in around)
