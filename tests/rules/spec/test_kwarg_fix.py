"""What the fix of torch-optional-kwarg reads, and what it warns of."""

from textwrap import indent
from types import SimpleNamespace

import pytest
from reviewer_rules._repairs import LETS_MODELS_THROUGH

RULE = ("--select", "torch-optional-kwarg")
DIM = "return node.kwargs['dim']"


def converter(key, body, more=""):
    head = f"import torch\ndef convert(node, env):\n    x = node.args[0]\n{indent(body, '    ')}"
    return f"{head}\nCONVERT_MAP = {{'{key}': convert}}\n{more}\n"


def verdict(workspace, text):
    workspace.write({"importer.py": text})
    [finding] = workspace.findings(*RULE)
    if finding["fix"] is None:
        return finding["why_no_fix"]
    return finding["fix"]["risk"].removeprefix(LETS_MODELS_THROUGH) or "no doubt"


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
    workspace.fix(*RULE, "--unsafe-fixes")
    names = {}
    exec(workspace.read("importer.py").partition("\n")[2], names)
    assert names["convert"](SimpleNamespace(args=["x"], kwargs=given), {}) == expected


def test_exported_graph_has_no_numpy_names(workspace):
    workspace.write({"importer.py": converter("cat.default", DIM)})
    workspace.fix(*RULE, "--unsafe-fixes")
    assert "node.kwargs.get('dim', 0)" in workspace.read("importer.py")


@pytest.mark.parametrize(
    ("key", "name", "words"),
    [
        ("searchsorted", "right", "`side`"),
        ("searchsorted.Tensor", "right", "`side`"),
        ("bucketize", "right", "no doubt"),
        ("arange", "start", "form without"),
        ("max", "dim", "form without"),
        ("max", "keepdim", "form without"),
        ("trapezoid", "dx", "form without"),
        ("sum", "keepdim", "no doubt"),
        ("addmm", "beta", "elsewhere"),
        ("addmm.default", "beta", "no doubt"),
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
        ("name = 'dim'\nreturn node.kwargs[name]", "computed"),
        ("get = lambda name: node.kwargs[name]\nreturn get('unheard_of'), get('dim')", "computed"),
        ("return (node.kwargs if env else {})['dim']", "computed"),
        ("get = lambda: env.pop() and node.kwargs\nreturn get()['dim']", "computed"),
        (f"len = 3\n{DIM}", "`len`"),
        (f"node.args = (*x, 0)\n{DIM}", "replaces"),
        (f"kept = dict(node.kwargs)\nkept.pop('axis', 0)\n{DIM}", "changes `axis`"),
        (f"if 'axis' in node.kwargs:\n    return node.kwargs['axis']\n{DIM}", "no doubt"),
    ],
)
def test_what_the_converter_does(workspace, body, words):
    assert words in verdict(workspace, converter("cat", body))


def test_flag_does_not_rule_out_the_position(workspace):
    workspace.write({"importer.py": converter("cat", f"if IS_ON:\n    {DIM}", "IS_ON = False")})
    workspace.fix(*RULE, "--unsafe-fixes")
    assert "node.args[1] if len(node.args) > 1" in workspace.read("importer.py")


def test_error_that_stops_a_misread_model_is_kept(workspace):
    body = "return node.kwargs.get('dim'), node.kwargs['keepdim']"
    assert "`axis` for `dim`" in verdict(workspace, converter("amax", body))


@pytest.mark.parametrize("entry", ["self._make(0)", "partial(self._read, 0)"])
def test_factories_and_partials_get_the_fix(workspace, entry):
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
    assert verdict(workspace, text) == "no doubt"
