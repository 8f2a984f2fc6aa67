"""Generated converters are long enough to overflow the stack, or to have too many paths to try."""

from textwrap import indent

import pytest

LENGTH = 400


def onnx_converter(body):
    head = "import onnx\nfrom tvm import relax\n\ndef convert_prelu(inputs, attr, params):"
    return f"{head}\n{indent(body, '    ')}\n"


def test_node_is_followed_through_a_long_cycle_of_helpers(workspace):
    step = "def step{}(node: fx.Node):\n    return relax.op.abs(step{}(node))\n"
    steps = "".join(step.format(n, n + 1) for n in range(LENGTH))
    last = f"def step{LENGTH}(node):\n    return node.kwargs['dim'], step0(node)\n"
    table = "CONVERT_MAP = {'stack': step0}\n"
    workspace.write({"a.py": f"from torch import fx\nfrom tvm import relax\n{steps}{last}{table}"})
    [finding] = workspace.findings("--select", "torch-optional-kwarg")
    assert "`dim` of `stack`" in finding["message"]


@pytest.mark.parametrize(
    "steps",
    [
        "if attr:\n    slope = slope.astype('float32')\n" * 40,
        "slope = slope.astype('float32')\n" * LENGTH,
        "for dtype in attr:\n    slope = slope.astype(dtype)\n",
    ],
    ids=["branches", "line", "loop"],
)
def test_slope_is_followed_along_any_number_of_paths(workspace, steps):
    body = f"slope = inputs[1]\n{steps}return relax.op.nn.prelu(inputs[0], slope)"
    workspace.write({"a.py": onnx_converter(body)})
    assert len(workspace.findings("--select", "prelu-slope")) == 1
