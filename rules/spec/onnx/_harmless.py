"""Attributes that a converter may leave unread, as they do not change what inference gives."""

from typing import NamedTuple


class Harmless(NamedTuple):
    """`operators` is empty where the row holds for every operator that has the attribute."""

    attributes: str
    operators: str
    reason: str


HARMLESS = (
    Harmless("seed", "", "ONNX names no generator, so no seed promises particular values."),
    Harmless("ratio", "Dropout", "Dropout passes its input through at inference."),
    Harmless("momentum", "BatchNormalization", "It only updates statistics in training."),
    Harmless("spatial", "BatchNormalization", "The shapes of the statistics say the same."),
    Harmless("stash_type precision softmax_precision", "", "It only affects rounding errors."),
    Harmless("saturate round_mode", "", "It applies only to values that float8 cannot hold."),
    Harmless(
        "kernel_shape",
        "Conv ConvInteger ConvTranspose DeformConv QLinearConv",
        "The shape of the weights says the same.",
    ),
    Harmless("hidden_size", "GRU LSTM RNN", "The shape of the weights says the same."),
    Harmless("num_outputs", "Split", "The node's number of outputs says the same."),
    Harmless("sorted", "TopK", "At 0 any order is right, the sorted one too."),
    Harmless("storage_order", "MaxPool", "It only numbers the optional second output."),
    Harmless("chunk_size", "LinearAttention", "It is a hint for tuning."),
    Harmless("type", "Optional", "It types a value that is absent."),
    Harmless("dtype", "SequenceEmpty", "It types a sequence that holds nothing."),
    Harmless(
        "sparse_value value_float value_floats value_int value_ints value_string value_strings",
        "Constant",
        "Each stands in place of `value`, so a converter that demands `value` refuses it.",
    ),
)


_PAIRS = frozenset(
    (operator, attribute)
    for row in HARMLESS
    for operator in row.operators.split() or [""]
    for attribute in row.attributes.split()
)


def is_harmless(operator: str, attribute: str) -> bool:
    return (operator, attribute) in _PAIRS or ("", attribute) in _PAIRS
