import pytest
from terms import marked

from reviewer.converters.kinds import Kind
from reviewer.converters.narrowing import Supposition, can_reach, is_ruled_out

VARIABLE = Supposition((Kind.OPERAND, 1), frozenset({"Var"}))
TEST = "isinstance(inputs[1], Constant)"


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("here(0)", "yes"),
        ("if isinstance(inputs[0], Constant):\n    here(0)", "yes"),
        ("if inputs[1] is not None:\n    here(0)", "yes"),
        (f"if {TEST}:\n    return\nhere(0)", "yes"),
        (f"if {TEST}:\n    here(0)", "no"),
        ("if inputs[1] == None:\n    here(0)", "no"),
        ("if inputs[0] is inputs[1] is None:\n    here(0)", "no"),
        (f"assert flag and {TEST}\nhere(0)", "no"),
        (f"is_known = {TEST}\nif not is_known:\n    raise ValueError\nhere(0)", "no"),
        ("if isinstance(k := inputs[1], Constant | int):\n    here(0)", "no"),
        ("match inputs[1]:\n    case Constant():\n        here(0)", "no"),
        ("def known(v):\n    return isinstance(v, Constant)\nknown(inputs[1]) and here(0)", "no"),
        ("if all(isinstance(each, Constant) for each in inputs):\n    here(0)", "no"),
        (f"if flag or {TEST}:\n    here(0)", "unsure"),
        ("if looks_fine(inputs[1]):\n    here(0)", "unsure"),
        ("if isinstance(inputs[1], Strange):\n    here(0)", "unsure"),
        (f"if flag:\n    assert {TEST}\nhere(0)", "unsure"),
    ],
)
def test_whether_a_variable_gets_past_the_tests(body, answer):
    term = marked(body)
    assert can_reach(term, VARIABLE) == (answer == "yes")
    assert is_ruled_out(term, VARIABLE) == (answer == "no")
