import pytest

from reviewer.analysis.terms import Term
from reviewer.api import Module, Project, Settings
from reviewer.converters.kinds import Kind
from reviewer.converters.reads import Whole, reads_from
from reviewer.converters.values import some
from reviewer.source import Source
from reviewer.trees import DiskTree

ONNX = "def convert(bb, inputs, attr, params):"
FX = "def convert(self, node):"
GIVEN = {"inputs": Kind.OPERANDS, "attr": Kind.ATTRIBUTES, "node": Kind.NODE}


def read_by(workspace, header, body):
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    helper = "import copy\ndef fetch(source, name):\n    return source.get(name)\n"
    source = Source(workspace.root / "frontend.py", f"{helper}{header}\n{lines}".encode())
    module = Module(source, Project(Settings(workspace.root), DiskTree()))
    parameters = (each for each in module.tree.body[-1].args.args if each.arg in GIVEN)
    return reads_from(*(Whole(GIVEN[each.arg], Term(module, each)) for each in parameters))


@pytest.mark.parametrize(
    ("header", "body", "keys"),
    [
        (ONNX, "return inputs[0], attr['a'], attr.get('b', 1), 'c' in attr", {0, "a", "b", "c"}),
        (ONNX, "x, y = inputs", {0, 1}),
        (ONNX, "x, y = inputs[1:3]", {1, 2}),
        (ONNX, "x, *rest = inputs; return rest[1]", {0, 2}),
        (ONNX, "rest = list(inputs)[2:]; return rest[0], len(inputs)", {2}),
        (ONNX, "return fetch(attr, 'a'), fetch(name='b', source=attr)", {"a", "b"}),
        (ONNX, "get = lambda name: attr.get(name); return get('a'), get('b')", {"a", "b"}),
        (ONNX, "return [attr[name] for name in ('a', 'b')]", {"a", "b"}),
        (ONNX, "attr['a'] = 1; attr = {'b': 1}; return build(**attr)", set()),
        (FX, "return node.args[1], node.kwargs.get('dim'), node.name", {1, "dim"}),
        (FX, "args = self.retrieve_args(node); return args[2]", {2}),
        (FX, "args, named = node.normalized_arguments(node); args[1], named['a']", {1, "a"}),
        (ONNX, "return {'a': 1, **attr}['b'], copy.deepcopy(inputs)[1:][1]", {"b", 2}),
        (FX, "args = node.args + (None,) * 2; return args[1], build(args[2:4])", {1, 2, 3}),
        (ONNX, "return inputs[1] or convert(bb, inputs, attr, params)", {1}),
    ],
)
def test_what_is_taken(workspace, header, body, keys):
    found = read_by(workspace, header, body)
    assert {each.key for each in found.taken} == keys
    assert not found.escapes


@pytest.mark.parametrize(
    ("header", "body", "kind"),
    [
        (ONNX, "return build(*inputs)", Kind.OPERANDS),
        (ONNX, "return inputs[-1]", Kind.OPERANDS),
        (ONNX, "inputs.pop(0)", Kind.OPERANDS),
        (ONNX, "*rest, last = inputs", Kind.OPERANDS),
        (ONNX, "return inputs[::2][1]", Kind.OPERANDS),
        (ONNX, "return ([first] + inputs)[1]", Kind.OPERANDS),
        (ONNX, "while inputs:;     inputs = inputs[1:]", Kind.OPERANDS),
        (ONNX, "return build(**attr)", Kind.ATTRIBUTES),
        (ONNX, "return attr[pick()]", Kind.ATTRIBUTES),
        (FX, "return unknown(node)", Kind.OPERANDS),
    ],
)
def test_what_escapes(workspace, header, body, kind):
    assert read_by(workspace, header, body).escapes == {kind}


@pytest.mark.parametrize(
    ("header", "body", "keys"),
    [
        (ONNX, "return copy.copy(attr)['a']", {"a"}),
        (ONNX, "for name in ('a', 'b'):;     return attr[name]", {"a", "b"}),
        (ONNX, "return (inputs[1:] + [None])[1]", {2}),
        (FX, "return map_arg(node.args, self.find)[1]", {1}),
    ],
)
def test_a_read_holds_what_it_takes(workspace, header, body, keys):
    taken = read_by(workspace, header, body).taken
    held = {value.key for each in taken for value in some(each.term, each.kind)}
    assert held == {each.key for each in taken} == keys
