import ast
from pathlib import Path

import pytest

from reviewer.analysis.guards import always_exits
from reviewer.analysis.module import Project
from reviewer.api import (
    Module,
    always_raises,
    caught_names,
    guards,
    handlers,
    is_caught,
)
from reviewer.settings import Settings
from reviewer.source import Source
from reviewer.trees import DiskTree


def locate(code):
    root = Path("/nowhere")
    module = Module(Source(root / "a.py", code.encode()), Project(Settings(root), DiskTree()))
    [call] = (each for each in module.syntax.nodes(ast.Call) if module.code(each) == "here()")
    return module, call


@pytest.mark.parametrize(
    ("code", "known"),
    [
        ("if a and not b: here()", ["a", "not b"]),
        ("if a or b: here()", ["a or b"]),
        ("if a or b: pass\nelif c: here()", ["c", "not a", "not b"]),
        ("if here(): pass", []),
        ("while a: here()", ["a"]),
        ("while a: pass\nelse: here()", []),
        ("x if a else b and here()", ["b", "not a"]),
        ("[here() for x in y if a]", ["a"]),
        ("match x:\n case 1 if a: here()", ["a"]),
        ("assert a\nif b: raise E\nelif c: return\nhere()", ["not b", "not c", "a"]),
        ("if a: pass\nelse: return\nhere()", ["a"]),
        ("if a: pass\nelif b: return\nhere()", []),
        ("here()\nassert a", []),
        ("assert a\nif b:\n def f(): here()", []),
    ],
)
def test_guards(code, known):
    assert ["not " * (not g.holds) + ast.unparse(g.test) for g in guards(*locate(code))] == known


@pytest.mark.parametrize(
    ("code", "caught"),
    [
        ("try: here()\nexcept (A, m.B): pass\nexcept: pass", [{"A", "B"}, {"BaseException"}]),
        ("try:\n try: pass\n except A: here()\nexcept B: pass", [{"B"}]),
        ("try: pass\nexcept A: pass\nelse: here()", []),
        ("try: f = lambda: here()\nexcept A: pass", []),
    ],
)
def test_handlers(code, caught):
    assert [caught_names(each) for each in handlers(*locate(code))] == caught


@pytest.mark.parametrize(
    ("code", "exits", "raises"),
    [
        ("assert False", True, True),
        ("if a: raise E", False, False),
        ("if a: raise E\nelse: sys.exit()", True, True),
        ("if a: return\nraise E", True, False),
        ("for x in y: break\nraise E", True, True),
        ("with lock: raise E", True, True),
        ("with suppress(E): raise E", False, False),
    ],
)
def test_how_a_block_ends(code, exits, raises):
    block = ast.parse(code).body
    assert (always_exits(block), always_raises(block)) == (exits, raises)


@pytest.mark.parametrize(
    ("code", "key_error", "anything"),
    [
        ("here()", False, False),
        ("try: here()\nexcept LookupError: pass", True, True),
        ("try: here()\nexcept: pass", True, True),
        ("try: here()\nexcept (IndexError, tvm.TVMError): pass", False, True),
        ("try: here()\nexcept IGNORED: pass", True, True),
        ("with lock, contextlib.suppress(OSError, Exception): here()", True, True),
        ("from contextlib import suppress as ignore\nwith ignore(KeyError): here()", True, True),
        ("with suppress(*errors): here()", True, True),
        ("with pytest.raises(KeyError): here()", True, True),
        ("with self.assertRaisesRegex(OSError, 'gone'): here()", False, True),
        ("with suppress(KeyError): f = lambda: here()", False, False),
        ("with here(), suppress(KeyError): pass", False, False),
        ("with logged(KeyError): here()", False, False),
    ],
)
def test_is_caught(code, key_error, anything):
    place = locate(code)
    assert (is_caught(*place, KeyError), is_caught(*place)) == (key_error, anything)
