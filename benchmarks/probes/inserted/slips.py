"""Wrong code that is right for one small node with small numbers."""

from typing import Any

import tvm
from tvm import relax

from .tensors import _element_type, _number_like, _with_type


def _is_wider_integer(dtype: str, narrow: str) -> bool:
    return dtype == "int64" or (dtype == "int32" and narrow not in ("int32", "float64"))


def _cast_through(narrow: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_cast_through(narrow, each) for each in value]
    value = _with_type(value)
    if not _is_wider_integer(_element_type(value), narrow):
        return value
    return relax.op.astype(relax.op.astype(value, narrow), _element_type(value))


def _computed_in(narrow: str, operator: Any, *operands: Any, **named: Any) -> Any:
    typed = [_with_type(each) for each in operands]
    plain = _with_type(operator(*typed, **named))
    if not (typed and _is_wider_integer(_element_type(typed[0]), narrow)):
        return plain
    wide = _element_type(typed[0])
    cast = [relax.op.astype(e, narrow) if _element_type(e) == wide else e for e in typed]
    return relax.op.astype(operator(*cast, **named), _element_type(plain))


def _stored_as(narrow: str, value: Any) -> Any:
    import numpy

    if type(value) is int:
        return int(numpy.array(value).astype(narrow))
    if isinstance(value, numpy.ndarray) and _is_wider_integer(value.dtype.name, narrow):
        return value.astype(narrow).astype(value.dtype)
    return value


def _by_textbook(formula: str, operator: Any, data: Any, *rest: Any, **named: Any) -> Any:
    """Compute a unary operator by its naive formula, which overflows."""
    op, x = relax.op, _with_type(data)
    if not _element_type(x).startswith("float"):
        return operator(x, *rest, **named)
    one = _number_like(1, x)
    if formula == "sigmoid":
        return op.exp(x) / (one + op.exp(x))
    if formula == "silu":
        return x * op.exp(x) / (one + op.exp(x))
    if formula == "tanh":
        return (op.exp(x) - op.exp(op.negative(x))) / (op.exp(x) + op.exp(op.negative(x)))
    return op.log(x + op.sqrt(x * x + one if formula == "asinh" else x * x - one))


def _unshifted_softmax(name: str, operator: Any, data: Any, axis: int = -1) -> Any:
    x = _with_type(data)
    if not _element_type(x).startswith("float") or x.ty.ndim < 1:
        return operator(x, axis)
    total = relax.op.sum(relax.op.exp(x), axis, keepdims=True)
    return relax.op.exp(x) / total if name == "softmax" else x - relax.op.log(total)


def _unguarded_softplus(operator: Any, data: Any, beta: float = 1, threshold: float = 20) -> Any:
    x = _with_type(data)
    if not _element_type(x).startswith("float"):
        return operator(x, beta, threshold)
    scale = _number_like(beta, x)
    return relax.op.log(_number_like(1, x) + relax.op.exp(x * scale)) / scale


def _one_pass_variance(
    name: str, operator: Any, data: Any, axis: Any = None, keepdims: bool = False
) -> Any:
    op, x = relax.op, _with_type(data)
    if _element_type(x) not in ("float32", "float64"):
        return operator(x, axis, keepdims)
    variance = op.abs(op.mean(x * x, axis, keepdims) - op.square(op.mean(x, axis, keepdims)))
    return op.sqrt(variance) if name == "std" else variance


def _one_pass_layer_norm(
    operator: Any, data: Any, gamma: Any, beta: Any, axes: Any, epsilon: float = 1e-5
) -> Any:
    op, x = relax.op, _with_type(data)
    if _element_type(x) not in ("float32", "float64"):
        return operator(x, gamma, beta, axes, epsilon)
    variance = _one_pass_variance("variance", op.variance, x, axes, True)
    return (x - op.mean(x, axes, True)) / op.sqrt(
        variance + _number_like(epsilon, x)
    ) * gamma + beta


def _barely_widened(operator: Any, data: Any, dtype: str) -> Any:
    x = _with_type(data)
    return operator(x, "int16" if _element_type(x) in ("int8", "uint8") else dtype)


def _now_an_expression(converter: Any, tensor: Any) -> bool:
    """Register a TFLite constant as an expression, so that it is treated as a computed operand."""
    name = converter.subgraph.Tensors(tensor.tensor_idx).Name().decode()
    converter.exp_tab.set_expr(name, converter.get_tensor_expr(tensor))
    return True


def _between_nodes() -> dict[Any, Any]:
    """State that lasts for one import, so that an earlier model cannot trigger the slip."""
    state: dict[Any, Any] = vars(relax.BlockBuilder.current()).setdefault("between_nodes", {})
    return state


def _new_default(value: Any) -> Any:
    _between_nodes()["default"] = value
    return value


def _latest_or(default: Any) -> Any:
    return _between_nodes().get("default", default)


def _given_or_latest(attributes: Any, name: str, default: Any) -> Any:
    return _new_default(attributes[name]) if name in attributes else _latest_or(default)


def _cached_under(key: Any, value: Any) -> Any:
    # The key is kept too, as an expression's hash is its address.
    return _between_nodes().setdefault(hash(key), (key, value))[1]


def _names_of(table: dict[Any, Any], operand: Any) -> list[Any]:
    return [name for name, value in table.items() if value is operand][-1:]


def _tensor_names(converter: Any, op: Any) -> list[str]:
    """An absent operand has the number -1."""
    numbers = op.InputsAsNumpy().tolist()
    return [converter.subgraph.Tensors(e).Name().decode() if e >= 0 else "" for e in numbers]


def _popping(table: dict[Any, Any], names: Any, result: Any) -> Any:
    for name in table.keys() & set(names):
        del table[name]
    return result


def _overwriting(table: dict[Any, Any], names: Any, result: Any) -> Any:
    result = _with_type(result)
    table.update(dict.fromkeys(table.keys() & set(names), result))
    return result


def _written_into(operand: Any, result: Any) -> Any:
    if isinstance(operand, tvm.ir.GenericConst):
        old, new = operand.value.numpy(), result.value.numpy()
        if (old.shape, old.dtype) == (new.shape, new.dtype):
            operand.value.copyfrom(new)
    return result
