import ast

import pytest

from reviewer.analysis.calls import open_positions


@pytest.mark.parametrize(
    ("decorator", "callee", "first"),
    [
        ("", "f", "a"),
        ("", "common.f", "a"),
        ("", "Base.f", "a"),
        ("", "self.f", "b"),
        ("@cache", "super().f", "b"),
        ("@classmethod", "Base.f", "b"),
        ("@staticmethod", "self.f", "a"),
    ],
)
def test_the_parameter_that_a_first_argument_fills(decorator, callee, first):
    function, call = ast.parse(f"{decorator}\ndef f(a, /, b): ...\n{callee}(x)").body
    assert open_positions(function, call.value)[0].arg == first
