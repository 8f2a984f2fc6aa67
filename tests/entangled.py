"""A project whose files' findings depend on one another in many ways, and random edits of it."""

import ast
from textwrap import dedent

_FRONTEND = "python/tvm/relax/frontend"
FILES = {
    name: dedent(text).lstrip("\n")
    for name, text in {
        "pytest.ini": "[pytest]\naddopts = -s -p support.loaded\n",
        "tests/web/requirements.txt": "pytest-unheard-of\n",
        "python/tvm/__init__.py": "from . import relax\n",
        "python/tvm/relax/__init__.py": "from . import op\nfrom .op import nn as layers\n",
        "python/tvm/relax/op/__init__.py": "from . import nn\nfrom .unary import *\n",
        "python/tvm/relax/op/nn.py": "def relu(x): ...\ndef pad(x, width): ...\n",
        "python/tvm/relax/op/unary.py": "def clip(x, min, max): ...\ndef sign(x): ...\n",
        "python/tvm/relax/op/lazy.py": "def __getattr__(name): ...\n",
        f"{_FRONTEND}/__init__.py": "",
        f"{_FRONTEND}/plain.py": """
            from tvm import relax
            from tvm.relax.op import lazy

            def convert_relu6(inputs, attrs):
                return relax.op.clip(lazy.made_later(inputs[0]), min=0, max=6)
            """,
        f"{_FRONTEND}/aliased.py": """
            from tvm import relax

            def convert_pad(inputs, attrs):
                return relax.layers.pad(relax.op.sign(inputs[0]), width=1)
            """,
        "vendor/classes.py": """
            from tvm import relax
            from vendor.bases import Base

            class Relu(Base):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.nn.relu(inputs[0])

            class Sign(Base):
                @classmethod
                def _impl_v9(cls, bb, inputs, attr, params):
                    return relax.op.sign(inputs[0])

            class LeakyRelu(Base):
                @classmethod
                def _impl_v6(cls, bb, inputs, attr, params):
                    return relax.op.clip(inputs[0], cls.slope(attr), 1)

            CONVERT_MAP = {"Relu": Relu, "LeakyRelu": LeakyRelu}
            """,
        "vendor/bases.py": """
            from vendor.attributes import read_slope

            class Base:
                @classmethod
                def slope(cls, attr):
                    return read_slope(attr)
            """,
        "vendor/attributes.py": """
            def read_slope(attr):
                return attr.get("alpha", 0.01)
            """,
        "vendor/more_classes.py": """
            from .classes import CONVERT_MAP, Sign

            CONVERT_MAP["Sign"] = Sign
            """,
        "vendor/shared.py": """
            from torch import fx
            from tvm import relax

            def convert_convolution(node: fx.Node, importer):
                data, weight = importer.env[node.args[0]], importer.env[node.args[1]]
                dilation = node.args[5] if len(node.args) > 5 else 1
                return relax.op.nn.conv2d(data, weight, dilation=dilation)
            """,
        "vendor/exported.py": """
            from .shared import convert_convolution

            CONVERT_MAP = {"conv2d.default": convert_convolution}
            """,
        "npu/patterns.py": """
            import tvm

            @tvm.ir.register_op_attr("nn.border", "target.npu")
            def is_supported(call):
                return call.attrs.width < 8
            """,
        "src/relay/op/border.cc": """
            struct BorderAttrs : public tvm::AttrsNode<BorderAttrs> {
              TVM_DECLARE_ATTRS(BorderAttrs, "relay.attrs.BorderAttrs") { TVM_ATTR_FIELD(width); }
            };

            RELAY_REGISTER_OP("nn.border").set_attrs_type<BorderAttrs>();
            """,
        "support/__init__.py": "",
        "support/loaded.py": "import pytest\n\n@pytest.fixture\ndef device(): ...\n",
        "support/plugin.py": "from .seeds import *\n",
        "support/seeds.py": "import pytest\n\n@pytest.fixture\ndef seed(): ...\n",
        "support/cases.py": """
            import pytest

            class WithShape:
                @pytest.fixture
                def shape(self): ...
            """,
        "support/marks.py": """
            import pytest

            each_dtype = pytest.mark.parametrize("dtype", ["int8"])
            """,
        "tests/conftest.py": """
            import pytest

            pytest_plugins = ["support.plugin"]

            @pytest.fixture
            def model(): ...
            """,
        "tests/unit/test_fixtures.py": """
            import tvm

            def test_model(model):
                assert model

            def test_seed(seed):
                assert seed

            def test_device(device):
                print(device)
                assert device
            """,
        "tests/web/test_plugins.py": "def test_browser(browser):\n    assert browser\n",
        "tests/unit/test_inherited.py": """
            import tvm
            from support import cases, marks

            class TestPad(cases.WithShape):
                def test_shape(self, shape):
                    assert shape

            @marks.each_dtype
            def test_dtype(dtype):
                assert dtype
            """,
        "tests/unit/pad_tests.py": "def test_padding():\n    assert len([0]) == 1\n",
        "tests/other/test_reuse.py": "from tests.unit.pad_tests import test_padding\n",
        "tests/odd/shapes.py": "def test_rank():\n    assert len([0]) == 1\n",
    }.items()
}

# Each changes one file, and breaks another: (file, old text, new text, broken file, rule). A file
# is removed if the old text is None, and added if it is not in FILES.
BREAKAGES = [
    ("tests/conftest.py", "model", "net", "test_fixtures.py", "test-arguments"),
    ("tests/conftest.py", None, None, "test_fixtures.py", "test-arguments"),
    ("support/seeds.py", "seed", "key", "test_fixtures.py", "test-arguments"),
    ("support/loaded.py", "device", "target", "test_fixtures.py", "test-arguments"),
    ("pytest.ini", " -p support.loaded", "", "test_fixtures.py", "test-arguments"),
    ("tests/web/requirements.txt", "unheard-of", "xdist", "test_plugins.py", "test-arguments"),
    ("support/cases.py", "shape", "dims", "test_inherited.py", "test-arguments"),
    ("support/marks.py", '"dtype"', '"kind"', "test_inherited.py", "test-arguments"),
    ("tests/other/test_reuse.py", "from", "# from", "pad_tests.py", "uncollected-test"),
    ("tests/odd/test_new.py", "", "x = 1\n", "shapes.py", "uncollected-test"),
    ("python/tvm/relax/op/unary.py", "min", "low", "plain.py", "call-signature"),
    ("python/tvm/relax/op/unary.py", "sign", "signum", "aliased.py", "unknown-api"),
    ("python/tvm/relax/op/nn.py", "width", "sizes", "aliased.py", "call-signature"),
    ("python/tvm/relax/op/lazy.py", "__getattr__", "find", "plain.py", "unknown-api"),
    ("python/tvm/relax/op/lazy.py", None, None, "plain.py", "unknown-api"),
    ("python/tvm/relax/__init__.py", "layers", "nn", "aliased.py", "unknown-api"),
    (
        "vendor/attributes.py",
        'attr.get("alpha", 0.01)',
        "1",
        "classes.py",
        "onnx-attribute-ignored",
    ),
    ("vendor/more_classes.py", None, None, "classes.py", "onnx-unregistered-converter"),
    (
        "vendor/exported.py",
        "conv2d.default",
        "conv_transpose2d.input",
        "shared.py",
        "torch-argument-position",
    ),
    ("src/relay/op/border.cc", "width", "size", "patterns.py", "stale-attr"),
]


def broken(files, name, old, new):
    """The change that one of BREAKAGES makes. None removes a file."""
    return {name: None if old is None else files.get(name, "").replace(old, new)}


def random_change(files, random):
    """A change of `files`, which are FILES after other such changes."""
    name = random.choice(sorted(files))
    text, altered = files[name], sorted(e for e in FILES if files.get(e) != FILES[e])
    folder = name.rpartition("/")[0] or "tests"
    match random.randrange(12):
        case 0 | 1 | 2 | 3 if altered:
            return {each: FILES[each] for each in random.sample(altered, (len(altered) + 1) // 2)}
        case 4:
            return {name: None}
        case 5:
            return {name: text + random.choice(["def (", "# A remark.\n", "print(__name__)\n"])}
        case 6:
            return {f"{folder}/{random.choice(['__init__', 'conftest', 'relax', 'tvm'])}.py": ""}
        case 7:
            return {name: None, f"{folder}/moved_{random.randrange(3)}.py": text}
        case 8:
            return {name: _without_a_statement(text, random)}
    return broken(files, *random.choice(BREAKAGES)[:3])


def apply(change, files, workspace):
    for name, text in change.items():
        if text is None:
            files.pop(name, None)
            (workspace.root / name).unlink(missing_ok=True)
        else:
            files[name] = text
            workspace.write({name: text.encode()})


def _without_a_statement(text, random):
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return ""
    if tree.body:
        tree.body.remove(random.choice(tree.body))
    return ast.unparse(tree) + "\n"
