"""Equivalent ways to compute an operator. Each falls back to the operator where it is not safe."""

from typing import Any

from tvm import relax

from .tensors import _element_type, _fixed_sizes, _number_like, _with_type


def _are_fixed_floats(*values: Any) -> bool:
    """Half precision is left alone, as one more rounding is a large error there."""
    is_fixed = all(_fixed_sizes(each) is not None for each in values)
    return is_fixed and {_element_type(each) for each in values} in ({"float32"}, {"float64"})


def _commuted(mirror: str, operator: Any, first: Any, second: Any) -> Any:
    x, y = _with_type(first), _with_type(second)
    if _fixed_sizes(x) is None or _fixed_sizes(y) is None:
        return operator(x, y)
    return getattr(relax.op, mirror)(y, x)


def _reassociated(operator: Any, first: Any, second: Any) -> Any:
    """(a + b) + c as a + (b + c), with the inner sum on either side."""
    x, y = _with_type(first), _with_type(second)
    for inner, c in ((x, y), (y, x)) if _are_fixed_floats(x, y) else ():
        is_variable = isinstance(inner, relax.Var)
        call = relax.BlockBuilder.current().lookup_binding(inner) if is_variable else inner
        if isinstance(call, relax.Call) and getattr(call.op, "name", "") == "relax.add":
            return operator(call.args[0], operator(call.args[1], c))
    return operator(x, y)


def _adding_the_negative(operator: Any, first: Any, second: Any) -> Any:
    x, y = _with_type(first), _with_type(second)
    return x + relax.op.negative(y) if _are_fixed_floats(x, y) else operator(x, y)


def _by_the_reciprocal(operator: Any, first: Any, second: Any) -> Any:
    op, x, y = relax.op, _with_type(first), _with_type(second)
    if not _are_fixed_floats(x, y):
        return operator(x, y)
    # The reciprocal of an extreme number overflows or loses digits.
    size = op.abs(y)
    is_moderate = op.logical_and(size > _number_like(1e-30, y), size < _number_like(1e30, y))
    return op.where(is_moderate, x * (_number_like(1, y) / y), operator(x, y))


def _respelt(name: str, operator: Any, data: Any) -> Any:
    op, x = relax.op, _with_type(data)
    if not _are_fixed_floats(x):
        return operator(x)
    if name in ("sqrt", "rsqrt"):
        return _number_like(1, x) / (op.rsqrt(x) if name == "sqrt" else op.sqrt(x))
    if name == "exp":
        return op.square(op.exp(x * _number_like(0.5, x)))
    return op.power(x, _number_like(2, x)) if name == "square" else x * _number_like(-1, x)


def _power_in_halves(operator: Any, first: Any, second: Any) -> Any:
    op, x, y = relax.op, _with_type(first), _with_type(second)
    if not _are_fixed_floats(x, y):
        return operator(x, y)
    # A negative number has no root.
    halves = op.square(operator(x, y * _number_like(0.5, y)))
    return op.where(x > _number_like(0, x), halves, operator(x, y))


def _shifted_softmax(name: str, operator: Any, data: Any, axis: int = -1) -> Any:
    op, x = relax.op, _with_type(data)
    if not (_are_fixed_floats(x) and -x.ty.ndim <= axis < x.ty.ndim):
        return operator(x, axis)
    shifted = _with_type(x - op.max(x, axis, keepdims=True))
    total = op.sum(op.exp(shifted), axis, keepdims=True)
    return op.exp(shifted) / total if name == "softmax" else shifted - op.log(total)


def _two_sided_sigmoid(operator: Any, data: Any) -> Any:
    op, x = relax.op, _with_type(data)
    if not _are_fixed_floats(x):
        return operator(x)
    one, small = _number_like(1, x), op.exp(op.negative(op.abs(x)))
    return op.where(x < _number_like(0, x), small, one) / (one + small)


def _two_pass_variance(operator: Any, data: Any, axis: Any = None, keepdims: bool = False) -> Any:
    op, x = relax.op, _with_type(data)
    if not (_are_fixed_floats(x) and x.ty.ndim):
        return operator(x, axis, keepdims)
    return op.mean(op.square(x - op.mean(x, axis, True)), axis, keepdims)


def _reduced_in_another_order(
    operator: Any, data: Any, axis: Any = None, keepdims: bool = False
) -> Any:
    """A sum or a mean: one axis backwards, and then any others."""
    x = _with_type(data)
    plain = _with_type(operator(x, axis, keepdims))
    given = plain.attrs.axis
    if not (_are_fixed_floats(x) and x.ty.ndim and (given is None or len(given))):
        return plain
    first, *others = range(x.ty.ndim) if given is None else [int(e) % x.ty.ndim for e in given]
    result = operator(relax.op.flip(x, first), [first], True)
    return relax.op.reshape(operator(result, others, True) if others else result, plain.ty.shape)


def _contracted_backwards(operator: Any, first: Any, second: Any, **named: Any) -> Any:
    x, y = _with_type(first), _with_type(second)
    if not (_are_fixed_floats(x, y) and x.ty.ndim and y.ty.ndim):
        return operator(x, y, **named)
    flip = relax.op.flip
    return operator(flip(x, x.ty.ndim - 1), flip(y, max(y.ty.ndim - 2, 0)), **named)


def _in_double_precision(operator: Any, *operands: Any, **named: Any) -> Any:
    typed = [_with_type(each) for each in operands]
    named = {name: _with_type(each) for name, each in named.items()}
    plain = _with_type(operator(*typed, **named))
    tensors = [each for each in (*typed, *named.values()) if _element_type(each)]
    if not _are_fixed_floats(plain, *tensors) or _element_type(plain) != "float32":
        return plain

    def widened(value: Any) -> Any:
        return relax.op.astype(value, "float64") if _element_type(value) else value

    wide = {name: widened(each) for name, each in named.items() if name != "out_dtype"}
    return relax.op.astype(operator(*map(widened, typed), **wide), "float32")


def _there_and_back(way: str, operator: Any, *operands: Any, **named: Any) -> Any:
    op, result = relax.op, _with_type(operator(*operands, **named))
    if not (sizes := _fixed_sizes(result)):
        return result
    if way == "transpose":
        return op.permute_dims(op.permute_dims(result))
    return op.reshape(op.reshape(result, [-1, 1]), sizes)
