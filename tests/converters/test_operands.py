import ast

import pytest
from terms import marked

from reviewer.api import operand


def traced(body, parameters="self, inputs, node, op"):
    term = marked(body, f"def convert({parameters}):")
    return operand(term.module, term.node)


@pytest.mark.parametrize(
    ("body", "position"),
    [
        ("here(inputs[1])", 1),
        ("here(inputs[-1])", None),
        ("a = inputs[2]\nb = a\nhere(b)", 2),
        ("a, b = inputs\nhere(b)", 1),
        ("a, b = inputs[2:4]\nhere(b)", 3),
        ("a, *_, b = inputs\nhere(b)", None),
        ("a, b = inputs[3], inputs[0]\nhere(a)", 3),
        ("a = inputs[2] if len(inputs) > 2 else None\nhere(a)", 2),
        ("a = -1\nif op:\n a = inputs[1]\nhere(a)", 1),
        ("here(inputs[0] if op else inputs[1])", None),
        ("here(inputs.pop(1))", 1),
        ("inputs.pop(0)\nhere(inputs[0])", None),
        ("inputs.pop()\nhere(inputs[0])", 0),
        ("inputs[0] = f(inputs[0])\nhere(inputs[1])", 1),
        ("inputs[1] = here(inputs[1])", 1),
        ("inputs[1] = get_constant(inputs[1], op)\nhere(inputs[1])", 1),
        ("for a in inputs[1:]:\n here(a)", None),
        ("a, b = [get_constant(x, op) for x in inputs]\nhere(b)", 1),
        ("def inner():\n here(inputs[1])", 1),
        ("here(self.env[node.args[1]])", 1),
        ("args = self.retrieve_args(node)\nhere(args[2])", 2),
        ("here(node.args[1] if op else node.kwargs.get('dim', 0))", 1),
        ("here(node.kwargs['dim'])", None),
        ("t = self.get_input_tensors(op)\nhere(self.get_expr(t[1].tensor_idx))", 1),
        ("here(self.get_node(op.input('X')[0]))", None),
    ],
)
def test_operand(body, position):
    assert traced(body).position == position


@pytest.mark.parametrize(
    "body",
    [
        "here(inputs)",
        "here(inputs[1:])",
        "here(inputs[0][1])",
        "here(f(inputs[0]))",
        "here(op.args[0])",
        "a = 1\nhere(a)",
        "a = inputs[1]\nif op:\n a = f(a)\nhere(a)",
        "a = inputs[1]\na += 1\nhere(a)",
        "inputs[1] = f(inputs[1])\nhere(inputs[1])",
        "inputs = [f(x) for x in inputs]\nhere(inputs[1])",
        "while op:\n a = b\n b = a\nhere(a)",
    ],
)
def test_not_an_operand(body):
    assert traced(body) is None


def test_aliases_share_an_origin():
    assert ast.unparse(traced("a = inputs.pop()\nb = a\nhere(b)").origin) == "inputs.pop()"


def test_a_call_in_a_pass_is_no_fx_node():
    assert traced("here(node.args[0])", "node: relay.Call") is None
