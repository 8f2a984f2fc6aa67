"""Which operators an edit affects."""

from pathlib import Path

import pytest
from small_frontend import FILES

from reviewer.validation.change.diff import FrontendChange
from reviewer.validation.change.frontends import FrontendPackage
from reviewer.validation.change.operators import affected_operators
from reviewer.validation.trial import Subject

ONNX = {"Add", "Mul", "Clip", "Celu", "Relu", "If"}
SPARE_ENTRY = ('"Add": Add,', '"Add": Add, "Spare": Spare,')
NEW_VERSION = (
    "class Relu(",
    "    @classmethod\n    def _since_18(cls, inputs): ...\nclass Relu(",
)


def edited(old, new, files=FILES):
    [name] = [name for name, text in files.items() if old in text]
    assert files[name].count(old) == 1
    return files | {name: files[name].replace(old, new)}


def affected(head, base=FILES, ir="relax"):
    packages = (
        FrontendPackage(ir, Path("/fork"), {n: t.encode() for n, t in files.items()}, "helper")
        for files in (base, head)
    )
    return affected_operators(FrontendChange(*packages))


def summary(operators):
    """Each placed operator with its opsets, then `route:*` if a route has unplaced ones."""
    words = []
    for route, name, opsets, is_new, is_directly_changed, *_ in operators:
        if is_directly_changed:
            assert not opsets or opsets == tuple(range(opsets[0], opsets[-1] + 1))
            span = f"@{opsets[0]}-{opsets[-1]}" if opsets else ""
            words.append(f"{'+' * is_new}{'fx:' * (route == 'fx')}{name}{span}")
    return " ".join(
        words + sorted({f"{each.route}:*" for each in operators if not each.is_directly_changed})
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("np.add", "np.subtract", "Add"),
        ("cls.folder(*inputs)", "cls.folder(inputs)", "Add Mul"),
        ("value.wide", "value.wider", "Mul"),
        ("Mul(Widening, Binary)", "Mul(Binary)", "Mul"),
        ("inputs.six", "inputs.other", "Clip@1-10 Relu"),
        ("inputs.eleven", "inputs.other", "Celu Clip@11-12"),
        ("scale=1", "scale=2", "Clip@13-30"),
        ("floor as", "ceil as", "Clip@13-30"),
        ("    return function", "    return print", "Celu Clip@11-12"),
        ("LIMIT = 7", "LIMIT = 8", "Clip@1-10 Relu"),
        ("LIMIT = 7", "LIMIT = 7\nLIMIT += 1", "Clip@1-10 Relu"),
        (*NEW_VERSION, "Clip@18-30"),
        (*SPARE_ENTRY, "+Spare"),
        ('"Add": Add,', '"Add": Spare,', "Add"),
        ('found["Relu"] = Relu', "", "Relu"),
        ("return found", 'found.update({"Spare": Spare})\n    return found', "+Spare"),
        ("node.then", "node.otherwise", "If"),
        ("graph.inner", "graph.outer", "If"),
        ("model.opset", "1", "onnx:*"),
        ("self.safe(index)", "None", "onnx:*"),
        ("known[0]", "min(known)", "onnx:*"),
        ("known[0]", "known[len(usable) - 1]", "Clip@1-5 onnx:*"),
        ('["Add"]', '["Add", "Mul"]', "Mul onnx:*"),
        ("import onnx", "import onnx\nnp.seterr(all='raise')", "onnx:*"),
        ("import onnx", "import onnx, missing", "onnx:*"),
    ],
)
def test_onnx(old, new, expected):
    assert summary(affected(edited(old, new))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("node.only", "node.first", "fx:abs abs.default neg.default"),
        ("unary(-1)", "unary(-2)", "neg.default"),
        ("values.zeros", "values.other", "fx:nn.ZeroPad2d fx:pad"),
        ("values.ones", "values.other", "pad.default"),
        ("    def fill(self, values):\n        return values.ones", "", "pad.default"),
        ("node.quotient", "node.other", "div.Tensor"),
        ("node.item", "node.other", "getitem"),
        ("node.same", "node.other", "alias.default clone.default"),
        ("node.down", "node.up", "round.default"),
        ("import operator", "import builtins as operator", "abs.default"),
        ('"pad": self.pad,', '"pad": self.pad, nn.ZeroPad1d: self.pad,', "+fx:nn.ZeroPad1d"),
        ("node.args", "node.kwargs", "fx:nn.ZeroPad2d fx:pad pad.default torch:*"),
        ("program.nodes", "program.others", "torch:*"),
        ("self.listing()", "dict(self.listing())", "fx:* torch:*"),
    ],
)
def test_pytorch(old, new, expected):
    assert summary(affected(edited(old, new))) == expected


@pytest.mark.parametrize("old", ["module.stripped", ".compiled", "inputs.spare"])
def test_code_that_no_importer_reaches(old):
    assert affected(edited(old, old + "_too")) == []


def test_deletions():
    assert summary(affected(FILES, base=edited(*NEW_VERSION))) == "Clip@18-30"
    assert affected(FILES, base=edited(*SPARE_ENTRY)) == [Subject("onnx", "Spare")]


def test_shared_code_lists_every_operator_once():
    found = affected(edited("np.add", "np.subtract", edited("model.opset", "1")))
    assert found == sorted(
        Subject("onnx", name, is_directly_changed=name == "Add") for name in ONNX
    )


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ("np.add", "onnx:*"),
        ("node.item", "fx:* torch:*"),  # Their package imports both.
        ("LIMIT = 7", "fx:* onnx:* tflite:* torch:*"),
        ("op.lite", "tflite:*"),
    ],
)
def test_head_that_does_not_parse(old, expected):
    assert summary(affected(edited(old, old + " ("))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("are operands", "are inputs", "Celu Clip@11-12"),
        ("class Add(Binary):", 'class Add(Binary):\n    """Sums."""', "Add"),
        ('"Mul": Mul,', '# Products\n        "Mul": Mul,', "Mul"),
        ("node.quotient", "node.quotient\n        # Exact.", "div.Tensor"),
        ("import numpy", "# A heading\n\nimport numpy", "onnx:*"),
        ("op.lite", "op.lite  # Plain.", "PAD PADV2"),
    ],
)
def test_only_comments_changed(old, new, expected):
    assert summary(affected(edited(old, new))) == expected


def test_comments_do_not_count_beside_code():
    head = edited("are operands", "are inputs", edited("np.add", "np.subtract"))
    assert summary(affected(head)) == "Add"


def test_data_file():
    base = edited("LIMIT = 7", "LIMIT = read('limits.json')")
    assert summary(affected(base | {"limits.json": "8"}, base)) == "onnx:*"
    assert affected(base | {"notes.txt": "8"}, base) == []


def test_converters_that_a_decorator_registers():
    registrar = (
        "EXTRA = {}\n"
        "def converts(name):\n"
        "    def register(owner):\n"
        "        EXTRA[name] = owner\n"
        "        return owner\n"
        "    return register\n"
        "def checked("
    )
    base = edited("return found", "return found | EXTRA", edited("def checked(", registrar))
    head = edited("class Spare(", '@converts("Gelu")\nclass Spare(', base)
    assert summary(affected(head, base)) == "+Gelu"
    assert summary(affected(edited("inputs.spare", "inputs.other", head), head)) == "Gelu"


def test_converters_in_another_file():
    files = edited("from .. import common", "from .. import common\nfrom .extra import *")
    files = edited('"Add": Add,', '"Add": Add, "Erf": Erf,', files)
    extra = "from tvm.relax.frontend.common import clamp\nclass Erf:\n    run = clamp\n"
    base = files | {"onnx/extra.py": extra}
    assert summary(affected(edited("min(value", "max(value", base), base)) == "Clip@1-10 Erf Relu"


def test_tflite():
    assert affected(edited("op.lite", "op.other")) == [
        Subject("tflite", e) for e in ("PAD", "PADV2")
    ]


def test_relay():
    torchscript = """
class Converter:
    def __init__(self):
        self.convert_map = {"aten::add": self.add, "aten::relu": self.relu}

    def add(self, inputs):
        return inputs.total

    def relu(self, inputs):
        return inputs.positive

def from_pytorch(graph):
    return Converter().convert_map[graph.kind](graph)
"""
    other = FILES["onnx/reader.py"].replace("import onnx", "import oneflow").lower()
    files = {**FILES, "pytorch.py": torchscript, "oneflow.py": other.replace("_since_", "_impl_v")}
    files = {name: text for name, text in files.items() if not name.startswith("torch/")}
    assert affected(edited("inputs.total", "inputs", files), files, "relay") == [
        Subject("torch", "aten::add")
    ]
    head = edited("Mul(Widening, Binary)", "Mul(Binary)", files)
    assert summary(affected(head, files, "relay")) == "Mul"
    assert affected(edited("mul(widening, binary)", "mul(binary)", files), files, "relay") == []
