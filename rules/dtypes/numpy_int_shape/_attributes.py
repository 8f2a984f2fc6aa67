"""Which arguments of Relay's operators are static shapes and axes. Positions count from 0."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from reviewer.api import IR, Module, argument, last_name, operator


class Effect(Enum):
    """What NumPy integers do to an argument."""

    WIDENS_SHAPE = auto()  # In a list, int64 ones end up in the type of the result.
    WIDENS_ATTRIBUTE = auto()  # In a list, int64 ones stay in the call's attributes.
    IS_REJECTED = auto()  # One on its own fails the operator's test for `int`.


_REDUCTIONS = "all any argmax argmin logsumexp max mean min prod std sum variance"
_ARGUMENTS: Mapping[Effect, Mapping[str, Mapping[str, int]]] = {
    Effect.WIDENS_SHAPE: {
        "ones zeros": {"shape": 0},
        "broadcast_to full": {"shape": 1},
        "reshape": {"newshape": 1},
        "tile": {"reps": 1},
        "split": {"indices_or_sections": 1},
        "image.resize1d image.resize2d image.resize3d image.resize": {"size": 1},
        "nn.adaptive_avg_pool1d nn.adaptive_avg_pool2d nn.adaptive_avg_pool3d "
        "nn.adaptive_max_pool1d nn.adaptive_max_pool2d nn.adaptive_max_pool3d": {"output_size": 1},
    },
    Effect.WIDENS_ATTRIBUTE: {
        "squeeze": {"axis": 1},
        "strided_slice": {"begin": 1, "end": 2, "strides": 3, "axes": 5},
    },
    Effect.IS_REJECTED: {
        f"concatenate squeeze stack {_REDUCTIONS}": {"axis": 1},
        "split": {"indices_or_sections": 1},
    },
}
# In later releases these apply `int` to each item of a list.
_LEARNED_TO_CONVERT = frozenset({"reshape", "squeeze"})


class Attribute(NamedTuple):
    operator: str
    name: str
    effect: Effect


def attribute_given(module: Module, value: ast.AST, *, is_list: bool) -> Attribute | None:
    """The shape or axis that `value` is passed as, if NumPy integers do harm there."""
    parent = module.syntax.parent(value)
    call = module.syntax.enclosing(value, ast.Call)
    if call is None or not isinstance(parent, ast.Call | ast.keyword | ast.Dict):
        return None
    name = _relay_operator(module, call)
    for effect, rows in _ARGUMENTS.items():
        parameters = next((row for names, row in rows.items() if name in names.split()), {})
        for keyword, position in parameters.items():
            fits = is_list != (effect is Effect.IS_REJECTED)
            if name and fits and _passed(call, position, keyword) is value:
                is_harmless = is_list and _converts(module, call, name)
                return None if is_harmless else Attribute(name, keyword, effect)
    return None


def _relay_operator(module: Module, call: ast.Call) -> str | None:
    if last_name(call.func) == "AttrCvt":
        match argument(call, 0, "op_name"):
            case ast.Constant(str(name)):
                return name
    known = operator(module, call)
    is_dynamic = ".dyn." in (module.names.qualified(call.func) or "")
    return known.name if known and known.ir is IR.RELAY and not is_dynamic else None


def _passed(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    if last_name(call.func) != "AttrCvt":
        return argument(call, position, keyword)
    match argument(call, None, "extras"):
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant) and key.value == keyword:
                    return value
    return None


def _converts(module: Module, call: ast.Call, name: str) -> bool:
    """Whether the operator's Python wrapper converts. One that is out of reach is taken to."""
    if name not in _LEARNED_TO_CONVERT or "._make." in (module.names.qualified(call.func) or ""):
        return False
    wrapper = module.project.lookup(f"tvm.relay.op.transform.{name}", module)
    return wrapper is None or any(
        isinstance(each, ast.Call) and last_name(each.func) == "int"
        for each in ast.walk(wrapper.binding.node)
    )
