from textwrap import indent

import pytest
from snippets import ONNX, PATH, converter

REFUSAL = "if not isinstance(k, relax.Constant):\n    raise ValueError"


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
    assert finding["fix"]["safety"] == "unsafe"
    workspace.fix("--select", "unresolved-initializer", "--unsafe-fixes")
    assert "k = get_constant(inputs[2], params)" in workspace.read(PATH)


@pytest.mark.parametrize(
    "body",
    [
        f"k = get_constant(k, params)\n{REFUSAL}",
        f"k = relax.const(attr['k'])\n{REFUSAL}",
        f"if isinstance(k, relax.Var): return\n{REFUSAL}",
        "if isinstance(k, relax.Constant):\n    return fold(k)",
        "if all(isinstance(e, relax.Constant) for e in inputs):\n    return x\nn = len(y)",
        "assert isinstance(k, relax.Constant | relax.Var)",
        "with suppress(AssertionError):\n    assert isinstance(k, relax.Constant)",
        "if isinstance(k, relax.Constant):\n    f()\nelif y:\n    g()\nelse:\n    raise ValueError",
        "if all(map(is_known, inputs)):\n    for k in inputs:\n" + indent(REFUSAL, " " * 8),
    ],
)
def test_no_demand_for_a_constant(check, body):
    assert check("unresolved-initializer", f"k = inputs[2]\n{body}") == []


def test_demand_after_a_test_for_absence(check):
    body = f"k = y\nif k is None: return\n{REFUSAL}"
    assert len(check("unresolved-initializer", body)) == 1


def test_frontend_without_a_resolver(check):
    template = ONNX.replace("import get_constant", "import get_value")
    assert check("unresolved-initializer", f"k = inputs[2]\n{REFUSAL}", template) == []


def test_initializer_stays_a_parameter_on_paths_that_allow_it(workspace):
    above = "k = inputs[2]\nif y:\n    return k\n"
    workspace.write({PATH: converter(above + REFUSAL)})
    workspace.fix("--select", "unresolved-initializer", "--unsafe-fixes")
    assert workspace.read(PATH) == converter(f"{above}k = get_constant(k, params)\n{REFUSAL}")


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


@pytest.mark.parametrize(
    ("above", "count"), [("", 1), ("inputs = [get_constant(e, params) for e in inputs]", 0)]
)
def test_demand_that_every_operand_be_a_constant(check, above, count):
    body = f"{above}\nassert all(isinstance(e, relax.Constant) for e in inputs)"
    assert [each["fix"] for each in check("unresolved-initializer", body)] == [None] * count


def test_refusal_by_a_helper(check):
    template = f"{ONNX}\ndef refuse():\n    raise ValueError\n"
    body = "k = inputs[2]\n" + REFUSAL.replace("raise ValueError", "refuse()")
    [finding] = check("unresolved-initializer", body, template)
    assert "is refused" in finding["message"]
    assert finding["fix"]["safety"] == "unsafe"
