from textwrap import dedent, indent

import pytest

SELECT = ("--select", "debug-print")
LIBRARY, TEST = "library.py", "test_library.py"

PACKAGING = "[project]\nname = 'shapes'\n"


def function(body, head="def convert(x, options):", top=""):
    return f"{top}{head}\n{indent(dedent(body).strip(), '    ')}\n"


def reported_lines(workspace, code, path=LIBRARY):
    workspace.write({path: code})
    lines = workspace.read(path).split("\n")
    return [lines[each["line"] - 1].strip() for each in workspace.findings(*SELECT, path)]


@pytest.mark.parametrize("path", [LIBRARY, TEST])
@pytest.mark.parametrize(
    ("top", "call"),
    [
        ("", "print(x)"),
        ("", "print(x, flush=True)"),
        ("", "print('x is', x.shape, type(x))"),
        ("", "print(f'{x=}')"),
        ("", "print('shape {} axis {}'.format(x, options))"),
        ("", "print('shape: %s' % x)"),
        ("", "print('here')"),
        ("", "print('WHAT IS THE TYPE OF THIS THING???', x)"),
        ("", "breakpoint()"),
        ("", "__import__('pdb').set_trace()"),
        ("import ipdb as debugger\n", "debugger.set_trace()"),
        ("from pprint import pprint as pretty\n", "pretty(x)"),
        ("import pprint\n", "pprint.pp(x)"),
        ("say = print\n", "say(x)"),
    ],
)
def test_leftover_is_reported(workspace, path, top, call):
    assert reported_lines(workspace, function(call, top=top), path) == [call]


@pytest.mark.parametrize(
    "code",
    [
        function("if x.ndim > 2:\n    print(x)\nreturn x"),
        function("if options == 'debug':\n    return x\nelse:\n    print(x)"),
        function("print(x)\nif x:\n    return x\nraise ValueError"),
        function("print(x)\nreturn x", head="def _log(x):"),
        function("print(x)\nverify(x)", head="def check_shape_info(x):"),
        function("with x:\n    print(x)\n    verify(x)", head="def check_shape_info(x):"),
        function("print(x)\nsubprocess.run(options)", top="import subprocess\n"),
        function("print(x)\nverify(x)", head="def assert_same(x):"),
        function("x = f'{x} {options}'\nprint(x)\nreturn x"),
        function("assert not options.debug\nprint(x)"),
        function("if x:\n    if options.quiet:\n        return\nprint(x)"),
        function("y = 1  # noqa: T201\nprint(x)"),
        function("print(x)") + "def main():\n    pass\nif __name__ == '__main__':\n    main()\n",
    ],
)
def test_context_that_is_no_excuse(workspace, code):
    assert reported_lines(workspace, code) == ["print(x)"]


@pytest.mark.parametrize(
    "body",
    [
        "print(x, file=options.out)",
        "print('.', x, end='')",
        "print(x, **options)",
        "print(x.reports)",
        "print('{:<16}: {:>16}'.format(x, options))",
        "print(x.max_abs_diff)",
        "'''A hook to inspect the code.'''\nprint(x)",
        "print(x.summaries)",
        "return lambda: print(x)",
        "print = options.sink\nprint(x)",
        "options.print(x)",
        "'''\n>>> print(x)\n'''",
        "'''Print the graph.'''\nprint(x)",
        "if options.verbose > 1:\n    print(x)",
        "if options.get('DEBUG_IR'):\n    print(x)",
        "if os.environ.get('FRONTEND'):\n    breakpoint()",
        "if options.quiet:\n    return\nprint(x)",
        "if options.debug:\n    def hook():\n        print(x)",
        "print('skipping', x)",
        "print('Warning:', x)",
        "text = f'{x} is not supported'\nprint(text)",
        "template = 'skipping {}'\nprint(template.format(x))",
        "report = f'{x} {options}'\nprint(report)",
        "print(f'{x:.2f}')",
        "print(time.time() - x)",
        "print('Parameter size:', x)",
        "if x:\n    print('{} transpose pairs deleted'.format(len(x)))",
        "if x:\n    print(x, 'pairs deleted')",
        "print(f'{x:48s} -> {options:40s}')",
        "print('%-20s %s' % (x, options))",
        "wanted = options.verbose and x\nif wanted:\n    print(x)",
        "verbose = options.level > 1 and x\nif verbose:\n    print(x)",
        "wanted = options.verbose\nif wanted:\n    print(x)",
        "match options.verbose:\n    case 2:\n        print(x)",
        "if options.log:\n    print(x)",
        "from pprint import pprint\npprint(x, options)",
        "with pytest.warns(UserWarning):\n    print(x.old)",
        "with pytest.deprecated_call():\n    print(x.old)",
        "if options.disp:\n    print(x)",
        "import subprocess\nprint(x)\nsubprocess.check_call(x, shell=True)",
        "import subprocess\nprint(x)\nsubprocess.run([options.python, str(x)])",
        "print(x.ljust(10), options)",
        "print(x)  # noqa: E501, T201",
        "# This stop is intentional.\nbreakpoint()",
        "print('Build failed')\nprint(x)",
        "print('The weights are read from a second file', x)",
        "if x:\n    print('Layout:', x)",
        "try:\n    x()\nexcept OSError:\n    print(x)",
        "if x:\n    print(x)\n    raise ValueError",
        "for each in x:\n    print(each)\nassert False",
        "if x:\n    print(x)\n    exit(1)",
        "if not structural_equal(x, options):\n    print(x)",
    ],
)
def test_meant_output_is_not_reported(workspace, body):
    assert reported_lines(workspace, function(body)) == []


@pytest.mark.parametrize("name", ["show", "dump_ir", "summary", "_log", "on_trace", "printGraph"])
def test_function_that_is_there_to_print(workspace, name):
    assert reported_lines(workspace, function("print(x)", head=f"def {name}(x):")) == []


def test_switch_that_is_a_global_flag(workspace):
    code = function("if not VERBOSE:\n    return\nprint(x)", top="VERBOSE = LEVEL > 1 and TTY\n")
    assert reported_lines(workspace, code) == []


def test_function_that_is_there_to_debug(workspace):
    assert reported_lines(workspace, function("breakpoint()", head="def enter_debugger():")) == []


@pytest.mark.parametrize(
    ("path", "top", "bottom"),
    [
        (LIBRARY, "", "if __name__ == '__main__':\n    convert(1, 2)\n"),
        (LIBRARY, "", "def main():\n    step()\ndef step():\n    convert(1, 2)\n"),
        (LIBRARY, "", "def add(parser):\n    parser.add_argument('x', type=convert)\n"),
        (LIBRARY, "import click\n@click.option('-x')\n", ""),
        (LIBRARY, "#!/usr/bin/env python\n", ""),
        (LIBRARY, '"""\nA tutorial\n==========\n"""\n', ""),
        (LIBRARY, "", "print(convert)\n"),
        ("__main__.py", "", ""),
        ("test_benchmark_gemm.py", "", ""),
        ("make-release.py", "", ""),
    ],
)
def test_command_output_is_not_reported(workspace, path, top, bottom):
    assert reported_lines(workspace, function("print(x)", top=top) + bottom, path) == []


def test_top_level_of_a_package_is_library_code(workspace):
    workspace.write({"package/__init__.py": ""})
    assert reported_lines(workspace, "OPS = {}\nprint(OPS)\n", "package/ops.py") == ["print(OPS)"]


@pytest.mark.parametrize(
    ("head", "body", "is_reported"),
    [
        ("def test_a():", "x = build()\nprint(x)\nassert x", True),
        ("def test_a():", "x = build()\nprint(x)\nverify(x)", True),
        ("def test_a(x):", "print(x)", True),
        ("def test_a():", "x = build()\nprint(x)", False),
        ("def test_a(capsys):", "print(1)\nassert capsys.readouterr().out", False),
        ("def test_a(x):", "with redirect_stdout(x):\n    print(1)\nassert x", False),
        ("def test_a(x):", "with pytest.raises(KeyError):\n    print(x[0])\nassert x", False),
        ("def test_a(x):", "if not x.fits:\n    print(x)\nassert x.fits", False),
        ("def test_a(x):", "if not x.fits:\n    print(x)\n    x.trim()\nassert x", True),
        ("def test_a(x):", "if not x.fits:\n    print(x)\n    assert x.fits", False),
        ("def test_repr(x):", "print(x)\nassert x", False),
        ("def test_a(x):", "print('Workload:', x)\nassert x", False),
        ("def test_a(x):", "print('Actual:')\nprint(x)\nassert x", False),
    ],
)
def test_prints_in_tests(workspace, head, body, is_reported):
    code = function(body, head=head) + "if __name__ == '__main__':\n    test_a()\n"
    assert bool(reported_lines(workspace, code, TEST)) == is_reported


@pytest.mark.parametrize(
    ("body", "safety"),
    [
        ("print(x.shape[0] + 1, len(x), f'{x!r}', '{}'.format(x), x.keys())", "safe"),
        ("print('Shape:', x)", "unsafe"),
        ("print('{} transpose pairs deleted'.format(len(x)))", "unsafe"),
        ("y = x + 1\nprint(y)\nreturn y", "safe"),
        ("breakpoint()", "safe"),
        ("print(x.pop())", "unsafe"),
        ("print(list(x))", "unsafe"),
        ("print(*x)", "unsafe"),
        ("print([each for each in x])", "unsafe"),
        ("print((yield x))", "unsafe"),
        ("print('now we convert the weights')", "unsafe"),
        ("try:\n    print(x.value)\nexcept AttributeError:\n    return None", "unsafe"),
        ("for each in x:\n    print(each)", "unsafe"),
        ("y = x + 1\nprint(y)", None),
        ("y = x + 1\nprint(y)\nprint(y.shape)", None),
        ("y = 0\ny += 1\nprint(y)", None),
        ("for index, each in x:\n    print(index)\n    each()", None),
        ("print(y := x)\nreturn y", None),
    ],
)
def test_fix_safety(workspace, body, safety):
    workspace.write({LIBRARY: function(body), "reviewer.toml": "converters = ['*.py']"})
    found = workspace.findings(*SELECT)
    assert {each["fix"] and each["fix"]["safety"] for each in found} == {safety}
    assert all(each["fix"] or each["why_no_fix"] for each in found)


@pytest.mark.parametrize(("top", "safety"), [("", "unsafe"), ("import tvm\n", "safe")])
def test_print_in_a_test_has_a_safe_fix_only_with_tvm(workspace, top, safety):
    body = "x = 1\nprint(x)\nbreakpoint()\nassert x"
    workspace.write({TEST: function(body, "def test_a():", top)})
    assert [each["fix"]["safety"] for each in workspace.findings(*SELECT)] == [safety, "safe"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("print(x)\nprint(options)", "pass"),
        ("if x:\n    print(x)\nreturn x", "if x:\n    pass\nreturn x"),
        ("print('before')\nprint(x)\nreturn x", "return x"),
        ("for each in x:\n    print(each)\nreturn x", "return x"),
        ("from pprint import pprint\npprint(x)\nreturn x", "return x"),
        ("# Why.\nprint(\n    x,\n)  # remove me\nreturn x", "# Why.\nreturn x"),
    ],
)
def test_fix(workspace, before, after):
    workspace.write({LIBRARY: function(before)})
    workspace.fix(*SELECT, "--unsafe-fixes")
    assert workspace.read(LIBRARY) == function(after)


@pytest.mark.parametrize(
    ("body", "safety"),
    [
        ("print(x)  # TODO: negative axes are not handled", "unsafe"),
        ("print(\n    x,  # NCHW here\n)", "unsafe"),
        ("print(x)  # TODO: remove", "safe"),
        ("print('#', x)", "safe"),
        ("for each in x:\n    print(each)\nuse(each)", None),
        ("for _, each in x:\n    print(each)\nuse(each)", None),
        ("for each in x:\n    print(each)\nfor each in x:\n    use(each)", "unsafe"),
    ],
)
def test_what_would_go_with_the_print(workspace, body, safety):
    code = function(f"{body}\nreturn tvm.relay.abs(x)", top="import tvm\n")
    workspace.write({LIBRARY: code})
    [finding] = workspace.findings(*SELECT)
    assert (finding["fix"] and finding["fix"]["safety"]) == safety


@pytest.mark.parametrize(("called", "count"), [("convert", 0), ("other", 1)])
def test_helper_whose_output_a_test_captures(workspace, called, count):
    test = f"def test_output(capsys):\n    {called}(1, 2)\n    assert capsys.readouterr().out\n"
    assert len(reported_lines(workspace, function("print(x)\nreturn x") + test, TEST)) == count


@pytest.mark.parametrize(
    ("top", "files", "count"),
    [
        ("", {"pytest.ini": "[pytest]\naddopts = -ra"}, 1),
        ("", {"pytest.ini": "[pytest]\naddopts = -s"}, 2),
        ("", {"pytest.ini": "[pytest]\naddopts = -vs"}, 2),
        ("", {"pytest.ini": "[pytest]\naddopts = --capture=no"}, 2),
        ("", {"pytest.ini": "[pytest]\naddopts = -ra", "python/tvm/__init__.py": ""}, 2),
        ("import tvm\n", {"pytest.ini": "[pytest]\naddopts = -ra"}, 2),
        ("", {}, 2),
        ("", {"pyproject.toml": "[tool.reviewer]"}, 2),
        ("", {"pyproject.toml": PACKAGING}, 1),
        ("", {"pyproject.toml": PACKAGING, "pytest.ini": "[pytest]\naddopts = -s"}, 2),
        ("", {"pyproject.toml": PACKAGING, "python/tvm/__init__.py": ""}, 2),
        ("import tvm\n", {"pyproject.toml": PACKAGING}, 2),
        ("from shapes.flat import area\n", {"shapes/__init__.py": ""}, 1),
        ("from common import verify\n", {"common.py": ""}, 2),
    ],
)
def test_print_that_pytest_shows_only_on_failure_outside_tvm(workspace, top, files, count):
    workspace.write(files)
    code = function("print(x)\nbreakpoint()\nassert x", "def test_a(x):", top)
    assert len(reported_lines(workspace, code, TEST)) == count


LAZY = "def build():\n    import tvm\n"


@pytest.mark.parametrize(
    ("top", "files", "count"),
    [
        ("import pytest\ntvm = pytest.importorskip('tvm.relay')\n", {}, 1),
        ("from .common import build\n", {"tests/common.py": "import os, tvm"}, 1),
        ("from . import (\n    common as c,\n)\n", {"tests/common.py": LAZY}, 1),
        ("import npu.ops\n", {"npu/__init__.py": "from tvm import relay", "npu/ops.py": ""}, 1),
        ("import npu\n", {"npu/__init__.py": "from .ops import *", "npu/ops.py": "import tvm"}, 1),
        ("", {"conftest.py": "import tvm.testing"}, 1),
        ("import npu\n", {"npu/__init__.py": "from . import ops", "npu/ops.py": LAZY}, 0),
        ("import npu\n", {"npu/__init__.py": "import npu, tvmlike", "npu/ops.py": "import tvm"}, 0),
        ("from backends import tvm  # import tvm\n", {}, 0),
    ],
)
def test_print_in_a_test_that_uses_tvm_indirectly(workspace, top, files, count):
    workspace.write({"pyproject.toml": PACKAGING, "tests/__init__.py": "", **files})
    code = function("print(x)\nassert x", "def test_a(x):", top)
    assert len(reported_lines(workspace, code, f"tests/{TEST}")) == count


def test_print_in_the_tests_inside_another_package(workspace):
    workspace.write({"shapes/__init__.py": "", "shapes/tests/__init__.py": ""})
    code = function("print(x)\nassert x", "def test_a(x):")
    assert reported_lines(workspace, code, f"shapes/tests/{TEST}") == []


def test_check_in_a_procedure_is_no_switch(workspace):
    top = "def report_gaps(gaps):\n    if gaps:\n        raise ValueError(gaps)\n"
    code = function("report_gaps(options)\nprint(x)", top=top)
    assert reported_lines(workspace, code) == ["print(x)"]
