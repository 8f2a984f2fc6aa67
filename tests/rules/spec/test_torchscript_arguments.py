"""Relay's PyTorch converters get every argument of the ATen operator in `inputs`."""

import re
from textwrap import indent

import pytest

IGNORED = ("--select", "torch-argument-ignored")
POSITION = ("--select", "torch-argument-position")


def frontend(name, body, entry="self.convert"):
    return (
        "from tvm import relay\nclass Converter:\n"
        f"    def convert(self, inputs, input_types):\n{indent(body, ' ' * 8)}\n"
        f"    def create_convert_map(self):\n        self.table = {{'aten::{name}': {entry}}}\n"
    )


def ignored(workspace):
    found = workspace.findings(*IGNORED)
    return sorted(re.match(r"`(\w+)`", each["message"])[1] for each in found)


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("softplus", "return f(inputs[0], float(inputs[1]))", ["threshold"]),
        ("softplus", "return f(inputs[0], inputs[1], inputs[2])", []),
        ("threshold", "return relay.nn.relu(inputs[0])", ["threshold", "value"]),
        (
            "instance_norm",
            "x, scale, shift = inputs[:3]\nreturn f(x, scale, shift, inputs[7])",
            ["running_mean", "running_var", "use_input_stats"],
        ),
        ("gelu", "return inputs[0]", ["approximate"]),
        ("gelu", "assert len(inputs) == 1\nreturn inputs[0]", []),
        ("gelu", "assert len(inputs) == 2\nreturn inputs[0]", ["approximate"]),
        ("gelu", "[x] = inputs", []),
        ("gelu", "return inputs[0], elsewhere(inputs)", []),
        ("gelu", "return inputs[0], inputs[-1]", []),
        ("gelu", "raise NotImplementedError", []),
        ("sum", "return inputs[0], inputs[1], inputs[2]", ["dtype"]),
        ("div", "return inputs[0] / inputs[1]", []),
        ("max", "return inputs[0]", []),
        ("argsort", "return inputs[0], inputs[1], inputs[2]", []),
        ("softplus", "return inputs[0], inputs[5]", []),
        ("type_as", "return relay.cast(inputs[0], input_types[1])", []),
        ("type_as", "return relay.cast(inputs[0], input_types[0])", ["other"]),
        ("_convolution", "return inputs[:9]", []),
        ("elu", "return inputs[0], inputs[1]", []),
        ("dropout", "return inputs[0]", []),
        ("unheard_of", "return inputs[0]", []),
    ],
)
def test_ignored_inputs(workspace, name, body, expected):
    workspace.write({"pytorch.py": frontend(name, body)})
    assert ignored(workspace) == expected


def test_finding_is_on_the_converter_and_names_the_input(workspace):
    workspace.write({"pytorch.py": frontend("softplus", "return inputs[0] * inputs[1]")})
    [finding] = workspace.findings(*IGNORED)
    assert finding["line"] == 3
    assert "`threshold` of `aten::softplus`" in finding["message"]
    assert "Read input 2" in finding["message"]


def test_product_of_a_factory_may_name_its_parameters_freely(workspace):
    body = "def product(given, _):\n    return given[0], given[1]\nreturn product"
    workspace.write({"pytorch.py": frontend("softplus", body, "self.convert(1, 2)")})
    assert ignored(workspace) == ["threshold"]


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("instance_norm", "epsilon = float(inputs[6])", "is `momentum`"),
        ("instance_norm", "epsilon = float(inputs[7])", None),
        ("addmm", "alpha, beta = inputs[3:5]", "is `beta`"),
        ("addmm", "beta, alpha = inputs[3:5]", None),
        ("threshold", "return relay.const(value=inputs[1])", None),
    ],
)
def test_position(workspace, name, body, expected):
    workspace.write({"pytorch.py": frontend(name, body)})
    messages = [each["message"] for each in workspace.findings(*POSITION)]
    assert expected in messages[0] if expected else messages == []
