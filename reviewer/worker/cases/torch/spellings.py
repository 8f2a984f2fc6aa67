"""The ways to write one call: as a function, a method or an operator, by position or keyword."""

from __future__ import annotations

from random import Random

import torch

from .recipe import Call, Operand, Recipe
from .seeds import adapted
from .signatures import python_parameters, resolve
from .templates import OPERATORS


def spellings(recipe: Recipe) -> list[Call]:
    """Public forms of a direct ATen call. Only running one tells if it means the same."""
    call = recipe.call
    if not call.callee.startswith("torch.ops.") or call.form != "function":
        return []
    is_fx = recipe.route == "fx"
    if is_fx and "." in recipe.operator:
        return []
    name = recipe.operator if is_fx else call.name
    paths = [f"torch.{name}", f"torch.nn.functional.{name}", "torch." + name.replace("_", ".", 1)]
    if "torchvision" in call.callee:
        paths = [f"torchvision.ops.{name}"]
    found = [_as_function(call, path) for path in dict.fromkeys(paths) if callable(resolve(path))]
    is_method = callable(getattr(torch.Tensor, name, None)) and not name.startswith("__")
    if is_method and call.parameters and isinstance(_argument(call, 0), Operand):
        found.append(call._replace(form="method", callee=name))
    return [each for each in (*found, _as_operator(call, name, is_fx)) if each]


def _argument(call: Call, position: int) -> object:
    return call.arguments.get(call.parameters[position].name)


def _as_function(call: Call, path: str) -> Call | None:
    parameters = python_parameters(resolve(path))
    if not parameters:
        return call._replace(callee=path)
    return adapted(call, Call(call.name, "function", path, parameters, {}))


def _as_operator(call: Call, name: str, is_fx: bool) -> Call | None:
    for python_name, (symbol, aten_name) in OPERATORS.items():
        bare = python_name.rstrip("_")
        plain = (python_name,) if is_fx else (aten_name, f"__{bare}__")
        augmented = (f"i{bare}",) if is_fx else (f"{aten_name}_", f"__i{bare}__")
        if name not in (*plain, *augmented):
            continue
        parameters = tuple(each for each in call.parameters if each.is_required)
        holes = [f"{{{each.name}}}" for each in parameters]
        if len(holes) > 2 or (name in augmented and (len(holes) < 2 or "=" in symbol)):
            return None
        if name in augmented:
            text, name = f"{holes[0]} {symbol}= {holes[1]}\n{holes[0]}", f"{aten_name}_"
        else:
            text, name = f" {symbol} ".join(holes) if holes[1:] else symbol + holes[0], aten_name
        arguments = {each.name: call.arguments.get(each.name) for each in parameters}
        return Call(name, "template", text, parameters, arguments, call.overload)
    return None


def by_position(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(call=recipe.call._replace(positional=len(recipe.call.parameters)))


def by_keyword(recipe: Recipe, random: Random) -> Recipe:
    count = random.choice([0, 1, 1, 1, random.randint(1, len(recipe.call.parameters) or 1)])
    return recipe._replace(call=recipe.call._replace(positional=count))


def by_alias(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(call=recipe.call._replace(positional=1, has_numpy_names=True))


def unpacked(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(call=recipe.call._replace(positional=None, is_unpacked=True))
