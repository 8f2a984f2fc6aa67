import random
from textwrap import indent

import pytest

from .test_resolver_equivalence import HELPERS, INFER
from .test_resolver_equivalence import converter as generated_converter

SELECT = ("--select", "resolver-misuse")
USUAL = """
def try_infer_value(val, on_success=None, on_failure=None, parameters=None):
    try:
        array = infer_value(val, parameters or {}).numpy()
        return (on_success(array) if on_success else array), True
    except Exception:
        return (on_failure() if on_failure else val), False
"""


def converter(body):
    header = "from tvm import relay\nfrom common import infer_value, try_infer_value as attempt\n"
    return f"{header}\ndef convert(g, x, params):\n{indent(body, '    ')}\n"


@pytest.fixture
def check(workspace):
    def check(body, helper=USUAL):
        workspace.write({"common.py": INFER + helper, "converter.py": converter(body)})
        return workspace.findings(*SELECT)

    return check


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x, params", "x, parameters=params"),
        ("g.node(1), g.get_params()", "g.node(1), parameters=g.get_params()"),
        ("x, int, g._params", "x, int, parameters=g._params"),
        ("x, {'w': 1}, on_failure=list", "x, parameters={'w': 1}, on_failure=list"),
        ("x, on_success=params", "x, parameters=params"),
        ("infer_value(x, g.table), g.table", "infer_value(x, g.table), parameters=g.table"),
    ],
)
def test_parameters_get_their_keyword(workspace, check, before, after):
    assert [each["fix"]["safety"] for each in check(f"attempt({before})")] == ["unsafe"]
    assert workspace.fix(*SELECT, "--unsafe-fixes").exit_code == 0
    assert workspace.read("converter.py") == converter(f"attempt({after})")


@pytest.mark.parametrize(
    "setup",
    [
        "table = g.get_params()",
        "table = params",
        "table: dict = g._params",
        "mod, table = g.mod, g.get_params()",
        "def fetch():\n    return g.get_params()\ntable = fetch()",
        "table = g.table\ninfer_value(x, g.table)",
    ],
)
def test_parameters_are_followed_through_variables(check, setup):
    [finding] = check(f"{setup}\nattempt(x, table)")
    assert "parameters are passed" in finding["message"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("attempt(x, params, g.mod)", "parameters are passed"),
        ("attempt(x, (params))", "parameters are passed"),
        ("attempt(x, lambda: 1)", "one argument"),
        ("def both(a, b): ...\nattempt(x, both)", "one argument"),
        ("attempt(x, int, lambda error: 0)", "no arguments"),
        ("attempt(x, int, 0)", "no arguments"),
        ("attempt(x, int, x)", "no arguments"),
        ("same = x\nattempt(x, int, same)", "no arguments"),
        ("attempt(x, on_failure=relay.abs(x))", "no arguments"),
        ("attempt(x, None, None, lambda a: a)", "is a dict"),
        ("attempt(x, params=params)", "no keyword `params`"),
        ("attempt(x, int, on_success=int)", "both by position and by keyword"),
        ("attempt(x, int, list, params, g.mod)", "(5 for 4)"),
        ("attempt(parameters=params)", "the required `val`"),
        ("attempt(x).tolist()", "single value"),
        ("if attempt(x):\n    return 1", "single value"),
        ("a, b, c = attempt(x)", "single value"),
        ("n = attempt(x)\nreturn int(n)", "`n` is used"),
        ("n = attempt(x)\nreturn n - 1", "`n` is used"),
        ("n = attempt(x)\nreturn isinstance(n, list)", "`n` is used"),
        ("n, m = attempt(x), 1\nreturn n - m", "single value"),
        ("def half(n):\n    return n // 2\nreturn half(attempt(x))", "single value"),
        ("if g:\n    x = attempt(x)\nreturn relay.ones([1, x])", "`x` is used"),
    ],
)
def test_reported_without_a_fix(check, body, words):
    [finding] = check(body)
    assert words in finding["message"]
    assert finding["fix"] is None


@pytest.mark.parametrize(
    "body",
    [
        "attempt(x, None, None, params)",
        "attempt(x, {})",
        "attempt(x, g.callback, g.make_fallback())",
        "attempt(x, lambda a, scale=2: a, lambda *_: 0)",
        "def get_params(a): ...\nattempt(x, get_params)",
        "attempt(x, params['callback'])",
        "def other(then):\n    infer_value(x, then)\ndef more(then):\n    attempt(x, then)",
        "pairs = [attempt(each) for each in x]\nif pairs:\n    g.keep(pairs)",
        "attempt(*x, params)",
        "attempt(**x)",
        "g.try_infer_value(x, params)",
        "return attempt(x)",
        "return relay.ones(attempt(x)[0])",
        "pair = attempt(x)\nreturn pair[0] if pair else None",
        "pair = None\nif g:\n    pair = attempt(x)\nif pair:\n    g.keep(pair)",
        "value, *rest = attempt(x)",
    ],
)
def test_not_reported(check, body):
    assert check(body) == []


def test_the_helper_is_read_from_its_definition(workspace, check):
    reordered = HELPERS["renamed and reordered"]
    assert check("attempt(x, params, then=int)", reordered) == []
    assert "the required `known`" in check("attempt(x)", reordered)[0]["message"]
    [finding] = check("attempt(x, params)", HELPERS["without parameters"])
    assert "takes no parameters" in finding["why_no_fix"]
    assert check("int(attempt(x, params))", "def try_infer_value(a, b):\n    return a\n") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "array = infer_value(val, parameters or {})",
            "held = infer_value(val, parameters or {})\n        array = held",
        ),
        (
            "array = infer_value(val, parameters or {})",
            "run = lambda v, p: infer_value(v, p)\n        array = run(val, parameters)",
        ),
        (
            "return (on_failure() if on_failure else val), False",
            "pair = (on_failure() if on_failure else val), False\n        return pair",
        ),
    ],
)
def test_the_helper_is_understood_however_it_is_spelled(check, old, new):
    assert len(check("attempt(x, params)", USUAL.replace(old, new))) == 1


@pytest.mark.parametrize("helper", HELPERS)
def test_what_infer_value_try_writes_is_never_reported(workspace, helper):
    chance = random.Random(helper)
    functions = [generated_converter(chance, number) for number in range(80)]
    code = "\n\n\n".join(["from common import infer_value as infer", *functions]) + "\n"
    workspace.write({"common.py": INFER + HELPERS[helper], "converter.py": code})

    workspace.fix("--select", "infer-value-try", "--unsafe-fixes")

    fixed = workspace.read("converter.py")
    assert fixed.count("try_infer_value(") > 30
    assert workspace.findings(*SELECT) == []
    # The silence counts only if the rule understands this helper.
    workspace.write({"converter.py": fixed + "int(try_infer_value(1, None))\n"})
    assert len(workspace.findings(*SELECT)) == 1


@pytest.mark.parametrize(("arguments", "count"), [("x, mod=g.mod", 0), ("x, params", 1)])
def test_an_assumed_signature_refuses_no_keyword(workspace, arguments, count):
    code = converter(f"attempt({arguments})").replace("common", "tvm.relay.frontend.common")
    workspace.write({"converter.py": code})
    assert len(workspace.findings(*SELECT)) == count


def test_parameters_are_found_under_any_name_with_an_assumed_signature(workspace):
    function = "def convert_{0}(g, size):\n    {0} = g.get_params()\n    attempt(size, {0})\n"
    named = "".join(map(function.format, ["params", "weights", "known"]))
    code = converter("attempt(x, g.get_params())").replace("common", "tvm.relay.frontend.common")
    workspace.write({"converter.py": code + named})
    findings = workspace.findings(*SELECT)
    assert ["parameters are passed" in each["message"] for each in findings] == [True] * 4
