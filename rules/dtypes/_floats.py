"""Which tensors have the dtype of a model's operand, and which meet one in an operator."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from reviewer.api import Binding, Module, last_name, operand, operator, reaching, uses

_COMPARISONS = "equal|not_equal|greater|greater_equal|less|less_equal"
_ARITHMETIC = (
    "add|subtract|multiply|divide|floor_divide|floor_mod|mod|power|maximum|minimum|atan2|nn.prelu"
)
# For the operators that reject mixed dtypes: the arguments that must agree.
_MUST_AGREE = {
    **dict.fromkeys(f"{_COMPARISONS}|{_ARITHMETIC}".split("|"), slice(0, 2)),
    **dict.fromkeys(("nn.layer_norm", "nn.group_norm", "nn.instance_norm"), slice(0, 3)),
    "nn.batch_norm": slice(0, 5),
    "nn.rms_norm": slice(0, 2),
    "where": slice(1, 3),
}
_KEEPS_DTYPE = re.compile(
    rf"{_ARITHMETIC}|abs|negative|sign|exp|log|sqrt|rsqrt|square|erf|sigmoid|a?(sin|cos|tan)h?"
    r"|ceil|floor|round|clip|sum|mean|prod|max|min|variance|std|reshape|flatten|squeeze|expand_dims"
    r"|permute_dims|transpose|broadcast_to|strided_slice|take|tile|repeat|(zeros|ones)_like"
    r"|nn\.(relu|gelu|silu|softplus|(log_)?softmax|pad|(adaptive_)?(avg|max)_pool\dd)"
)
_PASS_THROUGH = frozenset({"emit", "normalize"})
_MAX_DEPTH = 16


def operator_names(module: Module, call: ast.Call) -> list[str]:
    """The operator that `call` builds, or each that a variable may hold. Empty if not known."""
    if found := operator(module, call):
        return [found.name]
    if not isinstance(call.func, ast.Name):
        return []
    callees = [each.value for each in reaching(module, call.func)]
    held = [operator(module, ast.Call(each, [], [])) if each else None for each in callees]
    return [each.name for each in held if each] if all(held) else []


def has_operand_dtype(module: Module, tensor: ast.expr) -> bool:
    """Whether the model decides the dtype of `tensor`, on every path."""
    known: dict[Binding, bool] = {}

    def is_bound_so(binding: Binding, depth: int) -> bool:
        if isinstance(binding.node, ast.arg):
            annotation = binding.node.annotation
            return annotation is not None and last_name(annotation) in ("Expr", "Var")
        if binding not in known:
            known[binding] = False
            known[binding] = binding.value is not None and follows(binding.value, depth)
        return known[binding]

    def follows(value: ast.expr, depth: int) -> bool:
        if not depth:
            return False
        if isinstance(value, ast.BinOp):
            return follows(value.left, depth - 1) or follows(value.right, depth - 1)
        if operand(module, value):
            return True
        if isinstance(value, ast.Name):
            bindings = reaching(module, value)
            return bool(bindings) and all(is_bound_so(each, depth - 1) for each in bindings)
        return any(follows(each, depth - 1) for each in _dtype_givers(module, value))

    return follows(tensor, _MAX_DEPTH)


def partners(module: Module, tensor: ast.expr, depth: int = _MAX_DEPTH) -> Iterator[ast.expr]:
    """The tensors whose dtype must equal that of `tensor`, where it is first combined."""
    if not depth:
        return
    match parent := module.syntax.parent(tensor):
        case ast.BinOp(left, _, right):
            yield right if left is tensor else left
        case ast.AugAssign(target):
            yield target
        case ast.Assign([ast.Name() as target]):
            for read in uses(module, target):
                yield from partners(module, read, depth - 1)
        case ast.Call() if tensor in (agreeing := _agreeing(module, parent)):
            yield from (each for each in agreeing if each is not tensor)
        case ast.IfExp():
            yield from partners(module, parent, depth - 1)
        case ast.expr() if tensor in _dtype_givers(module, parent):
            yield from partners(module, parent, depth - 1)


def _agreeing(module: Module, call: ast.Call) -> list[ast.expr]:
    names = operator_names(module, call)
    return call.args[_MUST_AGREE[names[0]]] if len(names) == 1 and names[0] in _MUST_AGREE else []


def _dtype_givers(module: Module, result: ast.expr) -> list[ast.expr]:
    """The arguments whose dtype `result` has."""
    match result:
        case ast.UnaryOp(ast.USub(), inner):
            return [inner]
        case ast.Call(function, [first, *_]):
            if last_name(function) in _PASS_THROUGH:
                return [first]
            names = operator_names(module, result)
            if names and all(map(_KEEPS_DTYPE.fullmatch, names)):
                return _agreeing(module, result) or [first]
    return []
