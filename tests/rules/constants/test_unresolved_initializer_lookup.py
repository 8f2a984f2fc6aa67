"""The fix of unresolved-initializer heeds what `get_constant` means in the file."""

from textwrap import indent

import pytest
from reviewer_rules._repairs import LETS_MODELS_THROUGH

RULE = ("--select", "unresolved-initializer")
IMPORT = "from .tools import get_constant"
PAIR = """\
from tvm import relax

def get_constant(operand, params):
    "Looks an initializer up."
    nodes, weights = params
    if isinstance(operand, relax.Var) and operand.name_hint in weights:
        _, array = weights[operand.name_hint]
        known = relax.const(array)
        nodes[operand.name_hint] = known
        return known
    return operand
"""
TABLE = """\
from tvm import relax

def get_constant(operand, weights):
    if not isinstance(operand, relax.Var):
        return operand
    array = weights.get(operand.name)
    return operand if array is None else relax.const(array)
"""
CONVERTER = """\
from tvm import relax
{head}

class Repeat:
    @classmethod
    def _impl_v1(cls, bb, inputs, attr, params):
{before}
        times = inputs[1]
        assert isinstance(times, relax.Constant)
        return relax.op.tile(inputs[0], times.data.numpy().tolist())
{tail}
"""


def verdict(workspace, tools=PAIR, head=IMPORT, before="", tail="", template=CONVERTER):
    text = template.format(head=head, before=indent(before, " " * 8), tail=tail)
    files = {"__init__": "", "tools": tools, "exports": IMPORT, "converters": text}
    workspace.write({f"importer/{name}.py": each for name, each in files.items()})
    [finding] = workspace.findings(*RULE)
    if finding["fix"] is None:
        return "no fix"
    return finding["fix"]["risk"].removeprefix(LETS_MODELS_THROUGH) or "no doubt"


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        (PAIR, "no doubt"),
        (TABLE, "no doubt"),
        (PAIR.replace("params):", "params, strict=False):"), "no doubt"),
        ("def get_constant(operand, params):\n    return operand.data.numpy().tolist()", "no fix"),
        ("def get_constant(name, params):\n    return params[1][name]", "no fix"),
        (PAIR.replace("params):", "params, dtype):"), "no fix"),
        (PAIR.replace("params):", "*, params):"), "no fix"),
        (PAIR.replace("def ", "async def "), "no fix"),
        (PAIR.replace("return known", "yield known"), "no fix"),
        ("class get_constant: ...", "no fix"),
        (PAIR.replace("def ", "@cache\ndef "), "decorator"),
        (PAIR + "get_constant = traced(get_constant)", "replaced"),
        (PAIR + "globals()['get_constant'] = other", "replaced"),
        (f"if FAST:\n{indent(PAIR, '    ')}", "not be defined"),
        ("from vendor import get_constant", "out of reach"),
    ],
)
def test_what_the_helper_does(workspace, tools, words):
    assert words in verdict(workspace, tools)


def test_helper_with_another_meaning_is_never_called(workspace):
    verdict(workspace, "def get_constant(operand, params):\n    return operand.data.numpy()")
    before = workspace.snapshot()
    workspace.fix(*RULE, "--unsafe-fixes")
    assert workspace.snapshot() == before


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"head": "from .exports import get_constant"}, "no doubt"),
        ({"head": "from tvm.relax.frontend.onnx.onnx_frontend import get_constant"}, "reach"),
        ({"head": "", "tail": PAIR}, "no doubt"),
        ({"head": "", "tail": f"Repeat._impl_v1(*WARM_UP)\n{PAIR}"}, "not be defined"),
        ({"head": f"if TYPE_CHECKING:\n    {IMPORT}"}, "not be defined"),
        ({"head": f"try:\n    {IMPORT}\nexcept ImportError:\n    get_constant = None"}, "replaced"),
        ({"head": "from .tools import relax as get_constant"}, "out of reach"),
        ({"head": "import get_constant"}, "no fix"),
        ({"head": "get_constant = make_lookup()"}, "variable"),
        ({"head": "from . import tools\ntools.get_constant = other\n" + IMPORT}, "replaced"),
        ({"tail": "del get_constant"}, "not be defined"),
        ({"tail": "from vendor import *"}, "replaced"),
        ({"tail": "def use(f):\n    global get_constant\n    get_constant = f"}, "replaced"),
        ({"before": "get_constant = attr.get"}, "variable"),
        ({"before": f"if attr:\n    {IMPORT}"}, "not be defined"),
    ],
)
def test_how_the_helper_is_bound(workspace, parts, words):
    assert words in verdict(workspace, **parts)


def test_operand_of_an_outer_function_is_not_assigned_to(workspace):
    nested = CONVERTER.replace(
        "        assert", "        def check(params):\n            f(times)\n            assert"
    )
    assert verdict(workspace, template=nested) == "no fix"
