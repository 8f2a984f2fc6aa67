"""Converters around a few lines of code, which have the operands `x` and `y`."""

from textwrap import dedent, indent

PATH = "converter.py"
ONNX = """\
from tvm import relax, tir
from tvm.relax.frontend.onnx.onnx_frontend import get_constant

class Blend:
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
        x, y = inputs[0], inputs[1]
{}
        return relax.op.abs(x)
"""
TORCH = """\
from functools import partial
from torch import fx
from tvm import relax

class Importer:
    def _blend(self, node: fx.Node):
        x, y = self.env[node.args[0]], self.env[node.args[1]]
{}
        return relax.op.abs(x)
"""


def converter(body, template=ONNX):
    return template.format(indent(dedent(body), " " * 8))
