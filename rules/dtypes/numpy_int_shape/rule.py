from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from reviewer.api import (
    Example,
    Finding,
    Fix,
    Module,
    NoFix,
    frontend,
    per_module,
    replace,
    rule,
)

from ._attributes import Attribute, Effect, attribute_given
from ._scalars import Kind, Value, follow, relies_on_numpy

_CONSEQUENCES = {
    Effect.WIDENS_SHAPE: "If they are int64, so is the result's shape, which can fail to lower "
    "beside Relay's int32 shapes",
    Effect.WIDENS_ATTRIBUTE: "If they are int64 the attribute is too, where Python ints give int32",
    Effect.IS_REJECTED: "The operator does not take one for an `int`, and raises",
}


@per_module
def _items_by_array(module: Module) -> dict[ast.AST, list[Value]]:
    """Each array that is taken apart, with everywhere that its items get to."""
    helper, text = module.project.settings.resolver.helper, module.source.text
    items: dict[ast.AST, list[Value]] = defaultdict(list)
    if "numpy()" not in text and helper not in text:
        return items
    if any(name.startswith("tvm.relay") for name in module.names.imports) or frontend(module):
        for source in module.names.calls("numpy", "asnumpy", helper):
            for value in follow(module, source):
                if value.array:
                    items[value.array].append(value)
    return items


@rule(
    "numpy-int-shape",
    on=_items_by_array,
    bad=[
        Example(
            """
            from tvm import relay

            def convert_expand(inputs, attr, params):
                shape = list(params[inputs[1].name_hint].numpy())
                return relay.broadcast_to(inputs[0], shape)
            """,
            fixed="""
            from tvm import relay

            def convert_expand(inputs, attr, params):
                shape = params[inputs[1].name_hint].numpy().tolist()
                return relay.broadcast_to(inputs[0], shape)
            """,
        ),
        Example(
            """
            from tvm import relay

            def convert_join(inputs, attr, params):
                axis = params[inputs[-1].name_hint].numpy()[0]
                return relay.concatenate(inputs[:-1], axis)
            """,
            fixed="""
            from tvm import relay

            def convert_join(inputs, attr, params):
                axis = params[inputs[-1].name_hint].numpy()[0].item()
                return relay.concatenate(inputs[:-1], axis)
            """,
        ),
    ],
    good=[
        Example(
            """
            from tvm import relax

            def convert_expand(inputs, attr, params):
                return relax.op.broadcast_to(inputs[0], list(inputs[1].data.numpy()))
            """
        ),
    ],
)
def numpy_int_shape(array: ast.expr, module: Module) -> Iterator[Finding]:
    """NumPy scalars reach a Relay shape or axis without becoming Python ints.

    ## Why it matters

    `list(array)` and `array[0]` give NumPy scalars, which keep their dtype in TVM. A Python int
    becomes int32, like Relay's other shapes, but an int64 scalar makes an int64 dimension, and
    the mixture has broken lowering for CUDA. Reductions, `concatenate`, `stack` and `split` raise
    when a lone NumPy scalar stands for an `int`.

    The rule follows the result of `.numpy()`, `.asnumpy()` and `try_infer_value` through variables,
    lists and the returns of functions in the same file, and reports where it is taken apart. It
    does not follow a value into a function, or arrays that NumPy itself creates.

    It does not report:

    - Relax, whose shapes are int64;
    - an array that is cast to int32, or cast to int64 for an axis or the bounds of a slice;
    - a lone scalar that the operator accepts, such as the axis of `expand_dims`;
    - a list of axes for a reduction or `transpose`, where the dtype changes nothing;
    - lists for `reshape` and `squeeze`, unless your TVM is too old to convert them itself.

    ## Fix

    The fix takes the items out with `.tolist()` or `.item()`. It never casts the array, so it does
    not undo `int32-index`. It is unsafe because the dtype of the graph's shapes changes.

    There is no fix when the value may be something other than an array, or when other code needs
    its items to be NumPy's.
    """
    values = _items_by_array(module)[array]
    attributes = [each for value in values if (each := _harmed(module, value))]
    if not attributes:
        return
    first = min(attributes, key=lambda each: each.effect is Effect.WIDENS_ATTRIBUTE)
    yield Finding(
        array,
        f"This array's items reach the `{first.name}` of `{first.operator}` as NumPy scalars. "
        f"{_CONSEQUENCES[first.effect]}. Convert to Python ints, with `.tolist()` or `int`.",
        lambda: _convert(module, array, values),
    )


def _harmed(module: Module, value: Value) -> Attribute | None:
    attribute = attribute_given(module, value.node, is_list=value.kind is not Kind.ITEM)
    if attribute and attribute.effect is Effect.WIDENS_ATTRIBUTE and value.is_cast_to_int64:
        return None
    return attribute


def _convert(module: Module, array: ast.expr, values: list[Value]) -> Fix:
    if not all(value.is_always_array for value in values):
        raise NoFix("The value may not be an array on every path.")
    if any(relies_on_numpy(module, value) for value in values):
        raise NoFix("Other code uses the items' dtype or their NumPy methods.")
    has_rows = any(_is_taken_apart(module, value) for value in values)
    if has_rows and any(_is_computed_with(module, value) for value in values):
        raise NoFix("Arithmetic on a row would mean something else for a list.")

    code = module.code(array)
    if not isinstance(array, ast.Call | ast.Name | ast.Subscript):
        code = f"({code})"
    match parent := module.syntax.parent(array):
        case ast.Call(ast.Name("list")) if "\n" not in module.code(parent):
            edit = replace(module, parent, f"{code}.tolist()")
        case ast.Subscript():
            method = "tolist" if has_rows else "item"
            edit = replace(module, parent, f"{module.code(parent)}.{method}()")
        case _:
            edit = replace(module, array, f"{code}.tolist()")
    return Fix.unsafe(
        "Convert to Python ints", edit, risk="Shapes and attributes that were int64 become int32."
    )


def _is_computed_with(module: Module, value: Value) -> bool:
    parent = module.syntax.parent(value.node)
    return value.kind is Kind.ITEM and isinstance(parent, ast.BinOp | ast.UnaryOp | ast.AugAssign)


def _is_taken_apart(module: Module, value: Value) -> bool:
    """Whether an item is treated as a row."""
    match module.syntax.parent(value.node):
        case (
            ast.Subscript(whole)
            | ast.Starred(whole)
            | ast.For(iter=whole)
            | ast.comprehension(iter=whole)
            | ast.Assign([ast.Tuple() | ast.List()], whole)
            | ast.Call(ast.Name("len" | "list" | "reversed" | "sorted" | "tuple"), [whole])
        ):
            return value.kind is Kind.ITEM and whole is value.node
    return False
