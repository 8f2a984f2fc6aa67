from textwrap import indent

import pytest

SELECT = ("--select", "zero-is-falsy")
TORCH, FX, ONNX = "convert(inputs, input_types)", "convert(node: fx.Node)", "_impl_v1(inputs, attr)"


def converter(head, body):
    return f"from tvm import relay\ndef {head}:\n{indent(body, '    ')}\n    return relay.abs(x)\n"


@pytest.mark.parametrize(
    ("head", "before", "after"),
    [
        (
            TORCH,
            "x = inputs[1] if inputs[1] else np.finfo('f').min",
            "x = inputs[1] if inputs[1] is not None else np.finfo('f').min",
        ),
        (
            TORCH,
            "y = inputs[1]\nx = -1 if not y else int(y)",
            "y = inputs[1]\nx = -1 if y is None else int(y)",
        ),
        (
            TORCH,
            "x = inputs[1]\nif not x:\n x = 0.5",
            "x = inputs[1]\nif x is None:\n x = 0.5",
        ),
        (
            TORCH,
            "x = True\nif len(inputs) > 2 and inputs[2]:\n x = inputs[2]",
            "x = True\nif len(inputs) > 2 and inputs[2] is not None:\n x = inputs[2]",
        ),
        (
            FX,
            "x = f(node.args[1] or -math.inf, 1)",
            "x = f(node.args[1] if node.args[1] is not None else -math.inf, 1)",
        ),
        (
            ONNX,
            "x = attr['axis'] if attr.get('axis') else 1",
            "x = attr['axis'] if attr.get('axis') is not None else 1",
        ),
        (
            ONNX,
            "x = attr.get('axis') or None",
            "x = attr.get('axis') if attr.get('axis') is not None else None",
        ),
    ],
)
def test_fix(workspace, head, before, after):
    workspace.write({"a.py": converter(head, before)})
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert workspace.read("a.py") == converter(head, after)


@pytest.mark.parametrize(
    "body",
    [
        "x = attr.pop('alpha') or 1.0",
        "x = (attr.get('alpha') or  # as documented\n 1.0)",
        "x = attr.get('alpha') or 1.0 if inputs else 2.0",
    ],
)
def test_reported_without_a_fix(workspace, body):
    workspace.write({"a.py": converter(ONNX, body)})
    [finding] = workspace.findings(*SELECT)
    assert finding["fix"] is None


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (TORCH, "x = inputs[1] or 0"),
        (TORCH, "x = inputs[1] or False"),
        (TORCH, "x = inputs[1] or [1, 1]"),
        (TORCH, "x = inputs[1] or inputs[2]"),
        (TORCH, "x = 0.5 if inputs[1] else 1.0"),
        (TORCH, "groups = inputs[1] or 1"),
        (TORCH, "scale = inputs[1] or 1.0"),
        (TORCH, "axis = inputs[1] if inputs[1] else None"),
        (TORCH, "x = len(inputs) or 1.0"),
        (TORCH, "y = inputs[1]\nif y is not None:\n x = y or 1.0"),
        (TORCH, "x = inputs[1]\nif not x:\n log.warning('Always on.')\n x = True"),
        (ONNX, "sampling = attr.get('sampling_ratio') or -1"),
        (ONNX, "x = inputs[1] or 1.0"),
        (ONNX, "x = attr.get('axis', 0) or -1"),
    ],
)
def test_not_reported(workspace, head, body):
    workspace.write({"a.py": converter(head, body)})
    assert workspace.findings(*SELECT) == []


@pytest.mark.parametrize(
    ("head", "body", "count"),
    [
        (TORCH, "axis = inputs[1]\nif isinstance(axis, list):\n x = axis or -1", 0),
        (TORCH, "axis = inputs[1]\nif isinstance(axis, int):\n x = axis or -1", 1),
        (ONNX, "x = attr.get('start') or None", 0),
        (ONNX, "x = attr.get('end') or None", 1),
    ],
)
def test_zero_that_cannot_occur_or_changes_nothing(workspace, head, body, count):
    workspace.write({"converter.py": converter(head, body)})
    assert len(workspace.findings(*SELECT)) == count


@pytest.mark.parametrize(("name", "count"), [("stride", 0), ("axis", 1)])
def test_a_converted_value_keeps_its_name(workspace, name, count):
    workspace.write({"a.py": converter(TORCH, f"{name} = int(inputs[1] or 1)")})
    assert len(workspace.findings(*SELECT)) == count
