"""The fix is safe only where no code in the project could tell that the call is gone."""

from textwrap import indent

import pytest

LIBRARY, CALLER, TEST = "library.py", "caller.py", "test_library.py"
USES = "from library import convert\n"


def fix_of(workspace, body, others=None, *, top="", below=""):
    code = f"{top}def convert(x):\n{indent(body, '    ')}\n    return x\n{below}"
    workspace.write({LIBRARY: code, **(others or {})})
    [finding] = workspace.findings("--select", "debug-print", LIBRARY)
    return finding["fix"]


def caller(body, head="def run(x):", top=""):
    return f"{USES}{top}{head}\n{indent(body, '    ')}\n"


def test_print_that_a_caller_redirects_is_left_alone(workspace):
    below = (
        "def listing(graph):\n"
        "    with redirect_stdout(StringIO()) as text:\n"
        "        convert(graph)\n"
        "    return text.getvalue()\n"
    )
    top = "from contextlib import redirect_stdout\nfrom io import StringIO\n"
    assert fix_of(workspace, "print(x)", top=top, below=below)["risk"] == (
        "The code at library.py:8 may capture or replace it."
    )
    before = workspace.snapshot()
    workspace.fix()
    assert workspace.snapshot() == before


def test_print_whose_key_error_a_caller_catches_is_left_alone(workspace):
    below = (
        "def axis(x):\n    try:\n        return convert(x)\n    except KeyError:\n        pass\n"
    )
    assert "`x['axis']` may raise" in fix_of(workspace, "print(x['axis'])", below=below)["risk"]
    before = workspace.snapshot()
    workspace.fix()
    assert workspace.snapshot() == before


SWAP = "import io, sys\nsys.stdout = io.StringIO()\n"
FIXTURE = "import pytest\n@pytest.fixture({})\ndef shown(capsys):\n    yield capsys\n"
CAPTURES = {
    "capsys": {TEST: caller("convert(1)\nassert capsys.readouterr()", "def test_a(capsys):")},
    "capfd": {TEST: caller("convert(1)", "def test_a(capfdbinary):")},
    "fixture by name": {TEST: caller("request.getfixturevalue('capsys')\nconvert(1)")},
    "own fixture": {
        "conftest.py": FIXTURE.format(""),
        TEST: caller("convert(1)", "def test_a(shown):"),
    },
    "autouse": {"conftest.py": FIXTURE.format("autouse=True"), TEST: caller("convert(1)")},
    "fixture that converts": {
        "conftest.py": caller("convert(1)", "@pytest.fixture\ndef made():", "import pytest\n"),
        TEST: "def test_a(capsys, made):\n    assert capsys.readouterr().out\n",
    },
    "setUp": {
        TEST: f"{USES}import sys\nclass Base:\n    def setUp(self):\n        sys.stdout = self\n"
        "class TestA(Base):\n    def test_a(self):\n        convert(1)\n"
    },
    "buffered unittest": {TEST: caller("convert(1)\nsys.stdout.getvalue()", top="import sys\n")},
    "monkeypatch": {TEST: caller("x.setattr(sys, 'stdout', x)\nconvert(1)", top="import sys\n")},
    "patch as decorator": {TEST: caller("convert(1)", "@patch('library.print')\ndef test_a(x):")},
    "patch by another name": {
        TEST: caller("with p('sys.stdout'):\n    convert(1)", top="from mock import patch as p\n")
    },
    "redirect by another name": {
        CALLER: caller(
            "with to(x):\n    convert(1)", top="from contextlib import redirect_stdout as to\n"
        )
    },
    "print assigned": {CALLER: caller("library.print = x\nconvert(1)", top="import library\n")},
    "print assigned on import": {"hook.py": "import builtins\nbuiltins.print = list\n"},
    "print assigned for good": {
        "hook.py": "import library\ndef install(sink):\n    library.print = sink\n"
    },
    "write replaced": {CALLER: caller("sys.stdout.write = x\nconvert(1)", top="import sys\n")},
    "descriptor": {CALLER: caller("os.dup2(x, 1)\nconvert(1)", top="import os\n")},
    "swapped on import": {"hook.py": SWAP, CALLER: caller("convert(1)", top="import hook\n")},
    "doctest": {CALLER: caller("'''\n>>> convert(1)\n1\n1\n'''")},
    "doctest in a text file": {"guide.rst": ">>> import library\n>>> library.convert(1)\n1\n1\n"},
    "subprocess": {
        TEST: "import subprocess, sys\n"
        "subprocess.check_output([sys.executable, '-c', 'import library; library.convert(1)'])\n"
    },
    "script": {
        "tool.py": f"{USES}if __name__ == '__main__':\n    convert(1)\n",
        TEST: "import subprocess, sys\nsubprocess.check_output([sys.executable, 'tool.py'])\n",
    },
    "re-export": {
        "package/__init__.py": USES,
        "package/runner.py": "from . import convert\ndef run():\n    convert(1)\n",
        TEST: "import package.runner\ndef test_a(capsys):\n    package.runner.run()\n",
    },
    "method of an argument": {
        "runner.py": "from contextlib import redirect_stdout\n"
        "def drive(step):\n    with redirect_stdout(None):\n        step.go()\n",
        CALLER: f"{USES}import runner\nclass Step:\n    def go(self):\n        convert(1)\n"
        "def run():\n    runner.drive(Step())\n",
    },
    "registry elsewhere": {
        "registry.py": "KNOWN = {}\n",
        CALLER: f"{USES}from registry import KNOWN\nKNOWN['a'] = convert\n",
        TEST: "import registry\ndef test_a(capsys):\n    registry.KNOWN['a'](1)\n",
    },
    "subclass registry": {
        "base.py": "class Op:\n    pass\n"
        "def run_all():\n    for each in Op.__subclasses__():\n        each().go()\n",
        CALLER: f"{USES}import base\nclass Abs(base.Op):\n    def go(self):\n        convert(1)\n",
        TEST: "import base\ndef test_a(capsys):\n    base.run_all()\n",
    },
    "parameter of a test": {
        TEST: caller("f(1)", "@mark.parametrize('f', [convert])\ndef test_a(f, capsys):")
    },
    "caller that does not parse": {CALLER: f"{USES}convert(\n"},
}


@pytest.mark.parametrize("others", CAPTURES.values(), ids=CAPTURES)
def test_captured_output(workspace, others):
    assert fix_of(workspace, "print(x)", others)["safety"] == "unsafe"


def test_doctest_in_the_same_file(workspace):
    assert fix_of(workspace, "'''\n>>> convert(1)\n1\n1\n'''\nprint(x)")["safety"] == "unsafe"


@pytest.mark.parametrize(
    "test",
    [
        "def test_a(capsys):\n    import package.ops\n",
        "from package import ops\ndef test_a(capsys):\n    importlib.reload(ops)\n",
    ],
)
def test_print_that_runs_on_import(workspace, test):
    workspace.write({"package/__init__.py": "", "package/ops.py": "OPS = {}\nprint(OPS)\n"})
    assert workspace.findings()[0]["fix"]["safety"] == "safe"
    workspace.write({TEST: test})
    assert workspace.findings("package")[0]["fix"]["safety"] == "unsafe"


def test_stream_that_is_swapped_and_left_so(workspace):
    top = "import sys\ndef record_to(stream):\n    sys.stdout = stream\n"
    assert fix_of(workspace, "print(x)", top=top)["safety"] == "unsafe"


def test_print_from_a_star_import(workspace):
    others = {"sink.py": "def print(x):\n    pass\n"}
    assert fix_of(workspace, "print(x)", others, top="from sink import *\n")["safety"] == "unsafe"


def test_print_that_is_compiled_into_a_model(workspace):
    assert fix_of(workspace, "print(x)", top="import torch\n@torch.jit.script\n")["risk"]


CATCHERS = [
    caller("try:\n    convert(x)\nexcept AttributeError:\n    pass"),
    caller("try:\n    convert(x)\nexcept Gone:\n    pass", top="Gone = AttributeError\n"),
    caller("try:\n    convert(x)\nexcept ValueError:\n    pass"),
    caller("try:\n    convert(x)\nexcept x.errors:\n    pass"),
    caller("try:\n    convert(x)\nexcept AttributeError as e:\n    raise ValueError from e"),
    caller("try:\n    convert(x)\n    x = 0\nfinally:\n    if x:\n        x.undo()"),
    caller("with x.assertRaises(AttributeError):\n    convert(x)"),
    caller("x.assertRaises(AttributeError, convert, 1)"),
    caller("with raises(AttributeError):\n    convert(x)", top="from pytest import raises\n"),
    caller("with x:\n    convert(x)"),
    caller("with ExitStack() as s:\n    s.enter_context(x)\n    convert(x)"),
    caller("return x.submit(convert, 1).exception()"),
    caller("convert(x)", "@pytest.mark.xfail\ndef test_a(x):", "import pytest\n"),
    caller("convert(x)", "@backoff.on_exception\ndef run(x):", "import backoff\n"),
    caller("@property\ndef size(self):\n    return convert(self)", "class Node:"),
    caller("each = (convert(n) for n in x)\ntry:\n    list(each)\nexcept Exception:\n    pass"),
]


@pytest.mark.parametrize("code", CATCHERS)
def test_caught_error(workspace, code):
    assert "waiting for" in fix_of(workspace, "print(x.shape)", {CALLER: code})["risk"]
    assert fix_of(workspace, "print(x)")["safety"] == "safe"


@pytest.mark.parametrize(
    "body",
    [
        "print(x[x.key])",
        "print(x[3])",
        "print(1 / x)",
        "print(1 in x)",
        "print('{a}'.format(**x))",
        "print(unknown)",
        "breakpoint(x['a'])",
    ],
)
def test_arguments_that_fail_or_act_on_ordinary_values(workspace, body):
    assert fix_of(workspace, body)["safety"] == "unsafe"


@pytest.mark.parametrize(
    ("shown", "member"),
    [
        ("x.name", "@property\ndef name(self):\n    self.count += 1"),
        ("x.name", "@functools.cached_property\ndef name(self):\n    return 1"),
        ("x.name", "def __getattr__(self, name):\n    return self.made.setdefault(name, 1)"),
        ("x", "def __repr__(self):\n    return self.load()\ndef load(self):\n    self.data = 1"),
        ("x", "def __str__(self):\n    notify(self)\n    return ''"),
        ("len(x)", "def __len__(self):\n    return next(self.sizes)"),
        ("x[0]", "def __missing__(self, key):\n    pass"),
    ],
)
def test_value_that_changes_when_it_is_shown(workspace, shown, member):
    others = {"nodes.py": f"class Node:\n{indent(member, '    ')}\n"}
    assert fix_of(workspace, f"print({shown})", others)["safety"] == "safe"
    others[CALLER] = caller("convert(Node())", top="from nodes import Node\n")
    assert fix_of(workspace, f"print({shown})", others)["safety"] == "unsafe"


def test_value_that_raises_when_it_is_shown(workspace):
    top = "class Node:\n    def __str__(self):\n        raise ValueError\n"
    code = caller("try:\n    convert(Node())\nexcept ValueError:\n    pass", top=top)
    assert fix_of(workspace, "print(x)", {CALLER: code})["safety"] == "unsafe"


def test_debugger_whose_absence_a_caller_allows_for(workspace):
    body = "import ipdb; ipdb.set_trace()"
    assert fix_of(workspace, body)["safety"] == "safe"
    code = caller("try:\n    convert(x)\nexcept ImportError:\n    pass")
    assert fix_of(workspace, body, {CALLER: code})["safety"] == "unsafe"


BYSTANDERS = [
    caller("try:\n    convert(x)\nexcept OSError:\n    pass"),
    caller("try:\n    convert(x)\nexcept Exception:\n    x.log()\n    raise"),
    caller("try:\n    convert(x)\nfinally:\n    x.close()"),
    caller("try:\n    x.load()\nexcept Exception:\n    pass\nconvert(x)"),
    caller("with x.builder.dataflow(), open(x):\n    convert(x)"),
    caller("with pytest.raises(OSError):\n    convert(x)", top="import pytest\n"),
    caller("convert(x)") + "def test_other(capsys):\n    assert not capsys.readouterr().out\n",
    caller("subprocess.run(x, stdout=x)\nconvert(x)", top="import subprocess\n"),
    "from elsewhere import convert, library\ndef test_a(capsys):\n    convert(1)\n",
    caller("return {'abs': convert}[x](x)"),
]


@pytest.mark.parametrize("code", BYSTANDERS)
def test_code_that_cannot_tell(workspace, code):
    body = "print(x.shape, f'{x.dtype}', x[1])\nx = x[1]"
    assert fix_of(workspace, body, {TEST: code})["safety"] == "safe"
