from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Module,
    NoFix,
    argument,
    calls_to,
    frontend,
    guards,
    last_name,
    operand,
    operator,
    per_node,
    reaching,
    replace,
    rule,
)

from ._ranks import FLAT_OPERANDS

_READ_THE_MODEL = frozenset({"get_expr", "get_tensor_expr", "get_tensor_value", "get_weights"})
_KEEP_THE_SHAPE = frozenset(
    {"array", "asarray", "cast", "const", "emit", "get_constant", "new_const", "normalize"}
)
_ABOUT_RANK = re.compile(r"shape|dim|rank", re.IGNORECASE)


@rule(
    "prelu-slope",
    on=calls_to(*(name.rpartition(".")[2] for name in FLAT_OPERANDS)),
    bad=[
        Example(
            """
            from tvm import relay

            class PRelu:
                @classmethod
                def _impl_v9(cls, inputs, attr, params):
                    return relay.nn.prelu(inputs[0], inputs[1])
            """,
            fixed="""
            from tvm import relay

            class PRelu:
                @classmethod
                def _impl_v9(cls, inputs, attr, params):
                    return relay.nn.prelu(inputs[0], relay.reshape(inputs[1], [-1]))
            """,
        )
    ],
    good=[
        Example(
            """
            import torch
            from tvm import relay

            def convert_prelu(inputs, input_types):
                return relay.nn.prelu(inputs[0], inputs[1])
            """
        )
    ],
)
def prelu_slope(call: ast.Call, module: Module) -> Iterator[Finding]:
    """A converter passes a PReLU slope of any rank to an operator that takes one dimension.

    ## Why it matters

    `nn.prelu` takes one slope for each channel, as a vector. ONNX, TFLite and Keras broadcast the
    slope, and store it with shapes such as (C, 1, 1). Passed on unchanged, that fails TVM's type
    check. The same code is right for PyTorch and Caffe, whose slope is a vector.

    The rule is silent when the converter reshapes the slope on any path, hands it to a function
    that might, or tests its shape.

    ## Fix

    The slope is flattened. This is unsafe, as it is right only for a slope that varies along the
    operator's `axis` alone. Any other slope must be broadcast to the data's shape.
    """
    converter, built = frontend(module), operator(module, call)
    row = FLAT_OPERANDS.get(built.name) if built else None
    if not (converter and converter.frameworks and built and row):
        return
    value = argument(call, row.position, row.keyword)
    if value is None or not converter.frameworks.issubset(row.stored):
        return
    steps = _unchanged_from_model(module, value)
    if not steps or _has_known_rank(module, steps):
        return
    framework = min(converter.frameworks, key=lambda each: each.value)
    yield Finding(
        value,
        f"`{built.name}` takes a {row.role} with one dimension, but {framework.value} allows "
        f"shapes such as {row.stored[framework]}. Flatten the {row.role}.",
        lambda: _flatten(module, call, value),
    )


def _unchanged_from_model(module: Module, value: ast.expr) -> set[ast.expr]:
    """Each step from the model's tensor to `value`. Empty if any path may change its shape."""
    steps: set[ast.expr] = set()
    from_model: list[ast.expr] = []
    pending: list[ast.expr | None] = [value]
    while pending:
        step = pending.pop()
        if step is None:
            return set()
        if step in steps:
            continue
        steps.add(step)
        match step:
            case ast.Name() if any(each.value for each in reaching(module, step)):
                pending += [each.value for each in reaching(module, step)]
            case ast.Call(callee) if last_name(callee) in _READ_THE_MODEL:
                from_model += [step, *_variables(module, step)]
            case ast.Subscript(ast.Call(read), ast.Constant()) if last_name(read) == "get_weights":
                from_model.append(step)
            case ast.Call(ast.Attribute(receiver, "astype" | "numpy" | "asnumpy"), arguments):
                pending.append(arguments[0] if operator(module, step) and arguments else receiver)
            case ast.Call(callee, [first, *_]) if last_name(callee) in _KEEP_THE_SHAPE:
                pending.append(first)
            case ast.Attribute(constant, "data"):
                pending.append(constant)
            case ast.IfExp(_, body, orelse):
                pending += [body, orelse]
            case _ if operand(module, step) and not _is_overwritten(module, step):
                from_model.append(step)
            case _:
                return set()
    return steps.union(from_model) if from_model else set()


def _variables(module: Module, value: ast.expr) -> list[ast.Name]:
    names = (each for each in ast.walk(value) if isinstance(each, ast.Name))
    return [name for name in names if any(each.value for each in reaching(module, name))]


def _is_overwritten(module: Module, value: ast.expr) -> bool:
    """Whether the converter has something like `inputs[1] = reshape(inputs[1], ...)`."""
    return ast.unparse(value) in _stored_items(module, module.names.scope(value))


@per_node
def _stored_items(module: Module, scope: ast.AST) -> set[str]:
    items = (each for each in ast.walk(scope) if isinstance(each, ast.Subscript))
    return {ast.unparse(each) for each in items if isinstance(each.ctx, ast.Store)}


def _has_known_rank(module: Module, steps: set[ast.expr]) -> bool:
    """Whether a condition on the way looks at the shape of the value."""
    spellings = set(map(ast.unparse, steps))
    for test in {guard.test for step in steps for guard in guards(module, step)}:
        parts = set(map(ast.unparse, _parts(module, test)))
        if parts & spellings and any(map(_ABOUT_RANK.search, parts)):
            return True
    return False


def _parts(module: Module, test: ast.expr) -> set[ast.expr]:
    """Every expression that `test` is computed from."""
    found: set[ast.expr] = set()
    pending: list[ast.AST] = [test]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.expr) and node not in found:
                found.add(node)
                if isinstance(node, ast.Name):
                    pending += [each.value for each in reaching(module, node) if each.value]
    return found


def _flatten(module: Module, call: ast.Call, value: ast.expr) -> Fix:
    match call.func:
        case ast.Attribute(ast.Attribute(package, "nn")):
            flat = f"{module.code(package)}.reshape({module.code(value)}, [-1])"
            return Fix.unsafe(
                "Flatten it",
                replace(module, value, flat),
                risk="Right only if it varies along the operator's `axis` alone.",
            )
    raise NoFix("The call does not show how this file reaches `reshape`.")
