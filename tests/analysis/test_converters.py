import ast

import pytest

from reviewer.analysis.module import Project
from reviewer.api import IR, Framework, Operator, converter_parameters, frontend, operator
from reviewer.settings import Patterns, Settings
from reviewer.trees import DiskTree

CONVERTER = "def negate(inputs, attr, params):\n    return ops.negative(inputs[0])\n"
RELAY = "from tvm.relay import op as ops\n"


@pytest.fixture
def load(workspace):
    def load(code, path="a.py", packages=(), **settings):
        workspace.write({path: code} | {f"{each}/__init__.py": "" for each in packages})
        project = Project(Settings(workspace.root, **settings), DiskTree())
        return project.module(workspace.root / path)

    return load


def last_operator(module):
    return operator(module, max(module.syntax.nodes(ast.Call), key=lambda c: c.end_col_offset))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from tvm import relay as r; r.take(a)", (IR.RELAY, "take")),
        ("import tvm; tvm.relay.op.transform.take(a)", (IR.RELAY, "take")),
        ("from tvm.relay.op import take as pick; pick(a)", (IR.RELAY, "take")),
        ("from tvm import relay; relay.nn.dense(a)", (IR.RELAY, "nn.dense")),
        ("from tvm import relay; relay.qnn.op.add(a)", (IR.RELAY, "qnn.add")),
        ("from tvm.relay import expr; expr.const(1)", (IR.RELAY, "const")),
        ("from .common import get_relay_op as g; g('take')(a)", (IR.RELAY, "take")),
        ("from tvm import relax; relax.op.nn.relu(a)", (IR.RELAX, "nn.relu")),
        ("from tvm import relax; relax.const(1)", (IR.RELAX, "const")),
        ("from tvm import relay; relay.build(a)", None),
        ("from tvm import relay; relay.Tuple(a)", None),
        ("from tvm import relay; relay.analysis.free_vars(a)", None),
        ("from tvm import relax; relax.build(a)", None),
        ("from tvm import topi; topi.take(a)", None),
        ("import numpy as relay; relay.take(a)", None),
    ],
)
def test_operator(load, code, expected):
    assert last_operator(load(code)) == (expected and Operator(*expected))


@pytest.mark.parametrize(
    ("folder", "packages"),
    [
        ("tvm/relay/frontend", ["tvm", "tvm/relay", "tvm/relay/frontend"]),
        ("frontend", ["frontend"]),
        ("vendor/frontend", ["vendor", "vendor/frontend"]),
        ("src", []),
    ],
)
def test_relative_imports_work_wherever_the_folder_is(load, folder, packages):
    module = load("from .. import op as ops\n" + CONVERTER, f"{folder}/a.py", packages)

    assert frontend(module).irs == {IR.RELAY}
    assert last_operator(module) == Operator(IR.RELAY, "negative")


def test_another_package_of_tvm_named_op_is_not_relay(load):
    packages = ["tvm", "tvm/tir", "tvm/tir/x"]
    module = load("from .. import op as ops\n" + CONVERTER, "tvm/tir/x/a.py", packages)

    assert frontend(module) is None


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ("import torch", {Framework.PYTORCH}),
        ("from tvm.relay.frontend.onnx import Base", {Framework.ONNX}),
        ("import tflite, tensorflow", {Framework.TFLITE}),
        ("def _impl_v11(cls): pass", {Framework.ONNX}),
        ("TABLE = {'aten::neg': 1}", {Framework.PYTORCH}),
        ("def from_darknet(net): pass", {Framework.DARKNET}),
        ("'''Our PaddlePaddle importer.'''", {Framework.PADDLE}),
        ("'''Like the ONNX one.'''\nimport mxnet", {Framework.MXNET}),
        ("", set()),
    ],
)
def test_framework(load, evidence, expected):
    assert frontend(load(f"{evidence}\n{RELAY}{CONVERTER}")).frameworks == expected


@pytest.mark.parametrize(
    "code",
    [
        "def convert_neg(graph, node): return ops.negative(graph[node])",
        "class NpuImporter:\n def neg(self, x): return ops.negative(x)",
        "import onnx\ndef neg(x): return ops.negative(x)",
    ],
)
def test_a_lone_file_needs_no_particular_signature(load, code):
    assert frontend(load(RELAY + code))


@pytest.mark.parametrize(
    "code",
    [
        "def network(x): return ops.negative(x)",
        "def convert_neg(attrs, inputs, types): return ops.negative(inputs[0])",
        "def convert_layout(mod): return ops.negative(mod)",
        "def convert_name(node): return node.name",
        "import torch\ndef test_neg(): ops.negative(torch.ones(1))",
        "import torch, tvm\ndef bench(x): tvm.relay.build(ops.negative(x))",
        "import pytest\n" + CONVERTER,
    ],
)
def test_other_code_is_no_converter(load, code):
    assert frontend(load(RELAY + code)) is None


def test_settings_override_both_ways(load):
    everything = Patterns(("*.py",))

    assert frontend(load(RELAY + "x = ops.negative(y)", converters=everything))
    assert frontend(load(RELAY + CONVERTER, not_converters=everything)) is None


@pytest.mark.parametrize("context", ["self", "cls, bb", "_bb", "ctx"])
def test_parameters_start_after_the_context(context):
    [function] = ast.parse(f"def f({context}, inputs, attr): ...").body
    assert [each.arg for each in converter_parameters(function)] == ["inputs", "attr"]


@pytest.mark.parametrize(
    ("code", "frameworks"),
    [
        (
            "def f(inputs, attr, params, mod):\n    return ops.abs(inputs[0])",
            {Framework.TENSORFLOW},
        ),
        ("def f(self, node):\n    return ops.abs(self.env[node.args[0]])", {Framework.PYTORCH}),
        (f"{CONVERTER}def f(self, key):\n    return self.env[key]", set()),
    ],
)
def test_a_file_without_imports_shows_its_framework_by_convention(load, code, frameworks):
    assert frontend(load(RELAY + code)).frameworks == frameworks


def test_a_part_of_tvm_outside_its_frontends_is_no_converter_on_a_hint_alone(load):
    code = RELAY + "def convert_layout(data):\n    return ops.negative(data)\n"
    assert frontend(load(code, "tvm/frontend/a.py", ["tvm", "tvm/frontend"]))
    assert not frontend(load(code, "tvm/contrib/a.py", ["tvm", "tvm/contrib"]))
