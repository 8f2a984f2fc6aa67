"""All that decides a case: a node, its operands' values, and the graph around it."""

from __future__ import annotations

from random import Random
from typing import Any, Callable, NamedTuple

import numpy as np

from ..long_axes import MAX_LITERAL_ELEMENTS
from .schemas import Formal, Schema, schema_at
from .values import count

# Where an operand comes from.
INPUT = "input"
INITIALIZER = "initializer"
CONSTANT = "Constant"
COMPUTED = "computed"
FOLDED = "computed from a constant"
SHAPE = "Shape"
SHAPE_GATHER = "Shape+Gather"
SHAPE_SLICE = "Shape+Slice"
SHAPE_CONCAT = "Shape+Gather+Concat"
SHAPE_CAST = "Shape+Slice+Cast+Concat"
SHAPE_PART = "Shape with start and end"
CONSTANTS = (INITIALIZER, CONSTANT, FOLDED)
FROM_SHAPE = (SHAPE, SHAPE_GATHER, SHAPE_CONCAT, SHAPE_SLICE, SHAPE_CAST, SHAPE_PART)


class Operand(NamedTuple):
    value: Any
    origin: str = INPUT
    # Its symbolic axes or, if it comes from Shape, its symbolic elements.
    symbolic: tuple[int, ...] = ()
    # The key of an earlier operand, if this is the same value of the graph.
    same_as: str = ""

    @property
    def sizes_taken(self) -> dict[int, int]:
        """The elements that come from Shape, by their index. The others are constants."""
        sizes = list(enumerate(map(int, self.value.reshape(-1).tolist())))
        if self.origin == SHAPE_CONCAT:
            return dict([(place, size) for place, size in sizes if 0 < size < 200][:2])
        return dict(sizes)

    @property
    def can_come_from_shape(self) -> bool:
        value, origin = self.value, self.origin
        if (
            value.dtype.kind == "b"
            or value.ndim > 1
            or value.size > 8
            or not (value % 1 == 0).all()
        ):
            return False
        if not value.ndim and origin not in (SHAPE_GATHER, SHAPE_PART):
            return False
        sizes = list(self.sizes_taken.values())
        has_enough = len(sizes) >= {SHAPE: 0, SHAPE_CAST: 2}.get(origin, 1)
        return has_enough and min(sizes, default=1) > 0 and count(sizes) <= MAX_LITERAL_ELEMENTS


class Twin(NamedTuple):
    """How a second node of the operator differs. It shares every other operand."""

    # An argument of None is left out.
    arguments: dict[str, Any]
    is_first: bool = False
    # The operands of its own, if it has any, such as "longer data".
    data: str = ""
    # The whole recipe of the twin, if it differs in more than the fields above can say.
    node: Recipe | None = None


class Recipe(NamedTuple):
    """Never changed in place."""

    operator: str
    opset: int
    # By the schema's name. Items of a variadic input or of a sequence are `name#0`, `name#1`...
    operands: dict[str, Operand]
    attributes: dict[str, Any]
    # Which outputs are present.
    outputs: tuple[bool, ...] = (True,)
    # How the values were drawn, unless in the usual way.
    values: str = ""
    # The operator that wraps the first operand: Optional or SequenceConstruct.
    wrapper: str = ""
    keeps_params: bool = False
    # The branch of an If that holds the node: "then", "else" or "nested".
    branch: str = ""
    # The operator that takes the first result.
    consumer: str = ""
    # How symbolic dimensions are declared: "named", "unnamed" or "unknown rank".
    declared: str = "named"
    # Optional inputs that are left out at the end are written as empty names.
    has_empty_names: bool = False
    # The length of its long axis, if it has one.
    length: int = 0
    twin: Twin | None = None
    # Each operand is read again after the node, and is an output too.
    rereads: bool = False

    @property
    def schema(self) -> Schema:
        found = schema_at(self.operator, self.opset)
        assert found is not None
        return found

    @property
    def first(self) -> str:
        return next(iter(self.operands), "")

    @property
    def shape(self) -> tuple[int, ...]:
        """The first operand's shape, to which axes and sizes refer."""
        return tuple(self.operands[self.first].value.shape) if self.operands else ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    def formal(self, key: str) -> Formal:
        return self.schema.inputs[key.partition("#")[0]]

    def items(self, name: str) -> list[str]:
        """The keys of the operands that are given for this input."""
        return [key for key in self.operands if key.partition("#")[0] == name]

    def has(self, name: str) -> bool:
        return name in self.operands or name in self.attributes

    def get(self, name: str, default: Any = None) -> Any:
        """An argument as Python values, whether it is an operand, an attribute or a default."""
        if name in self.operands:
            return self.operands[name].value.tolist()
        if name in self.attributes:
            return self.attributes[name]
        declared = self.schema.attributes.get(name)
        return default if declared is None or declared.default is None else declared.default

    def put(self, name: str, value: Any) -> Recipe:
        """Set an argument, as an operand or an attribute, whichever this opset has."""
        if name in self.schema.attributes:
            kind = self.schema.attributes[name].kind
            return self._replace(attributes={**self.attributes, name: _as_kind(value, kind)})
        array = np.asarray(value).astype(self.dtype_for(name))
        if name not in self.operands:
            return self.with_operand(name, Operand(array, INITIALIZER))
        old = self.operands[name].value
        return self.with_value(name, array.reshape(1) if _is_boxed(old, array) else array)

    def dtype_for(self, key: str) -> str:
        """The dtype of other operands with the same type variable, or else the first allowed."""
        formal = self.formal(key)
        for other, operand in self.operands.items():
            if self.formal(other).variable == formal.variable:
                return str(operand.value.dtype.name)
        return formal.dtypes[0]

    def with_operand(self, key: str, operand: Operand) -> Recipe:
        operands = {**self.operands, key: operand}
        if key not in self.operands:
            order = list(self.schema.inputs)
            keys = sorted(operands, key=lambda each: order.index(each.partition("#")[0]))
            operands = {each: operands[each] for each in keys}
        return self._replace(operands=operands)

    def with_value(self, key: str, value: Any) -> Recipe:
        return self.changing(key, value=np.asarray(value))

    def changing(self, key: str, **fields: Any) -> Recipe:
        return self.with_operand(key, self.operands[key]._replace(**fields))

    def without(self, *names: str) -> Recipe:
        return self._replace(
            operands={key: each for key, each in self.operands.items() if key not in names},
            attributes={key: each for key, each in self.attributes.items() if key not in names},
        )


Variation = Callable[[Recipe, Random], Recipe]


def _is_boxed(old: Any, new: Any) -> bool:
    """Some operators take a scalar as a tensor of one element."""
    return bool(new.ndim == 0 and old.shape == (1,))


def _as_kind(value: Any, kind: str) -> Any:
    if kind in ("INT", "FLOAT", "INTS", "FLOATS"):
        numbers = [(int if "INT" in kind else float)(each) for each in np.ravel(value)]
        return numbers if kind.endswith("S") else numbers[0]
    return value
