import pytest
from snippets import ONNX, TORCH


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("z = x * relax.const(0.5)", 1),
        ("z = relax.const(2.0) * (relax.const(1.0) - relax.op.exp(x))", 1),
        ("a = attr.get('a', 1.0)\nz = relax.op.add(bb.emit(relax.op.abs(x)), relax.const(-a))", 1),
        ("c = relax.const(2, 'float32')\nz = relax.op.power(x, c)", 1),
        ("if y is None:\n    y = relax.const([0], 'float32')\nrelax.op.nn.layer_norm(x, x, y)", 1),
        ("z = relax.op.greater(x, y).astype('float32') * x", 1),
        ("op = relax.op.exp\nif y:\n    op = relax.op.log\nz = op(x) + relax.const(1.0)", 1),
        ("z = relax.op.multiply(x, relax.const(1 / 6))", 1),
        ("z = relax.op.multiply(x, relax.const(np.float32(2)))", 1),
        ("z, gain = inputs[0], attr.get('gain', 0.25)\nz = z * relax.const(gain)", 1),
        ("z = x * relax.const(value=0.25)", 1),
        ("import numpy\nz = x * relax.const(numpy.array([2], dtype=numpy.float32))", 1),
        ("import numpy\nz = x * relax.const(numpy.array([2], dtype=x.ty.dtype))", 0),
        ("z = relax.op.concat([x, relax.const([0.0], 'float32')])", 1),
        ("one, two = relax.const(1.0), relax.const(2.0)\nz = two * (one - x)", 1),
        ("z = x * relax.const(attr.get('a', 1.0)) + relax.const(attr.get('b', 0.0))", 2),
        ("z = relax.op.multiply(x, relax.const(7 // 2))", 0),
        ("z = x * relax.const(0.5, x.ty.dtype)", 0),
        ("z = x * relax.const(attr['a'])", 0),
        ("z = relax.op.astype(x, 'float32') * relax.const(0.5)", 0),
        ("z = relax.op.where(x, relax.const(1.0), relax.const(0.0))", 0),
        ("c = relax.const(1.0)\nif x.ty.dtype != F:\n    c = c.astype(x.ty.dtype)\nz = x * c", 0),
        ("def need(v):\n    assert v.ty.dtype == F\nneed(x)\nz = x * relax.const(0.5)", 0),
        ("def need(v):\n    assert v.ty.ndim == 2\nneed(x)\nz = x * relax.const(0.5)", 1),
        ("z = helper(x) + relax.const(1.0)", 0),
        ("assert x.ty.dtype == 'float32'\nz = x * relax.const(0.5)", 0),
        ("z = relax.op.astype(relax.const(0.5), x.ty.dtype) * x", 0),
    ],
)
def test_float32_constant(check, body, count):
    assert len(check("hardcoded-float-dtype", body)) == count


def test_quantisation_scale_is_float32(check):
    template = ONNX.replace("Blend", "QLinearBlend")
    assert check("hardcoded-float-dtype", "z = y * relax.const(0.5)", template) == []


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("z = relax.op.nn.conv2d(x, y, out_dtype='float32')", 1),
        ("z = relax.op.linear(x, y, None, 'float32')", 1),
        ("z = partial(relax.op.matmul, out_dtype='float32')", 1),
        ("if isinstance(y, int | float):\n    y = relax.const(y)\nz = relax.op.divide(x, y)", 1),
        ("z = relax.op.matmul(x, y)", 0),
        ("z = relax.op.matmul(x, y, out_dtype='float32')\nz = relax.op.astype(z, x.ty.dtype)", 0),
        ("z = relax.op.astype(x, 'float32')", 0),
    ],
)
def test_float32_result(check, body, count):
    assert len(check("hardcoded-float-dtype", body, TORCH)) == count
