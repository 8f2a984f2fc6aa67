"""Which expressions are dimensions of a Relax shape, and whose."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.api import Binding, Module, last_name, only_value, operand, reaching

from .._code import known_types

_TYPE_FIELDS = ("struct_info", "ty")
_MAX_DEPTH = 10


class Shape(NamedTuple):
    """`owner` is the tensor that has this shape, or with `is_value` the operand that is one."""

    owner: ast.expr
    is_value: bool = False


def shape_around(
    module: Module, dimension: ast.expr | None, depth: int = _MAX_DEPTH
) -> Shape | None:
    """The shape that `dimension` is taken from, if it is a dimension on every path."""
    match dimension:
        case ast.Subscript(whole, index) if not isinstance(index, ast.Slice):
            return as_shape(module, whole, depth)
        case ast.Name() if depth:
            bindings = reaching(module, dimension)
            return _agreed([_bound_from(module, each, depth - 1) for each in bindings])
    return None


def _bound_from(module: Module, binding: Binding, depth: int) -> Shape | None:
    if binding.value:
        return shape_around(module, binding.value, depth)
    match parent := module.syntax.parent(binding.node):
        case ast.For(iter=whole) | ast.comprehension(iter=whole):
            return as_shape(module, whole, depth)
        case ast.Tuple(targets):
            match module.syntax.parent(parent):
                case ast.Assign(value=whole):
                    return as_shape(module, whole, depth)
                case ast.For(iter=ast.Call() as loop) | ast.comprehension(iter=ast.Call() as loop):
                    pairs = zip(targets, _side_by_side(loop), strict=False)
                    source = next((whole for each, whole in pairs if each is binding.node), None)
                    return as_shape(module, source, depth)
    return None


def _side_by_side(loop: ast.Call) -> list[ast.expr | None]:
    match loop:
        case ast.Call(ast.Name("enumerate"), [whole, *_]):
            return [None, whole]
        case ast.Call(ast.Name("zip"), wholes):
            return [*wholes]
    return []


def as_shape(module: Module, whole: ast.expr | None, depth: int = _MAX_DEPTH) -> Shape | None:
    if whole is None or not depth:
        return None
    depth -= 1
    match whole:
        case ast.Attribute(typed, "shape"):
            return _typed_tensor(module, typed)
        case ast.Call(function, [tensor]) if last_name(function) == "shape_of":
            return Shape(tensor)
        case (
            ast.Attribute(inner, "values")
            | ast.Subscript(inner, ast.Slice())
            | ast.Call(ast.Name("list" | "tuple" | "reversed"), [inner])
        ):
            return as_shape(module, inner, depth)
        case ast.Name() | ast.Subscript() if _is_shape_operand(module, whole):
            return Shape(whole, is_value=True)
        case ast.Name():
            return _agreed(
                [as_shape(module, each.value, depth) for each in reaching(module, whole)]
            )
    return None


def _typed_tensor(module: Module, typed: ast.expr) -> Shape | None:
    typed = only_value(module, typed) or typed
    if isinstance(typed, ast.Attribute) and typed.attr in _TYPE_FIELDS:
        return Shape(typed.value)
    return None


def _is_shape_operand(module: Module, value: ast.expr) -> bool:
    is_shape = {"ShapeExpr"} in known_types(module, value, value)
    return is_shape and operand(module, value) is not None


def _agreed(shapes: list[Shape | None]) -> Shape | None:
    return shapes[0] if shapes and all(shapes) else None
