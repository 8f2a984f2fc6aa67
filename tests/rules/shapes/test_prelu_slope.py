from textwrap import indent

import pytest

SELECT = ("--select", "prelu-slope")
USE = "\nreturn relax.op.nn.prelu(inputs[0], slope)"


def converter(body, framework="onnx"):
    head = f"import {framework}\nfrom tvm import relax\n\ndef convert_prelu(inputs, attr, params):"
    return {"converter.py": f"{head}\n{indent(body, '    ')}\n"}


@pytest.mark.parametrize(
    ("framework", "body", "is_reported"),
    [
        ("onnx", "slope = inputs[1]", True),
        ("onnx", "assert len(inputs) == 2\nslope = inputs[1].astype('float32')", True),
        ("onnx", "assert inputs[0].ndim == 4\nslope = inputs[1]", True),
        ("tflite", "slope = table.new_const(model.get_tensor_value(alpha))", True),
        ("keras", "slope = relax.const(layer.get_weights()[0])", True),
        ("onnx", "slope = relax.const(params[1][inputs[1].name].numpy() * 2)", True),
        ("onnx", "def read(given):\n    return given[1]\nslope = read(inputs)", True),
        ("onnx", "found = {'slope': inputs[1]}\nslope = found['slope']", True),
        ("torch", "slope = inputs[1]", False),
        ("caffe", "slope = inputs[1]", False),
        ("json", "slope = inputs[1]", False),
        ("onnx", "slope = relax.const([0.25])", False),
        ("onnx", "slope = per_channel(inputs[1])", False),
        ("onnx", "slope = inputs[1]\nif attr:\n    slope = relax.op.flatten(slope)", False),
        ("onnx", "inputs[1] = relax.op.flatten(inputs[1])\nslope = inputs[1]", False),
        ("onnx", "slope = inputs[1]\nn = len(slope.ty.shape)\nassert n == 1", False),
        ("tflite", "slope = relax.const(model.get_tensor_value(alpha).ravel())", False),
        ("tflite", "t = find()\nassert len(t.shape) == 1\nslope = model.get_expr(t.idx)", False),
    ],
)
def test_slope(workspace, framework, body, is_reported):
    workspace.write(converter(body + USE, framework))
    assert len(workspace.findings(*SELECT)) == is_reported


def test_fix_flattens_a_keyword(workspace):
    code = "return relax.op.nn.prelu(inputs[0], alpha={})"
    workspace.write(converter(code.format("inputs[1]")))
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert code.format("relax.op.reshape(inputs[1], [-1])") in workspace.read("converter.py")


def test_no_fix_without_a_way_to_reshape(workspace):
    workspace.write(converter("from tvm.relax.op.nn import prelu\nreturn prelu(x, inputs[1])"))
    [finding] = workspace.findings(*SELECT)
    assert finding["fix"] is None
    assert "reshape" in finding["why_no_fix"]


@pytest.mark.parametrize(
    ("slope", "count"), [("inputs[1]", 1), ("r.broadcast_to(inputs[1], c)", 0)]
)
def test_relay_does_not_share_one_slope_among_channels(workspace, slope, count):
    body = f"from tvm import relay as r\nreturn r.nn.prelu(inputs[0], {slope})"
    workspace.write(converter(body, "torch"))
    messages = [each["message"] for each in workspace.findings(*SELECT)]
    assert ["Broadcast the slope" in each for each in messages] == [True] * count
