"""A converter that runs on stand-ins for Relax, and the ways an importer may call it."""

from textwrap import indent
from types import SimpleNamespace

import numpy as np
from equivalence import stand_in


class Constant:
    def __init__(self, value):
        self.array = np.asarray(value)
        self.data = SimpleNamespace(numpy=lambda: self.array)

    def __repr__(self):
        return f"Constant({self.array!r})"

    def __len__(self):
        return 1


class Var:
    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return f"Var({self.name})"


def tvm(run):
    operators = SimpleNamespace(topk=lambda *operands: operands)
    relax = stand_in("tvm.relax", Constant=Constant, Var=Var, const=Constant, op=operators)
    return {"tvm": stand_in("tvm", relax=relax), "tvm.relax": relax}


CONVERTER = """\
from contextlib import suppress
from typing import TYPE_CHECKING
from effects import record
from tvm import relax
{head}

class Largest:
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
{body}
        return relax.op.topk(inputs[0], k)

def dispatch(inputs, attr, nodes, weights):
    convert = getattr(Largest, "_impl_v1")
{dispatch}
{tail}
"""


CALL = "return convert(None, inputs, attr, [nodes, weights])"


DISPATCH = [
    *[CALL] * 10,
    f"try:\n    {CALL}\nexcept Exception as error:\n    raise error",
    f"try:\n    {CALL}\nexcept ValueError:\n    return 'dynamic'",
    f"with suppress(TypeError, AssertionError):\n    {CALL}",
    "try:\n    return Largest._impl_v1(None, inputs, attr, [nodes, weights])\n"
    "except (TypeError, ValueError):\n    return 'dynamic'",
]


def converter(body, dispatch, head="", tail=""):
    body, dispatch = indent(body, " " * 8), indent(dispatch, " " * 4)
    return CONVERTER.format(head=head, body=body, dispatch=dispatch, tail=tail)
