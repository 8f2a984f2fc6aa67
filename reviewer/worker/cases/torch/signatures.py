"""The parameters of ATen overloads and Python functions, and live arguments as plain data."""

from __future__ import annotations

import inspect
from functools import lru_cache, reduce
from typing import Any, Sequence

import torch

from .recipe import Call, Operand, Parameter, Text

MAX_ELEMENTS = 2000
DTYPES = (
    *("float16", "float32", "float64", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)
_KINDS = {
    "Tensor": "tensor",
    "List[Tensor]": "tensors",
    "List[Optional[Tensor]]": "tensors",
    "int": "int",
    "List[int]": "ints",
    "float": "float",
    "List[float]": "floats",
    "number": "scalar",
    "bool": "bool",
    "str": "str",
    "ScalarType": "dtype",
}
# These say where a tensor is stored, which a converter has no use for.
_PLACEMENT = ("device", "layout", "pin_memory", "memory_format", "requires_grad", "generator")
_UNUSED = (*_PLACEMENT, "out", "size_average", "reduce", "_stacklevel", "_weight", "_freeze")


class Unwritable(Exception):
    """An argument that cannot be written into a short model."""


def resolve(path: str) -> Any:
    """The object that a dotted path from `torch` or `torchvision` names, or None."""
    root, *names = path.split(".")
    try:
        return reduce(getattr, names, __import__(root))
    except (AttributeError, ImportError):
        return None


@lru_cache(maxsize=None)
def overload_path(key: str) -> str:
    """Where an overload such as "div.Tensor" is found, or ""."""
    if key.count(".") != 1:
        return ""
    if resolve(f"torch.ops.aten.{key}"):
        return f"torch.ops.aten.{key}"
    # Importing torchvision registers its operators.
    is_found = resolve("torchvision") and resolve(f"torch.ops.torchvision.{key}")
    return f"torch.ops.torchvision.{key}" if is_found else ""


@lru_cache(maxsize=None)
def overload_call(key: str) -> Call:
    """A direct call of the overload, with no arguments yet."""
    path = overload_path(key)
    parameters = tuple(map(_from_schema, resolve(path)._schema.arguments))
    return Call(key.split(".")[0], "function", path, parameters, {}, key)


def _from_schema(argument: Any) -> Parameter:
    written = str(argument.real_type).replace("SymInt", "int")
    takes_none = written.startswith("Optional[")
    kind = _KINDS.get(written[len("Optional[") : -1] if takes_none else written, "")
    default = argument.default_value
    return Parameter(
        argument.name,
        "" if argument.name in _PLACEMENT else kind,
        not argument.has_default_value(),
        None if kind == "dtype" else default,
        takes_none,
        argument.kwarg_only,
        argument.N or 0,
    )


def python_parameters(function: Any, is_forward: bool = False) -> tuple[Parameter, ...]:
    """Empty if the function is built in or takes `*args`."""
    if not inspect.isfunction(function):
        return ()
    found = list(inspect.signature(function).parameters.values())
    if any(each.kind is each.VAR_POSITIONAL for each in found):
        return ()
    named = [each for each in found if each.name != "self" and each.kind is not each.VAR_KEYWORD]
    return tuple(_from_python(each)._replace(is_forward=is_forward) for each in named)


def _from_python(parameter: inspect.Parameter) -> Parameter:
    is_required = parameter.default is parameter.empty
    default = None if is_required else parameter.default
    if not isinstance(default, (bool, int, float, str)):
        default = None
    written = str(parameter.annotation)
    hints = (("Tensor", "tensor"), ("float", "float"), ("int", "int"), ("bool", "bool"))
    kind = next((kind for hint, kind in hints if hint in written), kind_of(default))
    if kind == "int" and ("uple" in written or "ist" in written):
        kind = "ints"
    if not kind or isinstance(default, str):
        kind = {"dtype": "dtype", "dim": "ints"}.get(parameter.name, kind_of(default))
    return Parameter(
        parameter.name,
        "" if parameter.name in _UNUSED else kind,
        is_required,
        default,
        parameter.default is None,
        parameter.kind is parameter.KEYWORD_ONLY,
    )


def module_call(name: str) -> Call:
    """A call of a class in `torch.nn`, with no arguments yet."""
    module = getattr(torch.nn, name)
    # The recurrent layers take `*args` and hand them to their base class, after the mode.
    is_recurrent = issubclass(module, torch.nn.RNNBase)
    built = python_parameters((torch.nn.RNNBase if is_recurrent else module).__init__)
    if is_recurrent:
        built = tuple(each._replace(is_keyword_only=not each.is_required) for each in built[1:])
    built = tuple(each._replace(kind="") if each.name == "dtype" else each for each in built)
    parameters = (*python_parameters(module.forward, is_forward=True), *built)
    return Call(name, "module", f"torch.nn.{name}", parameters, {})


def kind_of(value: Any) -> str:
    if isinstance(value, list):
        return kind_of(value[0]) + "s" if value else "ints"
    kinds = {Operand: "tensor", bool: "bool", int: "int", float: "float", str: "str"}
    return kinds.get(type(value), "")


def bind(
    parameters: Sequence[Parameter], args: Sequence[Any], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Live arguments as data, by name."""
    known = {each.name: each for each in parameters}
    if len(args) > len(parameters) or not set(kwargs) - set(_PLACEMENT) <= set(known):
        raise Unwritable
    passed = {**dict(zip(known, args)), **kwargs}
    return {
        name: as_data(value)
        for name, value in passed.items()
        if name not in _UNUSED or (name in known and known[name].is_required)
    }


def as_data(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [as_data(each) for each in value]
    if isinstance(value, torch.Tensor):
        return _as_operand(value)
    if isinstance(value, torch.dtype) and str(value)[len("torch.") :] in DTYPES:
        return Text(str(value))
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise Unwritable


def _as_operand(tensor: Any) -> Operand:
    is_plain = tensor.layout == torch.strided and str(tensor.dtype)[len("torch.") :] in DTYPES
    if not is_plain or tensor.numel() > 4 * MAX_ELEMENTS:
        raise Unwritable
    # Samples' data is float, so an integer tensor among them has another purpose, such as indexing.
    role = "data" if tensor.is_floating_point() else "index"
    return Operand(tensor.detach().numpy().copy(), "mask" if tensor.dtype == torch.bool else role)
