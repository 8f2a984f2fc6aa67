"""The fix is safe only in a converter or a test, where nothing in the file can tell the change."""

from pathlib import Path
from textwrap import indent

import pytest

from reviewer.analysis.module import Project

LIBRARY, TEST = "library.py", "test_library.py"
HEAD = "import contextlib, functools, os, sys, tvm\n"


def function(body, head="def run(x):"):
    return f"{head}\n{indent(body, '    ')}\n"


def converter(body="print(x)", head="def convert(x):"):
    return function(f"{body}\nreturn tvm.relay.abs(x)", head)


def a_test(body="print(x)", head="def test_a():"):
    return function(f"x = tvm.IRModule()\n{body}\nassert x", head)


def risk_of(workspace, code, path=LIBRARY):
    """Why the fix of the one print in `code` is unsafe. It is empty for a safe fix."""
    workspace.write({path: HEAD + ("import pytest\n" if path == TEST else "") + code})
    [finding] = workspace.findings("--select", "debug-print", path)
    risk = finding["fix"].get("risk") or ""
    assert finding["fix"]["safety"] == ("unsafe" if risk else "safe")
    return risk


SIGNATURE = "def _impl_v1(cls, bb, inputs, attr):"
ONNX_METHOD = function("print(inputs)\nreturn tvm.relax.op.abs(inputs[0])", SIGNATURE)
ONNX = function(f"@classmethod\n{ONNX_METHOD}", "class Abs(Base):")
PARAMETRIZED = "@pytest.mark.parametrize('n', [1])\ndef test_a(n):"


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (LIBRARY, converter()),
        (LIBRARY, converter("breakpoint()")),
        (LIBRARY, ONNX),
        (TEST, a_test()),
        (TEST, a_test(head=PARAMETRIZED)),
        (TEST, a_test(head="@tvm.testing.uses_gpu\ndef test_a(target, dev):")),
        (TEST, a_test("with tvm.transform.PassContext():\n    print(x.shape)")),
        (TEST, function(a_test(head="def test_a(self):"), "class TestA:")),
        (TEST, a_test() + "if __name__ == '__main__':\n    test_a()\n"),
    ],
)
def test_safe_in_a_converter_or_a_test(workspace, path, code):
    assert risk_of(workspace, code, path) == ""


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (LIBRARY, function("print(x)\nreturn x")),
        (LIBRARY, function("breakpoint()\nreturn x")),
        (LIBRARY, function("print(x)\nreturn x", "def convert(x):")),
        (LIBRARY, converter(head="def dense_block(x):")),
        (LIBRARY, function("print(x)\nreturn x", "def from_model(x):") + converter("pass")),
        (LIBRARY, a_test()),
        (TEST, a_test(head="def verify():")),
        (TEST, a_test(head="@pytest.fixture\ndef test_data():")),
        (TEST, a_test("def check():\n    print(x)")),
        (TEST, "print(sys)\n"),
    ],
)
def test_unsafe_where_other_files_may_call(workspace, path, code):
    assert "not in a converter or a test" in risk_of(workspace, code, path)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (a_test(head="def test_a(shown):"), "A fixture"),
        (a_test(head="@pytest.mark.usefixtures('shown')\ndef test_a():"), "A fixture"),
        (a_test(head=PARAMETRIZED.replace("[1]", "[1], indirect=True")), "A fixture"),
        (a_test() + "pytestmark = pytest.mark.usefixtures('shown')\n", "A fixture"),
        (a_test() + "@pytest.fixture(autouse=True)\ndef always(shown): ...\n", "A fixture"),
        (a_test() + "def setup_module():\n    start()\n", "A fixture"),
        (function(a_test(head="def test_a(self):"), "class TestA(Base):"), "A base class"),
        (a_test() + "def test_b():\n    test_a()\n", "Other code calls"),
        ("from tools import quietly\n" + a_test("with quietly():\n    print(x)"), "captures"),
        ("from tools import golden\n" + a_test(head="@golden\ndef test_a():"), "captures"),
        (a_test("print(x.shape)", "@pytest.mark.xfail\ndef test_a():"), "A handler"),
        (a_test("print(x.shape)") + "pytestmark = pytest.mark.xfail\n", "A handler"),
        (
            a_test("print(x.shape)") + "if __name__ == '__main__':\n"
            "    with contextlib.suppress(Exception):\n        test_a()\n",
            "A handler",
        ),
    ],
)
def test_what_may_observe_a_test(workspace, code, reason):
    assert reason in risk_of(workspace, code, TEST)


def test_print_that_a_caller_redirects_is_left_alone(workspace):
    code = converter() + function("with contextlib.redirect_stdout(x):\n    convert(1)")
    assert risk_of(workspace, code) == "The code on line 6 may capture or replace it."
    before = workspace.snapshot()
    workspace.fix()
    assert workspace.snapshot() == before


CAPTURES = [
    function("sys.stdout = x"),
    function("sys.stdout.write = x"),
    function("os.dup2(x, 1)"),
    function("x.setattr(sys, 'stdout', x)"),
    function("sys.breakpointhook = x"),
    "from mock import patch as p\n" + function("with p('sys.stdout'):\n    convert(1)"),
    "from contextlib import redirect_stdout as to\n" + function("with to(x):\n    convert(1)"),
    "import builtins\nbuiltins.print = list\n",
    "from sink import *\n",
    function("'''\n>>> convert(1)\n1\n'''"),
    function("x.run([sys.executable, '-c', 'import library; library.convert(1)'])"),
    function("with x:\n    convert(x)"),
    function("with contextlib.ExitStack() as s:\n    s.enter_context(x)\n    convert(x)"),
    function("return x.submit(convert, 1).exception()"),
    "import tools\n" + function("return tools.text_of(convert, x)"),
    "import tools\n" + function("return tools.text_of(lambda: convert(x))"),
    "import tools\n" + function("convert(x)", "@tools.quiet\ndef run(x):"),
]


@pytest.mark.parametrize("code", CAPTURES)
def test_captured_output(workspace, code):
    assert risk_of(workspace, converter() + code)


def test_print_that_is_compiled_into_a_model(workspace):
    assert "decorator" in risk_of(workspace, "import torch\n@torch.jit.script\n" + converter())


def test_own_context_manager_inside_tvm_is_not_a_known_one(workspace):
    workspace.write({"tvm/__init__.py": ""})
    code = converter() + "class Scope: ...\n" + function("with Scope():\n    convert(x)")
    assert "captures" in risk_of(workspace, code, "tvm/library.py")


CATCHERS = [
    function("try:\n    convert(x)\nexcept AttributeError:\n    pass"),
    function("try:\n    convert(x)\nexcept AttributeError as e:\n    raise ValueError from e"),
    function("try:\n    convert(x)\n    x = 0\nfinally:\n    if x:\n        x.undo()"),
    function("try:\n    x.table[x.op](x)\nexcept Exception:\n    pass"),
    function("with x.assertRaises(AttributeError):\n    convert(x)"),
    function("with contextlib.suppress(AttributeError):\n    convert(x)"),
    function("@property\ndef length(self):\n    return convert(self)", "class Node:"),
    function("each = (convert(n) for n in x)\ntry:\n    list(each)\nexcept Exception:\n    pass"),
]


@pytest.mark.parametrize("code", CATCHERS)
def test_caught_error(workspace, code):
    assert "waiting for" in risk_of(workspace, converter("print(x.shape)") + code)
    assert risk_of(workspace, converter("print(x)") + code) == ""


def test_debugger_whose_absence_a_caller_allows_for(workspace):
    code = converter("import ipdb; ipdb.set_trace()")
    assert risk_of(workspace, code) == ""
    caller = function("try:\n    convert(x)\nexcept ImportError:\n    pass")
    assert "waiting for" in risk_of(workspace, code + caller)


@pytest.mark.parametrize(
    "body",
    [
        "print(x[x.op])",
        "print(x['axis'])",
        "print(x[3])",
        "print(1 / x)",
        "print(1 in x)",
        "print('{a}'.format(**x))",
        "print(unknown)",
        "print(x.fresh_name)",
        "print(hasattr(x, 'fresh_name'))",
        "breakpoint(x['a'])",
    ],
)
def test_arguments_that_fail_or_act_on_ordinary_values(workspace, body):
    assert risk_of(workspace, converter(body))


@pytest.mark.parametrize(
    ("shown", "member"),
    [
        ("x.shape", "@property\ndef shape(self):\n    self.count += 1"),
        ("x.shape", "@functools.cached_property\ndef shape(self):\n    return 1"),
        ("x.shape", "def __getattr__(self, name):\n    return self.made.setdefault(name, 1)"),
        ("x", "def __repr__(self):\n    return self.load()"),
        ("x", "def __str__(self):\n    raise ValueError"),
        ("len(x)", "def __len__(self):\n    return next(self.sizes)"),
        ("x[0]", "def __missing__(self, key):\n    pass"),
    ],
)
def test_value_that_changes_when_it_is_shown(workspace, shown, member):
    code = converter(f"print({shown})")
    assert risk_of(workspace, code) == ""
    assert risk_of(workspace, code + function(member, "class Node:"))


BYSTANDERS = [
    function("try:\n    convert(x)\nexcept Exception:\n    x.log()\n    raise"),
    function("try:\n    x.load()\nexcept Exception:\n    pass\nconvert(x)"),
    function("with x.builder.dataflow(), open(x):\n    convert(x)"),
    function("with x:\n    os.remove(x)\nconvert(x)"),
    function("return {'abs': functools.partial(convert)}[x](x)"),
    function("def __repr__(self):\n    return f'{self.op}'", "class Node:"),
]


@pytest.mark.parametrize("code", BYSTANDERS)
def test_code_that_cannot_tell(workspace, code):
    body = "x.seen = 1\nprint(x.shape, f'{x.dtype}', x.seen, x[1])\nx = x[1]"
    assert risk_of(workspace, converter(body) + code) == ""


def test_no_caller_is_read(workspace, monkeypatch):
    workspace.write({"caller.py": "from library import convert\nconvert(1)\n"})
    read, text = [], Project.text
    monkeypatch.setattr(Project, "text", lambda self, path: read.append(path) or text(self, path))
    assert risk_of(workspace, converter()) == ""
    assert "caller.py" not in {Path(each).name for each in read}
