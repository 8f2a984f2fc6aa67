"""Harmless edits that change the IR. Most change how a result is rounded, too."""

import ast

from .mutations import Replacements
from .places import Form, Scope, Use

_SYMMETRIC = ("add", "multiply", "equal", "not_equal", "logical_and", "logical_or", "bitwise_xor")
# Not `maximum` and `minimum`, whose answer to a NaN depends on the order.
_MIRRORS = {
    **{name: name for name in _SYMMETRIC},
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}
_WIDENABLE = (
    *("exp", "log", "tanh", "sigmoid", "erf", "sin", "cos", "power", "softmax", "log_softmax"),
    *("sum", "mean", "variance", "matmul", "conv1d", "conv2d", "avg_pool2d", "gelu"),
)
_MOVING = ("reshape", "permute_dims", "concat", "take", "strided_slice", "where", "broadcast_to")
_STEPS = {"floor", "ceil", "round", "trunc", "floor_divide", "arange"}


def commuted_operands(scope: Scope) -> Replacements:
    for use in scope.uses_of(*_MIRRORS):
        if len({ast.dump(each) for each in use.arguments}) != 1:
            yield use.through("_commuted", _MIRRORS[use.name])


def reassociated_sums(scope: Scope) -> Replacements:
    sums = _may_round(scope, "add")
    for use in sums:
        values = [value for each in use.arguments for value in scope.values_of(each)]
        inner = set(map(_unbound, values))
        if any(each.node in inner for each in sums if each is not use):
            yield use.through("_reassociated")


def negated_subtrahends(scope: Scope) -> Replacements:
    for use in scope.uses_of("subtract"):
        yield use.through("_adding_the_negative")


def reciprocals(scope: Scope) -> Replacements:
    for use in _may_round(scope, "divide"):
        yield use.through("_by_the_reciprocal")


def respelt_powers(scope: Scope) -> Replacements:
    for use in _may_round(scope, "sqrt", "rsqrt", "square", "exp", "negative"):
        yield use.through("_respelt", use.name)
    for use in _may_round(scope, "power"):
        yield use.through("_power_in_halves")


def stable_formulas(scope: Scope) -> Replacements:
    for use in _may_round(scope, "softmax", "log_softmax"):
        yield use.through("_shifted_softmax", use.name)
    for use in _may_round(scope, "sigmoid"):
        yield use.through("_two_sided_sigmoid")
    for use in _may_round(scope, "variance"):
        yield use.through("_two_pass_variance")


def reordered_reductions(scope: Scope) -> Replacements:
    for use in _may_round(scope, "sum", "mean"):
        yield use.through("_reduced_in_another_order")


def reversed_products(scope: Scope) -> Replacements:
    for use in _may_round(scope, "matmul"):
        yield use.through("_contracted_backwards")


def wider_types(scope: Scope) -> Replacements:
    for use in _may_round(scope, *_WIDENABLE):
        yield use.through("_in_double_precision")


def identity_pairs(scope: Scope) -> Replacements:
    for use in scope.uses_of(*_MOVING):
        for way in ("transpose", "reshape"):
            yield use.through("_there_and_back", way)


REWRITES: dict[str, tuple[Form, ...]] = {
    "commuted": (commuted_operands,),
    "reassociated": (reassociated_sums,),
    "inverse operation": (negated_subtrahends, reciprocals),
    "respelt power": (respelt_powers,),
    "stable formula": (stable_formulas,),
    "reordered reduction": (reordered_reductions, reversed_products),
    "wider type": (wider_types,),
    "identity pair": (identity_pairs,),
}


def _unbound(value: ast.expr) -> ast.expr:
    match value:
        case ast.Call(ast.Attribute(_, "emit" | "normalize"), [inner]):
            return inner
    return value


def _may_round(scope: Scope, *names: str) -> list[Use]:
    """Uses whose rounding may change. A step function would magnify that, so skip its converter."""
    has_step = bool(scope.words & _STEPS)
    return [each for each in scope.uses_of(*names) if not (has_step and each.arguments)]
