"""Adds other nodes to a solved model, to show state that its converter leaves behind."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..long_axes import long_values
from .draw import Inapplicable
from .model import Model, Operator, Subgraph, Tensor, table
from .operands import constant, result_like
from .oracle import Solved, confirmed

OTHER_OPTIONS = "twice, with other options"
OTHER_INPUT = "twice, on another input"
OTHER_WEIGHTS = "twice, with another second operand"
ONE_BUFFER = "twice, with constants in one buffer"
READ_AGAIN = "operands read again"
RESHAPED = "result reshaped"
FORMS = (OTHER_OPTIONS, OTHER_INPUT, OTHER_WEIGHTS, ONE_BUFFER, READ_AGAIN, RESHAPED)

_ADDABLE = ("float32", "int32", "int64")
_UNSHAPED = ("string", "resource", "complex64")


def side_by_side(first: Solved, second: Solved, *, shares_buffers: bool) -> Solved:
    """Both models in one graph. Equal operands become one tensor, or constants share a buffer."""
    model, other = first.model, second.model
    known = {each.name: each for each in model.main.tensors}
    if any(each.dtype == "resource" for each in known.values()):
        raise Inapplicable("the two would share a resource")

    def merged(tensor: Tensor) -> Tensor:
        renamed = tensor._replace(name=f"{tensor.name}_2")
        if tensor.name not in known or not _is_same_operand(tensor, known[tensor.name]):
            return renamed
        is_alias = shares_buffers and tensor.is_constant
        return renamed._replace(buffer_of=tensor.name) if is_alias else tensor

    added, *regions = (
        _renumbered(each, len(model.subgraphs) - 1) for each in other.changed(merged).subgraphs
    )
    if shares_buffers and not any(each.buffer_of for each in added.tensors):
        raise Inapplicable("it has no constant")
    whole = model._replace(
        subgraphs=[*model.subgraphs, *regions],
        slack=max(model.slack, other.slack),
        is_optional=model.is_optional or other.is_optional,
        stand_in=model.stand_in or other.stand_in,
        has_kernel=model.has_kernel and other.has_kernel,
    )
    unrounded = [(0, ())] * (len(first.outputs) - len(first.roundings))
    roundings = [*first.roundings, *unrounded, *second.roundings]
    return _extended(first._replace(model=whole, roundings=roundings), added, second.outputs)


def with_operands_read_again(solved: Solved) -> Solved:
    """Afterwards each input is flattened, and each constant is added to a new input."""
    inputs, operators, outputs = [], [], []
    for each in solved.model.main.tensors:
        if each.value is None or each.dtype in _UNSHAPED or not each.value.size:
            continue
        if not each.is_constant:
            operators.append(_flattening(each, each.value))
            outputs.append(each.value.ravel())
        elif _is_addable(each):
            value = long_values([2], each.dtype, 1, 2).reshape(2, *[1] * each.value.ndim)
            inputs.append(_addend(each, value))
            operators.append(_addition(inputs[-1], each))
            outputs.append(value + each.value)
    return _extended(solved, _giving_all(inputs, operators), outputs)


def with_results_reshaped(solved: Solved) -> Solved:
    """Add nodes that need the results' shapes: one flattens a result, and one adds it to an input.

    The case is optional, as some operators' shapes depend on their operands' values.
    """
    pairs = zip(solved.model.main.outputs, solved.outputs)
    chosen = [(each, value) for each, value in pairs if each.dtype not in _UNSHAPED and value.size]
    operators, outputs = [_flattening(*each) for each in chosen], [e.ravel() for _, e in chosen]
    inputs = []
    for each, value in chosen:
        if _is_addable(each):
            inputs.append(_addend(each, np.zeros_like(value)))
            operators.append(_addition(inputs[-1], each))
            outputs.append(value)
    optional = solved._replace(model=solved.model._replace(is_optional=True))
    return _extended(optional, _giving_all(inputs, operators), outputs)


def _is_addable(tensor: Tensor) -> bool:
    return tensor.dtype in _ADDABLE and not tensor.quantization and not tensor.sparsity


def _addend(tensor: Tensor, value: Any) -> Tensor:
    return Tensor(f"{tensor.name}_addend", tensor.dtype, value.shape, value)


def _addition(addend: Tensor, tensor: Tensor) -> Operator:
    shape = np.broadcast_shapes(addend.shape, tensor.shape)
    total = Tensor(f"{tensor.name}_sum", tensor.dtype, shape)
    return Operator("ADD", [addend, tensor], [total], table("AddOptions"))


def _flattening(tensor: Tensor, value: Any) -> Operator:
    flat = result_like(tensor, f"{tensor.name}_flat")._replace(shape=(value.size,))
    if tensor.quantization and tensor.quantization.scales[1:]:
        raise Inapplicable("its scales lie along an axis")
    return Operator("RESHAPE", [tensor, constant(f"{flat.name}_shape", [-1])], [flat])


def _giving_all(inputs: Sequence[Tensor], operators: Sequence[Operator]) -> Subgraph:
    if not operators:
        raise Inapplicable("it has nothing that another node could read")
    return Subgraph(inputs, operators, [each.outputs[0] for each in operators])


def _extended(solved: Solved, added: Subgraph, outputs: list[Any]) -> Solved:
    main = solved.model.main
    inputs = list({each.name: each for each in (*main.inputs, *added.inputs)}.values())
    whole = Subgraph(inputs, [*main.operators, *added.operators], [*main.outputs, *added.outputs])
    model: Model = solved.model.with_main(whole)
    outputs = [*solved.outputs, *outputs]
    return Solved(model, confirmed(model, outputs), outputs, solved.roundings)


def _is_same_operand(one: Tensor, other: Tensor) -> bool:
    is_alike = one._replace(value=None) == other._replace(value=None)
    return one.value is not None and is_alike and np.array_equal(one.value, other.value)


def _renumbered(subgraph: Subgraph, offset: int) -> Subgraph:
    """The subgraph with `offset` added to the indices of the subgraphs that it calls."""
    operators = []
    for each in subgraph.operators:
        options = each.options
        if options:
            moved = {k: v + offset for k, v in options.fields.items() if "subgraph" in k.lower()}
            options = options._replace(fields={**options.fields, **moved})
        operators.append(each._replace(options=options))
    return subgraph._replace(operators=operators)
