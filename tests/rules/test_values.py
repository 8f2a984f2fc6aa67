from textwrap import dedent, indent

import pytest

PATH = "converter.py"
ONNX = """\
from tvm import relax, tir
from tvm.relax.frontend.onnx.onnx_frontend import get_constant

class Blend:
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
        x, y = inputs[0], inputs[1]
{}
        return relax.op.abs(x)
"""
TORCH = """\
from functools import partial
from torch import fx
from tvm import relax

class Importer:
    def _blend(self, node: fx.Node):
        x, y = self.env[node.args[0]], self.env[node.args[1]]
{}
        return relax.op.abs(x)
"""
REFUSAL = "if not isinstance(k, relax.Constant):\n    raise ValueError"


def converter(body, template=ONNX):
    return template.format(indent(dedent(body), " " * 8))


@pytest.fixture
def check(workspace):
    def findings(rule, body, template=ONNX):
        workspace.write({PATH: converter(body, template)})
        return workspace.findings("--select", rule)

    return findings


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
        ("z = x * relax.const(0.5, x.ty.dtype)", 0),
        ("z = x * relax.const(attr['a'])", 0),
        ("z = relax.op.astype(x, 'float32') * relax.const(0.5)", 0),
        ("z = relax.op.where(x, relax.const(1.0), relax.const(0.0))", 0),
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


@pytest.mark.parametrize(
    "body",
    [
        "k = int(y.data.numpy()@)",
        "k = float(get_constant(y, params).value.numpy()@)",
        "k = y.data.numpy()\nif k.size == 1:\n    k = int(k@)",
        "k = y.data.numpy()\nif k.ndim == 1 and k.size > 1:\n    return k\nk = int(k@)",
        "_, value = params[1][y.name]\nk = int(value.numpy()@)",
    ],
)
def test_scalar_cast_gets_item(workspace, body):
    workspace.write({PATH: converter(body.replace("@", ""))})
    workspace.fix("--select", "numpy-scalar-cast")
    assert workspace.read(PATH) == converter(body.replace("@", ".item()"))


@pytest.mark.parametrize(
    "body",
    [
        "k = int(y.data.numpy()[0])",
        "k = int(relax.const(1).data.numpy())",
        "k = y.data.numpy() if y else 1\nk = int(k)",
        "k = 1\nif y:\n    k = y.data.numpy()\nk = int(k)",
        "if y.ty.ndim == 0:\n    k = int(y.data.numpy())",
        "try:\n    k = int(y.data.numpy())\nexcept TypeError:\n    k = None",
        "with suppress(TypeError):\n    k = int(y.data.numpy())",
    ],
)
def test_scalar_cast_that_may_be_sound(check, body):
    assert check("numpy-scalar-cast", body) == []


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("n = x.struct_info.shape[0].value", 1),
        ("n = [int(d.value) for d in x.ty.shape.values[1:]]", 1),
        ("n, c = x.ty.shape\nn = int(n)", 1),
        ("for i, d in enumerate(list(x.ty.shape)):\n    n = int(d)", 1),
        ("if isinstance(y, relax.ShapeExpr):\n    n = [d.value for d in y.values]", 1),
        ("if y:\n    return isinstance(y, tir.IntImm)\nn = int(x.ty.shape[0])", 1),
        ("z = bb.normalize(x)\nn = int(z.ty.shape[0])", 1),
        ("n = int(y.ty.shape[0])", 0),
        ("channels = int(x.ty.shape[1])", 0),
        ("n = int(x.data.numpy().shape[0])", 0),
        ("if isinstance(x, relax.Constant):\n    n = int(x.ty.shape[0])", 0),
        ("n = [d.value if isinstance(d, tir.IntImm) else d for d in x.ty.shape]", 0),
        ("n = x.ty.shape[0]\nif hasattr(n, 'value'):\n    n = n.value", 0),
        ("require_static(x)\nn = int(x.ty.shape[0])", 0),
        ("try:\n    n = int(x.ty.shape[0])\nexcept TypeError:\n    n = None", 0),
        ("with suppress(TypeError):\n    n = int(x.ty.shape[0])", 0),
        ("with suppress(KeyError):\n    n = int(x.ty.shape[0])", 1),
    ],
)
def test_static_dimension(check, body, count):
    assert len(check("static-dim-assumed", body)) == count


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (REFUSAL, "is refused"),
        ("assert isinstance(k, ir.GenericConst)", "is refused"),
        ("if isinstance(k, relax.Constant):\n    return k\nraise ValueError", "is refused"),
        ("assert all(isinstance(e, relax.Constant) or e is None for e in [y, k])", "is refused"),
        ("if isinstance(k, relax.Constant):\n    k = f(k)\nn = len(k)", "crashes"),
        ("if isinstance(k, relax.Constant):\n    f(k)\nif y:\n    return k\nlen(k)", "can crash"),
        ("if isinstance(k, relax.Constant):\n    k = f(k)\nelse:\n    k = 0.5", "the default"),
    ],
)
def test_demand_for_a_constant(workspace, check, body, outcome):
    [finding] = check("unresolved-initializer", f"k = inputs[2]\n{body}")
    assert outcome in finding["message"]
    was_bound_to_raise = outcome in ("is refused", "crashes")
    assert finding["fix"]["safety"] == ("safe" if was_bound_to_raise else "unsafe")
    workspace.fix("--select", "unresolved-initializer", "--unsafe-fixes")
    assert "k = get_constant(inputs[2], params)" in workspace.read(PATH)


@pytest.mark.parametrize(
    "body",
    [
        f"k = get_constant(k, params)\n{REFUSAL}",
        f"k = relax.const(attr['k'])\n{REFUSAL}",
        "if isinstance(k, relax.Constant):\n    return fold(k)",
        "assert isinstance(k, relax.Constant | relax.Var)",
        "with suppress(AssertionError):\n    assert isinstance(k, relax.Constant)",
        "if isinstance(k, relax.Constant):\n    f()\nelif y:\n    g()\nelse:\n    raise ValueError",
        "if all(map(is_known, inputs)):\n    for k in inputs:\n" + indent(REFUSAL, " " * 8),
    ],
)
def test_no_demand_for_a_constant(check, body):
    assert check("unresolved-initializer", f"k = inputs[2]\n{body}") == []


def test_frontend_without_a_resolver(check):
    template = ONNX.replace("import get_constant", "import get_value")
    assert check("unresolved-initializer", f"k = inputs[2]\n{REFUSAL}", template) == []


def test_initializer_stays_a_parameter_on_paths_that_allow_it(workspace):
    above = "k = inputs[2]\nif y:\n    return k\n"
    workspace.write({PATH: converter(above + REFUSAL)})
    workspace.fix("--select", "unresolved-initializer")
    assert workspace.read(PATH) == converter(f"{above}k = get_constant(k, params)\n{REFUSAL}")


def test_scalar_cast_knows_inference_by_an_alias(check):
    body = "from .common import infer_value as _infer\nk = int(_infer(y, params).numpy())"
    assert len(check("numpy-scalar-cast", body)) == 1


def test_scalar_cast_knows_inference_by_its_configured_name(workspace, check):
    body = "k = int(evaluate(y, params).numpy())"
    assert check("numpy-scalar-cast", body) == []
    workspace.write({"pyproject.toml": "[tool.reviewer.resolver]\ninfer = 'evaluate'\n"})
    assert len(check("numpy-scalar-cast", body)) == 1


@pytest.mark.parametrize(
    ("rule", "body", "count"),
    [
        ("hardcoded-float-dtype", "x = relax.op.multiply(x, relax.const(1 / 6))", 1),
        ("hardcoded-float-dtype", "x = relax.op.multiply(x, relax.const(np.float32(2)))", 1),
        ("hardcoded-float-dtype", "x = relax.op.multiply(x, relax.const(7 // 2))", 0),
        ("static-dim-assumed", "sizes = list(map(int, x.struct_info.shape))", 1),
        ("static-dim-assumed", "n = x.ty.shape[0]\nmatch n:\n case tir.Var(): raise\nint(n)", 0),
        ("static-dim-assumed", "sizes = list(map(int, attr['shape']))", 0),
        ("static-dim-assumed", "n = x.ty.shape[0]\nmatch n:\n case tir.IntImm(): n.value", 0),
        ("static-dim-assumed", "n = x.ty.shape[0]\nmatch y:\n case tir.Add(): n.value", 1),
        ("unresolved-initializer", f"k = y\nif isinstance(k, relax.Var): return\n{REFUSAL}", 0),
        ("unresolved-initializer", f"k = y\nif k is None: return\n{REFUSAL}", 1),
    ],
)
def test_other_spellings(check, rule, body, count):
    assert len(check(rule, body)) == count


@pytest.mark.parametrize(
    ("later", "has_fix"),
    [
        ("inputs[1].data", False),
        ("y.data", False),
        ("n = k\nn.data", True),
        ("inputs[2]", True),
        ("cls.finish(inputs)", False),
        ("len(inputs)", True),
    ],
)
def test_resolving_must_reach_every_later_read(check, later, has_fix):
    [finding] = check("unresolved-initializer", f"k = inputs[1]\n{REFUSAL}\n{later}")
    assert bool(finding["fix"]) == has_fix


def test_scalar_cast_is_unsafe_where_numpy_may_give_no_array(check):
    template = ONNX + "\nclass Literal:\n    def numpy(self):\n        return 3\n"
    [finding] = check("numpy-scalar-cast", "k = int(y.data.numpy())", template)
    assert "of its own" in finding["fix"]["risk"]


def test_scalar_cast_is_unsafe_under_an_unknown_decorator(check):
    template = ONNX.replace("@classmethod", "@classmethod\n    @vendor.or_default")
    [finding] = check("numpy-scalar-cast", "k = int(y.data.numpy())", template)
    assert "handler" in finding["fix"]["risk"]
