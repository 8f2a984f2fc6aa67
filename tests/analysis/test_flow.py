import ast

import pytest

from reviewer.analysis.module import Module, Project
from reviewer.api import only_value, reaching, uses
from reviewer.settings import Settings
from reviewer.source import Source
from reviewer.trees import DiskTree


def parse(tmp_path, body):
    code = "def f(x, c):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    return Module(Source(tmp_path / "a.py", code.encode()), Project(Settings(tmp_path), DiskTree()))


def seen_by_use(module):
    """What the `x` in `use(x)` may hold: a number, or the kind of node that binds it."""
    (call,) = (node for node in module.syntax.nodes(ast.Call) if ast.unparse(node) == "use(x)")
    return [
        binding.value.value if binding.value else type(binding.node).__name__
        for binding in reaching(module, call.args[0])
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("use(x)\nx = 1", ["arg"]),
        ("x = 1\nx = 2\nuse(x)", [2]),
        ("x = 1\nx = use(x)", [1]),
        ("with lock: x = 1; x = 2\nuse(x)", [2]),
        ("with suppress(E): x = 1; x = 2\nuse(x)", ["arg", 1, 2]),
        ("if c: x = 1\nuse(x)", ["arg", 1]),
        ("if c: x = 1\nelif c: x = 2\nelse: x = 3\nuse(x)", [1, 2, 3]),
        ("if c: x = 1\nelse: use(x)", ["arg"]),
        ("if c: x = 1; return\nif c: x = 2; raise E\nuse(x)", ["arg"]),
        ("for _ in c:\n use(x)\n x = 1", ["arg", 1]),
        ("for x in c: use(x)", ["Name"]),
        ("for x in use(x): x = 1", ["arg"]),
        ("while use(x): x = 1", ["arg", 1]),
        ("for _ in c:\n if c: x = 1; break\n use(x)", ["arg"]),
        ("for _ in c:\n if c: x = 1; break\nelse: x = 2\nuse(x)", [1, 2]),
        ("for _ in c:\n use(x)\n if c: x = 1; continue\n x = 2", ["arg", 1, 2]),
        ("try: x = 1; x = 2\nexcept E: use(x)", ["arg", 1, 2]),
        ("try: x = 1; x = 2\nexcept E: x = 3\nuse(x)", [2, 3]),
        ("try: x = 1; return\nfinally: use(x)", ["arg", 1]),
        ("try: x = 1\nfinally: c()\nuse(x)", [1]),
        ("try: c()\nexcept E as x: use(x)", ["ExceptHandler"]),
        ("with c as x: use(x)", ["Name"]),
        ("match c:\n case 1: x = 1\n case [x]: pass\nuse(x)", ["arg", 1, "MatchAs"]),
        ("if c and (x := 1): use(x)", ["arg", 1]),
        ("x += 1\nuse(x)", ["Name"]),
        ("x = 1\n[use(x) for _ in c]\nx = 2", [1]),
        ("def g(): use(x)\nx = 1", ["arg", 1]),
        ("g = lambda: use(x)\nx = 1", ["arg", 1]),
        ("def g():\n nonlocal x\n x = 1\nx = 2\ng()\nuse(x)", ["arg", 1, 2]),
    ],
)
def test_reaching(tmp_path, body, expected):
    assert seen_by_use(parse(tmp_path, body)) == expected


def test_a_long_elif_chain_does_not_overflow_the_stack(tmp_path):
    body = "if c: x = 0\n" + "elif c: x = 1\n" * 1000 + "use(x)"

    assert len(seen_by_use(parse(tmp_path, body))) == 1002


def test_uses_stop_where_the_variable_is_replaced(tmp_path):
    module = parse(tmp_path, "a = x\nif c: x = g(x)\nb = x\nx = 0\nd = x")
    parameter, second, _ = module.names.bindings("x", module.tree.body[0].body[0])

    assert [read.lineno for read in uses(module, parameter.node)] == [2, 3, 4]
    assert [read.lineno for read in uses(module, second.node)] == [4]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = 1\nx = 2\nreturn x", 2),
        ("x = 1\nif c:\n    x = 2\nreturn x", None),
        ("return x", None),
        ("return 1", None),
    ],
)
def test_only_value(tmp_path, body, expected):
    module = parse(tmp_path, body)
    [statement] = module.syntax.nodes(ast.Return)
    value = only_value(module, statement.value)
    assert (value and value.value) == expected
