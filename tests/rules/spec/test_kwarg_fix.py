"""When the fix of torch-optional-kwarg is safe, and what it reads."""

from textwrap import indent
from types import SimpleNamespace

import pytest

RULE = ("--select", "torch-optional-kwarg")
DIM = "return node.kwargs['dim']"


def converter(key, body, more=""):
    head = f"import torch\ndef convert(node, env):\n    x = node.args[0]\n{indent(body, '    ')}"
    return f"{head}\nCONVERT_MAP = {{'{key}': convert}}\n{more}\n"


def verdict(workspace, text, **others):
    workspace.write({"importer.py": text, **{f"{name}.py": each for name, each in others.items()}})
    [finding] = workspace.findings(*RULE, "importer.py")
    return (finding["fix"]["risk"] or "safe") if finding["fix"] else finding["why_no_fix"]


@pytest.mark.parametrize(
    ("key", "name", "given", "expected"),
    [
        ("stack", "dim", {"axis": 2}, 2),
        ("stack", "dim", {}, 0),
        ("amin", "keepdim", {"keepdims": True}, True),
        ("amin", "keepdim", {"keepdim": True}, True),
    ],
)
def test_numpy_name_is_read(workspace, key, name, given, expected):
    workspace.write({"importer.py": converter(key, f"return node.kwargs['{name}']")})
    workspace.fix(*RULE)
    names = {}
    exec(workspace.read("importer.py").partition("\n")[2], names)
    assert names["convert"](SimpleNamespace(args=["x"], kwargs=given), {}) == expected


def test_exported_graph_has_no_numpy_names(workspace):
    workspace.write({"importer.py": converter("cat.default", DIM)})
    workspace.fix(*RULE)
    assert "node.kwargs.get('dim', 0)" in workspace.read("importer.py")


@pytest.mark.parametrize(
    ("key", "name", "words"),
    [
        ("searchsorted", "right", "`side`"),
        ("searchsorted.Tensor", "right", "`side`"),
        ("bucketize", "right", "safe"),
        ("arange", "start", "form without"),
        ("max", "dim", "form without"),
        ("max", "keepdim", "form without"),
        ("trapezoid", "dx", "form without"),
        ("sum", "keepdim", "safe"),
        ("addmm", "beta", "elsewhere"),
        ("addmm.default", "beta", "safe"),
        ("where", "condition", "elsewhere"),
        ("batch_norm", "running_mean", "elsewhere"),
        ("broadcast_to", "size", "spread"),
        ("randperm.default", "dtype", "as a number"),
        ("contiguous.default", "memory_format", "as a number"),
    ],
)
def test_what_pytorch_accepts(workspace, key, name, words):
    text = converter(key, f"return node.kwargs['{name}']").replace(
        "x = node.args[0]", "'node.args'"
    )
    assert words in verdict(workspace, text)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("node.kwargs['dim']", "not used"),
        ("return f\"{node.kwargs['dim']=}\"", "f-string"),
        ("return f\"{node.kwargs['dim'] == 1}\"", "safe"),
        ("name = 'dim'\nreturn node.kwargs[name]", "computed"),
        ("get = lambda name: node.kwargs[name]\nreturn get('unheard_of'), get('dim')", "computed"),
        ("return (node.kwargs if env else {})['dim']", "computed"),
        ("get = lambda: env.pop() and node.kwargs\nreturn get()['dim']", "computed"),
        (f"same = lambda each: each\nnode = same(node)\n{DIM}", "Line 5"),
        (f"len = 3\n{DIM}", "`len`"),
        (f"node.args = (*x, 0)\n{DIM}", "replaces"),
        (f"if env:\n    node = x[0]\n{DIM}", "Line 5"),
        (f"kept = dict(node.kwargs)\nkept.pop('axis', 0)\n{DIM}", "changes `axis`"),
        (f"if 'axis' in node.kwargs:\n    return node.kwargs['axis']\n{DIM}", "safe"),
    ],
)
def test_what_the_converter_does(workspace, body, words):
    assert words in verdict(workspace, converter("cat", body))


def test_flag_does_not_rule_out_the_position(workspace):
    workspace.write({"importer.py": converter("cat", f"if IS_ON:\n    {DIM}", "IS_ON = False")})
    workspace.fix(*RULE)
    assert "node.args[1] if len(node.args) > 1" in workspace.read("importer.py")


def test_error_that_stops_a_misread_model_is_kept(workspace):
    body = "return node.kwargs.get('dim'), node.kwargs['keepdim']"
    assert "`axis` for `dim`" in verdict(workspace, converter("amax", body))


HELPER = f"def read(node):\n    {DIM}\n"


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("", "safe"),
        ("CONVERT_MAP['stack'] = lambda node, env: read(node)", "safe"),
        ("CONVERT_MAP['vendor_join'] = convert", "another operator"),
        ("CONVERT_MAP['stack'] = lambda node, env: read(node) + read(env)", "another operator"),
        ("MODULES = {torch.nn.Flatten: convert}", "another operator"),
        ("def of_producer(node):\n    return read(node.args[0])", "another operator"),
    ],
)
def test_code_that_other_nodes_reach(workspace, more, words):
    assert words in verdict(workspace, converter("cat", "return read(node)", HELPER + more))


@pytest.mark.parametrize("entry", ["self._make(0)", "partial(self._read, 0)"])
def test_factories_and_partials_are_no_strangers(workspace, entry):
    text = f"""
        import torch
        class Importer:
            def _make(self, op):
                def convert(node):
                    return node.args[0], node.kwargs["dim"]
                return convert
            def _read(self, op, node):
                return node.args[0], node.kwargs["dim"]
            def create_convert_map(self):
                return {{"cat": {entry}}}
        """
    assert verdict(workspace, text) == "safe"


def attempt(call, handler="KeyError", action="return None"):
    return f"def run(key, node):\n    try:\n        {call}\n    except {handler}:\n        {action}"


LOOKED_UP = "CONVERT_MAP[key](node, {})"
GUARD = (
    "@contextmanager\ndef lenient():\n    try:\n        yield\n    except KeyError:\n        pass"
)
WRAPPER = "def lenient(f, *given):\n    try:\n        f(*given)\n    except KeyError:\n        pass"


@pytest.mark.parametrize(
    ("more", "is_safe"),
    [
        (attempt("convert(node, {})"), False),
        (attempt(LOOKED_UP), False),
        (attempt(LOOKED_UP, "Exception"), False),
        ("Missing = KeyError\n" + attempt(LOOKED_UP, "Missing"), False),
        ("Missing = (KeyError, IndexError)\n" + attempt(LOOKED_UP, "Missing"), False),
        (f"def step(key, node):\n    {LOOKED_UP}\n" + attempt("step(key, node)"), False),
        (f"{GUARD}\ndef run(key, node):\n    with lenient():\n        {LOOKED_UP}", False),
        (f"{WRAPPER}\ndef run(key, node):\n    lenient(CONVERT_MAP[key], node, 0)", False),
        (
            f"def run(key, node):\n    try:\n        {LOOKED_UP}\n    finally:\n        return",
            False,
        ),
        (attempt(LOOKED_UP, "ValueError"), True),
        (attempt(LOOKED_UP, "KeyError", "raise"), True),
        (attempt(LOOKED_UP, "Exception as error", "raise Failed from error"), True),
        (attempt("CONVERT_MAP[key]"), True),
        (attempt("HOOKS[key]()"), True),
        ("import tvm\nbuilt = tvm.build(0)\n" + attempt("built[key](*node)"), True),
        (WRAPPER + "\ndef run(node):\n    lenient(lambda a, b: 0, node, 0)", True),
    ],
)
def test_caller_that_catches(workspace, more, is_safe):
    assert (verdict(workspace, converter("cat", DIM, more)) == "safe") == is_safe


def test_caller_in_another_file(workspace):
    driver = "from importer import CONVERT_MAP\n" + attempt(LOOKED_UP)
    assert "line 4 of driver.py" in verdict(workspace, converter("cat", DIM), driver=driver)
