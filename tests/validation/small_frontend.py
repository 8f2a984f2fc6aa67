"""A frontend with four importers, to be read and never run. Its names are unlike TVM's."""

_COMMON = """
LIMIT = 7

def clamp(value, top=LIMIT):
    return min(value, top)

def strip_weights(module):
    return module.stripped
"""

_ONNX = """
import numpy as np
import onnx
from math import floor as rounded

from .. import common

def checked(function):
    return function

def widen(value):
    return value.wide

class Operands(list):
    def __getitem__(self, index):
        return self.safe(index)

class Converter:
    @classmethod
    def pick(cls, opset):
        known = sorted(int(name[7:]) for name in dir(cls) if name.startswith("_since_"))
        usable = [each for each in known if each <= opset]
        return getattr(cls, "_since_" + str(usable[-1] if usable else known[0]))

class Binary(Converter):
    @classmethod
    def fold(cls, inputs):
        return cls.folder(*inputs)

    @classmethod
    def _since_1(cls, inputs):
        return cls.fold(inputs)

class Widening:
    @classmethod
    def fold(cls, inputs):
        return widen(super().fold(inputs))

class Add(Binary):
    folder = np.add

class Mul(Widening, Binary):
    folder = np.multiply

class Clip(Converter):
    @classmethod
    def _since_6(cls, inputs):
        return common.clamp(inputs.six)

    @classmethod
    @checked
    def _since_11(cls, inputs):
        # The bounds are operands.
        return inputs.eleven

    @classmethod
    def _since_13(cls, inputs, scale=1):
        return rounded(inputs.thirteen)

class Relu(Converter):
    @classmethod
    def _since_1(cls, inputs):
        return Clip._since_6(inputs)

class Celu(Converter):
    @classmethod
    def _since_1(cls, inputs):
        return Clip.pick(12)(inputs)

class Spare(Converter):
    @classmethod
    def _since_1(cls, inputs):
        return inputs.spare

def listing():
    found = {
        "Add": Add,
        "Mul": Mul,
        "Clip": Clip,
        "Celu": Celu,
    }
    found["Relu"] = Relu
    return found

class Reader:
    def read(self, graph, opset):
        for node in graph.node:
            kind = node.op_type
            if kind == "If":
                self.branch(node.then)
                continue
            takes_shapes = kind in ["Add"]
            listing()[kind].pick(opset)(Operands(node.input), takes_shapes)

    def branch(self, graph):
        return graph.inner

def load(model):
    return Reader().read(model.graph, model.opset)
"""

_BASE = """
from torch import fx

class Base:
    def __init__(self):
        self.table = self.listing()

    def operands(self, node: fx.Node):
        return node.args

    def unary(self, op):
        def convert(node):
            return op(node.only)
        return convert

    def pad(self, node):
        return self.fill(self.operands(node))

    def fill(self, values):
        return values.zeros

    def rounded(self, node):
        return getattr(self, f"round_{node.mode}")(node)

    def round_down(self, node):
        return node.down
"""

_EXPORTED = """
from functools import partial
from torch import fx
from .base import Base

class Exported(Base):
    def fill(self, values):
        return values.ones

    def divide(self, node, mode):
        return node.quotient

    def listing(self):
        import operator

        def same(node):
            return node.same

        table = {
            "abs.default": self.unary(operator.abs),
            "neg.default": self.unary(-1),
            "pad.default": self.pad,
            "div.Tensor": partial(self.divide, mode=None),
            "round.default": self.rounded,
            "clone.default": same,
            "getitem": lambda node: node.item,
        }
        table.update({"alias.default": same})
        return table

    def run(self, program):
        for node in program.nodes:
            self.table[node.target](node)
        return self.operands(program.output)

def load_exported(program):
    return Exported().run(program)
"""

_TRACED = """
from torch import fx, nn
from .base import Base

class Traced(Base):
    def listing(self):
        return {nn.ZeroPad2d: self.pad, "pad": self.pad, "abs": self.unary(abs)}

    def run(self, graph):
        return [self.table[node.target](node) for node in graph.nodes]

def load_traced(graph):
    return Traced().run(graph)
"""

_BACKEND = """
from torch import fx
from .traced import load_traced

def backend(graph):
    return load_traced(graph).compiled
"""

_LITE = """
import tflite

def pad(op):
    return op.lite

def add(op):
    return op.total

def load_lite(model):
    convert_map = {"PAD": pad, "PADV2": pad, "ADD": add}
    return [convert_map[op.code](op) for op in model]
"""

FILES = {
    "__init__.py": "from .common import strip_weights\n",
    "common.py": _COMMON,
    "onnx/__init__.py": "from .reader import load\n",
    "onnx/reader.py": _ONNX,
    "torch/__init__.py": (
        "from .exported import load_exported\n"
        "from .traced import load_traced\n"
        "from .backend import backend\n"
    ),
    "torch/base.py": _BASE,
    "torch/exported.py": _EXPORTED,
    "torch/traced.py": _TRACED,
    "torch/backend.py": _BACKEND,
    "lite/__init__.py": "from .reader import load_lite\n",
    "lite/reader.py": _LITE,
}
