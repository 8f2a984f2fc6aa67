"""Generated blocks do the same before and after a safe fix, whatever raises."""

import itertools
import random
import re
from textwrap import indent

import pytest
from equivalence import compare

INFER = """
from effects import record

class NDArray:
    def __init__(self, items):
        self.items = items

    def __repr__(self):
        return f"NDArray({self.items})"

    def numpy(self):
        return list(self.items)

def infer_value(input_val, params, mod=None):
    record((input_val, dict(params), mod))
    if input_val == "dynamic":
        raise AssertionError("it depends on an input")
    return NDArray([] if input_val == "empty" else [3, 4])
"""
HELPERS = {
    "missing": "",
    "without parameters": """
def try_infer_value(val, on_success=None, on_failure=None):
    try:
        array = infer_value(val, {}).numpy()
        return (on_success(array) if on_success else array), True
    except Exception:
        return (on_failure() if on_failure else val), False
""",
    "renamed and reordered": """
def try_infer_value(expr, known, otherwise=None, *, then=None):
    try:
        result = infer_value(expr, known).numpy()
        if then is not None:
            return then(result), True
        return result, True
    except Exception:
        if otherwise is not None:
            return otherwise(), False
        return None, False
""",
}
PRELUDE = """
from common import infer_value as infer
from effects import record

def note(text):
    return record(text, 1)

class Numbers:
    def __setitem__(self, key, value):
        record(("stored", key, value + 0))

    size = property(None, lambda self, value: self.__setitem__("size", value))

class Options:
    def __init__(self, params):
        self.always = params
        if params:
            self.sometimes = params
"""
# Inference succeeds; it raises; post-processing raises; the operand is missing.
INPUTS = [["data", "static"], ["data", "dynamic"], ["data", "empty"], ["data"]]

CALLS = ["infer({op}, {{}})", "infer({op}, params)", "infer({op}, params, mod)"]
# `maybe` is bound only when there are parameters, and `gone` only when there are none.
RISKY_CALLS = [
    "infer(maybe, params)",
    "infer(gone, params)",
    "infer(inputs[1], params)",
    "infer({op}, MISSING)",
    "infer({op}, options.always)",
    "infer({op}, options.sometimes)",
    "infer({op}, params, maybe)",
    "infer({op}, params, mod=params['w'])",
]
BODIES = [
    "{x} = {call}.numpy()",
    "{x} = {call}.numpy()[0]  # first",
    "{x} = max({call}.numpy())",
    "{x} = max(\n    {call}.numpy(),  # all of them\n)",
    "{x} = {call}.numpy()[0], {t}",
    "{x} = note('before') + {call}.numpy()[0]",
    "{x} = {call}.numpy()[0] if params else 0",
    "{t} = {call}\n{x} = {t}.numpy()[1]",
    "{t} = {call}.numpy()\n# between\n{x} = {t}[0] + {t}[1]",
    "{t} = {call}.numpy()[0] + 1\n{x} = {t} * 2",
    "{t} = {call}.numpy()[0]\n{x} = {t} if not params else 7",
    "{t} = {call}.numpy()[0]\n{x} = note('after') + {t}",
    "{t} = {call}.numpy()\n{x} = [{t}[0] for _ in range(0)]",
    "{x} = {call}.numpy()\n{x} = {x}[0]",
    "{x} = {call}.numpy()\n{x} = {x}[0] if len({x}) != 1 else {x}",
    "{x} = ({call}.numpy()[0], {x})",
    "{t} = {call}.numpy()\nif {t}[0] > 1:\n    {x} = 'big'\nelse:\n    {x} = 'small'",
    "if {call}.numpy()[0]:\n    note('yes')\n    {x} = 1\nelse:\n    {x} = 2",
    "{x} = {call}.numpy()\nassert {x}\n{t} = True",
    "{x} = {call}.numpy()[0]\nsizes.append({x})",
    "{x} = {call}.numpy()\nsizes.append({x}[0])",
    "sizes.append({call}.numpy()[0])",
    "{t} = {call}.numpy()\nsizes.append({t}[0] + {t}[1])",
    "table['k'] = {call}.numpy()[0]",
    "{x}, {t} = {call}.numpy()",
    "return {call}.numpy()[0]",
    "{t} = node\n{x} = {call}.numpy()[0]",
    "{x} = {call}.numpy()[0]; {t} = 1",
    "{x} = [{call}.numpy()[0] for _ in range(2)]",
    "{t} = maybe\n{x} = {call}.numpy()[0]",
    "{x} = {call}.numpy()[0]\n{t} = maybe",
    "{x} = {call}.numpy()[0]\n{t} += {x}",
    "{x} = params['w'] + {call}.numpy()[0]",
    "{x} = {call}.numpy()[0], inputs.pop(), inputs[5]",
]
HANDLERS = [
    "{x} = {op}",
    "{x} = {op}",
    "# symbolic\n{x} = {op}",
    "{x} = inputs[0]  # not the operand",
    "{x} = None",
    "{x} = note('fallback')",
    "{x} = [{x}]",
    "{x} = {t}",
    "pass",
    "sizes.append({op})",
    "{t} = False\nsizes.append(0)",
    "table['k'] = {op}",
    "return {op}",
    "if params:\n    return 'early'\n{x} = {op}",
    "{x} = maybe",
    "{x} = note('first'), {op}",
    "note('first')\n{x} = peek()",
    "note('first')\n{x} = params['w']",
]
# The body and the handler store to the same place, which may refuse either value.
STORES = [
    "numbers[0] = {}",
    "numbers.size = {}",
    "octets.append({})",
    "sizes[0] = {}",
    "sizes[:] = {}",
    "table[params] = {}",
    "table[node] = {}",
    "options.always = {}",
]
STORED = ["{call}.numpy()", "{call}.numpy()[0]"]
STORED_INSTEAD = ["0", "[0]", "{op}", "note('instead')"]
SETTINGS = [
    "{block}",
    "{block}",
    "if isinstance(inputs[1], str):\n{indented}",
    "for node in inputs[1:] * 2:\n{indented}",
    "for turn in range(2):\n    sizes.append({t})\n{indented}",
    "{block}\n{t} = 'reset'",
    "{block}\n{block}",
    "try:\n{indented}\nexcept LookupError:\n    note('outer')",
    "first = inputs[1]\ninputs[1:] = []\n{block}",
]
VARIABLES = {
    "maybe": "if params:\n    maybe = node",
    "gone": "gone = node\nif params:\n    del gone",
    "options": "options = Options(params)",
    "numbers": "numbers = Numbers()",
    "octets": "octets = bytearray()",
    "peek": "peek = lambda: PEEKED",
}
RESULTS = ["{x}", "{x}", "{x}, {t}", "{x}, _", "None", "(lambda: {x})()"]


def converter(chance, number):
    x, t = chance.sample(["k", "ret", "value", "success", "node"], 2)
    names = {"x": x, "t": t, "op": chance.choice(["node", "node", "inputs[1]"])}
    names["call"] = chance.choice(RISKY_CALLS if chance.random() < 0.25 else CALLS).format(**names)
    parts = [chance.choice(BODIES), chance.choice(HANDLERS)]
    if chance.random() < 0.25:
        store = chance.choice(STORES)
        parts = [store.format(chance.choice(each)) for each in (STORED, STORED_INSTEAD)]
    body, handler = (indent(each.format(**names), "    ") for each in parts)
    block = f"try:\n{body}\nexcept Exception:{chance.choice(['', '', '  # broad'])}\n{handler}"
    if chance.random() < 0.1:
        block += f"\nelse:\n    note({x})"
    setting = chance.choice(SETTINGS).format(block=block, indented=indent(block, "    "), **names)
    lines = [
        f"{x} = {t} = _ = 'unset'",
        "node = inputs[-1]",
        "table = {}",
        "sizes = []",
        *(line for name, line in VARIABLES.items() if name in setting),
        setting,
        f"return sizes, table, {chance.choice(RESULTS).format(**names)}",
    ]
    code = "\n".join(lines).replace("PEEKED", x)
    return f"def convert_{number}(inputs, params, mod):\n" + indent(code, "    ")


def probe(run):
    functions = vars(run.load("converter"))
    names = [name for name in functions if name.startswith("convert_")]
    return {
        (name, str(inputs), str(params)): run.observe(functions[name], [*inputs], params, "module")
        for name, inputs, params in itertools.product(names, INPUTS, [{}, {"w": 1}])
    }


def comments(text):
    return sorted(re.findall("#.*", text))


@pytest.mark.parametrize("helper", HELPERS)
def test_safe_fixes_keep_behaviour(workspace, helper, seed=0):
    chance = random.Random(f"{helper}{seed}")
    functions = [converter(chance, number) for number in range(200)]
    code = "\n\n\n".join([PRELUDE, *functions]) + "\n"
    workspace.write({"common.py": INFER + HELPERS[helper], "converter.py": code})

    result = compare(workspace, "infer-value-try", probe)

    result.assert_same()
    assert comments(workspace.read("converter.py")) == comments(code)
    assert len(result.rewritten()) > len(functions) / 3
