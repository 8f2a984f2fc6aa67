import re
from textwrap import dedent, indent
from types import SimpleNamespace

import pytest

from reviewer.api import Project

IGNORED = ("--select", "torch-argument-ignored")
POSITION = ("--select", "torch-argument-position")
OPTIONAL = ("--select", "torch-optional-kwarg")


def importer(keys, body, *, entry="self._convert", more=""):
    entries = ", ".join(f'"{key}": {entry}' for key in keys.split())
    members = (
        f"def _convert(self, node):\n    x = node.args[0]\n{indent(body, '    ')}\n{dedent(more)}\n"
        f"def create_convert_map(self):\n    return {{{entries}}}\n"
    )
    return f"from torch import fx\nclass Importer:\n{indent(members, '    ')}"


def ignored(workspace, *paths):
    found = workspace.findings(*IGNORED, *paths)
    return sorted(re.match(r"`(\w+)`", each["message"])[1] for each in found)


@pytest.mark.parametrize(
    ("keys", "body", "expected"),
    [
        ("elu.default", "return node.args[1]", ["input_scale", "scale"]),
        ("elu", "return node.args[1]", []),
        ("avg_pool2d.default", "a, b, c, d, e = node.args[1:6]", ["divisor_override"]),
        ("tril.default", "return node.kwargs.get('diagonal')", ["diagonal"]),
        ("tril", "return node.kwargs.get('diagonal')", []),
        ("tril.default", "if len(node.args) == 1:\n    return x\nraise NotImplementedError", []),
        ("tril.default", "if len(node.args) == 1:\n    return x\nreturn x", ["diagonal"]),
        ("tril", "assert len(node.args) == 1", ["diagonal"]),
        ("tril", "assert len(node.args) == 1 and not node.kwargs", []),
        ("flatten.using_ints squeeze.dim", "return node.meta['val'].shape", []),
        ("tril.default", "return node.meta['val'].shape", ["diagonal"]),
        ("tril.default triu.default", "return x", ["diagonal"]),
        ("mean.default", "return node.args[1]", ["dtype"]),
        ("mean.default", "return node.meta['val'].dtype", []),
        ("add.Tensor", "a, b = self.retrieve_args(node)", ["alpha"]),
        ("add.Scalar", "a, b = self.retrieve_args(node)", []),
        ("add", "a, b = self.retrieve_args(node)", ["alpha"]),
        ("add relu.default", "return node.args[1]", []),
        ("max", "return x", []),
        ("dropout.default clone.default", "return x", []),
        ("not_an_operator.default", "return x", []),
        ("tril.default", "args, kwargs = node.normalized_arguments(node)\nargs[0]", ["diagonal"]),
        ("tril.default", "self.env[node] = x\nraise ValueError(f'{node}')", ["diagonal"]),
        ("tril.default", "assert len(node.args) >= 1", ["diagonal"]),
        ("tril.default", "assert len(node.args) == 1", []),
        ("tril.default", "count = len(node.args)\nif count > 1:\n    raise ValueError", []),
        ("tril.default", "if len(node.args) < 1:\n    raise ValueError", ["diagonal"]),
        ("tril.default", "match len(node.args):\n    case 1: pass\n    case _: raise Error", []),
        ("tril.default", "is_plain = 2 > len(node.args)\nassert is_plain", []),
        ("tril.default", "assert len(node.args) >= 1\nif x:\n    raise Error", ["diagonal"]),
        ("tril.default", "assert len(node.args[1:]) == 0", []),
        ("tril.default", "assert len(node.args) == x", []),
        ("tril.default", "assert 0 < len(node.args) != 1", ["diagonal"]),
        ("tril.default", "assert 1 <= len(node.args) < 2", []),
        ("tril.default", "assert 1 <= len(node.args) <= 2", ["diagonal"]),
        ("tril.default", "if len(node.args) < 1 or x:\n    raise Error", ["diagonal"]),
        ("mean.default", "assert 'dtype' not in node.kwargs", []),
        ("mean.default", "assert not node.kwargs", []),
        ("elu.default", "return elsewhere(node)", []),
        ("elu.default", "return elsewhere(*node.args)", []),
        ("elu.default", "return node.args[2:]", ["alpha"]),
        ("elu.default", "return node.args[x]", []),
        ("elu.default", "return self._convert(node)", ["alpha", "input_scale", "scale"]),
    ],
)
def test_ignored_arguments(workspace, keys, body, expected):
    workspace.write({"importer.py": importer(keys, body)})
    assert ignored(workspace) == expected


@pytest.mark.parametrize(
    ("entry", "more"),
    [
        ("lambda node: node.args[1]", ""),
        ("lambda node: self._help(0, n=node)", "def _help(self, k, n):\n    return n.args[1]"),
        ("lambda node: self._help(node.args)", "@staticmethod\ndef _help(a):\n    return a[1]"),
        ("partial(self._help, 0)", "def _help(self, op, node):\n    return node.args[1]"),
        ("self._make(0)", "def _make(self, op):\n    def f(n):\n        n.args[1]\n    return f"),
    ],
)
def test_ways_to_reach_the_converter(workspace, entry, more):
    workspace.write({"importer.py": importer("elu.default", "pass", entry=entry, more=more)})
    assert ignored(workspace) == ["input_scale", "scale"]


def test_decorated_converter_may_read_anything(workspace):
    more = "@checked\ndef _help(self, node):\n    return node.args[0]"
    workspace.write({"a.py": importer("elu.default", "pass", entry="self._help", more=more)})
    assert ignored(workspace) == []


def test_base_class_is_checked_against_the_map_in_another_file(workspace):
    base = """
        import torch
        class Base:
            def _tril(self, node):
                return node.args[0]
            def _elu(self, node):
                return node.args[0]
        """
    exported = """
        import torch
        from .base import Base
        class Exported(Base):
            def _elu(self, node):
                return node.args[:4]
            def __init__(self):
                self.convert_map = {"elu.default": self._elu}
                self.convert_map["tril.default"] = self._tril
        """
    workspace.write({"p/__init__.py": "", "p/base.py": base, "p/exported.py": exported})
    assert ignored(workspace, "p/base.py") == ["diagonal"]
    assert ignored(workspace, "p/exported.py") == []


@pytest.mark.parametrize(
    ("keys", "body", "expected"),
    [
        ("conv_transpose2d.input", "dilation = node.args[5]", "is `output_padding`"),
        ("conv2d.default", "dilation = node.args[5]", None),
        ("conv2d conv_transpose2d", "f(dilation=node.args[5])", "of `conv_transpose2d`"),
        ("instance_norm.default", "epsilon = node.args[4] or 1e-5", "at position 7"),
        ("gather.default", "index = self.env[node.args[1]]", "is `dim`"),
        ("select.int", "x, index, axis = node.args[:3]\n", "is `dim`"),
        (
            "clamp_max.default",
            "top = node.args[2] if len(node.args) > 2 else node.kwargs.get('max')",
            "no argument at position 2",
        ),
        ("std.correction", "keepdim = node.args[2] if len(node.args) > 2 else False", None),
        ("select.int", "index = shape[node.args[1]]", None),
        ("select.int", "if len(node.args) == 2:\n    index = node.args[1]", None),
        ("select.int", "if node.target == other:\n    index = node.args[1]", None),
        ("select.int", "place = node.args[1]", None),
        ("select.int", "place = int(node.args[2])\nf(axis=place)", "is `index`"),
        ("select.int", "get = lambda n: node.args[n]\nindex = get(1)", "is `dim`"),
        ("select.int", "get = lambda n: node.args[n]\ndim, index = get(1), get(2)", None),
        ("select.int", "take = lambda index: index\ntake(node.args[1])", None),
        (
            "select.int",
            "get = lambda n: node.args[n]\ndef take(v):\n    index = v\ntake(get(1))",
            None,
        ),
        ("avg_pool2d.default", "size = node.args[1]\nf(strides=node.args[2] or size)", None),
    ],
)
def test_position(workspace, keys, body, expected):
    workspace.write({"importer.py": importer(keys, body)})
    messages = [each["message"] for each in workspace.findings(*POSITION)]
    assert expected in messages[0] if expected else messages == []


@pytest.mark.parametrize(
    ("keys", "body"),
    [
        ("cat", "return node.kwargs['dim'] if 'dim' in node.kwargs.keys() else 0"),
        ("cat", "try:\n    return node.kwargs['dim']\nexcept KeyError:\n    return 0"),
        ("cat", "with suppress(KeyError):\n    return node.kwargs['dim']"),
        ("cat", "_, kwargs = node.normalized_arguments(node)\nreturn kwargs['dim']"),
        ("cat", "return node.kwargs['unheard_of']"),
        ("flip", "n = len(node.args)\nreturn node.args[1] if n > 1 else node.kwargs['dims']"),
        ("unsqueeze", "return node.args[1] if len(node.args) == 2 else node.kwargs['dim']"),
        ("unsqueeze", "_, *rest = node.args\nreturn rest[0] if rest else node.kwargs['dim']"),
        ("unsqueeze", "try:\n    node.args[1]\nexcept IndexError:\n    node.kwargs['dim']"),
        ("max_pool2d", "return node.kwargs['stride']"),
        ("pad", "return node.kwargs['mode']"),
        ("round.decimals", "return node.kwargs['decimals']"),
        ("cross_entropy", "return node.kwargs['reduction']"),
    ],
)
def test_keyword_that_is_there(workspace, keys, body):
    workspace.write({"importer.py": importer(keys, body)})
    assert workspace.findings(*OPTIONAL) == []


@pytest.mark.parametrize(
    ("keys", "body", "safety"),
    [
        ("gelu.default", "return node.kwargs['approximate']", "unsafe"),
        ("unsqueeze", "return node.kwargs['dim']", "unsafe"),
        ("flip", "return node.kwargs['dims']", None),
        ("permute", "return node.kwargs['dims']", None),
        ("clamp", "low = node.kwargs['min']\nreturn x if low is None else f(x, low)", "unsafe"),
        ("clamp", "return node.kwargs['min'] or 0", "unsafe"),
        ("clamp", "low = x if len(node.args) > 1 else node.kwargs['min']\nnot low", "unsafe"),
        ("clamp", "low = node.kwargs['min']\nassert isinstance(low, float)", None),
        ("clamp", "return f(x, low=node.kwargs['min'])", None),
        ("clamp", "return x - node.kwargs['min']", None),
        ("clamp", "return f(node.args[1] if len(node.args) > 1 else node.kwargs['min'])", None),
        ("avg_pool2d", "stride = node.kwargs['stride']", "unsafe"),
        ("sum.default", "return str(node.kwargs['dtype'])", None),
        ("cat chunk", "return node.kwargs['dim']", None),
        ("cat tril", "return node.kwargs['dim']", None),
    ],
)
def test_fix_safety(workspace, keys, body, safety):
    workspace.write({"importer.py": importer(keys, body)})
    [finding] = workspace.findings(*OPTIONAL)
    assert (finding["fix"] and finding["fix"]["safety"]) == safety


def test_fixed_converter_finds_the_argument_wherever_it_is(workspace):
    workspace.write({"importer.py": importer("cat", "return 10 + node.kwargs['dim']")})
    workspace.fix(*OPTIONAL, "--unsafe-fixes")
    names = {}
    exec(workspace.read("importer.py").partition("\n")[2], names)
    calls = [(["x"], {}), (["x", 1], {}), (["x"], {"dim": 2})]
    nodes = [SimpleNamespace(args=args, kwargs=kwargs) for args, kwargs in calls]
    assert [names["Importer"]()._convert(each) for each in nodes] == [10, 11, 12]


@pytest.mark.parametrize("top", ["", "import torch\n"])
def test_factory_falls_back_on_the_default_dtype(workspace, top):
    workspace.write({"a.py": importer("eye.m", f"{top}return str(node.kwargs['dtype'])")})
    workspace.fix(*OPTIONAL, "--unsafe-fixes")
    fixed = "import torch\nreturn str(node.kwargs.get('dtype', torch.get_default_dtype()))"
    assert workspace.read("a.py") == importer("eye.m", fixed)


def test_a_folder_is_searched_for_importers_once(workspace, monkeypatch):
    read, text = [], Project.text
    monkeypatch.setattr(Project, "text", lambda self, path: read.append(path) or text(self, path))
    workspace.write({f"part{n}.py": importer("tril.default", "return x") for n in range(4)})
    assert ignored(workspace) == ["diagonal"] * 4
    assert [each.name for each in read].count("part0.py") == 1


@pytest.mark.parametrize(
    ("check", "reads_position"),
    [
        ("assert len(node.args) >= 1", True),
        ("if len(node.args) == 1:\n    return", True),
        ("if len(node.args) < 2:\n    return", True),
        ("assert len(node.args) <= 3", True),
        ("assert len(node.args) in (2, 3)", True),
        ("assert len(node.args) == 2", False),
        ("assert len(node.args) < 3", False),
        ("if len(node.args) == 3:\n    return", False),
        ("if len(node.args) > 2:\n    return", False),
        ("if len(node.args) >= 3:\n    return", False),
    ],
)
def test_position_is_read_unless_a_test_rules_it_out(workspace, check, reads_position):
    workspace.write({"a.py": importer("mean", f"{check}\nreturn node.kwargs['keepdim']")})
    workspace.fix(*OPTIONAL, "--unsafe-fixes")
    positional = "node.args[2] if len(node.args) > 2 else " * reads_position
    by_keyword = "node.kwargs.get('keepdim', node.kwargs.get('keepdims', False))"
    fixed = f"{check}\nreturn {positional}{by_keyword}"
    assert workspace.read("a.py") == importer("mean", fixed)


@pytest.mark.parametrize(("outer", "inner"), ["'\"", "\"'"])
def test_default_in_an_f_string_takes_the_free_quotes(workspace, outer, inner):
    def converter(read):
        return importer("gelu.default", f"return f{outer}{{{read.replace('|', inner)}}}{outer}")

    workspace.write({"a.py": converter("node.kwargs[|approximate|]")})
    workspace.fix(*OPTIONAL, "--unsafe-fixes")
    assert workspace.read("a.py") == converter("node.kwargs.get(|approximate|, |none|)")


@pytest.mark.parametrize(("names", "count"), [("dim1, dim2", 0), ("dim1, dim0", 2)])
def test_numbered_arguments_may_count_from_one(workspace, names, count):
    workspace.write({"a.py": importer("transpose.int", f"_, {names} = node.args")})
    assert len(workspace.findings(*POSITION)) == count


@pytest.mark.parametrize(("work", "expected"), [("raise ValueError", []), ("log()", ["diagonal"])])
def test_refusal_by_a_helper(workspace, work, expected):
    body, more = "if len(node.args) > 1:\n    self.stop()", f"def stop(self):\n    {work}"
    workspace.write({"a.py": importer("tril.default", body, more=more)})
    assert ignored(workspace) == expected


@pytest.mark.parametrize(
    ("subclass", "expected"),
    [
        ("def other(self, node):\n        return node.args[1]", ["diagonal"]),
        ("def offset(self, node):\n        return node.args[1]", []),
    ],
)
def test_an_inherited_converter_runs_the_helper_that_overrides(workspace, subclass, expected):
    code = (
        "import torch\n"
        "class Base:\n"
        "    def offset(self, node):\n        return 0\n"
        "    def tril(self, node):\n        return self.env[node.args[0]], self.offset(node)\n"
        f"class Exported(Base):\n    {subclass}\n"
        "    def create_convert_map(self):\n        return {'tril.default': self.tril}\n"
    )
    workspace.write({"a.py": code})
    assert ignored(workspace, "a.py") == expected
