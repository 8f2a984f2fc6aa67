"""What the other helpers ask of an expression."""

from typing import Any

import tvm
from tvm import relax


def _with_type(value: Any) -> Any:
    """The value with its type inferred. A call has none until it is normalised."""
    is_call = isinstance(value, relax.Call) and not tvm.ir.is_prim_expr(value)
    return relax.BlockBuilder.current().normalize(value) if is_call else value


def _element_type(value: Any) -> str:
    """Empty for anything but a tensor."""
    kind: Any = getattr(value, "ty", None)
    return str(kind.dtype) if isinstance(kind, relax.TensorType) else ""


def _fixed_sizes(value: Any) -> list[int] | None:
    """None for anything but a tensor with a static shape and some elements."""
    if not _element_type(value) or not isinstance(value.ty.shape, relax.ShapeExpr):
        return None
    sizes = list(value.ty.shape.values)
    is_fixed = all(isinstance(each, tvm.tirx.IntImm) and int(each) > 0 for each in sizes)
    return [int(each) for each in sizes] if is_fixed else None


def _number_like(number: float, tensor: Any) -> Any:
    return relax.const(number, _element_type(tensor))
