import ast

import pytest
from terms import marked

from reviewer.analysis.consumers import consumers


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = here(0)\nb: int = a\nused(b)", {"used"}),
        ("a, b = here(0), 1\nused(a)\nother(b)", {"used"}),
        ("a = here(0)\na = 1\nother(a)", set()),
        ("a = []\na.append(here(0))\nfor b in a:\n    used(b)", {"used"}),
        ("def hand(p, q):\n    other(p)\n    return q\nused(hand(1, q=here(0)))", {"used"}),
        ("a = here(0)\nwhile flag:\n    used(a)\n    a = a if flag else 1", {"used"}),
    ],
)
def test_value_is_followed_to_its_uses(body, expected):
    inside = marked(body)
    users = (each.user for each in consumers(inside.at(inside.parent)))
    names = {ast.unparse(each.func) for each in users if isinstance(each, ast.Call)}
    assert names == expected
