import random

import pytest
from terms import marked

from reviewer.analysis.sources import constant, identity, literal, sources


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a: int = 1\nhere(a)", {1}),
        ("a, (b, c) = 1, (2, 3)\nhere(c)", {3}),
        ("a, *rest = 1, 2, 3\nhere(rest[1])", {3}),
        ("if (a := 1) > flag:\n    here(a)", {1}),
        ("a = 1\nif flag:\n    a = 2\nhere(a)", {1, 2}),
        ("for a in [1, 2]:\n    here(a)", {1, 2}),
        ("for a, b in zip([1], [2]):\n    here(b)", {2}),
        ("for pair in zip([1], [2]):\n    here(pair[flag])", {1, 2}),
        ("for row in map(tuple, [[1, 2]]):\n    here(row[1])", {2}),
        ("a = {'x': 1, 'y': 2}\nhere(a.get('y', 3))", {2, 3}),
        ("a = [1, 2]\na[0] = 3\nhere(a[0])", {3}),
        ("a = []\na.append(1)\nhere(a[0])", {1}),
        ("here([each for each in (1, 2)][1])", {2}),
        ("def same(v=5):\n    return v\nsame(1)\nhere(same(v=2))", {2}),
        ("def same(v=5):\n    return v\nhere(same())", {5}),
        ("a = 1\nget = lambda: a\na = 2\nhere(get())", {2}),
        ("match 1:\n    case a:\n        here(a)", {1}),
    ],
)
def test_value_is_followed_to_its_literals(body, expected):
    assert set(map(constant, sources(marked(body)))) == expected


@pytest.mark.parametrize("body", ["here(1 if flag else 2)", "here(flag or 1)", "here(f(1))"])
def test_no_literal_unless_every_path_agrees(body):
    assert literal(marked(body)) is None


@pytest.mark.parametrize(
    ("body", "is_same"),
    [
        ("a = flag.op\nhere((a.name, flag.op.name))", True),
        ("a = inputs[0]\nhere((a, inputs[1]))", False),
        ("a = flag.op\nflag.op = 1\nhere((a, flag.op))", False),
        ("a = a.op\nhere((a, a))", False),
    ],
)
def test_identity(body, is_same):
    pair = marked(body)
    first, second = (identity(pair.at(each)) for each in pair.node.elts)
    assert (first == second) == is_same


STEPS = [
    "{a} = {n}",
    "{a}: int = {b}",
    "{a}, {b} = {b}, {n}",
    "{a} = {b} if flag & 1 else {n}",
    "if flag & 2:\n    {a} = {b}",
    "for {a} in [{b}, {n}][: flag & 3]:\n    pass",
    "box = [{a}, {b}]\nbox[flag & 1] = {n}\n{a} = box[1]",
    "box = [{a}]\nbox.insert(0, {n})\n{b} = box[0]",
    "{a} = {{'k': {b}}}.get('k', {n})",
    "{a} = second({n}, {b})",
    "{a} = (lambda: {b})()",
    "try:\n    {a} = {n}\n    1 / (flag & 4)\n    {a} = {b}\nexcept ZeroDivisionError:\n    pass",
    "flag & 1 and ({a} := {n})",
]


@pytest.mark.parametrize("seed", range(150))
def test_sources_hold_whatever_the_code_computes(seed):
    chance = random.Random(seed)
    lines = ["x, y, z = 1, 2, 3"]
    for number in range(4, 10):
        first, second = chance.sample("xyz", 2)
        lines.append(chance.choice(STEPS).format(a=first, b=second, n=number))
    term = marked("\n".join([*lines, "here(x)"]), "def second(p, q):\n    return q\ndef run(flag):")
    computed = set()
    namespace = {"here": computed.add}
    exec(term.module.source.text, namespace)
    for flag in range(8):
        namespace["run"](flag)

    assert computed <= set(map(constant, sources(term))), term.module.source.text


@pytest.mark.parametrize(("depth", "expected"), [(10, 0), (150, None)])
def test_searches_within_searches_give_up_before_the_stack_does(depth, expected):
    lookups = "".join(f"i{n + 1} = [0, 1][i{n}]\n" for n in range(depth))
    assert literal(marked(f"i0 = 0\n{lookups}here(i{depth})")) == expected
