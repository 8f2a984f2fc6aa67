"""The calls from which an operator's cases start."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import Any, Sequence

import numpy as np
import torch

from .index import OTHER, OWN, PARENT, PYTHON, WRAPPER, Index
from .recipe import Call, Operand, Parameter, Recipe, leaves, mapped
from .signatures import kind_of, module_call, overload_call, overload_path, resolve
from .templates import OPERATORS, guess, guessed_calls, recurrent_calls, template_calls

DECOMPOSED = "run_ep_decomposition"
# Operands whose values obey a rule that the operator does not check.
_ORDERED = ("boundaries", "sorted_sequence", "rois", "bins")
_SPREADS = {"running_var": "positive", "var": "positive", "grid": "unit"}
_TRAINING = ("train", "training", "use_input_stats")


def seeds(index: Index, route: str, operator: str) -> list[list[Recipe]]:
    """Groups of recipes, to be drawn from equally. They have not been run yet."""
    templates = template_calls(route, operator)
    if templates:
        return [[Recipe(route, operator, call) for call in templates]]
    if route == "fx":
        found = _module_calls(index, operator[3:]) if operator.startswith("nn.") else None
        groups = _function_calls(index, operator) if found is None else found
        return [[_recipe(route, operator, call) for call in each] for each in groups if each]
    if not overload_path(operator):
        return []
    recurrent = recurrent_calls(operator)
    if recurrent:
        return [[Recipe(route, operator, call, operator) for call in recurrent]]
    direct = [_recipe(route, operator, call, operator) for call in _direct_calls(index, operator)]
    wrapped = [_recipe(route, operator, call, operator) for call in index.calls(WRAPPER + operator)]
    return [each for each in (direct, direct, wrapped) if each]


def parent_seeds(index: Index, operator: str) -> list[Recipe]:
    """Calls of other overloads, which give the operator when they are decomposed."""
    return [
        _recipe("torch", operator, call, call.overload) for call in index.calls(PARENT + operator)
    ]


def _recipe(route: str, operator: str, call: Call, traced: str = "") -> Recipe:
    arguments = {name: _with_role(name, value) for name, value in call.arguments.items()}
    if call.form == "module":
        for name in (each.name for each in call.parameters if not each.is_forward):
            if name in arguments:
                arguments[name] = mapped(arguments[name], lambda x: x._replace(origin="literal"))
    names = [each.name for each in call.parameters]
    if "running_mean" not in names:
        needs_batch = "momentum" in names
    else:
        needs_batch = arguments.get("running_mean") is None
    arguments.update({name: needs_batch for name in _TRAINING if name in names})
    # Inferring it from the values cannot be exported.
    if "num_classes" in names and arguments.get("num_classes", -1) < 0:
        arguments["num_classes"] = 12
    if "dropout_p" in arguments:
        arguments["dropout_p"] = 0.0
    return Recipe(route, operator, call._replace(arguments=arguments), traced)


def _with_role(name: str, value: Any) -> Any:
    if name in _ORDERED:
        return mapped(value, lambda each: each._replace(role="fixed"))
    return mapped(value, lambda each: each._replace(spread=_SPREADS.get(name, each.spread)))


def _sampled(index: Index, key: str) -> list[Call]:
    return index.calls(OWN + key) or index.calls(OTHER + key)


def _direct_calls(index: Index, key: str) -> list[Call]:
    own = index.calls(OWN + key)
    if len(own) >= 8:
        return own
    empty = overload_call(key)
    calls = own or index.calls(OTHER + key)
    siblings = [each for each in index.overloads() if _stem(each) == _stem(key) and each != key]
    guessed = []
    if not calls and not siblings:
        siblings, guessed = _most_alike(index, empty), guessed_calls(key)
    borrowed = [adapted(call, empty) for each in siblings for call in _sampled(index, each)]
    return [*calls, *(each for each in borrowed if each), *guessed] or guessed_calls(key)


def _stem(key: str) -> str:
    """The name that an operator's overloads and its in-place and private forms share."""
    name = key.split(".")[0].strip("_")
    for candidate in (name, f"{name}_", name[1:], f"{name[1:]}_"):
        if key.startswith("__") and candidate in OPERATORS:
            return OPERATORS[candidate][1]
    return name


def _most_alike(index: Index, empty: Call) -> list[str]:
    """The overloads that share the longest part of its name."""

    def shared(key: str) -> int:
        name = _stem(key)
        matcher = SequenceMatcher(None, name, empty.name)
        size = matcher.find_longest_match(0, len(name), 0, len(empty.name)).size
        return size if size >= 8 or empty.name.endswith(f"_{name}") else 0

    scores = {key: shared(key) for key in index.overloads()}
    return [key for key in sorted(scores, key=lambda key: -scores[key])[:3] if scores[key]]


def adapted(call: Call, empty: Call) -> Call | None:
    """The arguments of one function given to a similar one, by name or else by position."""
    wanted = {each.name for each in empty.parameters}
    arguments = {}
    for position, parameter in enumerate(empty.parameters):
        name = parameter.name
        if name not in call.arguments and position < len(call.parameters):
            other = call.parameters[position].name
            if other not in wanted and parameter.is_required:
                name = other
        value = _converted(call.arguments.get(name), parameter)
        if value is None and parameter.is_required and not parameter.takes_none:
            value = guess(parameter, (3,))
            if value is None:
                return None
        if value is not None or parameter.is_required:
            arguments[parameter.name] = value
    return empty.passing(arguments)


def _converted(value: Any, parameter: Parameter) -> Any:
    """None if it cannot be given the parameter's type."""
    kind, wanted = kind_of(value), parameter.kind
    if wanted == "scalar" and kind == "tensor":
        return 2 if value.dtype != "float32" else 1.5
    if wanted == "tensor" and kind in ("int", "float"):
        return Operand(np.array(value, "float32" if kind == "float" else "int64"))
    if (wanted, kind) == ("ints", "int"):
        return [value] * (parameter.length or 1)
    if (wanted, kind) == ("int", "ints"):
        return value[0] if value else None
    is_number = wanted in ("scalar", "float") and kind in ("int", "float")
    return value if is_number or wanted == kind or (wanted and not kind) else None


def _function_calls(index: Index, operator: str) -> list[list[Call]]:
    """One group for the Python function of that name, and one for each ATen overload."""
    name = operator.split(".")[0]
    plain = next((each for each in (name, name[1:], f"{name[1:]}_") if each in OPERATORS), "")
    if plain and (plain == name or name.startswith("i")):
        name = OPERATORS[plain][1]
    packet = resolve(f"torch.ops.aten.{name}") or resolve(f"torch.ops.aten.{name[:-1]}")
    keys = [f"{name}.{each}" for each in packet.overloads()] if packet else []
    if not packet and resolve(f"torchvision.ops.{name}"):
        keys = [f"{name}.default"]
    keys = [key for key in keys if overload_path(key) and _is_functional(overload_call(key))]
    sampled = [key for key in keys if index.calls(OWN + key)]
    groups = [_direct_calls(index, key) for key in sampled or keys]
    python = index.calls(PYTHON + name)
    return [python, *groups] if python else groups


def _is_functional(call: Call) -> bool:
    """False for overloads with named dimensions, `out=`, or TorchScript's plain numbers."""
    schema = resolve(call.callee)._schema
    is_registered = torch._C._dispatch_has_kernel(resolve(call.callee).name())
    return is_registered and not any(
        each.is_out or "Dimname" in str(each.real_type) for each in schema.arguments
    )


def _module_calls(index: Index, name: str) -> list[list[Call]]:
    """Its own samples, and those of the function that it wraps."""
    if not isinstance(getattr(torch.nn, name, None), type):
        return []
    empty = module_call(name)
    keys = [key for key in index.overloads() if _stem(key).replace("_", "") == name.lower()]
    required = {each.name for each in empty.parameters[1:] if each.is_required}
    calls = [call for key in keys for call in _sampled(index, key)]
    borrowed = [adapted(call, empty) for call in calls if required <= set(call.arguments)]
    groups = [index.calls(PYTHON + name), [each for each in borrowed if each]]
    if any(groups):
        return groups
    shapes = ((5,), (2, 3), (2, 3, 4), (2, 4, 3, 6))
    needed = [each for each in empty.parameters if each.is_required]
    return [[empty.passing({each.name: guess(each, shape) for each in needed}) for shape in shapes]]


def seen_values(groups: Sequence[Sequence[Recipe]]) -> dict[str, list[Any]]:
    """What the samples pass for each parameter, other than tensors."""
    seen: dict[str, dict[str, Any]] = {}
    for recipe in (recipe for group in groups for recipe in group):
        for name, value in recipe.call.arguments.items():
            if not any(isinstance(each, Operand) for each in leaves(value)):
                seen.setdefault(name, {})[repr(value)] = value
    return {name: list(values.values()) for name, values in seen.items()}
