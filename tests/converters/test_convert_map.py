import ast

import pytest

from reviewer.analysis.module import Project
from reviewer.converters.convert_map import converter_function, entries, tables
from reviewer.settings import Settings
from reviewer.trees import DiskTree

FUNCTIONS = "def f(node): ...\ndef g(node): ...\n"
REGISTRAR = """
TABLE = {}
def converts(*names):
    def register(function):
        for name in names:
            TABLE[name] = function
        return function
    return register
"""


def load(workspace, code):
    workspace.write({"code.py": FUNCTIONS + code})
    return Project(Settings(root=workspace.root), DiskTree()).module(workspace.root / "code.py")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("t = {'a': f, **others, 1: g, 'b': partial(g)}", "a:f b:g"),
        ("t['a'] = t['b'] = f", "a:f b:f"),
        ("t.update({'a': f}, b=g)", "a:f b:g"),
        ("t = dict(a=f)\nt.setdefault('b', g)", "a:f b:g"),
        ("t = dict.fromkeys(['a', 'b'], f)", "a:f b:f"),
        ("names = ('a', 'b')\nt = {name: f for name in names}", "a:f b:f"),
        ("for name, each in [('a', f), ('b', g)]:\n    t[name] = each", "a:f b:g"),
        ("from torch import nn\nt = {nn.modules.sparse.Embedding: f, Kind.A: g}", "nn.Embedding:f"),
        (REGISTRAR + "@converts('a', 'b')\ndef h(node): ...", "a:h b:h"),
        (REGISTRAR + "@converts('a')\n@checked\ndef h(node): ...", "a:None"),
        ("@f('a')\ndef h(node): ...", ""),
        ("t = {'a': 1, 'b': [2]}", ""),
    ],
)
def test_ways_to_list_a_converter(workspace, code, expected):
    module = load(workspace, code)
    found = ((each.key, converter_function(module, each)) for each in entries(module))
    assert " ".join(sorted(f"{key}:{it and it.node.name}" for key, it in found)) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("t = {'a': f, 'b': lambda node: 0, 'c': other}", True),
        ("t = {'a': f, 'b': one, 'c': other}", False),
        ("convert_map = {'a': f, 'b': one, 'c': other}", True),
        ("import numpy\ndtype_map = {'a': numpy.int8}", False),
        ("type_map = {'a': f(1)}", False),
    ],
)
def test_tables_of_data_hold_no_converters(workspace, code, expected):
    [table] = tables(load(workspace, code))
    assert isinstance(table.node, ast.Dict)
    assert table.holds_converters() is expected
