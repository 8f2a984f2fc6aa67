from textwrap import indent

import pytest

from reviewer.analysis.module import Module, Project
from reviewer.api import is_bound
from reviewer.settings import Settings
from reviewer.source import Source
from reviewer.trees import DiskTree


def parse(tmp_path, code):
    return Module(Source(tmp_path / "a.py", code.encode()), Project(Settings(tmp_path), DiskTree()))


def is_bound_at_use(tmp_path, code):
    module = parse(tmp_path, code)
    (call,) = module.names.calls("use")
    return is_bound(module, call.args[0].id, call.args[0])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("use(c)", True),
        ("use(len)", True),
        ("use(x)", False),
        ("x = 1\nuse(x)", True),
        ("x = use(x)", False),
        ("x: int\nuse(x)", False),
        ("c and (x := 1)\nuse(x)", False),
        ("if c: x = 1\nuse(x)", False),
        ("if c: x = 1\nelif c: x = 2\nelse: return\nuse(x)", True),
        ("for x in c: use(x)", True),
        ("for x in c: pass\nuse(x)", False),
        ("for _ in c:\n use(x)\n x = 1", False),
        ("for _ in c:\n use(c)\n del c", False),
        ("with c as x: use(x)", True),
        ("with c: x = c()\nuse(x)", False),
        ("try: x = c()\nexcept E: pass\nuse(x)", False),
        ("try: x = c()\nexcept E: x = 0\nuse(x)", True),
        ("try: x = c()\nfinally: use(x)", False),
        ("try: c()\nexcept E as c: pass\nuse(c)", False),
        ("match c:\n case [x]: use(x)", True),
        ("match c:\n case [x]: pass\nuse(x)", False),
        ("[use(x) for x in c]", True),
        ("def g(): use(c)\ng()", True),
        ("def g(): use(x)\nx = 1\nreturn g", True),
        ("def g(): use(x)\ng()\nx = 1", False),
        ("def g(): use(x)\nif c: x = 1\nreturn g", False),
        ("def g():\n nonlocal x\n x = 1\nuse(x)\nx = 2", False),
        ("def g():\n nonlocal c\n del c\nuse(c)", False),
    ],
)
def test_variable_of_a_function(tmp_path, body, expected):
    assert is_bound_at_use(tmp_path, f"def f(c):\n{indent(body, '    ')}\n") == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import x\ndef f(): use(x)\nf()", True),
        ("def f(): use(x)\nx = 1", True),
        ("class A:\n @classmethod\n def f(cls): use(x)\ndef x(): f()", True),
        ("def f(): use(x)\nf()\nx = 1", False),
        ("@run\ndef f(): use(x)\nx = 1", False),
        ("def f(a=use(x)): ...\nx = 1", False),
        ("class A: use(x)\nx = 1", False),
        ("if TYPE_CHECKING: import x\ndef f(): use(x)", False),
        ("try: import x\nexcept ImportError: pass\ndef f(): use(x)", False),
        ("def g():\n global x\n x = 1\ndef f(): use(x)", False),
        ("x = 1\ndef f(): use(x)\ndel x", False),
        ("from other import *\ndef f(): use(x)", False),
    ],
)
def test_global(tmp_path, code, expected):
    assert is_bound_at_use(tmp_path, f"{code}\n") == expected


@pytest.mark.parametrize(("code", "expected"), [("f()\nx = 1\n", True), ("if c: x = 1\n", False)])
def test_once_the_module_is_imported(tmp_path, code, expected):
    assert is_bound(parse(tmp_path, code), "x") == expected
