from pathlib import Path
from textwrap import indent

import pytest

SELECT = ("--select", "numpy-int-shape")
BOTH = ("numpy-int-shape", "int32-index")
HEADER = """\
import numpy as np
import onnx
from tvm import relax, relay as r
from tvm.relay.frontend.common import AttrCvt, try_infer_value
"""


def converter(body):
    return f"{HEADER}\ndef convert(inputs, attr, params):\n{indent(body, '    ')}\n"


@pytest.fixture
def check(workspace):
    def check(body):
        workspace.write({"converter.py": converter(body)})
        return workspace.findings(*SELECT)

    return check


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        ("r.ones({})", "list(c.numpy())", "c.numpy().tolist()"),
        ("r.tile(x, reps=tuple({}))", "c.asnumpy().ravel()", "c.asnumpy().ravel().tolist()"),
        (
            "s = {}\nif isinstance(s, r.Expr) or attr:\n    return x\nr.ones(s)",
            "list(c.numpy())",
            "c.numpy().tolist()",
        ),
        ("sizes = {{'h': {}}}\nr.ones([sizes['h'] - 1])", "c.numpy()[0]", "c.numpy()[0].tolist()"),
        ("r.zeros({})", "list(c.numpy() + 1)", "(c.numpy() + 1).tolist()"),
        ("r.zeros([1, *{}])", "c.numpy()[1:]", "c.numpy()[1:].tolist()"),
        ("r.zeros([1, {} * 2])", "c.numpy()[0]", "c.numpy()[0].tolist()"),
        ("r.zeros(list({}))", "c.numpy()[0]", "c.numpy()[0].tolist()"),
        ("r.sum(x, {})", "c.numpy().astype(int)[0]", "c.numpy().astype(int)[0].tolist()"),
        ("h, w = {}\nr.image.resize2d(x, (h, w))", "c.numpy()", "c.numpy().tolist()"),
        ("r.nn.pad(x, [(0, 0), {}])", "c.numpy()[0]", "c.numpy()[0].tolist()"),
        ("r.nn.pad(x, tuple(map(tuple, {})))", "c.numpy()", "c.numpy().tolist()"),
        ("r.nn.pad(x, list(zip({}, after)))", "c.numpy()[:4]", "c.numpy()[:4].tolist()"),
        ("r.nn.pad(x, [*zip(before, {})])", "c.numpy()[:, 1]", "c.numpy()[:, 1].tolist()"),
        ("r.nn.conv2d(x, k, padding=[{} // 2])", "c.numpy()[0]", "c.numpy()[0].tolist()"),
        ("r.var('x', shape=[d * 2 for d in {}])", "t.ShapeAsNumpy()", "t.ShapeAsNumpy().tolist()"),
        ("r.TensorType([1, *{}])", "c.numpy()", "c.numpy().tolist()"),
        ("r.ones([*{}])", "np.array(t.ShapeAsNumpy())", "np.array(t.ShapeAsNumpy()).tolist()"),
        ("s = t.ShapeAsNumpy()\nr.broadcast_to(x, {})", "s", "s.tolist()"),
        ("r.reshape(x, newshape={})", "c.numpy() * 2", "(c.numpy() * 2).tolist()"),
        ("a = c.numpy()\nr.full(x, {})", "list(a)", "a.tolist()"),
        ("AttrCvt('tile', extras={{'reps': {}}})", "list(c.numpy())", "c.numpy().tolist()"),
        ("s, _ = try_infer_value(c, lambda a: {})\nr.ones(s)", "list(a)", "a.tolist()"),
        ("def read():\n    return {}\nr.ones(read())", "list(c.numpy())", "c.numpy().tolist()"),
        ("r.zeros({})", "tuple(t.ShapeAsNumpy())[1:]", "tuple(t.ShapeAsNumpy().tolist())[1:]"),
        ("r.strided_slice(x, [0], [{}])", "t.ShapeAsNumpy()[0]", "t.ShapeAsNumpy()[0].tolist()"),
        (
            "h, w = {}\no = {{}}\no['padding'] = [h // 2, w // 2]\no['groups'] = int(g)\n"
            "r.nn.conv2d(x, k, **o)",
            "t.ShapeAsNumpy()",
            "t.ShapeAsNumpy().tolist()",
        ),
        (
            "r.nn.max_pool2d(x, padding={})",
            "list(options.PadsAsNumpy())",
            "options.PadsAsNumpy().tolist()",
        ),
        ("r.nn.pad(x, [list(p) for p in {}])", "c.data.numpy()", "c.data.numpy().tolist()"),
        (
            "r.nn.mirror_pad(x, [tuple(p) for p in {}])",
            "self.get_tensor_value(c)",
            "self.get_tensor_value(c).tolist()",
        ),
        (
            "cuts, at = [], 0\nfor n in {}:\n    at += n\n    cuts.append(at)\nr.split(x, cuts)",
            "c.numpy()",
            "c.numpy().tolist()",
        ),
        (
            "s = {}\nif isinstance(s, int):\n    s = [s]\nr.ones(s)\nr.zeros(s)",
            "list(c.numpy())",
            "c.numpy().tolist()",
        ),
    ],
)
def test_reported_once_and_fixed(workspace, check, template, before, after):
    assert [each["fix"]["safety"] for each in check(template.format(before))] == ["unsafe"]
    assert workspace.fix(*SELECT, "--unsafe-fixes").exit_code == 0
    assert workspace.read("converter.py") == converter(template.format(after))


@pytest.mark.parametrize(
    "body",
    [
        "relax.op.broadcast_to(x, list(c.numpy()))",
        "np.ones(list(c.numpy()))",
        "r.ones(c.numpy().tolist())",
        "r.ones([int(d) for d in c.numpy()])",
        "r.ones(list(map(int, c.numpy())))",
        "r.ones(list(c.numpy().astype('int32')))",
        "r.ones(list(c.numpy().shape))",
        "r.ones([1] * c.numpy()[0])",
        "r.ones(list(np.array(c.numpy(), dtype='int32')))",
        "r.ones(list(np.array([1, 2])))",
        "r.nn.pad(x, [tuple(map(int, p)) for p in c.numpy()])",
        "r.nn.pad(x, list(zip(c.numpy().tolist(), after)))",
        "r.var('x', shape=tuple(t.ShapeAsNumpy()))",
        "np.var(x, 0, list(c.numpy()))",
        "s = c.numpy() if static else c\nif isinstance(s, r.Expr):\n    r.ones(s)",
        "s = c.numpy()\nif isinstance(s, np.ndarray):\n    s = s.tolist()\nr.ones(s)",
        "r.ones([sizes[c.numpy()[0]]])",
        "r.ones(to_int_list(t.ShapeAsNumpy()))",
        "r.ones([len(t.ShapeAsNumpy())])",
        "r.ones(list(self.get_tensor_value(c)))",
        "r.strided_slice(x, [0], [1], axes=list(options.AxesAsNumpy()))",
        "r.nn.pad(x, [list(p) for p in c.numpy().astype('int32')])",
        "r.nn.conv2d(x, k, **{'kernel_size': list(t.ShapeAsNumpy())})",
        "r.full(r.const(list(c.numpy())), [2])",
        "r.expand_dims(x, c.numpy()[0])",
        "r.sum(x, list(c.numpy()))",
        "r.reshape(x, list(c.numpy()))",
        "r.strided_slice(x, [0], list(c.numpy().astype('int64')))",
        "pair = (size, c.numpy()[0])\nr.ones([pair[0]])",
        "s = list(c.numpy())\ns = [int(d) for d in s]\nr.ones(s)",
        "s = list(c.numpy())\nfor k, d in enumerate(s):\n    s[k] = int(d)\nr.ones(s)",
        "s = list(c.numpy())\nif isinstance(s, list):\n    s = converted\nr.ones(s)",
        "s = list(c.numpy())\nif isinstance(s, list | tuple):\n    s = converted\nr.ones(s)",
        "s = list(c.numpy()) if static else c\nif isinstance(s, r.Expr):\n    r.ones(s)",
        "s, ok = try_infer_value(c)\nif ok:\n    s = s.tolist()\nr.ones(list(s))",
        "s, _ = try_infer_value(c, to_ints)\nr.ones(list(s))",
    ],
)
def test_not_reported(check, body):
    assert check(body) == []


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("s = c.numpy() if static else c\nr.ones(list(s))", "every path"),
        ("s, ok = try_infer_value(c, parameters=params)\nr.ones(list(s))", "every path"),
        ("s = list(c.numpy())\nr.ones(s)\nr.const(s)", "dtype"),
        ("n = c.numpy()[0]\nr.ones([n], n.dtype)", "dtype"),
        ("r.nn.pad(x, [list(row * 2) for row in c.numpy()])", "row"),
        ("r.nn.pad(x, [(0, 0), c.numpy()[0] * 2])", "row"),
        ("h, w = c.numpy()\nr.nn.pad(x, [h, w + 1])", "row"),
        ("p = c.numpy()[0]\nif (p > 0).any():\n    r.nn.pad(x, [p])", "NumPy"),
        ("p = c.numpy()[0]\nr.ones([p[0, 1]])", "NumPy"),
        ("r.ones(c.numpy() if static else [1])", "every path"),
    ],
)
def test_a_missing_fix_is_explained(check, body, reason):
    [finding] = check(body)
    assert reason in finding["why_no_fix"]


@pytest.mark.parametrize(("items", "count"), [("list(shape)", 1), ("[int(d) for d in shape]", 0)])
def test_reshape_depends_on_the_checkout(workspace, check, items, count):
    wrapper = f"def reshape(data, shape):\n    return make(data, {items})\n"
    workspace.write({"python/tvm/relay/op/transform.py": wrapper})
    assert len(check("r.reshape(x, list(c.numpy()))")) == count


def test_operator_wrappers_are_checked_too(workspace):
    packages = ("tvm", "tvm/relay", "tvm/relay/op")
    workspace.write({f"{each}/__init__.py": "" for each in packages})
    wrapper = """
        from . import _make
        from .dyn import _make as _dyn_make

        def tile(data, times, other):
            _dyn_make.tile(data, list(other.data.numpy()))
            return _make.tile(data, list(times.data.numpy()))
    """
    workspace.write({"tvm/relay/op/tiling.py": wrapper})
    assert [each["line"] for each in workspace.findings(*SELECT)] == [6]


@pytest.mark.parametrize("order", [BOTH, BOTH[::-1]])
@pytest.mark.parametrize(
    "body",
    [
        "a = inputs[1].data.numpy()\nreturn r.take(r.ones(list(a)), r.const(a, 'int32'))",
        "s = list(inputs[1].data.numpy())\nreturn r.take(r.ones(s), r.const(s, 'int32'))",
        "a = inputs[1].data.numpy().astype('int32')\nreturn r.take(r.ones(list(a)), r.const(a))",
    ],
)
def test_it_and_int32_index_never_undo_each_other(workspace, body, order):
    workspace.write({"converter.py": converter(body)})
    versions = [workspace.read("converter.py")]
    for name in order * 3:
        workspace.fix("--select", name, "--unsafe-fixes")
        versions.append(workspace.read("converter.py"))

    for mark in ("int64", ".tolist()"):
        is_present = [mark in each for each in versions]
        assert is_present == sorted(is_present)
        assert is_present[-1]
    assert versions[-1] == versions[-3]
    assert workspace.findings("--select", ",".join(order)) == []


def test_list_as_the_resolvers_callback(check):
    [finding] = check("s, _ = try_infer_value(c, list)\nr.ones(s)")
    assert "`.tolist()`" in finding["why_no_fix"]


@pytest.mark.parametrize(
    ("package", "call"),
    [
        ("relay/op/nn", "_make.pad(data, [list(row) for row in widths.data.numpy()])"),
        ("relax/op", "_ffi_api.sum(data, widths.data.numpy()[0])"),
    ],
)
def test_a_constant_in_a_wrapper(workspace, package, call):
    folder = Path("tvm", package)
    workspace.write({f"{each}/__init__.py": "" for each in [folder, *folder.parents[:-1]]})
    wrapper = (
        f"from . import {call.partition('.')[0]}\ndef wrap(data, widths):\n    return {call}\n"
    )
    workspace.write({f"{folder}/wrappers.py": wrapper})
    assert len(workspace.findings(*SELECT)) == 1


@pytest.mark.parametrize("package", ["tvm/relay/op", "copied/op", None])
@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("_make.zeros(shape, 'int8')", 1),
        ("_make.crop_to(data, shape)", 1),
        ("_make.rescale(data, scales)", 0),
    ],
)
def test_wrappers_of_any_operator_in_any_folder(workspace, package, call, count):
    folder = Path(package or ".")
    if package:
        workspace.write({f"{each}/__init__.py": "" for each in [folder, *folder.parents[:-1]]})
    wrapper = f"""
        from . import _make
        from ..expr import Constant

        def wrap(data, shape, scales):
            if isinstance(shape, Constant):
                shape = list(shape.data.numpy())
                scales = list(scales.data.numpy())
            return {call}
    """
    workspace.write({f"{folder}/wrappers.py": wrapper})
    assert len(workspace.findings(*SELECT)) == count


# `{}` is an array. The flag says whether TVM 0.27 treats its items otherwise than Python ints.
RELAX_CALLS = [
    ("strided_slice(x, [2], [0], list({}))", True),
    ("strided_slice(x, [2], list({}), [4])", True),
    ("strided_slice(x, list({}), [0], [1])", True),
    ("strided_slice(x, [2], [0], [4], list({}))", True),
    ("sum(x, {}[0])", True),
    ("mean(x, axis={}.astype('int32')[0])", True),
    ("squeeze(x, {}[0])", True),
    ("expand_dims(x, {}[0])", True),
    ("tile(x, {}[0])", True),
    ("nn.max_pool2d(x, {}[0])", True),
    ("nn.avg_pool2d(x, 2, padding={}[0])", True),
    ("nn.adaptive_avg_pool2d(x, {}[0])", True),
    ("nn.conv2d(x, x, padding={}[0])", True),
    ("image.resize2d(x, {}[0])", True),
    ("nn.max_pool2d(x, 2, {}[0])", True),
    ("nn.max_pool2d(x, 2, 1, {}[0])", True),
    ("nn.avg_pool2d(x, 2, 1, 0, {}[0])", True),
    ("nn.conv2d(x, x, {}[0])", True),
    ("nn.conv2d(x, x, 1, 0, {}[0])", True),
    ("strided_slice(x, [2], {}, [4])", True),
    ("strided_slice(x, {}, [0], [1])", True),
    ("reshape(x, {})", True),
    ("zeros({}, 'float32')", True),
    ("split(x, {})", True),
    ("tile(x, {})", True),
    ("arange(0, {}[0])", True),
    ("arange(0.0, {}[0], 0.5)", False),
    ("arange(0, {}[0], 1 / 2)", False),
    ("arange(0, {}[0], dtype='int64')", False),
    ("sum(x, list({}))", False),
    ("concat([x, x], {}[0])", False),
    ("split(x, {}[0])", False),
    ("reshape(x, [-1, *{}])", False),
    ("zeros(list({}), 'float32')", False),
    ("tile(x, list({}))", False),
    ("nn.pad(x, [0, 0, 0, 0, 0, 0, 0, *{}])", False),
]


@pytest.mark.parametrize("array", ["c.data.numpy()", "o.SizesAsNumpy()", "m.get_tensor_value(c)"])
@pytest.mark.parametrize(("call", "is_harmful"), RELAX_CALLS)
def test_relax(check, call, is_harmful, array):
    findings = check(f"return relax.op.{call.format(array)}")
    assert [each["fix"]["safety"] for each in findings] == (["unsafe"] if is_harmful else [])
