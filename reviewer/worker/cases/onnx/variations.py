"""Variations of the node itself: its arguments, dtypes, values and outputs."""

from __future__ import annotations

import re
from random import Random
from typing import Any

import numpy as np

from .operands import (
    RELATIONS,
    data_keys,
    followed,
    free_keys,
    refitted,
    reshaped,
    with_argument,
    with_constraints,
    with_new_operand,
)
from .parameters import PARAMETERS, SHAPE_DEPENDENT, axis_of, is_lone_shape, is_parameter
from .recipe import CONSTANT, FROM_SHAPE, INITIALIZER, Operand, Recipe
from .schemas import named_choices
from .seeds import tested_nodes
from .values import STYLES, draw, draw_like, range_of, restyled

# Attributes of old opsets that no oracle honours, and those that only matter to other dtypes.
_UNVARIED = {"consumed_inputs", "broadcast", "is_test", "spatial", "round_mode", "precision"}
_MAY_BE_NEGATIVE = {"alpha", "beta", "bias", "extrapolation_value", "cubic_coeff_a"}


def argument_names(recipe: Recipe) -> list[str]:
    schema = recipe.schema
    names = [name for name in schema.inputs if is_parameter(recipe, name)]
    for name, each in schema.attributes.items():
        if name not in _UNVARIED and each.kind in (
            "INT",
            "INTS",
            "FLOAT",
            "FLOATS",
            "STRING",
            "TENSOR",
        ):
            names.append(name)
    return names


def new_argument(recipe: Recipe, rng: Random) -> Recipe:
    return with_new_argument(recipe, rng, rng.choice(argument_names(recipe)))


def changed_argument(recipe: Recipe, rng: Random, turn: int) -> Recipe:
    name = argument_names(recipe)[turn]
    new = with_new_argument(recipe, rng, name)
    return recipe if np.array_equal(new.get(name), recipe.get(name)) else new


def with_new_argument(recipe: Recipe, rng: Random, name: str) -> Recipe:
    if name == "group" and recipe.shape[1] == 1:
        # ONNX's tests have one channel, which allows only one group.
        shape = [recipe.shape[0], rng.choice([2, 4, 6]), *recipe.shape[2:]]
        recipe = reshaped(recipe, rng, {recipe.first: shape})
    value = other_argument(recipe, rng, name)
    new = with_argument(recipe, name, value)
    if name.startswith("trans") and name[5:] in new.operands and value != recipe.get(name):
        return new.with_value(name[5:], new.operands[name[5:]].value.T.copy())
    if name == "blocksize":
        return _in_blocks(new, rng, value)
    if name in ("axis", "axes", "kernel_shape", "steps") and rng.random() < 0.7:
        return refitted(recipe, new, rng, after=name)
    return followed(recipe, new, rng) if name in SHAPE_DEPENDENT else with_constraints(new, rng)


def spelled_default(recipe: Recipe, rng: Random) -> Recipe:
    defaults = {name: each.default for name, each in recipe.schema.attributes.items()}
    names = [name for name in argument_names(recipe) if defaults.get(name) is not None]
    name = rng.choice(names)
    return followed(recipe, recipe.put(name, defaults[name]), rng)


def omitted(recipe: Recipe, rng: Random) -> Recipe:
    names = omissible(recipe)
    new = recipe.without(*(names if rng.random() < 0.25 else [rng.choice(names)]))
    return refitted(recipe, new, rng) if rng.random() < 0.3 else followed(recipe, new, rng)


def omitted_by_empty_name(recipe: Recipe, rng: Random) -> Recipe:
    last = list(recipe.schema.inputs.values())[-1]
    if not last.is_optional:
        return recipe
    return recipe.without(last.name)._replace(has_empty_names=True)


def omitted_by_empty_tensor(recipe: Recipe, rng: Random) -> Recipe:
    """Pass an empty tensor for an absent input where allowed, as PyTorch's exporter does."""
    formals = recipe.schema.inputs.values()
    if not any(re.search("empty(?! shape)", each.description) for each in formals):
        return recipe
    names = [each.name for each in formals if is_parameter(recipe, each.name)]
    recipe = with_new_argument(recipe, rng, names[-1])
    origin = rng.choice([CONSTANT, INITIALIZER])
    for name in names[:-1] or names:
        recipe = recipe.with_operand(name, Operand(np.zeros(0, recipe.dtype_for(name)), origin))
    return recipe


def omissible(recipe: Recipe) -> list[str]:
    names = [key for key in recipe.operands if recipe.formal(key).is_optional]
    declared = recipe.schema.attributes
    return names + [name for name in recipe.attributes if not declared[name].is_required]


def added_operand(recipe: Recipe, rng: Random) -> Recipe:
    inputs = recipe.schema.inputs
    key = rng.choice(
        [
            name
            for name, each in inputs.items()
            if each.is_optional and not recipe.has(name) and not is_parameter(recipe, name)
        ]
    )
    shapes = [each(recipe.shape, axis_of(recipe)) for each in RELATIONS]
    shapes += [recipe.operands[each].value.shape for each in data_keys(recipe)[-1:]] * 3
    return followed(recipe, with_new_operand(recipe, rng, key, rng.choice(shapes)), rng)


def item_count(recipe: Recipe, rng: Random) -> Recipe:
    """More or fewer items in a variadic input or a sequence."""
    inputs = recipe.schema.inputs.values()
    formal = rng.choice([each for each in inputs if each.is_variadic or each.is_sequence])
    keys, wanted = recipe.items(formal.name), rng.randint(0 if formal.is_sequence else 1, 4)
    for place in range(len(keys), wanted):
        shape = recipe.operands[rng.choice(keys)].value.shape
        recipe = with_new_operand(recipe, rng, f"{formal.name}#{place}", shape)
    return recipe.without(*keys[wanted:])


def other_outputs(recipe: Recipe, rng: Random) -> Recipe:
    formals = recipe.schema.outputs
    if formals[0].is_variadic:
        return recipe.without("split", "num_outputs")._replace(outputs=(True,) * rng.randint(1, 4))
    present = [not each.is_optional or rng.random() < 0.6 for each in formals]
    while not present[-1]:
        present.pop()
    return recipe._replace(outputs=tuple(present))


def required_outputs(recipe: Recipe, rng: Random) -> Recipe:
    formals = recipe.schema.outputs
    if not formals[-1].is_optional or recipe.get("training_mode"):
        return recipe
    return recipe._replace(outputs=tuple(True for each in formals if not each.is_optional))


def new_dtype(recipe: Recipe, rng: Random) -> Recipe:
    keys = [key for key in recipe.operands if len(recipe.formal(key).dtypes) > 1]
    key = rng.choice([keys[0], rng.choice(keys)])
    old = recipe.dtype_for(key)
    dtype = rng.choice([each for each in recipe.formal(key).dtypes if each != old])
    variables = {recipe.formal(key).variable}
    if rng.random() < 0.6:
        # Change the other data of that dtype too, as few kernels take mixed dtypes.
        alike = [each for each in keys if recipe.dtype_for(each) == old]
        variables |= {recipe.formal(each).variable for each in alike if each in data_keys(recipe)}
    return with_dtype(recipe, rng, variables, dtype)


def with_data_of(recipe: Recipe, rng: Random, dtype: str) -> Recipe:
    formals = [recipe.formal(key) for key in free_keys(recipe)]
    return with_dtype(recipe, rng, {e.variable for e in formals if dtype in e.dtypes}, dtype)


def with_dtype(recipe: Recipe, rng: Random, variables: set[str], dtype: str) -> Recipe:
    free = free_keys(recipe)
    for key, operand in recipe.operands.items():
        if recipe.formal(key).variable in variables:
            old = operand.value
            if key in free:
                value = draw_like(rng, old, old.shape, dtype)
            elif old.dtype.kind == "i" and dtype == "int32":
                value = np.clip(old, -(2**31), 2**31 - 1).astype(dtype)
            else:
                value = (np.abs(old) if dtype[0] == "u" else old).astype(dtype)
            recipe = recipe.with_value(key, value)
    return recipe


def whole_parameters(recipe: Recipe, rng: Random) -> Recipe:
    """Make the parameters int64, as exporters do. ONNX's tests may have another dtype."""
    shared = {recipe.formal(key).variable for key in data_keys(recipe)}
    for key, operand in recipe.operands.items():
        formal = recipe.formal(key)
        if formal.variable not in shared and "int64" in formal.dtypes and key != "values":
            recipe = recipe.with_value(key, operand.value.astype("int64"))
    return recipe


def signed_values(recipe: Recipe, rng: Random) -> Recipe:
    """Many of ONNX's tests have only positive values."""
    for key in free_keys(recipe):
        old = recipe.operands[key].value
        if range_of(old)[0] >= 0 or rng.random() < 0.7:
            recipe = recipe.with_value(key, draw(rng, old.shape, old.dtype))
    return recipe


def special_values(recipe: Recipe, rng: Random) -> Recipe:
    style = rng.choice(STYLES)
    keys = [key for key in free_keys(recipe) if recipe.operands[key].origin not in FROM_SHAPE]
    if style == "small":
        keys += [key for key in recipe.operands if key.endswith("var")]
    changed = recipe
    for key in keys if rng.random() < 0.6 else keys[:1]:
        old = recipe.operands[key].value
        new = restyled(rng, old, style)
        if not np.array_equal(old, new):
            changed = changed.with_value(key, new)._replace(values=style)
    return changed


def other_argument(recipe: Recipe, rng: Random, name: str) -> Any:
    if name in PARAMETERS:
        return PARAMETERS[name](recipe, rng)
    if name in recipe.schema.inputs and is_lone_shape(recipe, name):
        return rng.sample([1, 2, 3, 4], rng.randint(0, 3))
    declared = recipe.schema.attributes[name]
    tests = tested_nodes(recipe.operator)
    seen = [each.attributes[name] for each in tests if name in each.attributes]
    if declared.kind == "STRING":
        # What the tests use is surely a value, so it is drawn more often.
        choices = sorted(set(seen)) + list(named_choices(declared.description))
        return rng.choice([each for each in choices if each != recipe.get(name)])
    if declared.kind == "FLOAT":
        sign = -1 if name in _MAY_BE_NEGATIVE and rng.random() < 0.25 else 1
        sizes = [0.25, 0.5, 0.75, 1.0, 1.5, 2.0]
        if name in _MAY_BE_NEGATIVE:
            sizes.append(0.0)
        return sign * rng.choice(sizes)
    if declared.kind == "INT":
        if {declared.default or 0, *seen} <= {0, 1}:
            return 1 - recipe.get(name, 0)
        return rng.choice([1, 2, 3, 4, *seen[:1]])
    return rng.choice(seen) if seen else draw(rng, [rng.randint(1, 3)], "int64")


def _in_blocks(recipe: Recipe, rng: Random, block: int) -> Recipe:
    """A shape whose channels or spatial sizes are divisible by the block.

    The checker rejects a misfit.
    """
    channels, spatial = rng.choice([(block * block, 1), (1, block)])
    sizes = rng.sample([1, 2, 3], 3)
    shape = [rng.randint(1, 2), sizes[0] * channels, sizes[1] * spatial, sizes[2] * spatial]
    return reshaped(recipe, rng, {recipe.first: shape})
