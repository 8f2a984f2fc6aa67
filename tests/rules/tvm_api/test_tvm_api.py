"""unknown-api and call-signature, against a small package that stands in for TVM."""

import itertools
import os
import sys
from textwrap import dedent, indent

import pytest

from reviewer.trees import MAX_FILE_BYTES

SELECT = ("--select", "unknown-api,call-signature")
TVM = {
    "tvm/__init__.py": "from . import relax, tirx\n",
    "tvm/tirx/__init__.py": "",
    "tvm/backend/__init__.py": "",
    "tvm/backend/cuda.py": "",
    "tvm/relax/__init__.py": "from . import op\nfrom .expr import Var, const\n",
    "tvm/relax/expr.py": """
        @tvm_ffi.register_object("relax.Var")
        class Var(Expr):
            class Hint:
                def __init__(self): ...

            def __init__(self, name, ty=None): ...

        def const(value, dtype=None): ...
        """,
    "tvm/relax/op/__init__.py": "from .basic import *\nfrom .extra import *\n",
    "tvm/relax/op/basic.py": """
        def astype(x, dtype): ...
        def clip(x, min, max): ...
        def leakyrelu(x): ...
        """,
    "tvm/relax/op/extra.py": "",
}
EXTRA = "tvm/relax/op/extra.py"


def converter(body, top="import tvm\nfrom tvm import relax"):
    body = indent(dedent(body).strip(), "    ")
    return f"{top}\n\ndef convert(inputs, attrs):\n    x = relax.const(1)\n{body}\n"


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def messages(workspace, code, changes=None):
    workspace.write({**under("python", {**TVM, **(changes or {})}), "converter.py": code})
    return [each["message"] for each in workspace.findings(*SELECT, "converter.py")]


@pytest.mark.parametrize(
    ("body", "name", "nearest"),
    [
        ("relax.op.leaky_relu(x)", "relax.op.leaky_relu", "relax.op.leakyrelu"),
        ("relax.op.const(1)", "relax.op.const", "relax.const"),
        ("relax.cast(x, 'int8')", "relax.cast", "relax.op.astype"),
        ("tvm.tir.IntImm('int64', 1)", "tvm.tir", "tvm.tirx"),
        ("relax.op.tensor.clip(x)", "relax.op.tensor", None),
        ("ops = relax.op\nops.gone(x)", "relax.op.gone", None),
        ("make = relax.op.gone\nmake(x)", "relax.op.gone", None),
        ("from tvm.relax.op import gone\ngone(x)", "relax.op.gone", None),
        ("import tvm.gone.inner", "tvm.gone", None),
        ("assert attrs.has_scale(x)\nrelax.op.gone(x)", "relax.op.gone", None),
        ("if hasattr(x, 'shape'):\n    relax.op.gone(x)", "relax.op.gone", None),
    ],
)
def test_unknown_name_is_reported_once(workspace, body, name, nearest):
    [message] = messages(workspace, converter(body))
    assert message.startswith(f"`{name}` does not exist in this checkout")
    assert message.partition(" Did you mean ")[2] == (f"`{nearest}`?" if nearest else "")


@pytest.mark.parametrize(
    "body",
    [
        "relax.op.basic.clip(x, 0, 1)",
        "relax.Var.anything",
        "relax.op._set_elsewhere(x)",
        "tvm.tirx.cuda.anything(x)",
        "y: relax.Gone = x",
        "relax.op.mine = print\nrelax.op.mine(x)",
        "setattr(relax.op, 'mine', print)\nrelax.op.mine(x)",
        "[tvm.relax.gone + tvm.relax.op.clip() for tvm in inputs]",
        "if hasattr(relax.op, 'gone'):\n    relax.op.gone(x)",
        "if not hasattr(relax, 'x'):\n    return\nreturn lambda: relax.op.gone(x)",
        "old = tvm.__version__ < '0.20'\nif old:\n    relax.op.clip(x, a_min=0)",
        "if HAS_GONE:\n    relax.op.gone(x)",
        "try:\n    relax.op.gone(x)\nexcept AttributeError:\n    relax.op.also_gone(x)",
        "try:\n    from tvm import tir\nexcept ImportError:\n    pass",
        "try:\n    relax.op.clip(x)\nexcept TypeError:\n    pass",
        "with suppress(AttributeError):\n    return relax.op.gone(x)",
        "with suppress(ImportError):\n    from tvm import tir",
        "with suppress(TypeError):\n    relax.op.clip(x)",
        "relax.op.clip(*inputs)",
        "relax.op.clip(x, **attrs)",
        "make = relax.op.clip\nif attrs:\n    make = relax.op.leakyrelu\nmake(x)",
    ],
)
def test_code_that_may_be_right_is_left_alone(workspace, body):
    assert messages(workspace, converter(body)) == []


@pytest.mark.parametrize(
    "extra",
    [
        "def thing(): ...",
        "x = 1\r\ndef thing(): ...\r\n",
        "other, thing = make()",
        "if new:\n    def thing(x): ...\nelse:\n    def thing(): ...",
        "def thing(x): ...\nthing = wrap(thing)",
        "def thing(x): ...\ndef thing(): ...",
        "def setup():\n    global thing\n    thing = print",
        "@wrap\ndef thing(x): ...",
        "@dataclass\nclass thing:\n    def __init__(self, x): ...",
        "class thing(Base): ...",
        "class thing:\n    @wrap\n    def __init__(self, x): ...",
        "from elsewhere import thing",
        "from elsewhere import *",
        "def __getattr__(name): ...",
        "tvm_ffi.init_ffi_api('relax.op', __name__)",
        "for name in names:\n    globals()[name] = print",
        "__all__ = ['other']\n__all__ += ['thing']\ndef thing(): ...",
        'quotes = \'"""\'\ndef thing(): ...\n# """',
        "thing = = 1",
    ],
)
def test_name_that_may_be_defined_is_left_alone(workspace, extra):
    assert messages(workspace, converter("relax.op.thing()"), {EXTRA: extra}) == []


@pytest.mark.parametrize(
    "extra",
    [
        '"""\ndef thing(): ...\n"""',
        "# def thing(): ...",
        "class Other:\n    def thing(self): ...\n    def __getattr__(self, name): ...",
        "__all__ = ['other']\ndef thing(): ...",
        "from . import *",
    ],
)
def test_name_that_only_seems_defined_is_reported(workspace, extra):
    [message] = messages(workspace, converter("relax.op.thing()"), {EXTRA: extra})
    assert "`relax.op.thing` does not exist" in message


@pytest.mark.parametrize(
    ("path", "count"),
    [("thing.py", 0), ("thing.abi3.so", 0), ("thing/a.py", 0), ("thing/__pycache__/a.pyc", 1)],
)
def test_submodules(workspace, path, count):
    found = messages(workspace, converter("relax.thing"), {f"tvm/relax/{path}": ""})
    assert len(found) == count


def test_later_star_import_wins(workspace):
    [message] = messages(workspace, converter("relax.op.clip(x, 0, 1)"), {EXTRA: "def clip(x): 0"})
    assert message.endswith("`(x)`.")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("relax.op.clip(x, a_min=0, a_max=1)", "takes no keyword `a_min` or `a_max`"),
        ("relax.op.clip(*inputs, low=0)", "takes no keyword `low`"),
        ("relax.op.clip(x, 0, 1, 2)", "too many positional arguments (4 for 3)"),
        ("relax.op.clip(x, 0, min=1)", "`min` both by position and by keyword"),
        ("make = relax.op.clip\nmake(x)", "the required `min` and `max`"),
        ("from tvm.relax.op.basic import clip as limit\nlimit(x, 0)", "the required `max`"),
        ("relax.Var()", "the required `name`"),
    ],
)
def test_call_that_does_not_fit(workspace, body, problem):
    [message] = messages(workspace, converter(body))
    assert problem in message


@pytest.mark.parametrize(
    "parameters", ["a, b=1", "a, /, b", "a, *, b", "a, *rest, c=(1, 2)", "a=0, /, **rest"]
)
def test_calls_are_judged_as_python_judges_them(workspace, parameters):
    definition, scope = f"def thing({parameters}) -> dict[str, int]: ...", {}
    exec(definition, scope)
    keywords = [each for size in range(3) for each in itertools.combinations("abc", size)]
    calls = [
        f"thing({', '.join(['0'] * count + [f'{each}=0' for each in names])})"
        for count in range(4)
        for names in keywords
    ]

    def fails(call):
        try:
            eval(call, scope)
        except TypeError:
            return True
        return False

    code = converter("\n".join(f"relax.op.{each}" for each in calls))
    workspace.write({**under("python", {**TVM, EXTRA: definition}), "converter.py": code})
    lines = [code.split("\n")[e["line"] - 1] for e in workspace.findings(*SELECT, "converter.py")]
    assert [each.partition("op.")[2] for each in lines] == list(filter(fails, calls))


def test_removing_an_operator_makes_its_use_a_new_finding(workspace):
    files = under("python", {**TVM, EXTRA: "def thing(): ..."})
    base = workspace.commit({**files, "converter.py": converter("relax.op.thing()\nrelax.gone")})
    code = converter("relax.op.thing()\nrelax.gone\nreturn x")
    workspace.write({f"python/{EXTRA}": "", "converter.py": code})
    [finding] = workspace.findings(*SELECT, "--since", base)
    assert "`relax.op.thing`" in finding["message"]


class TestInstalled:
    @pytest.fixture(autouse=True)
    def _install(self, workspace, monkeypatch):
        files = {**TVM, "tvm/__init__.py": "from . import relax\nraise SystemExit('imported')"}
        workspace.write(under("environment", files))
        monkeypatch.setattr(sys, "path", [str(workspace.root / "environment"), *sys.path])

    def test_it_is_read_and_not_imported(self, workspace):
        workspace.write({"converter.py": converter("relax.op.gone(x)\nrelax.op.clip(x)")})
        unknown, call = workspace.findings(*SELECT, "converter.py")
        assert "in the installed TVM" in unknown["message"]
        assert call["rule"] == "call-signature"

    @pytest.mark.parametrize(
        "sign",
        [
            "from tvm import relay",
            "tvm.tir.IntImm('int64', 1)",
            "isinstance(x, relax.Literal)",
            "relax.expr.deep_equal(x, x)",
            "y: relax.Literal = x",
            "relax.op.newer(x)",
            "relax.op.astype(x)",
        ],
    )
    def test_code_for_another_version_is_left_alone(self, workspace, sign):
        workspace.write({"converter.py": converter(f"{sign}\nrelax.op.gone(x)\nrelax.op.clip(x)")})
        assert workspace.findings(*SELECT, "converter.py") == []

    @pytest.mark.parametrize(
        "name", ["op.clpi", "op.gone", "gone", "Vra", "var", "constant", "cast"]
    )
    def test_a_slip_is_reported_wherever_it_was_copied(self, workspace, name):
        workspace.write({"converter.py": converter(f"relax.{name}(x)\n" * 9)})
        assert len(workspace.findings(*SELECT, "converter.py")) == 9

    @pytest.mark.parametrize(
        "other",
        [
            "if hasattr(relax, 'Literal'):\n    relax.Literal(x)",
            "relax.Literal = print\nrelax.Literal(x)",
            "if HAS_THEM:\n    relax.op.clip(), relax.op.astype(), relax.op.newer()",
        ],
    )
    def test_a_failure_that_the_code_allows_for_hides_no_slip(self, workspace, other):
        workspace.write({"converter.py": converter(f"relax.op.gone(x)\n{other}")})
        [finding] = workspace.findings(*SELECT, "converter.py")
        assert "`relax.op.gone`" in finding["message"]

    @pytest.mark.parametrize("how", [[], ["old.py", "new.py"], ["--since=HEAD"], ["--pre-commit"]])
    def test_each_file_is_judged_by_itself_however_it_is_checked(self, workspace, how):
        def reported():
            return [each["path"] for each in workspace.findings(*SELECT, *how)]

        workspace.commit({".gitignore": "environment\n"})
        slip = "relax.op.clpi(x)"
        workspace.write({"old.py": converter(f"relax.Literal\n{slip}"), "new.py": converter(slip)})
        workspace.git("add", ".")
        assert reported() == reported() == ["new.py"]
        workspace.write({"environment/tvm/relax/Literal.py": ""})
        assert reported() == ["new.py", "old.py"]

    def test_a_checkouts_own_tvm_is_evidence_however_ill_it_fits(self, workspace):
        body = "relax.Literal\nrelax.op.gone(x)\nrelax.op.newer(x)\nrelax.op.clip(x)"
        assert len(messages(workspace, converter(body))) == 4

    def test_a_file_over_the_size_limit_may_hold_any_name(self, workspace):
        workspace.write({"converter.py": converter("relax.op.gone(x)")})
        workspace.write({"environment/tvm/relax/op/extra.py": "#" * (MAX_FILE_BYTES + 1)})
        assert workspace.findings(*SELECT, "converter.py") == []

    @pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
    def test_a_pipe_is_not_read(self, workspace):
        workspace.write({"converter.py": converter("relax.op.gone(x)")})
        pipe = workspace.root / "environment/tvm/relax/op/extra.py"
        pipe.unlink()
        os.mkfifo(pipe)
        assert workspace.findings(*SELECT, "converter.py") == []

    def test_the_checkout_comes_first(self, workspace):
        assert messages(workspace, converter("relax.op.thing()"), {EXTRA: "def thing(): 0"}) == []

    def test_empty_package_marker_says_nothing(self, workspace):
        assert messages(workspace, converter("relax.op.gone()"), {"tvm/__init__.py": ""}) == []


def test_no_rank_is_guessed_for_a_name_that_was_split_by_rank(workspace):
    pools = {EXTRA: "def pool2d(x): ...\ndef pool3d(x): ...\n"}
    [message] = messages(workspace, converter("relax.op.pool(x)"), pools)
    assert "Did you mean" not in message


@pytest.mark.parametrize(("name", "count"), [("tvm.relax.op.gone", 1), ("tvm.gone", 0)])
def test_names_made_at_run_time_hide_no_submodule(workspace, name, count):
    files = {
        "tvm/__init__.py": "from . import relax\nfrom .api import *\n",
        "tvm/api.py": "_init_api('tvm.api')\n",
    }
    assert len(messages(workspace, converter(f"{name}(x)"), files)) == count
