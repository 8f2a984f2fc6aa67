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
FIXTURE = "@pytest.fixture\n"
QUIET_FIXTURE = f"import tools\n{FIXTURE}def quiet():\n    with tools.muted():\n        yield\n"
METHOD = a_test(head="def test_a(self):")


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
        (TEST, a_test(head="def test_a(n=1, *, m=2):")),
        (TEST, a_test(head="def test_a(tmp_path, monkeypatch):")),
        (TEST, "n = tvm.testing.parameter(1)\n" + a_test(head="def test_a(n):")),
        (TEST, "m, n = tvm.testing.parameters((1, 2))\n" + a_test(head="def test_a(n):")),
        (TEST, "pytestmark = pytest.mark.parametrize('n', [1])\n" + a_test(head="def test_a(n):")),
        (TEST, FIXTURE + "def n(tmp_path):\n    return 1\n" + a_test(head="def test_a(n):")),
        (TEST, "@pytest.fixture(autouse=True)\ndef clean():\n    os.chdir('.')\n" + a_test()),
        (TEST, "import unittest\n" + function(METHOD, "class A(unittest.TestCase):")),
        (TEST, function("def setup_method(self):\n    self.n = 1\n" + METHOD, "class TestA:")),
        (TEST, "import numpy\n" + a_test("with numpy.errstate():\n    print(x)")),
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
        (a_test() + "import tools\ndef setup_module():\n    tools.start()\n", "A fixture"),
        (a_test() + "always = pytest.fixture(autouse=True)(print)\n", "A fixture"),
        (a_test(head="def test_a(n=1, *, pytester):"), "A fixture"),
        (FIXTURE + "def size(shown): ...\n" + a_test(head="def test_a(size):"), "A fixture"),
        (QUIET_FIXTURE + a_test(head="def test_a(quiet):"), "A fixture"),
        ("import numpy\n" + a_test("with numpy.errstate():\n    print(x.shape)"), "A handler"),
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
    function("def __next__(self):\n    return convert(self)", "class Node:"),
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


@pytest.mark.parametrize(
    "body",
    [
        "try:\n    print(x)\nexcept Exception:\n    pass",
        "try:\n    print(x)\nexcept ValueError:\n    raise",
        "with contextlib.suppress(OSError):\n    print(x)",
    ],
)
def test_print_that_is_caught_where_it_stands(workspace, body):
    assert "A handler around it" in risk_of(workspace, converter(body))
    assert "A handler around it" in risk_of(workspace, a_test(body), TEST)


@pytest.mark.parametrize(
    "body",
    [
        "print(x.name, x.op.type)",
        "print(x[0].name_hint, x[0].struct_info.shape.values)",
        "print(hasattr(x[0], 'data'))",
        "for each in x.args:\n    print(each.name)\n    x = each",
        "x = tvm.relay.exp(x) + x\nprint(x.span)",
        "import numpy\nx = numpy.zeros(2).astype('int8')\nprint(x.strides)",
        "def inner(y):\n    print(y.name)\ninner(x)",
    ],
)
def test_field_of_the_model_or_of_a_library_object(workspace, body):
    assert risk_of(workspace, converter(body)) == ""


@pytest.mark.parametrize(
    "body",
    [
        "x = Store()\nprint(x.data)",
        "x = load()\nprint(x.shape)",
        "x = load().first\nprint(hasattr(x, 'shape'))",
        "x.data = 1\nx = load()\nprint(x.data)",
        "if x:\n    x = load()\nprint(x.dtype)",
        "x = [load()]\nprint(x[0].dtype)",
        "import copy\nx = copy.copy(load())\nprint(x.dtype)",
        "def inner(node):\n    print(node.data)\ninner(load())",
        "print(Store.shared.data)",
        "x = Store()\nprint(x)",
        "x = Store()\nprint(len(x))",
    ],
)
def test_object_of_a_class_that_is_out_of_sight(workspace, body):
    top = "from stores import Store, load\n"
    assert "effects" in risk_of(workspace, top + converter(body))
    assert "effects" in risk_of(workspace, top + a_test(body), TEST)


@pytest.mark.parametrize(
    ("head", "shown", "is_safe"),
    [
        ("def convert(cls, x):", "cls.name", True),
        ("def convert(self, x):", "self.count", True),
        ("def convert(self, x):", "self.data", False),
        ("def convert(x: tvm.relay.Var):", "x.name_hint", True),
        ("def convert(x, store: stores.Store):", "store.data", False),
    ],
)
def test_field_of_a_parameter(workspace, head, shown, is_safe):
    method = converter(f"print({shown})", head) + function("self.count = 0", "def reset(self):")
    code = "import stores\n" + function(method, "class Importer(stores.Base):")
    assert (risk_of(workspace, code) == "") == is_safe


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("inner(x)", ""),
        ("def outer():\n    inner(x)\n    outer()\n[outer() for _ in x]", ""),
        ("with x:\n    inner(x)", "captures"),
        ("def outer():\n    inner(x)\nwith x:\n    outer()", "captures"),
        ("x.visit(inner)", "handed to other code"),
        ("x.visit(lambda: inner(x))", "handed to other code"),
        ("def outer():\n    inner(x)\nx.hook = outer", "handed to other code"),
        ("    yield y\nx.visit(inner(x))", "handed to other code"),
    ],
)
def test_nested_function(workspace, rest, reason):
    body = f"def inner(y):\n    print(y)\n    assert y\n{rest}"
    for risk in risk_of(workspace, converter(body)), risk_of(workspace, a_test(body), TEST):
        assert reason in risk if reason else risk == ""


AUTOUSE = "@pytest.fixture(autouse=True)\n"


@pytest.mark.parametrize(
    ("conftest", "parameters", "is_safe"),
    [
        (AUTOUSE + "def golden(capsys): ...", "", False),
        (AUTOUSE + "def golden(from_a_plugin): ...", "", False),
        (QUIET_FIXTURE.replace(FIXTURE, AUTOUSE), "", False),
        ("import sys\ndef pytest_configure():\n    sys.stdout = None", "", False),
        (QUIET_FIXTURE, "quiet", False),
        (QUIET_FIXTURE.replace("quiet", "tmp_path"), "tmp_path", False),
        (QUIET_FIXTURE, "", True),
        (AUTOUSE + "def clean(tmp_path): ...", "", True),
        (FIXTURE + "def size():\n    return 1", "size", True),
    ],
)
def test_conftest_above_a_test(workspace, conftest, parameters, is_safe):
    workspace.write({"conftest.py": f"import pytest\n{conftest}\n"})
    risk = risk_of(workspace, a_test(head=f"def test_a({parameters}):"), f"unit/{TEST}")
    assert risk == ("" if is_safe else "A fixture or a conftest.py may capture it.")


def test_no_caller_is_read(workspace, monkeypatch):
    workspace.write({"caller.py": "from library import convert\nconvert(1)\n"})
    read, text = [], Project.text
    monkeypatch.setattr(Project, "text", lambda self, path: read.append(path) or text(self, path))
    assert risk_of(workspace, converter()) == ""
    assert "caller.py" not in {Path(each).name for each in read}
