"""What Relay's and Relax's operators do with each argument, and what they give."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Flag, auto
from functools import cache
from typing import NamedTuple, cast

from reviewer.analysis.module import Module
from reviewer.analysis.sources import literal, sources
from reviewer.analysis.syntax import argument, last_name
from reviewer.analysis.terms import Key, Term, per_term
from reviewer.converters.frontends import IR, operator
from reviewer.converters.idioms import callee_name


class Role(Flag):
    OTHER = auto()
    DATA = auto()  # Has the dtype of the result, and of the other data.
    COMPARED = auto()  # Has the dtype of the other one.
    CONVERTED = auto()  # Becomes the result, in another dtype.
    FACTOR = auto()  # Of a product, whose result has its dtype unless told otherwise.
    TUPLE = auto()  # Is grouped, or taken apart.
    CONDITION = auto()
    BOUND = auto()  # Relay wants it in the dtype of the result.
    DTYPE = auto()
    OUT_DTYPE = auto()
    INDEX = auto()  # A tensor of indices, sizes or a shape.
    SHAPE = auto()  # In Relay, a list that ends up in the result's type.
    LIST = auto()  # In Relay, a list that stays in the call's attributes.
    PAD = auto()  # In Relay, a list of the widths that are added to a shape.
    PAD_PAIRS = auto()  # The same, with a pair of widths for each axis.
    INT = auto()  # In Relay, a lone number is tested for `int`.
    RELAX_INT = auto()  # In Relax, a lone number is tested for `int`.
    RELAX_INTS = auto()  # In Relax, each item of a list is.
    VECTOR = auto()  # Must have one dimension.
    CHOICE = auto()  # Says which results there are.


class Slot(NamedTuple):
    """One parameter. `keywords` has its name in Relay, and then any other in Relax."""

    role: Role
    keywords: str = ""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ = Slot(Role.OTHER)
_X = Slot(Role.DATA, "data x lhs x1 tensors")
_Y = Slot(Role.DATA, "rhs x2")
_DTYPE = Slot(Role.DTYPE, "dtype")
_INDICES = Slot(Role.INDEX, "indices")
_UPDATES = Slot(Role.DATA, "updates")
_SHAPE = Slot(Role.INDEX | Role.SHAPE, "shape")
_SIZE = Slot(_SHAPE.role | Role.RELAX_INT, "size")
_AXIS = Slot(Role.INT, "axis")
_AXES = Slot(Role.INT | Role.RELAX_INT, "axis")
_PADDING = Slot(Role.PAD | Role.RELAX_INT, "padding")
_STRIDES, _DILATION = (Slot(Role.RELAX_INT, each) for each in ("strides", "dilation"))
_POOL_SIZE = Slot(Role.RELAX_INT, "pool_size")
_FACTOR = Slot(Role.FACTOR, "data x x1 tensor_a")
_OUT_DTYPE = Slot(Role.OUT_DTYPE, "out_dtype")
_NORM = (_X, Slot(Role.DATA, "gamma weight"), Slot(Role.DATA, "beta"))
_SLICE = [Slot(Role.INDEX | Role.LIST, each) for each in ("begin", "end", "strides")]
_POOLS = " ".join(f"nn.{how}_pool{rank}d" for how in ("avg", "max") for rank in "123")

COMPARISONS = "equal not_equal greater greater_equal less less_equal"
CONVOLUTIONS = " ".join(f"nn.conv{n}d{kind}" for n in "123" for kind in ("", "_transpose"))
_ROWS: dict[str, tuple[Slot, ...]] = {
    "abs ceil clip copy erf exp floor log negative round rsqrt sigmoid sign sqrt square "
    "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh "
    "flatten ones_like permute_dims repeat reverse transpose zeros_like "
    "nn.gelu nn.log_softmax nn.relu nn.silu nn.softmax nn.softplus": (_X,),
    "nn.mirror_pad nn.pad": (_X, Slot(Role.PAD_PAIRS, "pad_width")),
    "nn.batch_to_space_nd nn.space_to_batch_nd": (_, _, Slot(Role.PAD_PAIRS, "paddings crops")),
    _POOLS: (_X, _POOL_SIZE, _, _, _PADDING),
    "add atan2 divide floor_divide floor_mod maximum minimum mod multiply power subtract "
    "bitwise_and bitwise_or bitwise_xor left_shift right_shift": (_X, _Y),
    COMPARISONS: (Slot(Role.COMPARED, "lhs x1"), Slot(Role.COMPARED, "rhs x2")),
    "where": (Slot(Role.CONDITION, "condition"), Slot(Role.DATA, "x x1"), Slot(Role.DATA, "y x2")),
    "concat concatenate stack": (_X, _AXIS),
    "max mean min prod std sum variance": (_X, _AXES),
    "expand_dims": (_X, Slot(Role.RELAX_INT, "axis")),
    "all any argmax argmin logsumexp": (_, _AXIS),
    "squeeze": (_X, Slot(_AXES.role | Role.LIST, "axis")),
    "split": (_X, Slot(Role.INT | Role.SHAPE, "indices_or_sections")),
    "broadcast_to collapse_sum_to": (_X, _SHAPE),
    "reshape": (_X, Slot(_SHAPE.role, "newshape shape")),
    "tile": (_X, Slot(_SHAPE.role | Role.RELAX_INT, "reps repeats")),
    "strided_slice": (_X, *_SLICE, _, Slot(Role.LIST, "axes")),
    "dynamic_strided_slice": (_, *_SLICE),
    "gather_elements gather_nd take": (_X, _INDICES),
    "gather": (_X, _, _INDICES),
    "scatter scatter_add scatter_elements scatter_nd": (_X, _INDICES, _UPDATES),
    "index_put index_tensor": (_, _INDICES),
    "adv_index": (Slot(Role.INDEX, "inputs"),),
    "one_hot": (_INDICES,),
    "sparse_to_dense": (Slot(Role.INDEX, "sparse_indices"), Slot(Role.INDEX, "output_shape")),
    "unravel_index": (_INDICES, Slot(Role.INDEX, "shape")),
    "ones zeros": (_SHAPE, _DTYPE),
    "full": (_, _SHAPE, _DTYPE),
    "arange": (*(Slot(Role.BOUND, each) for each in ("start", "stop end", "step")), _DTYPE),
    "astype cast const": (Slot(Role.CONVERTED, "data x value"), _DTYPE),
    "numpy.array numpy.asarray": (Slot(Role.CONVERTED, "object a"), _DTYPE),
    "numpy.arange": (_, _, _, _DTYPE),
    "ndarray_size shape_of": (_, _DTYPE),
    "cumsum": (_X, _, _DTYPE),
    "argsort searchsorted": (_, _, _, _DTYPE),
    "topk": (_, Slot(Role.INDEX, "k"), _, Slot(Role.CHOICE, "ret_type"), _, _DTYPE),
    "matmul": (_FACTOR, _, _OUT_DTYPE),
    "linear nn.linear nn.dense nn.matmul": (_FACTOR, _, _, _OUT_DTYPE),
    "nn.batch_matmul": (_FACTOR, _, _OUT_DTYPE),
    CONVOLUTIONS: (_FACTOR, _, _STRIDES, _PADDING, *[_] * 7, _OUT_DTYPE),
    "nn.group_norm nn.instance_norm nn.layer_norm": _NORM,
    "nn.rms_norm": _NORM[:2],
    "nn.batch_norm": (*_NORM, Slot(Role.DATA, "moving_mean"), Slot(Role.DATA, "moving_var")),
    "nn.prelu": (_X, Slot(Role.DATA | Role.VECTOR, "alpha")),
    _POOLS.replace("nn.", "nn.adaptive_"): (_X, Slot(Role.SHAPE | Role.RELAX_INT, "output_size")),
    "image.resize image.resize1d image.resize2d image.resize3d": (_, _SIZE),
    "new_var var": (_, _, Slot(Role.SHAPE, "shape")),
    "TensorType": (Slot(Role.SHAPE, "shape"),),
    "Tuple TupleGetItem TupleWrapper astuple": (Slot(Role.TUPLE, "fields tuple_value"),),
}
_SLOTS = {name: slots for names, slots in _ROWS.items() for name in names.split()}
# Where Relax has the parameters in another order.
_RELAX_SLOTS = {
    **dict.fromkeys(_POOLS.split(), (_X, _POOL_SIZE, _STRIDES, _PADDING, _DILATION)),
    **{
        f"nn.conv{rank}d": (_FACTOR, _, _STRIDES, _PADDING, _DILATION, *[_] * 4, _OUT_DTYPE)
        for rank in "123"
    },
    "full": (_SHAPE, _, _DTYPE),
    "strided_slice": (
        _X,
        Slot(Role.RELAX_INTS, "axes"),
        *(Slot(Role.INDEX | Role.RELAX_INTS, each.keywords) for each in _SLICE),
    ),
}
_ROLES_IN_USE = {slot.role for row in [*_ROWS.values(), *_RELAX_SLOTS.values()] for slot in row}
# A wrapper of an operator that has no row shows by its variables' names which are shapes and pads.
_SLOTS_BY_NAME = {
    **{name: Slot(Role.SHAPE, name) for name in ("newshape", "output_shape", "reps", "shape")},
    **{name: Slot(Role.PAD_PAIRS, name) for name in ("pad_width", "paddings")},
}
_PADS = Role.PAD | Role.PAD_PAIRS
_METHODS = _names("astuple astype flatten reshape")
_NOT_OPERATORS = _names(
    "Tuple TupleGetItem TupleWrapper shape_of numpy.arange numpy.array numpy.asarray"
)

# Each with its number of bits.
NARROW_INTEGERS = {f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32)}
CASTS = _names("astype cast")
CONSTANTS = _names("const numpy.array numpy.asarray")
DECLARE_SHAPES = _names("TensorType new_var var")
GIVE_SIZES = _names("infer_shape ndarray_size shape_of shape_to_tensor")
RANKINGS = _names("argsort searchsorted topk")
GIVE_INDICES = RANKINGS | _names("argmax argmin argwhere nonzero")
# A cast of what these give converts, or is known to fit: it narrows no integer.
GIVE_NO_WIDE_INTEGER = _names(
    f"{COMPARISONS} ceil clip floor iinfo isnan logical_and logical_not logical_or round sign trunc"
)
# What these give is counted or made up by the converter, whatever their arguments are.
GIVE_OWN_VALUES = _names("enumerate len range numpy.ones numpy.zeros ones zeros")
# Nothing that these give is larger than their second operand.
REMAINDERS = _names("floor_mod mod")
# Nothing that these give is larger than either operand.
CAPS = _names("bitwise_and minimum")
NEED_INT32 = ("qnn.", "vision.", "non_max_suppression", "quantize", "dequantize")


class Argument(NamedTuple):
    term: Term
    slot: Slot


class Call(NamedTuple):
    """A call, named without its aliases. `ir` is None unless it builds an operator."""

    term: Term
    name: str
    ir: IR | None
    arguments: tuple[Argument, ...]

    @property
    def node(self) -> ast.Call:
        return cast(ast.Call, self.term.node)

    def having(self, role: Role) -> list[Term]:
        """The arguments that have any of these roles."""
        return [each.term for each in self.arguments if each.slot.role & role]

    def first(self, role: Role) -> Term | None:
        return next(iter(self.having(role)), None)

    def role_of(self, argument: Term) -> Role:
        roles = (each.slot.role for each in self.arguments if each.term.node is argument.node)
        return next(roles, Role.OTHER)

    @property
    def dtype(self) -> Term | None:
        return self.first(Role.DTYPE)

    @property
    def bounds(self) -> list[Term]:
        return self.having(Role.BOUND) if self.ir is IR.RELAY else []

    @property
    def sharing_dtype(self) -> list[Term]:
        """The arguments whose dtype is the result's."""
        return [] if self.dtype else self.having(Role.DATA | Role.TUPLE)


@cache
def operators_with(role: Role) -> tuple[str, ...]:
    """The last name of each operator that has a parameter in one of these roles."""
    rows = [*_ROWS.items(), *_RELAX_SLOTS.items()]
    wanted = {each for each in _ROLES_IN_USE if each & role}
    fitting = (names for names, slots in rows if any(each.role in wanted for each in slots))
    return tuple(dict.fromkeys(e.rpartition(".")[2] for names in fitting for e in names.split()))


@per_term
def describe(term: Term) -> Call:
    """What a call runs, and its arguments. A method's receiver counts as the first."""
    module, node = term.module, term.node
    assert isinstance(node, ast.Call)
    name, ir, positional = callee_name(term), None, node.args
    if name == "AttrCvt":
        return _renamed(term, node)
    if known := operator(module, node):
        ir, name = known
    elif (dotted := module.names.qualified(node.func)) and dotted.startswith("numpy."):
        name = dotted
        if name.removeprefix("numpy.") in NARROW_INTEGERS:  # It is its own dtype.
            name, positional = "numpy.array", [*node.args[:1], node.func]
    elif dotted and _is_relay_builder(module, dotted, name):
        ir = IR.RELAY
    elif not dotted and isinstance(node.func, ast.Attribute) and name in _METHODS:
        positional = [node.func.value, *node.args]
    elif not dotted and isinstance(node.func, ast.Name):
        ir, name = _held(term.at(node.func)) or (None, name)
    slots = _SLOTS.get(name, ()) if ir or name in _METHODS or name in _NOT_OPERATORS else ()
    if ir is IR.RELAX:
        slots = _RELAX_SLOTS.get(name, slots)
    elif ir and not slots and is_make_call(node):
        slots = tuple(_SLOTS_BY_NAME.get(last_name(each) or "", _) for each in positional)
    return Call(term, name, ir, tuple(_bound(term, slots, positional, node.keywords)))


def is_make_call(node: ast.Call) -> bool:
    """Whether it is the call with which a wrapper of a Relay operator ends."""
    return isinstance(node.func, ast.Attribute) and last_name(node.func.value) == "_make"


def _is_relay_builder(module: Module, dotted: str, name: str) -> bool:
    """Whether it declares a variable's shape, or is `_make` in a wrapper outside TVM's tree."""
    if name in DECLARE_SHAPES:
        return dotted.startswith("tvm.relay.")
    return "._make." in dotted and any(".expr" in each for each in module.names.imports)


def dtype_name(dtype: Term | None) -> str | None:
    """The name "int32" for `"int32"` and for `np.int32`, however they get here."""
    names = {_dtype_name(each) for each in sources(dtype)} if dtype else set()
    return names.pop() if len(names) == 1 else None


def _dtype_name(dtype: Term) -> str | None:
    match dtype.node:
        case ast.Attribute(owner, name) if dtype.module.names.qualified(owner) == "numpy":
            return name
        case ast.Call(function, [given]) if last_name(function) in ("dtype", "DataType"):
            return text if isinstance(text := literal(dtype.at(given)), str) else None
    return text if isinstance(text := literal(dtype), str) else None


def _renamed(term: Term, node: ast.Call) -> Call:
    """Relay's `AttrCvt("tile", extras={"reps": reps})` stands for a call of that operator."""
    named, extras = argument(node, 0, "op_name"), argument(node, None, "extras")
    name = str(named and literal(term.at(named)))
    keywords = ((each, each.keywords.partition(" ")[0]) for each in _SLOTS.get(name, ()))
    given = (Argument(term.at(extras, (Key(key),)), slot) for slot, key in keywords if extras)
    return Call(term, name, IR.RELAY, tuple(given))


def _held(variable: Term) -> tuple[IR, str] | None:
    """The operator in a variable. Of several, the first stands for all if they take the same."""
    held = [
        operator(each.module, ast.Call(each.node, [], []))
        if isinstance(each.node, ast.expr) and not each.path
        else None
        for each in sources(variable)
    ]
    signatures = {_SLOTS.get(each.name) if each else None for each in held}
    return held[0] if len(held) == 1 or (len(signatures) == 1 and all(held)) else None


def _bound(
    call: Term, slots: tuple[Slot, ...], positional: list[ast.expr], keywords: list[ast.keyword]
) -> Iterator[Argument]:
    for slot, value in zip(slots, positional, strict=False):
        if isinstance(value, ast.Starred):
            break
        yield Argument(call.at(value), slot)
    for slot in slots[len(positional) :]:
        fitting = (each for each in keywords if each.arg in slot.keywords.split())
        yield from (Argument(call.at(each.value), slot) for each in fitting)
        if slot.role & _PADS:  # Converters often collect it in a dictionary of options.
            path = (Key(slot.keywords.split()[0]),)
            unpacked = (each.value for each in keywords if each.arg is None)
            yield from (Argument(call.at(each, path), slot) for each in unpacked)
