"""What the StableHLO families share: dtypes, regions and stand-ins made of classic builtins."""

from __future__ import annotations

from typing import Any, Sequence

from ..draw import Draw
from ..model import Model, Operator, Subgraph, Table, Tensor, graph, model_of
from ..operands import constant, kind

INTEGERS = ("int32", "int32", "int64", "int8", "int16", "uint8", "uint32")


def any_type(draw: Draw, *others: str) -> str:
    return kind(draw, *INTEGERS, "float16", *others, floats=8)


def scalars(dtype: str) -> list[Tensor]:
    """The arguments of a reducer or a comparator."""
    return [Tensor("lhs", dtype, ()), Tensor("rhs", dtype, ())]


def reducer(name: str, dtype: str) -> Subgraph:
    arguments, value = scalars(dtype), Tensor("reduced", dtype, ())
    return Subgraph(arguments, [Operator(f"STABLEHLO_{name}", arguments, [value])], [value])


def with_defaults(draw: Draw, **lists: tuple[Sequence[int], int]) -> dict[str, Any]:
    """Optional fields, from the values and the default of each. A default need not be written."""
    form = draw.choice("defaults", ["written"] * 6 + ["left out", "left out", "empty"])
    fields = {}
    for name, (values, default) in lists.items():
        if form == "written" or any(each != default for each in values):
            fields[name] = list(values)
        elif form == "empty":
            fields[name] = []
    return fields


class StandIn:
    """Builds the model that LiteRT runs in place of an operator that it has no kernel for."""

    def __init__(self) -> None:
        self.operators: list[Operator] = []

    def add(self, code: str, *inputs: Any, dtype: str = "", options: Table | None = None) -> Tensor:
        """Append an operator. Inputs that are no tensors become int32 constants.

        The result has the first input's dtype by default.
        """
        name = f"step_{len(self.operators)}"
        tensors = [
            each if isinstance(each, Tensor) else constant(f"{name}_{place}", each)
            for place, each in enumerate(inputs)
        ]
        made = Tensor(name, dtype or tensors[0].dtype)
        # LiteRT knows no first version of this one.
        version = 2 if code == "BROADCAST_TO" else 1
        self.operators.append(Operator(code, tensors, [made], options, version=version))
        return made

    def cast(self, tensor: Tensor, dtype: str) -> Tensor:
        return tensor if tensor.dtype == dtype else self.add("CAST", tensor, dtype=dtype)

    def widened(self, tensor: Tensor) -> Tensor:
        """Cast to float32 or int32, which nearly every kernel takes. Larger integers stay."""
        if tensor.dtype == "int64" and tensor.value is not None and (tensor.value >> 31 > 0).any():
            return tensor
        is_float = tensor.dtype.startswith("float")
        return self.cast(tensor, "float32" if is_float else "int32")

    def model(self, operator: Operator, result: Tensor, *regions: Subgraph) -> Model:
        """A model of `operator`, whose stand-in is the steps that compute `result`."""
        result = self.cast(result, operator.outputs[0].dtype)
        stand_in = Model([graph(*self.operators, outputs=[result])])
        model = model_of(operator)
        return model._replace(subgraphs=[model.main, *regions], stand_in=stand_in)


def model_with(operator: Operator, *regions: Subgraph) -> Model:
    """A model of an operator that LiteRT runs itself, and so needs no stand-in."""
    model = model_of(operator)
    return model._replace(subgraphs=[model.main, *regions])
