"""Operands for which TVM wants one dimension, and the frameworks that may store more."""

from typing import NamedTuple

from reviewer.api import Framework


class FlatOperand(NamedTuple):
    """`stored` has a shape that each framework allows. The rule passes over other frameworks."""

    position: int
    keyword: str
    role: str
    stored: dict[Framework, str]


FLAT_OPERANDS = {
    "nn.prelu": FlatOperand(
        position=1,
        keyword="alpha",
        role="slope",
        stored={
            Framework.KERAS: "(H, W, C)",
            Framework.ONNX: "(C, 1, 1)",
            Framework.TFLITE: "(1, 1, C)",
        },
    ),
}
