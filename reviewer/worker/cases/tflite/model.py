"""A TFLite model as plain data. Within a subgraph, a tensor is known by its name."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence


class Enum(NamedTuple):
    """A member of one of the schema's enums, such as `Enum("Padding", "SAME")`."""

    kind: str
    member: str


class Table(NamedTuple):
    """One of the schema's tables. A field is a scalar, a string, an Enum, a Table or a list."""

    kind: str
    fields: dict[str, Any]


class Quantization(NamedTuple):
    """More than one scale makes it per-axis."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0
    # It is not written. A bias can do without, as its scale follows from the other operands'.
    is_implied: bool = False


# For a result whose scale is to be derived from what the same model gives in float.
CALIBRATED = Quantization((), ())


class Tensor(NamedTuple):
    name: str
    # NumPy's name for it, or "string" or "resource".
    dtype: str
    # With None, running the model finds the shape. That works only for results in the first
    # subgraph.
    shape: tuple[int, ...] | None = None
    # The array of a constant, or of a runtime input. A sparse constant has its stored values.
    value: Any = None
    is_constant: bool = False
    quantization: Quantization | None = None
    # State, which starts at zero.
    is_variable: bool = False
    sparsity: Table | None = None
    # An earlier constant of the first subgraph whose buffer this one has too.
    buffer_of: str = ""
    # The shape, with -1 for each size that a user may change.
    signature: tuple[int, ...] | None = None


class Operator(NamedTuple):
    # A BuiltinOperator, or the custom code if there are `custom_options`.
    code: str
    # None is an optional input that is left out.
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    # Of BuiltinOptions or of BuiltinOptions2.
    options: Table | None = None
    # They are written as a FlexBuffer map.
    custom_options: dict[str, Any] | None = None
    version: int = 1
    intermediates: Sequence[Tensor] = ()


class Subgraph(NamedTuple):
    """A result that is not among the `outputs` is not checked."""

    inputs: Sequence[Tensor]
    operators: Sequence[Operator]
    outputs: Sequence[Tensor]

    @property
    def tensors(self) -> list[Tensor]:
        used = [
            each
            for operator in self.operators
            for each in (*operator.inputs, *operator.outputs, *operator.intermediates)
            if each
        ]
        return list({each.name: each for each in (*used, *self.inputs, *self.outputs)}.values())

    @property
    def results(self) -> list[Tensor]:
        return [each for operator in self.operators for each in operator.outputs]

    def changed(self, change: Callable[[Tensor], Tensor]) -> Subgraph:
        new = {each.name: change(each) for each in self.tensors}

        def swap(tensors: Sequence[Tensor | None]) -> list[Any]:
            return [each and new[each.name] for each in tensors]

        operators = [
            each._replace(
                inputs=swap(each.inputs),
                outputs=swap(each.outputs),
                intermediates=swap(each.intermediates),
            )
            for each in self.operators
        ]
        return Subgraph(swap(self.inputs), operators, swap(self.outputs))


class Model(NamedTuple):
    subgraphs: Sequence[Subgraph]
    # The absolute error that is allowed in each output element; in steps, if it is quantized.
    slack: float = 0
    # Empty and non-finite tensors make a case optional without this.
    is_optional: bool = False
    # A model with the same results, which is run instead where LiteRT has no kernel.
    stand_in: Model | None = None
    # How the file is written, which does not bear on its meaning: one of `text.STYLES`.
    style: str = "plain"
    # The results by the specification. A case on which the kernel gives others is dropped.
    specified: Sequence[Any] | None = None
    # If it has none, the `specified` results are trusted alone.
    has_kernel: bool = True
    # LiteRT's OpResolverType. Another is for an operator whose reference kernel is wrong.
    kernels: str = "BUILTIN_REF"

    @property
    def main(self) -> Subgraph:
        return self.subgraphs[0]

    def changed(self, change: Callable[[Tensor], Tensor]) -> Model:
        """With `change` applied to each tensor of the first subgraph."""
        return self.with_main(self.main.changed(change))

    def with_main(self, main: Subgraph) -> Model:
        return self._replace(subgraphs=[main, *self.subgraphs[1:]])


def table(kind: str, **fields: Any) -> Table:
    return Table(kind, fields)


def tensor_type(dtype: str) -> Enum:
    return Enum("TensorType", dtype.upper())


def graph(*operators: Operator, outputs: Sequence[Tensor] | None = None) -> Subgraph:
    """A subgraph whose inputs are the non-constant operands with values.

    Its outputs are by default those of the last operator.
    """
    tensors = Subgraph((), operators, ()).tensors
    inputs = [each for each in tensors if each.value is not None and not each.is_constant]
    return Subgraph(inputs, operators, operators[-1].outputs if outputs is None else outputs)


def model_of(*operators: Operator, steps: float = 0, is_optional: bool = False) -> Model:
    """`steps` is the slack if a result is quantized.

    A model without inputs is optional, because TFLite's converter would have folded it.
    """
    main = graph(*operators)
    is_quantized = any(each.quantization for each in main.outputs)
    return Model([main], steps * is_quantized, is_optional or not main.inputs)


def shape_only(tensor: Tensor) -> Operator:
    """An operator that gives zeros like `tensor`, to check only its shape and dtype."""
    zeros = Tensor(f"{tensor.name}_zeros", tensor.dtype, tensor.shape)
    return Operator("ZEROS_LIKE", [tensor], [zeros])
