"""Recurrent layers in float. Their state lives in variable tensors, which the kernels overwrite."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..draw import Draw
from ..model import Enum, Model, Operator, Tensor, graph, table
from ..operands import operand
from ..registry import generates

_GATES = ("input", "forget", "cell", "output")


class _Layer:
    """Draws what all the layers have: an input, weights, state and an activation."""

    def __init__(self, draw: Draw, is_sequence: bool = True) -> None:
        self.draw = draw
        self.batch = draw.size("batch", 1, 3, 2)
        self.features = draw.size("features", 1, 5, 5)
        self.fields: dict[str, Any] = {}
        self.leading: tuple[int, ...] = (self.batch,)
        if is_sequence:
            steps = draw.size("steps", 1, 4, 3)
            self.fields["timeMajor"] = is_time_major = draw.flag("time major")
            self.leading = (steps, self.batch) if is_time_major else (self.batch, steps)
        self.x, self.x_next = self.input("x"), self.input("x_next")
        self.state_form = draw.choice("state", ["zero"] + ["fed"] * 7)
        self._are_weights_fed = draw.flag("weights.runtime", 5)

    def input(self, name: str) -> Tensor:
        return operand(self.draw, name, "float32", (*self.leading, self.features), (-3, 3))

    def weights(self, name: str, *shape: int) -> Tensor:
        tensor = operand(self.draw, name, "float32", shape, (-1, 1))
        return tensor._replace(is_constant=not self._are_weights_fed)

    def state(self, name: str, size: int) -> Tensor:
        """It starts at zero, unless it is also an input of the model."""
        tensor = operand(self.draw, name, "float32", (self.batch, size), (-2, 2))
        is_fed = self.state_form != "zero"
        return tensor._replace(is_variable=True, value=tensor.value if is_fed else None)

    def activation(self, *names: str) -> None:
        name = self.draw.choice("activation", [*names, "RELU", "RELU6", "RELU_N1_TO_1"])
        self.fields["fusedActivationFunction"] = Enum("ActivationFunctionType", name)

    def widths(self, forward: int, backward: int) -> list[int]:
        """Those of a bidirectional layer's results."""
        self.fields["mergeOutputs"] = is_merged = self.draw.flag("merged")
        return [forward + backward] if is_merged else [forward, backward]

    def model(self, options: str, inputs: Sequence[Tensor | None], widths: Sequence[int]) -> Model:
        """A second step shows the state that the first one left.

        TFLite's converter gives each operator a state of its own, so such a model is optional.
        """
        results = [
            Tensor(f"y{number}", "float32", (*self.leading, width))
            for number, width in enumerate(widths)
        ]
        first = Operator(self.draw.operator, inputs, results, table(options, **self.fields))
        if not self.draw.flag("second step", 4):
            return Model([graph(first)])
        again = [each._replace(name=f"{each.name}_next") for each in results]
        second = first._replace(inputs=[self.x_next, *inputs[1:]], outputs=again)
        return Model([graph(first, second, outputs=[*results, *again])], is_optional=True)


def _rnn_cell(layer: _Layer, prefix: str, units: int) -> list[Tensor]:
    return [
        layer.weights(f"{prefix}w", units, layer.features),
        layer.weights(f"{prefix}r", units, units),
        layer.weights(f"{prefix}bias", units),
        layer.state(f"{prefix}h", units),
    ]


@generates("UNIDIRECTIONAL_SEQUENCE_RNN")
def sequence_rnn(draw: Draw) -> Model:
    layer, units = _Layer(draw), draw.size("units", 1, 4, 4)
    layer.activation("TANH", "TANH", "NONE")
    return layer.model("SequenceRNNOptions", [layer.x, *_rnn_cell(layer, "", units)], [units])


@generates("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(draw: Draw) -> Model:
    layer = _Layer(draw)
    units = {"fw_": draw.size("fw_units", 1, 4, 4), "bw_": draw.size("bw_units", 1, 4, 4)}
    layer.activation("TANH", "TANH", "NONE")
    cells = [each for prefix in units for each in _rnn_cell(layer, prefix, units[prefix])]
    auxiliary: list[Tensor | None] = [None] * 3
    if draw.flag("auxiliary input", 12):
        weights = [layer.weights(f"{each}aux_w", units[each], layer.features) for each in units]
        auxiliary = [layer.input("aux"), *weights]
    inputs = [layer.x, *cells, *auxiliary]
    return layer.model("BidirectionalSequenceRNNOptions", inputs, layer.widths(*units.values()))


class _Lstm(_Layer):
    def __init__(self, draw: Draw, extras: Sequence[str], is_sequence: bool = True) -> None:
        super().__init__(draw, is_sequence)
        # Where the input gate is coupled to the forget gate, it has no tensors.
        self.gates = _GATES[draw.choice("coupled gates", [False] + [True] * 9) :]
        self.extra = draw.choice("extra", ["none"] * 24 + ["peephole", "projection", *extras])
        # Without an activation, the kernel makes its output from a stale buffer.
        self.activation(*["TANH"] * 5)
        self.fields["cellClip"] = draw.choice("cell clip", [0.0, 0.0, 10.0, 0.75, 0.25])
        # This clip applies only to a projection. Without one, it is too large to have an effect.
        clips = [0.0, 0.25] if self.extra == "projection" else [0.0, 0.0, 0.0, 1000.0]
        self.fields["projClip"] = draw.choice("projection clip", clips)

    def units(self, name: str) -> int:
        # Layer normalisation gets 4 units: the variance of fewer is often too near zero to divide
        # by.
        return 4 if self.extra == "layer norm" else self.draw.size(name, 1, 4, 4)

    def width(self, units: int) -> int:
        return 3 if self.extra == "projection" else units

    def by_gate(self, name: str, *shape: int, is_used: bool = True) -> list[Tensor | None]:
        return [
            self.weights(f"{name}_{gate}", *shape) if is_used and gate in self.gates else None
            for gate in _GATES
        ]

    def cell(self, prefix: str, units: int) -> list[Tensor | None]:
        """The 17 operands that hold one direction's weights."""
        width = self.width(units)
        peepholes = self.by_gate(f"{prefix}peephole", units, is_used=self.extra == "peephole")
        del peepholes[_GATES.index("cell")]
        projection: list[Tensor | None] = [None, None]
        if self.extra == "projection":
            projection[0] = self.weights(f"{prefix}projection", width, units)
            if self.draw.flag(f"{prefix}projection bias"):
                projection[1] = self.weights(f"{prefix}projection_bias", width)
        recurrent = (units,) if self.extra == "diagonal" else (units, width)
        return [
            *self.by_gate(f"{prefix}w", units, self.features),
            *self.by_gate(f"{prefix}r", *recurrent),
            *peepholes,
            *self.by_gate(f"{prefix}bias", units),
            *projection,
        ]

    def states(self, prefix: str, units: int) -> list[Tensor]:
        return [self.state(f"{prefix}h", self.width(units)), self.state(f"{prefix}c", units)]


@generates("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(draw: Draw) -> Model:
    is_sequence = draw.operator != "LSTM"
    extras = ["layer norm", "20 operands"]
    if is_sequence:
        extras.append("diagonal")
    layer = _Lstm(draw, extras, is_sequence)
    units = layer.units("units")
    inputs = [layer.x, *layer.cell("", units), *layer.states("", units)]
    if layer.extra != "20 operands":
        inputs += layer.by_gate("norm", units, is_used=layer.extra == "layer norm")
    if layer.extra == "diagonal":
        layer.fields["diagonalRecurrentTensors"] = True
    options = "UnidirectionalSequenceLSTMOptions" if is_sequence else "LSTMOptions"
    return layer.model(options, inputs, [layer.width(units)])


@generates("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(draw: Draw) -> Model:
    layer = _Lstm(draw, ["auxiliary input"])
    # The kernel checks the backward weights against the forward sizes.
    units, is_linked = layer.units("units"), layer.extra == "auxiliary input"
    inputs = [
        layer.x,
        *layer.cell("fw_", units),
        *layer.cell("bw_", units),
        *layer.states("fw_", units),
        *layer.states("bw_", units),
        # The kernel steps through it by the width of `x`.
        layer.input("aux") if is_linked else None,
        *layer.by_gate("fw_aux_w", units, layer.features, is_used=is_linked),
        *layer.by_gate("bw_aux_w", units, layer.features, is_used=is_linked),
    ]
    widths = layer.widths(layer.width(units), layer.width(units))
    model = layer.model("BidirectionalSequenceLSTMOptions", inputs, widths)
    return model if widths[1:] else model._replace(stand_in=_merged_afterwards(model))


def _merged_afterwards(model: Model) -> Model:
    """Concatenate the two directions afterwards.

    With the batch first, the kernel does it wrongly.
    """
    operators = []
    for each in model.main.operators:
        (y,), options = each.outputs, each.options
        halves = [Tensor(f"{y.name}_{side}", y.dtype) for side in ("fw", "bw")]
        apart = options and options._replace(fields={**options.fields, "mergeOutputs": False})
        operators.append(each._replace(outputs=halves, options=apart))
        operators.append(
            Operator("CONCATENATION", halves, [y], table("ConcatenationOptions", axis=2))
        )
    return Model([graph(*operators, outputs=model.main.outputs)])


@generates("SVDF")
def svdf(draw: Draw) -> Model:
    layer, units = _Layer(draw, is_sequence=False), draw.size("units", 1, 4, 3)
    layer.fields["rank"] = rank = draw.integer("rank", [1, 2, 2, 3])
    layer.activation("NONE", "NONE", "TANH")
    filters, memory = units * rank, draw.size("memory", 1, 4, 4)
    features = layer.weights("w_feature", filters, layer.features)
    bias = None if draw.flag("no bias", 3) else layer.weights("bias", units)
    state = layer.state("state", filters * memory)
    if layer.state_form == "fed" and draw.flag("steady state"):
        # What the memory holds once the input has stayed the same for long.
        held = np.round(layer.x.value @ features.value.T, 4)
        state = state._replace(value=np.repeat(held, memory, axis=1))
        layer.x_next = layer.x
    inputs = [layer.x, features, layer.weights("w_time", filters, memory), bias, state]
    return layer.model("SVDFOptions", inputs, [units])
