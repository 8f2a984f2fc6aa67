"""What operators do with the dtype of each argument. Positions count from 0."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import NamedTuple

from reviewer.api import IR, Module, last_name, operator


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _table(rows: Mapping[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    return {name: positions for names, positions in rows.items() for name in names.split()}


# Where the `dtype` argument stands; None if it is passed by keyword alone.
DTYPE_POSITION: Mapping[str, int | None] = {
    "arange": 3,
    "argsort": 3,
    "astype": 1,
    "cast": 1,
    "const": 1,
    "cumsum": 2,
    "ndarray_size": 1,
    "numpy.arange": None,
    "numpy.array": 1,
    "numpy.asarray": 1,
    "searchsorted": 3,
    "shape_of": 1,
    "topk": 5,
}
CASTS = frozenset({"astype", "cast"})
CONSTANTS = frozenset({"const", "numpy.array", "numpy.asarray"})
GIVE_SIZES = frozenset({"infer_shape", "ndarray_size", "shape_of"})
RANKINGS = frozenset({"argsort", "searchsorted", "topk"})
GIVE_INDICES = RANKINGS | {"argmax", "argmin", "argwhere", "nonzero"}

# A cast of what these return converts, or is known to fit: it narrows no integer.
GIVE_NO_WIDE_INTEGER = _words(
    "ceil clip equal floor greater greater_equal iinfo isnan less less_equal logical_and "
    "logical_not logical_or not_equal round sign trunc"
)
# What these return is counted or made up by the converter, whatever their arguments are.
GIVE_OWN_VALUES = frozenset({"len", "range", "numpy.ones", "numpy.zeros", "ones", "zeros"})

# The arguments that share one dtype with each other and with the result.
SAME_DTYPE = _table(
    {
        "abs broadcast_to clip concat concatenate copy cumsum expand_dims flatten gather "
        "gather_elements gather_nd max min negative prod repeat reshape reverse split squeeze "
        "stack strided_slice sum take tile transpose permute_dims": (0,),
        "add divide floor_divide floor_mod maximum minimum mod multiply subtract": (0, 1),
        "bitwise_and bitwise_or bitwise_xor left_shift power right_shift": (0, 1),
        "scatter scatter_add scatter_elements scatter_nd": (0, 2),
        "where": (1, 2),
        "emit emit_output fold_constant match_cast normalize set_span": (0,),
        "Tuple TupleGetItem TupleWrapper astuple list tuple": (0,),
    }
)
COMPARISONS = frozenset({"equal", "greater", "greater_equal", "less", "less_equal", "not_equal"})
_VALUE_KEYWORDS = {"data": 0, "x": 0, "value": 0, "lhs": 0, "rhs": 1, "x1": 0, "x2": 1}

# The arguments that are an index, a size or a shape.
_INDEX_POSITIONS = _table(
    {
        "one_hot ones zeros": (0,),
        "adv_index sparse_to_dense unravel_index": (0, 1),
        "broadcast_to full gather_elements gather_nd image.resize1d image.resize2d "
        "image.resize3d index_put index_tensor reshape scatter scatter_add scatter_elements "
        "scatter_nd take tile topk": (1,),
        "gather": (2,),
        "dynamic_strided_slice strided_slice": (1, 2, 3, 4),
    }
)
_INDEX_KEYWORDS = _words("begin end indices k newshape reps shape size strides")

_NEED_INT32 = ("qnn.", "vision.", "non_max_suppression", "quantize", "dequantize")


class Call(NamedTuple):
    """A call, named without its aliases. A method's receiver counts as its first argument."""

    node: ast.Call
    name: str
    ir: IR | None
    positional: list[ast.expr]

    def argument(self, position: int | None, keyword: str | None = None) -> ast.expr | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        for each in self.node.keywords:
            if each.arg and (each.arg == keyword or _VALUE_KEYWORDS.get(each.arg, -1) == position):
                return each.value
        return None

    def arguments(self, positions: tuple[int, ...]) -> list[ast.expr]:
        return list(filter(None, map(self.argument, positions)))

    @property
    def is_operator(self) -> bool:
        return self.ir is not None

    @property
    def bounds(self) -> list[ast.expr]:
        """Relay's `arange` wants its start, stop and step in the dtype of its result."""
        if (self.ir, self.name) != (IR.RELAY, "arange"):
            return []
        return list(filter(None, map(self.argument, range(3), ("start", "stop", "step"))))

    @property
    def dtype(self) -> ast.expr | None:
        if self.name not in DTYPE_POSITION:
            return None
        return self.argument(DTYPE_POSITION[self.name], "dtype")

    @property
    def sharing_dtype(self) -> list[ast.expr]:
        """The arguments whose dtype is the result's."""
        return [] if self.dtype else self.arguments(SAME_DTYPE.get(self.name, ()))

    @property
    def indices(self) -> list[ast.expr]:
        if not self.is_operator or self.name not in _INDEX_POSITIONS:
            return []
        named = [each.value for each in self.node.keywords if each.arg in _INDEX_KEYWORDS]
        return [*self.arguments(_INDEX_POSITIONS[self.name]), *named]

    @property
    def needs_int32(self) -> bool:
        return self.is_operator and self.name.startswith(_NEED_INT32)


def describe(module: Module, node: ast.Call) -> Call:
    if known := operator(module, node):
        return Call(node, known.name, known.ir, node.args)
    dotted = module.names.qualified(node.func)
    if dotted:
        name = dotted if dotted.startswith("numpy.") else dotted.rpartition(".")[2]
        return Call(node, name, None, node.args)
    match node.func:
        case ast.Attribute(receiver, "astype" | "astuple" | "flatten" | "reshape" as method):
            return Call(node, method, None, [receiver, *node.args])
    return Call(node, last_name(node.func) or "", None, node.args)


def dtype_literal(module: Module, expression: ast.AST | None) -> str | None:
    """The name "int32" for `"int32"`, `np.int32`, or a variable that is only ever one of them."""
    return _spelled(module, dtype_definition(module, expression))


def dtype_definition(module: Module, expression: ast.AST | None) -> ast.AST | None:
    if isinstance(expression, ast.Name):
        bindings = module.names.bindings(expression.id, expression)
        return bindings[0].value if len(bindings) == 1 else None
    return expression


def _spelled(module: Module, expression: ast.AST | None) -> str | None:
    match expression:
        case ast.Constant(str(name)):
            return name
        case ast.Attribute(owner, name) if module.names.qualified(owner) == "numpy":
            return name
    return None
