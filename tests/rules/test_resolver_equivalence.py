"""Generated blocks do the same before and after a safe fix, whatever raises."""

import itertools
import random
import re
import sys
import types
from textwrap import indent

import pytest

INFER = """
calls = []

class NDArray:
    def __init__(self, items):
        self.items = items

    def __repr__(self):
        return f"NDArray({self.items})"

    def numpy(self):
        return list(self.items)

def infer_value(input_val, params, mod=None):
    calls.append((input_val, dict(params), mod))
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
# Inference succeeds; it raises; post-processing raises; the operand is missing.
INPUTS = [["data", "static"], ["data", "dynamic"], ["data", "empty"], ["data"]]

CALLS = ["infer({op}, {{}})", "infer({op}, params)", "infer({op}, params, mod)"]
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
]
SETTINGS = [
    "{block}",
    "{block}",
    "if isinstance(inputs[1], str):\n{indented}",
    "for node in inputs[1:] * 2:\n{indented}",
    "for turn in range(2):\n    sizes.append({t})\n{indented}",
    "{block}\n{t} = 'reset'",
    "{block}\n{block}",
]
RESULTS = ["{x}", "{x}", "{x}, {t}", "{x}, _", "None", "(lambda: {x})()"]


def converter(chance, number):
    x, t = chance.sample(["k", "ret", "value", "success", "node"], 2)
    names = {"x": x, "t": t, "op": chance.choice(["node", "node", "inputs[1]"])}
    names["call"] = chance.choice(CALLS).format(**names)
    body, handler = (
        indent(chance.choice(each).format(**names), "    ") for each in (BODIES, HANDLERS)
    )
    block = f"try:\n{body}\nexcept Exception:{chance.choice(['', '', '  # broad'])}\n{handler}"
    if chance.random() < 0.1:
        block += f"\nelse:\n    note({x})"
    setting = chance.choice(SETTINGS).format(block=block, indented=indent(block, "    "), **names)
    lines = [
        f"{x} = {t} = _ = 'unset'",
        "node, table = inputs[-1], {}",
        "sizes = []",
        setting,
        f"return sizes, table, {chance.choice(RESULTS).format(**names)}",
    ]
    return f"def convert_{number}(inputs, params, mod):\n" + indent("\n".join(lines), "    ")


def behaviour(workspace, monkeypatch):
    common = types.ModuleType("common")
    exec(workspace.read("common.py"), vars(common))
    monkeypatch.setitem(sys.modules, "common", common)
    namespace = {"note": lambda text: common.calls.append(text) or 1}
    exec(workspace.read("converter.py"), namespace)
    seen = {}
    functions = [name for name in namespace if name.startswith("convert_")]
    for name, inputs, params in itertools.product(functions, INPUTS, [{}, {"w": 1}]):
        common.calls.clear()
        try:
            result = repr(namespace[name](inputs, params, "module"))
        except Exception as error:
            result = type(error)
        seen[name, str(inputs), str(params)] = result, repr(common.calls)
    return seen


def comments(text):
    return sorted(re.findall("#.*", text))


@pytest.mark.parametrize("helper", HELPERS)
def test_safe_fixes_keep_behaviour(workspace, monkeypatch, helper, seed=0):
    chance = random.Random(f"{helper}{seed}")
    functions = [converter(chance, number) for number in range(200)]
    code = "\n\n\n".join(["from common import infer_value as infer", *functions]) + "\n"
    workspace.write({"common.py": INFER + HELPERS[helper], "converter.py": code})
    before = behaviour(workspace, monkeypatch)

    workspace.fix("--select", "infer-value-try")

    after = behaviour(workspace, monkeypatch)
    fixed = workspace.read("converter.py")
    changed = sorted({int(key[0][8:]) for key in before if before[key] != after[key]})
    assert not changed, functions[changed[0]] + "\n\n" + fixed.split("\ndef ")[changed[0] + 1]
    assert comments(fixed) == comments(code)
    assert fixed.count("try:") < 0.75 * code.count("try:")
