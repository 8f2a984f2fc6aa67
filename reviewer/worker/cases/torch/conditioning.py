"""Decide whether a result is the operator's, or an accident of rounding or overflow."""

from __future__ import annotations

import re
from functools import partial
from random import Random
from typing import Any, Callable, Iterable, List

import numpy as np

from ...tolerance import allowed_errors, relative_tolerance
from ..case import Example, NoOracle
from ..magnitudes import INTEGER_BITS, nudged
from .recipe import Operand, Recipe, Text

Results = Callable[[Recipe], List[Any]]
# The share of the tolerance that PyTorch's own rounding may use up.
_MARGIN = 0.25
# It leaves room for an equally good formula to go a little further.
_LARGEST_INTEGER = 2**62
# Stands for "to the end" in a slice.
_NO_END = 2**63 - 1


def check(recipe: Recipe, example: Example, results: Results) -> None:
    """The result must survive wider types, and a nudge to each input that is already rounded.

    This finds cancellation, integer overflow, and values that lie on a jump by chance.
    """
    random = Random(0)
    is_styled = any(isinstance(each.magnitude, str) for each in recipe.operands)
    # The errors of one nudge may cancel, and extreme floats leave no room for that.
    for _ in range(3 if is_styled else 1):
        _compare(example, results(_widened(recipe, random)))
    if is_styled and any(map(_underflows, example.expected)):
        raise NoOracle("the result depends on rounding: it is too near zero")
    is_huge = any(_past(each, 53).size for each in example.expected)
    if is_huge or has_large_integers(recipe):
        _check_integers(recipe, example, results)


def large_numbers(recipe: Recipe) -> dict[str, int]:
    """The Python integers among the arguments that were made large, and are not lengths."""
    passed = {} if recipe.length else recipe.call.arguments
    return {
        name: value
        for name, value in passed.items()
        if type(value) is int and 2 ** min(INTEGER_BITS) <= abs(value) < _NO_END
    }


def has_large_integers(recipe: Recipe) -> bool:
    is_large = (each.magnitude in INTEGER_BITS for each in recipe.operands)
    return any(is_large) or bool(large_numbers(recipe))


def _widened(recipe: Recipe, random: Random) -> Recipe:
    keeps_integers = re.search("bitwise_not|invert", recipe.call.name)

    def widen(operand: Operand) -> Operand:
        values = operand.values
        if values.dtype.kind == "f":
            # Do not nudge round numbers, which lie on discontinuities on purpose, unless they are
            # extreme.
            is_round = (np.nan_to_num(values).astype("float64") % 0.125 == 0) & (
                not operand.magnitude
            )
            is_kept = is_round | ~np.isfinite(values)
            values = np.array(np.where(is_kept, values, nudged(random, values)), "float64")
        elif values.dtype.kind in "iu" and operand.role == "data" and not keeps_integers:
            values = values.astype("int64")
        return operand._replace(values=values)

    with np.errstate(all="ignore"):
        wide = recipe.mapping(widen)
    dtype = recipe.call.arguments.get("dtype")
    kind = re.search("float|int", dtype.source) if isinstance(dtype, Text) else None
    return wide.passing({"dtype": Text(f"torch.{kind[0]}64")}) if kind else wide


def _compare(example: Example, others: list[Any]) -> None:
    for expected, other in zip(example.expected, others):
        tolerance = relative_tolerance(expected.dtype, example.inputs)
        if expected.shape != other.shape or not _is_close(expected, other, tolerance):
            raise NoOracle("the result depends on rounding or overflow")


def _is_close(expected: Any, other: Any, tolerance: float) -> bool:
    if not tolerance:
        return bool((expected == other).all())
    wide = expected.astype("float64")
    with np.errstate(all="ignore"):
        is_same = (wide == other) | (np.isnan(wide) & np.isnan(other))
        allowed = allowed_errors(wide, tolerance) * _MARGIN
        return bool((is_same | (np.abs(wide - other) <= allowed)).all())


def _underflows(values: Any) -> bool:
    if values.dtype.kind != "f":
        return False
    limits = np.finfo(values.dtype)
    return bool(0 < np.abs(values).max(initial=0) < limits.tiny / limits.eps)


def _past(values: Any, bits: int) -> Any:
    """The integers among `values` whose magnitude is at least 2**bits."""
    flat = values.ravel()
    return flat[np.abs(flat.astype("float64")) >= 2**bits] if flat.dtype.kind in "iu" else flat[:0]


def _check_integers(recipe: Recipe, example: Example, results: Results) -> None:
    """No integer is wider than int64, so floats show whether it overflows."""
    arrays = [*(each.values for each in recipe.operands), *example.expected]
    meets_floats = any(each.dtype.kind == "f" for each in arrays) or any(
        type(each) is float for each in recipe.call.arguments.values()
    )
    if meets_floats and any(abs(each) >= 2**53 for each in large_numbers(recipe).values()):
        raise NoOracle("the result depends on rounding a number")
    if any(_may_be_rounded(each, large_numbers(recipe).values()) for each in example.expected):
        raise NoOracle("the result may depend on rounding, as floats could hold it")
    as_floats = partial(_as_float, random=Random(0) if meets_floats else None)
    floats = recipe.mapping(as_floats)
    if "dtype" in recipe.call.arguments and not meets_floats:
        floats = floats.passing({"dtype": Text("torch.float64")})
    try:
        rough = results(floats)
    except NoOracle:
        # The operator takes only integers, as bitwise ones do.
        rough = example.expected
    if meets_floats:
        _compare(example, rough)
    for expected, other in zip(example.expected, rough):
        if expected.dtype.kind in "iu" and not (np.abs(other * 1.0) < _LARGEST_INTEGER).all():
            raise NoOracle("the result depends on overflow")


def _may_be_rounded(result: Any, numbers: Iterable[int]) -> bool:
    """Whether a result looks rounded to a float. Large integers are odd, so few fit a float."""
    for bits, kind in ((24, np.float32), (53, np.float64)):
        large = set(_past(result, bits).tolist())
        if large and all(int(kind(each)) == each for each in large):
            return True
        if any(each not in large and int(kind(each)) in large for each in numbers):
            return True
    return False


def _as_float(operand: Operand, random: Random | None) -> Operand:
    """With `random`, large integers are nudged as the float32 that PyTorch makes of them."""
    values = operand.values
    if operand.role != "data" or operand.dtype == "bool":
        return operand
    if random and operand.magnitude:
        is_large = np.abs(values * 1.0) >= 2 ** min(INTEGER_BITS)
        values = np.where(is_large, nudged(random, values.astype("float32")), values)
    return operand._replace(values=np.array(values, "float64"))
