"""The safe fix changes nothing but the failure on an initializer."""

import random
from textwrap import indent

import numpy as np
from equivalence import compare
from runnable import DISPATCH, Constant, Var, converter, tvm

COUNT = 160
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
