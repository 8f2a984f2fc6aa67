"""After the fix, a converter gives what it gave before, or what PyTorch gives, or still fails.

The nodes come from real `torch.fx` traces, and the converters compute with PyTorch. Operators
for which the fix has a warning of its own are in test_kwarg_fix.py.
"""

import random
import warnings
from textwrap import dedent, indent

import pytest
from equivalence import compare

torch = pytest.importorskip("torch")

# For each operator: the argument, how to compute with it, and the calls that a model may make.
OPERATORS = [
    ("cat", "dim", "torch.cat(first, got)", "torch.cat([x, y]{})", ["1", "dim=1", "axis=1"]),
    ("stack", "dim", "torch.stack(first, got)", "torch.stack([x, y]{})", ["2", "dim=1", "axis=2"]),
    ("unbind", "dim", "first.unbind(got)", "torch.unbind(x{})", ["1", "dim=1", "axis=1"]),
    ("tril", "diagonal", "first.tril(got)", "torch.tril(x{})", ["1", "diagonal=-1"]),
    ("flatten", "start_dim", "first.flatten(got)", "torch.flatten(x{})", ["1", "start_dim=1"]),
    (
        "amax",
        "keepdim",
        "first.amax(1, got)",
        "torch.amax(x, 1{})",
        ["True", "keepdim=True", "keepdims=True"],
    ),
    (
        "unsqueeze",
        "dim",
        "first.unsqueeze(got)",
        "torch.unsqueeze(x{})",
        ["1", "dim=2", "axis=1"],
    ),
    (
        "gelu",
        "approximate",
        "torch.nn.functional.gelu(first, approximate=got)",
        "torch.nn.functional.gelu(x{})",
        ["approximate='tanh'"],
    ),
]
READS = [
    *["got = node.kwargs['{name}']"] * 3,
    'got = [node.kwargs["{name}"]][0]',
    "got = record('read', node.kwargs['{name}'])",
    "keywords = dict(node.kwargs)\ngot = keywords['{name}']",
    "got = read_{n}(node)",
    "got = (lambda: node.kwargs['{name}'])()",
    "assert len(node.args) < 3\ngot = node.kwargs['{name}']",
    "assert len(node.args) == 1\ngot = node.kwargs['{name}']",
    "match len(node.args):\n    case 1:\n        pass\n    case _:\n        raise IndexError\n"
    "got = node.kwargs['{name}']",
    "is_short = 1 <= len(node.args) < 3\nassert is_short\ngot = node.kwargs['{name}']",
    "given = list(node.args)\ndel given[1:]\nassert len(given) == 1\ngot = node.kwargs['{name}']",
    "count = len(node.args)\nif count > 1:\n    count = 1\n"
    "assert count == 1\ngot = node.kwargs['{name}']",
]
FILE = """
    import torch
    from effects import record

    {helper}
    def convert_{n}(node, env):
        first = node.args[0]
        first = [env[each] for each in first] if isinstance(first, list) else env[first]
    {read}
        return {compute}

    CONVERT_MAP = {{"{key}": convert_{n}}}

    def dispatch(key, node, env):
        return CONVERT_MAP[key](node, env)
"""
COUNT = 150


def generate(chance, n):
    key, name, compute, call, arguments = chance.choice(OPERATORS)
    read = chance.choice(READS).format(name=name, n=n)
    helper = f"def read_{n}(node):\n    return node.kwargs['{name}']\n" if "read_" in read else ""
    read = indent(read, "    ")
    text = dedent(FILE).format(n=n, key=key, compute=compute, helper=helper, read=read)
    return text, key, [call.format(each and f", {each}") for each in ["", *arguments]]


def describe(value):
    if isinstance(value, tuple):
        return [describe(each) for each in value]
    return value.tolist() if isinstance(value, torch.Tensor) else value


def trace(call):
    """The call's node, the tensors that it reads, and its eager result. None if it is invalid."""
    model = eval(f"lambda x, y: {call}")
    x = torch.arange(18.0).reshape(2, 3, 3) / 7
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = describe(model(x, x + 1))
            first, second, node, _ = torch.fx.symbolic_trace(model).graph.nodes
    except TypeError:
        return None
    return node, {first: x, second: x + 1}, expected


def test_fixes_agree_with_eager_pytorch(workspace, seed=0):
    chance = random.Random(seed)
    cases = {f"case_{n}": generate(chance, n) for n in range(COUNT)}
    workspace.write({f"{name}.py": text for name, (text, _, _) in cases.items()})
    every_call = {call for _, _, calls in cases.values() for call in calls}
    traces = {call: traced for call in every_call if (traced := trace(call))}

    def probe(run):
        return {
            (name, call): run.observe(
                run.load(name).dispatch, key, *traces[call][:2], describe=describe
            )
            for name, (_, key, calls) in cases.items()
            for call in calls
            if call in traces
        }

    def is_mended(key, before, after):
        return before.error is KeyError and after.result == traces[key[1]][2]

    result = compare(workspace, "torch-optional-kwarg", probe, "--unsafe-fixes")

    result.assert_same(allowed=is_mended)
    assert len(result.changed_files()) > COUNT / 2
    assert any("axis=" in call for _, call in result.differences())
    assert any("keepdims=" in call for _, call in result.differences())
