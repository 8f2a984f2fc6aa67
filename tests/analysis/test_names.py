import ast

import pytest

from reviewer.analysis.module import Project
from reviewer.settings import Settings
from reviewer.trees import DiskTree


@pytest.fixture
def parse(workspace):
    def parse(code):
        workspace.write({"top/__init__.py": "", "top/pkg/__init__.py": "", "top/pkg/m.py": code})
        return Project(Settings(workspace.root), DiskTree()).module(workspace.root / "top/pkg/m.py")

    return parse


@pytest.mark.parametrize(
    ("code", "meaning"),
    [
        ("import a.b\nuse(a.b.f)", "a.b.f"),
        ("import a.b as c\nuse(c.f)", "a.b.f"),
        ("from a import f as g\nh = g\nuse(h)", "a.f"),
        ("from . import f\nuse(f)", "top.pkg.f"),
        ("from .. import op as _op\nuse(_op.cast)", "top.op.cast"),
        ("from ...far import f\nuse(f)", "...far.f"),
        ("def f(): pass\nuse(f)", "top.pkg.m.f"),
        ("use(len)", "builtins.len"),
        ("use(unknown)", None),
        ("f = g\ng = f\nuse(f)", None),
        ("try: from a import f\nexcept E: from b import f\nuse(f)", None),
        ("import f\ndef g(f): use(f)", None),
        ("import f\ndef g(f=use(f)): pass", "f"),
        ("import f\nclass C:\n f = 1\n def g(self): use(f)", "f"),
        ("import f\n[use(f) for f in x]", None),
        ("import f\n[f for f in use(f)]", "f"),
        ("import f\n[(f := 1) for _ in x]\nuse(f)", None),
        ("import f\ndef g():\n global f\n f = 1\nuse(f)", None),
        ("def g():\n import f\n def h():\n  nonlocal f\n  f = 1\n use(f)", None),
        ("import f\ndef g():\n try: pass\n except E as f: use(f)", None),
        ("import f\nmatch x:\n case {**f}: use(f)", None),
    ],
)
def test_qualified(parse, code, meaning):
    module = parse(code)
    [call] = module.names.calls("use")
    assert module.names.qualified(call.args[0]) == meaning


def test_calls_are_found_through_aliases(parse):
    module = parse("from a import f as g\nh = g\ng(); h(); x.f(); k()\ndef other(g): g()")
    assert [ast.unparse(call) for call in module.names.calls("f")] == ["g()", "h()", "x.f()"]


def test_reads_are_of_one_variable(parse):
    module = parse("x = 1\nx += 1\ndef f(x): x\ndef g(): x\ndel x")
    assert [read.lineno for read in module.names.reads("x")] == [2, 4, 5]
