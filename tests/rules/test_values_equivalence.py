"""The safe fixes of operands' values change nothing but the failure that they are for."""

import random
from textwrap import indent
from types import SimpleNamespace

import numpy as np
import pytest
from equivalence import compare, stand_in

COUNT = 160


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


LOOKUP = """\
def get_constant(operand, params):
    nodes, weights = params
    if not isinstance(operand, relax.Var) or operand.name not in weights:
        return operand
    constant = relax.const(weights[operand.name][1])
    return constant
"""
STORING_LOOKUP = LOOKUP.replace("    return c", "    nodes[operand.name] = constant\n    return c")
HELPERS = [
    *[LOOKUP, STORING_LOOKUP] * 7,
    "def get_constant(operand, params):\n    return operand.data.numpy()",
    "def get_constant(params, operand):\n    return operand",
    LOOKUP.replace("return operand\n", "return None\n"),
    LOOKUP.replace("not isinstance(operand, relax.Var) or ", ""),
    LOOKUP.replace("    nodes,", "    record(operand)\n    nodes,"),
    LOOKUP.replace("[1])", "[1] * 0)"),
    LOOKUP.replace("return constant", "yield constant"),
    "async " + LOOKUP,
    "def boxed(f):\n    return lambda *a: [f(*a)]\n\n@boxed\n" + LOOKUP,
    LOOKUP + "\nget_constant = lambda operand, params: None",
]
IMPORT = "from .common import get_constant"
BINDINGS = [
    *[(IMPORT, ""), ("", IMPORT), ("from .exports import get_constant", "")] * 5,
    (f"if TYPE_CHECKING:\n    {IMPORT}", ""),
    ("try:\n    from .absent import get_constant\nexcept ImportError:\n    pass", ""),
    (IMPORT, "del get_constant"),
    (IMPORT, "from .others import *"),
    ("from .others import get_constant", ""),
]
REFUSAL = "if not isinstance(k, relax.Constant):\n    raise ValueError"
DEMANDS = [
    f"k = inputs[1]\n{REFUSAL}",
    "k = inputs[1]\nassert isinstance(k, relax.Constant)",
    "k = inputs[1]\nif isinstance(k, relax.Constant):\n    return k\nraise ValueError",
    f"k = inputs[1]\nif attr['early']:\n    return k\n{REFUSAL}",
    f"k = inputs[1] if len(inputs) > 1 else None\nrecord(attr)\n{REFUSAL}",
    "k = inputs[1]\nif isinstance(k, relax.Constant):\n    record('known')\nlen(k)",
    "k = inputs[1]\nif isinstance(k, relax.Constant):\n    record('known')\nsize = lambda: len(k)",
    "k = inputs[1]\nif isinstance(k, relax.Constant):\n    record('known')\n"
    "if attr['early']:\n    k = []\nlen(k)",
    "for _ in range(1):\n    k = inputs[1]\n    if attr['early']:\n        continue\n"
    + indent(REFUSAL, "    "),
    "if len(inputs) > 1:\n    k = inputs[1]\n"
    "if len(inputs) < 2 or not isinstance(k, relax.Constant):\n    raise ValueError",
    "k = inputs[1]\nassert all(isinstance(e, relax.Constant) for e in [k] if attr['early'])",
]
WEIGHT = np.array([2])
OPERANDS = {
    "constant": [Constant(WEIGHT)],
    "initializer": [Var("weight")],
    "input": [Var("image")],
    "omitted": [None],
    "absent": [],
}


def test_resolving_changes_only_the_failure_on_an_initializer(workspace, seed=0):
    chance = random.Random(seed)
    for n in range(COUNT):
        text = converter(chance.choice(DEMANDS), chance.choice(DISPATCH), *chance.choice(BINDINGS))
        helper = chance.choice(HELPERS)
        files = {
            "__init__": "",
            "common": f"from effects import record\nfrom tvm import relax\n{helper}",
            "exports": IMPORT,
            "others": "def get_constant(name, params):\n    return params[1].get(name)",
            "converter": text,
        }
        workspace.write({f"case_{n}/{name}.py": text for name, text in files.items()})

    def convert(module, operands, early, registry):
        weights = {"weight": (Var("weight"), WEIGHT)}
        return module.dispatch(["x", *operands], {"early": early}, registry, weights)

    def probe(run):
        outcomes = {}
        for n in range(COUNT):
            module = run.load(f"case_{n}.converter")
            for kind, early in [(kind, early) for kind in OPERANDS for early in (False, True)]:
                nodes = {}
                outcome = run.observe(convert, module, OPERANDS[kind], early, nodes)
                outcomes[f"case_{n}", kind, early] = outcome, list(nodes)
        return outcomes

    def is_mended(key, before, after):
        case, kind, early = key
        as_constant, _ = result.before[case, "constant", early]
        return kind == "initializer" and before[0].error and after[0] == as_constant

    result = compare(workspace, "unresolved-initializer", probe, modules=tvm)

    result.assert_same(allowed=is_mended)
    assert len({case for case, _, _ in result.differences()}) > COUNT / 6


CASTS = [
    "k = {cast}(inputs[1].data.numpy())",
    "array = inputs[1].data.numpy()\nk = {cast}(array)",
    "array = inputs[1].data.numpy().astype('float64')\nk = record('cast', {cast}(array.copy()))",
    "array = inputs[1].data.numpy()\nif attr['early']:\n    array = 3\nk = {cast}(array)",
    "array = inputs[1].data.numpy()\nif attr['early']:\n    array = FALLBACK\nk = {cast}(array)",
    "k = [{cast}(inputs[1].data.numpy()) for _ in range(2)]",
    "k = f'{{{cast}(inputs[1].data.numpy())=}}'",
    "try:\n    k = {cast}(inputs[1].data.numpy())\nexcept ValueError:\n    k = 'not a number'",
    "try:\n    k = {cast}(inputs[1].data.numpy())\nexcept KeyError:\n    k = 'missing'",
    "def read():\n    return {cast}(inputs[1].data.numpy())\n"
    "try:\n    k = read()\nexcept TypeError:\n    k = 'vector'",
    "sizes = ({cast}(inputs[1].data.numpy()) for _ in range(1))\n"
    "try:\n    k = next(sizes)\nexcept TypeError:\n    k = 'vector'",
]
ARRAYS = [7, 2.5, -2.5, True, 2**63 - 1, np.float16(0.1), np.nan, [7], [[2.5]], [1, 2], []]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_item_changes_only_the_failure_on_one_element(workspace, seed=0):
    chance = random.Random(seed)
    files = {"defaults.py": "FALLBACK = 3"}
    for n in range(COUNT):
        body = chance.choice(CASTS).format(cast=chance.choice(["int", "float"]))
        files[f"case_{n}.py"] = converter(body, chance.choice(DISPATCH), "from defaults import *")
    workspace.write(files)

    def observe(run, n, array, early):
        dispatch = run.load(f"case_{n}").dispatch
        return run.observe(dispatch, ["x", Constant(array)], {"early": early}, {}, {})

    def probe(run):
        return {
            (f"case_{n}", index, early): observe(run, n, array, early)
            for n in range(COUNT)
            for index, array in enumerate(ARRAYS)
            for early in (False, True)
        }

    def is_mended(key, before, after):
        case, index, early = key
        array = np.asarray(ARRAYS[index])
        # Before NumPy 2.4, one element in a vector gives the warning that is an error here.
        if before.error not in (TypeError, DeprecationWarning) or array.ndim == 0:
            return False
        if array.size != 1:
            return after == before._replace(error=ValueError)
        return after == result.before[case, ARRAYS.index(array.item()), early]

    result = compare(workspace, "numpy-scalar-cast", probe, modules=tvm)

    result.assert_same(allowed=is_mended)
    assert len(result.changed_files()) > COUNT / 4
