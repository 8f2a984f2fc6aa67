"""StableHLO's elementwise operators. Unlike the classic ones, they do not broadcast."""

from __future__ import annotations

import numpy as np

from ..draw import Draw
from ..model import Enum, Model, Operator, Table, Tensor, table
from ..operands import constant, data, kind, mapped, operand, result, result_like
from ..registry import generates
from .stablehlo import INTEGERS, StandIn, any_type

_UNARY = {
    "STABLEHLO_ABS": "ABS",
    "STABLEHLO_COSINE": "COS",
    "STABLEHLO_EXPONENTIAL": "EXP",
    "STABLEHLO_FLOOR": "FLOOR",
    "STABLEHLO_LOG": "LOG",
    "STABLEHLO_LOGISTIC": "LOGISTIC",
    "STABLEHLO_NEGATE": "NEG",
    "STABLEHLO_RSQRT": "RSQRT",
    "STABLEHLO_TANH": "TANH",
}
_DIRECTIONS = {
    "LT": "LESS",
    "LE": "LESS_EQUAL",
    "GT": "GREATER",
    "GE": "GREATER_EQUAL",
    "EQ": "EQUAL",
    "NE": "NOT_EQUAL",
}


def _pair(
    draw: Draw,
    dtype: str,
    first: tuple[float, float] | None = None,
    second: tuple[float, float] | None = None,
    step: float = 0.01,
) -> tuple[Tensor, Tensor]:
    shape = draw.shape("y")
    a = operand(draw, "a", dtype, shape, first, one_in=8, step=step)
    b = operand(draw, "b", dtype, shape, second or first, one_in=3, step=step)
    return a, b._replace(is_constant=b.is_constant and not a.is_constant)


def _by(code: str, operator: Operator) -> Model:
    """A model of `operator`, whose stand-in is the builtin `code` at a dtype that it takes."""
    steps = StandIn()
    inputs = [steps.widened(each) for each in operator.inputs if each]
    return steps.model(operator, steps.add(code, *inputs))


def _without_zeros(tensor: Tensor) -> Tensor:
    return mapped(tensor, lambda values: np.where(abs(values) < 0.25, 3, values))


@generates(*_UNARY)
def unary(draw: Draw) -> Model:
    code = _UNARY[draw.operator]
    signed = ("int32", "int64", "int8", "int16") if code in ("ABS", "NEG") else ()
    span = (0.05, 9) if code in ("LOG", "RSQRT") else None
    x = data(draw, kind(draw, "float16", *signed, floats=5), draw.shape("x"), span)
    return _by(code, Operator(draw.operator, [x], [result_like(x)]))


@generates("STABLEHLO_CBRT")
def cube_root(draw: Draw) -> Model:
    span, step = draw.choice("values", [((-30, 30), 0.01), ((-1.5, 1.5), 0.25)])
    x = data(draw, kind(draw, "float16", floats=5), draw.shape("x"), span, step=step)
    steps = StandIn()
    wide = steps.widened(x)
    root = steps.add("POW", steps.add("ABS", wide), constant("third", 1 / 3, "float32"))
    signed = steps.add("MUL", root, steps.add("SIGN", wide))
    return steps.model(Operator(draw.operator, [x], [result_like(x)]), signed)


@generates("STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM")
def arithmetic(draw: Draw) -> Model:
    a, b = _pair(draw, any_type(draw), (-11, 11))
    return _by(draw.operator, Operator(draw.operator, [a, b], [result_like(a)]))


@generates("STABLEHLO_SUBTRACT")
def subtract(draw: Draw) -> Model:
    dtype = any_type(draw)
    a, b = _pair(draw, dtype, (11, 40) if dtype.startswith("uint") else (-11, 11), (-11, 11))
    return _by("SUB", Operator(draw.operator, [a, b], [result_like(a)]))


@generates("STABLEHLO_DIVIDE")
def divide(draw: Draw) -> Model:
    """Integers are rounded towards zero, by this and by DIV."""
    a, b = _pair(draw, any_type(draw), (-40, 40), (-7, 7))
    return _by("DIV", Operator(draw.operator, [a, _without_zeros(b)], [result_like(a)]))


@generates("STABLEHLO_REMAINDER")
def remainder(draw: Draw) -> Model:
    """It has the dividend's sign. Quarters are exact, so rounding cannot move the quotient."""
    a, b = _pair(draw, kind(draw, "float16", "int32", "int64", floats=9), (-20, 20), (-7, 7), 0.25)
    b, steps = _without_zeros(b), StandIn()
    wide = [steps.widened(each) for each in (a, b)]
    size = steps.add("FLOOR_MOD", *(steps.add("ABS", each) for each in wide))
    signed = steps.add("MUL", size, steps.add("SIGN", wide[0]))
    return steps.model(Operator(draw.operator, [a, b], [result_like(a)]), signed)


@generates("STABLEHLO_POWER")
def power(draw: Draw) -> Model:
    dtype = kind(draw, "float16", "int32", floats=8)
    if dtype == "int32" or draw.flag("whole exponents", 3):
        a, b = _pair(draw, dtype, (-4, 4), (0, 3), step=1)
        a = _without_zeros(a)
    else:
        a, b = _pair(draw, dtype, (0.2, 4), (-2, 3))
    return _by("POW", Operator(draw.operator, [a, b], [result_like(a)]))


@generates("STABLEHLO_AND", "STABLEHLO_OR")
def bitwise(draw: Draw) -> Model:
    a, b = _pair(draw, draw.choice("dtype", ("bool",) * 4 + INTEGERS))
    steps = StandIn()
    wide = [steps.widened(each) for each in (a, b)]
    bits = steps.add("STABLEHLO_AND", *wide)
    if draw.operator == "STABLEHLO_OR":
        bits = steps.add("BITWISE_XOR", bits, steps.add("BITWISE_XOR", *wide))
    return steps.model(Operator(draw.operator, [a, b], [result_like(a)]), bits)


@generates("STABLEHLO_SHIFT_LEFT")
def shift_left(draw: Draw) -> Model:
    dtype = draw.choice("dtype", INTEGERS)
    a, b = _pair(draw, dtype, (-15, 15), (0, 3 if dtype.endswith("8") else 10))
    return _by(draw.operator, Operator(draw.operator, [a, b], [result_like(a)]))


def comparison(draw: Draw, direction: str, dtype: str) -> Table:
    """Without NaN or negative zero, the total order of floats is the usual one."""
    natural = {"f": "FLOAT", "i": "SIGNED"}.get(dtype[0], "UNSIGNED")
    total = ["FLOAT_TOTAL_ORDER"] if natural == "FLOAT" else []
    order = draw.choice("compare type", [natural] * 5 + ["NOTYPE"] * 3 + total)
    return table(
        "StablehloCompareOptions",
        comparisonDirection=Enum(
            "StablehloComparisonDirection", f"STABLEHLO_COMPARISON_DIRECTION_{direction}"
        ),
        compareType=Enum("StablehloComparisonType", f"STABLEHLO_COMPARISON_TYPE_{order}"),
    )


@generates("STABLEHLO_COMPARE")
def compare(draw: Draw) -> Model:
    # Few values, so that some pairs are equal.
    a, b = _pair(draw, any_type(draw, "bool"), (-1, 2), step=0.5)
    direction, steps = draw.choice("direction", list(_DIRECTIONS)), StandIn()
    found = steps.add(_DIRECTIONS[direction], steps.widened(a), steps.widened(b), dtype="bool")
    options = comparison(draw, direction, a.dtype)
    return steps.model(Operator(draw.operator, [a, b], [result("bool")], options), found)


@generates("STABLEHLO_SELECT")
def select(draw: Draw) -> Model:
    a, b = _pair(draw, any_type(draw, "bool"))
    shape = () if draw.flag("scalar predicate", 4) else a.value.shape
    predicate, steps = operand(draw, "predicate", "bool", shape, one_in=6), StandIn()
    wide = [steps.widened(each) for each in (a, b)]
    chosen = steps.add("SELECT_V2", predicate, *wide, dtype=wide[0].dtype)
    return steps.model(Operator(draw.operator, [predicate, a, b], [result_like(a)]), chosen)


@generates("STABLEHLO_CLAMP")
def clamp(draw: Draw) -> Model:
    """Where the bounds cross, the specification gives the upper one."""
    x, steps = data(draw, any_type(draw), draw.shape("x"), (-9, 9)), StandIn()
    spans = [(1, 6), (-2, 3)] if draw.flag("crossed", 6) else [(-5, 2), (3, 6)]
    low, high = (
        operand(draw, name, x.dtype, shape, span, one_in=2)
        for name, span in zip(("low", "high"), spans)
        for shape in [() if draw.flag(f"{name}.scalar") else x.value.shape]
    )
    raised = steps.add("MAXIMUM", steps.widened(x), steps.widened(low))
    clamped = steps.add("MINIMUM", raised, steps.widened(high))
    return steps.model(Operator(draw.operator, [low, x, high], [result_like(x)]), clamped)


@generates("STABLEHLO_CONVERT")
def convert(draw: Draw) -> Model:
    source = any_type(draw, "bool", "bool")
    targets = dict.fromkeys([*INTEGERS, "float32", "float16", "bool"])
    target = draw.choice("to", [each for each in targets if each != source])
    # What becomes of a value that the target cannot hold is not specified.
    span = (-2, 2) if target == "bool" else (0, 100) if target.startswith("uint") else (-100, 100)
    x, steps = data(draw, source, draw.shape("x"), span, step=0.25), StandIn()
    return steps.model(Operator(draw.operator, [x], [result(target)]), steps.widened(x))
