"""Computes an operand from the shape of an input, as TFLite's converter does.

The converter folds the SHAPE of a static tensor, so the input's first size is declared open.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..long_axes import MAX_LITERAL_ELEMENTS
from .draw import Draw, Inapplicable
from .model import Model, Operator, Table, Tensor, table, tensor_type
from .operands import constant
from .oracle import Solved, confirmed

# The last operator. SHAPE gives all of the operand, and the others join one size to constants.
FORMS = ("PACK", "SHAPE", "CONCATENATION")
_MOST_VALUES = 12
_MOST_AXES = 5


def computable(draw: Draw, model: Model) -> list[Tensor]:
    """The operands that are shapes, axes or indices."""
    return [
        each
        for each in model.main.tensors
        if each.dtype in ("int32", "int64") and each.name not in draw.data and not each.quantization
        if each.value is not None and 0 < each.value.size <= _MOST_VALUES
    ]


def with_computed_operand(draw: Draw, solved: Solved, name: str, form: str) -> Solved:
    model, main = solved.model, solved.model.main
    operand = next((each for each in computable(draw, model) if each.name == name), None)
    if operand is None or model.stand_in or not model.has_kernel:
        raise Inapplicable(f"no kernel takes {name} as a shape or an index")
    chain = _Chain(operand.value)
    made = chain.whole() if form == "SHAPE" else chain.joined(operand.value, form)
    if operand.dtype != made.dtype:
        made = chain.add("CAST", [made], operand.value.shape, dtype=operand.dtype)
    main = main.changed(lambda each: made if each.name == name else each)
    inputs = [*(each for each in main.inputs if each.value is not None), chain.source]
    model = model.with_main(main._replace(inputs=inputs, operators=[*chain.steps, *main.operators]))
    return solved._replace(model=model, code=confirmed(model, solved.outputs))


class _Chain:
    def __init__(self, value: Any) -> None:
        self._value = value
        self.steps: list[Operator] = []
        self.source = Tensor("sized", "float32")

    def add(
        self,
        code: str,
        inputs: list[Tensor],
        shape: tuple[int, ...],
        options: Table | None = None,
        dtype: str = "int32",
    ) -> Tensor:
        made = Tensor(f"{code.lower()}_{len(self.steps)}", dtype, shape)
        self.steps.append(Operator(code, inputs, [made], options))
        return made

    def whole(self) -> Tensor:
        if self._value.ndim != 1 or self._value.size > _MOST_AXES:
            raise Inapplicable("it is no shape")
        return self._shape(self._value.tolist())

    def joined(self, value: Any, form: str) -> Tensor:
        """Build `value` from an input's size, as its first element, and constants for the rest."""
        if form == "CONCATENATION":
            if value.ndim != 1 or value.size < 2:
                raise Inapplicable("it has nothing to join")
            parts = [self._size(int(value[0]), (1,)), self._constant(value[1:])]
            return self.add(form, parts, value.shape, table("ConcatenationOptions"))
        if not value.ndim:
            return self._size(int(value), ())
        parts = [self.joined(value[0], form)]
        parts += [self._constant(each, place) for place, each in enumerate(value[1:])]
        return self.add(form, parts, value.shape, table("PackOptions", valuesCount=len(parts)))

    def _size(self, wanted: int, shape: tuple[int, ...]) -> Tensor:
        size = wanted if wanted > 0 else 2
        ends = (("begin", 0), ("end", 1), ("strides", 1))
        inputs = [self._shape([size, 1]), *(constant(f"size_{name}", [n]) for name, n in ends)]
        options = table("StridedSliceOptions", **({} if shape else {"shrinkAxisMask": 1}))
        made = self.add("STRIDED_SLICE", inputs, shape, options)
        if size == wanted:
            return made
        return self.add("SUB", [made, self._constant(size - wanted)], shape, table("SubOptions"))

    def _shape(self, sizes: list[int]) -> Tensor:
        if min(sizes) < 1 or np.prod(sizes, dtype="float64") > MAX_LITERAL_ELEMENTS:
            raise Inapplicable("no small tensor has that shape")
        value, signature = np.zeros(sizes, "float32"), (-1, *sizes[1:])
        self.source = self.source._replace(shape=value.shape, value=value, signature=signature)
        options = table("ShapeOptions", outType=tensor_type("int32"))
        return self.add("SHAPE", [self.source], (len(sizes),), options)

    def _constant(self, value: Any, place: int = 0) -> Tensor:
        return constant(f"fixed_{len(self.steps)}_{place}", value)
