"""Whether 0 is a value that a model may give, and differs from the default."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from reviewer.api import last_name

# These are positive, or are lists, or use 0 for "not set".
_NEVER_ZERO = re.compile(
    r"(batch|block|channel|count|depth|dilation|divisor|factor|group|height|kernel|layer|length"
    r"|num|rank|rate|ratio|scale|shape|size|step|stride|unit|width)s?|axes|dims|pads|dtype|type"
)
_MAY_BE_ZERO = re.compile(
    r"a?(min|max)(imum)?|alpha|axis|begin|beta|correction|diagonal|dim|end|exponent|fill|gamma|high"
    r"|idx|index|keepdims?|low|lower|offset|ord|p|power|shift|start|stop|threshold|upper|val|value"
)
# `dim` is left out: for a reduction it is a list, and an empty one does mean None.
_NONE_IS_NOT_ZERO = re.compile(r"a?(min|max)(imum)?|end|high|low|lower|stop|threshold|upper")
_LIMITS = frozenset({"inf", "Inf", "infty", "maxsize", "nan", "NINF"})


def loses_zero(default: ast.expr, names: Iterable[str], *, is_scalar: bool) -> bool:
    """`names` are what the code calls the value. `is_scalar` if it is known not to be a list."""
    words = [word for name in names for word in re.findall(r"[a-z]+", name.lower())]
    if any(map(_NEVER_ZERO.fullmatch, words)):
        return False
    match default:
        case ast.Constant(None):
            pattern = _MAY_BE_ZERO if is_scalar else _NONE_IS_NOT_ZERO
            starts_at_zero = not {"begin", "start"}.isdisjoint(words)  # As a slice does.
            return any(map(pattern.fullmatch, words)) and not starts_at_zero
        case ast.Constant(bool(value) | float(value)):
            return bool(value)
        case ast.Constant(int(value)):  # Most small whole numbers count something.
            return bool(value) and any(map(_MAY_BE_ZERO.fullmatch, words))
        case ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return bool(value)
        case ast.Call(function, [inner, *_]) if last_name(function) in ("const", "float", "int"):
            return _is_limit(inner) or loses_zero(inner, words, is_scalar=is_scalar)
    return _is_limit(default)


def _is_limit(expression: ast.expr) -> bool:
    match expression:
        case ast.UnaryOp(ast.USub(), inner):
            return _is_limit(inner) or loses_zero(inner, [], is_scalar=True)
        case ast.Constant(str(text)):
            return text.lstrip("+-") == "inf"
        case ast.Attribute(owner, "min" | "max"):
            return "info" in ast.unparse(owner)
        case ast.Call(function):
            return last_name(function) in ("min_value", "max_value")
    return isinstance(expression, ast.Attribute) and expression.attr in _LIMITS
