"""Vary a call's arguments, by their types and by the roles that their names suggest."""

from __future__ import annotations

import re
from random import Random
from typing import Any, Sequence

import numpy as np

from .recipe import Call, Operand, Parameter, Recipe, Text, has_operand, leaves
from .signatures import kind_of
from .values import draw, redrawn

AXES = re.compile(r"(start_|end_)?dims?\d?$|axis\d?$")
# Parameters that give a length to the result, and those that name a place along an axis.
EXTENTS = re.compile(
    "shape|(output_|split_)?sizes?|end|n|m|repeats|steps|window_length|num_(classes|embeddings)|pad"
)
PLACES = re.compile("start|end|index|k|length|shifts|split_size|diagonal|offset|storage_offset")
# ATen passes some enumerations as integers.
_NUMBERED = re.compile("reduction|.*_mode")
_STRINGS = {
    "reduction": ("none", "mean", "sum"),
    "rounding_mode": ("floor", "trunc"),
    "approximate": ("none", "tanh"),
    "indexing": ("ij", "xy"),
    "padding": ("same", "valid"),
    "padding_mode": ("zeros", "reflect", "replicate", "circular", "border", "reflection"),
    "mode": (
        *("constant", "reflect", "replicate", "circular", "nearest", "nearest-exact"),
        *("linear", "bilinear", "bicubic", "trilinear", "area"),
    ),
}
_END = 2**63 - 1
_INTEGERS = {
    "kernel_size|pooled_.*": (1, 2, 3, 4),
    "output_size": (1, 2, 3, 4, 6, 7),
    "stride|dilation|step|groups|num_groups|num_layers|repeats": (1, 1, 2, 2, 3),
    "padding|output_padding|reduction|.*_mode": (0, 0, 1, 1, 2),
    "pad": (0, 1, 2, 3, 1, 2, -1),
    "start|end": (0, 1, 2, 3, 4, -1, -2, -3, 9, -9, _END),
    "diagonal|offset|shifts|index|item|decimals|ignore_index": (-3, -2, -1, 0, 1, 2, 3, 7),
    "sampling_ratio": (-1, 0, 1, 2),
    "num_classes": (5, 10, 11, 12),
    "operand": (2, 3, 4),
}
_FLOATS = {
    "eps": (0.1, 0.5, 1e-3),
    "p|ord": (0, 1, 2, 3, 0.5, -1, float("inf"), float("-inf")),
    "correction": (0, 1, 2, 0.5),
    "momentum|dropout.*|label_smoothing": (0.0, 0.3),
    ".*scale.*": (0.5, 1.0, 1.5, 2.0, 2.5, 3.0),
}
_SCALARS = (0, 1, 2, 3, 4, -1, -2, -3, 0.0, 1.0, 2.0, 0.5, 1.5, 2.5, -0.5, -1.5, 0.3, 1.7, True)
_DTYPES = ("float32", "float64", "float64", "float16", "int32", "int64", "int8", "uint8", "bool")
_INDEX_SHAPES: tuple[list[tuple[int, ...]], ...] = (
    [(2,)],
    [(3,)],
    [(2, 1), (2,)],
    [(1, 2), (2, 1)],
    [(2, 2)],
    [(1,)],
)
# These come and go together.
_STATISTICS = ("running_mean", "running_var")


def variable(recipe: Recipe) -> list[Parameter]:
    """The parameters that `changed` can give another value."""
    return [
        each
        for each in recipe.call.parameters
        if (each.kind and each.kind not in ("tensor", "tensors"))
        or (each.kind == "tensor" and each.takes_none)
        or each.name == "indices"
        or kind_of(recipe.call.arguments.get(each.name)) in ("int", "float")
    ]


def is_enumeration(parameter: Parameter) -> bool:
    if parameter.kind == "int":
        return bool(_NUMBERED.fullmatch(parameter.name))
    return parameter.name in _STRINGS and parameter.kind == "str"


def plainest(parameter: Parameter, value: Any) -> Any:
    """The parameter's default, or what serves as one, or else `value` itself."""
    if not parameter.is_required or parameter.takes_none:
        return parameter.default
    if is_enumeration(parameter):
        return 0 if parameter.kind == "int" else _STRINGS[parameter.name][0]
    return False if parameter.kind == "bool" else value


def departures(call: Call) -> list[Parameter]:
    """The parameters that are given another value than their plainest."""

    def departs(parameter: Parameter) -> bool:
        value = call.arguments[parameter.name]
        plain = plainest(parameter, value)
        if parameter.kind == "bool":
            return bool(value) != bool(plain)
        # A number equals a list of that number, as in `stride=1` and `stride=[1, 1]`.
        return value is not plain and (has_operand(value) or {*leaves(value)} != {*leaves(plain)})

    return [each for each in call.parameters if each.name in call.arguments and departs(each)]


def changed(recipe: Recipe, random: Random, parameter: Parameter, seen: Sequence[Any]) -> Recipe:
    old = recipe.call.arguments.get(parameter.name, parameter.default)
    if parameter.kind == "tensor" and parameter.takes_none:
        return _toggled(recipe, random, parameter)
    if parameter.name == "indices":
        return indexed(recipe, random)
    is_strided = {"size", "stride"} <= set(recipe.call.arguments) and recipe.operands
    if is_strided and parameter.name in ("size", "stride") and random.random() < 0.6:
        return _contiguous(recipe, random)
    if parameter.takes_none and old is not None and random.random() < 0.15:
        return recipe.passing({parameter.name: None})
    if seen and random.random() < 0.2:
        return recipe.passing({parameter.name: random.choice(seen)})
    return recipe.passing({parameter.name: _other_value(recipe, random, parameter, old, seen)})


def _by_name(table: dict[str, Any], name: str) -> Any:
    return next((values for names, values in table.items() if re.fullmatch(names, name)), None)


def _other_value(
    recipe: Recipe, random: Random, parameter: Parameter, old: Any, seen: Sequence[Any]
) -> Any:
    name, kind = parameter.name, parameter.kind
    if kind == "bool":
        return not old
    if kind == "dtype":
        return Text(f"torch.{random.choice(_DTYPES)}")
    if kind == "str" or (name == "padding" and kind == "ints" and random.random() < 0.1):
        return random.choice([*_STRINGS.get(name, ()), *seen, old])
    if kind in ("int", "ints"):
        return _integers(recipe, random, parameter, old)
    numbers = _by_name(_FLOATS, name) or _SCALARS
    if kind == "floats" or isinstance(old, list):
        old = old if isinstance(old, list) else None
        return [float(random.choice(numbers)) for _ in old or range(parameter.length or 2)]
    number = random.choice(numbers)
    return float(number) if kind == "float" else number


def _integers(recipe: Recipe, random: Random, parameter: Parameter, old: Any) -> Any:
    shape = recipe.operands[0].shape if recipe.operands else ()
    rank = len(shape)
    is_list = parameter.kind == "ints" or isinstance(old, list)
    items = old if isinstance(old, list) else []
    is_tiling = recipe.call.name == "tile"
    if AXES.match(parameter.name) and not is_tiling:
        if not is_list:
            return random.randint(-rank - 1, rank)
        count = len(items) if random.random() < 0.5 else random.randint(0, rank)
        axes = random.sample(range(rank), min(count or random.randint(0, 1), rank))
        return [axis - rank * (random.random() < 0.4) for axis in axes]
    choices = _by_name(_INTEGERS, parameter.name)
    if not is_list:
        near = (old - 1, old + 1, old * 2) if isinstance(old, int) and abs(old) < 50 else ()
        return random.choice(choices or (0, 1, 2, 3, 4, 5, -1, *near))
    if choices:
        count = max(parameter.length, len(items)) or max(rank - 2, 1)
        if parameter.name == "pad" and random.random() < 0.4:
            count = 2 * random.randint(1, max(rank, 1))
        return [random.choice(choices) for _ in range(count)]
    return _other_sizes(items or list(shape), random)


def _other_sizes(sizes: list[Any], random: Random) -> list[Any]:
    sizes = list(sizes)
    at = random.randrange(len(sizes) or 1)
    step = random.randrange(6)
    if step == 0:
        random.shuffle(sizes)
    elif step == 1:
        sizes[at : at + 1] = [-1]
    elif step == 2:
        sizes.insert(random.choice([0, at]), random.randint(1, 2))
    elif step == 3:
        sizes[at : at + 2] = random.choice([[-1], sizes[at : at + 1]])
    elif step == 4:
        sizes[at : at + 1] = [random.randint(0, 5)]
    else:
        sizes = [random.randint(1, 4) for _ in sizes]
    return sizes


def _toggled(recipe: Recipe, random: Random, parameter: Parameter) -> Recipe:
    """Add an optional tensor that is absent, or remove one that is present."""
    known = {each.name for each in recipe.call.parameters}
    names = _STATISTICS if parameter.name in _STATISTICS else (parameter.name,)
    is_present = has_operand(recipe.call.arguments.get(parameter.name))
    arguments: dict[str, Any] = dict.fromkeys(names)
    if names is _STATISTICS:
        arguments.update(
            {name: is_present for name in ("training", "use_input_stats") if name in known}
        )
    if is_present or not recipe.operands:
        return recipe.passing(arguments)
    first, other = recipe.operands[0], random.choice(recipe.operands)
    shapes = [first.shape[1:2], other.shape[:1], first.shape[-1:], first.shape, other.shape]
    shapes.append((*first.shape[-2:-1], *other.shape[-2:-1]))
    shape = shapes[0] if is_unchecked(recipe) else random.choice(shapes)
    if "normalized_shape" in recipe.call.arguments and recipe.call.form != "module":
        shape = tuple(recipe.call.arguments["normalized_shape"])
    is_built_in = recipe.call.form == "module" and not parameter.is_forward
    for name in names:
        is_mask = "mask" in name and random.random() < 0.3
        spread = "positive" if name in ("running_var", "weight") else "usual"
        values = draw(shape, "bool" if is_mask else first.dtype, spread, random)
        origin = "literal" if is_built_in else "input"
        arguments[name] = Operand(values, "mask" if is_mask else "data", spread, origin)
    return recipe.passing(arguments)


def indexed(recipe: Recipe, random: Random) -> Recipe:
    """Index tensors that broadcast together, with gaps for the axes that are taken whole."""
    if not isinstance(recipe.call.arguments.get("indices"), list):
        return recipe
    first = recipe.operands[0]
    if not first.values.size or not first.shape:
        return recipe
    count = random.choice([len(first.shape), random.randint(1, len(first.shape))])
    shapes = random.choice(_INDEX_SHAPES)
    indices: list[Operand | None] = []
    for size in first.shape[:count]:
        shape = random.choice(shapes)
        values = np.resize(random.sample(range(size), size), shape).astype("int64")
        indices.append(Operand(values, "index") if random.random() < 0.65 else None)
    if not has_operand(indices):
        return recipe
    recipe = recipe.passing({"indices": indices})
    written = recipe.call.arguments.get("values")
    if not isinstance(written, Operand):
        return recipe
    selected = first.values[tuple(each.values if each else slice(None) for each in indices)]
    is_scalar = random.random() < 0.2
    return recipe.passing({"values": redrawn(written, random, () if is_scalar else selected.shape)})


def _contiguous(recipe: Recipe, random: Random) -> Recipe:
    """Sizes and strides that only reshape the operand."""
    shape = recipe.operands[0].shape
    sizes = random.sample([*shape, 1], len(shape) + 1)
    strides = [int(np.prod(sizes[at + 1 :])) for at in range(len(sizes))]
    return recipe.passing({"size": sizes, "stride": strides})


def is_unchecked(recipe: Recipe) -> bool:
    """Whether it is a private kernel, which may read out of bounds if shapes do not match."""
    return bool(re.match("_[a-z]|native_", recipe.call.name))


def omitted(recipe: Recipe, random: Random) -> Recipe:
    """Without one optional argument, or without all from some point on."""
    call = recipe.call
    names = [e.name for e in call.parameters if not e.is_required and e.name in call.arguments]
    if not names:
        return recipe
    at = random.randrange(len(names))
    return recipe._replace(call=call.without(*random.choice([names, names[at:], [names[at]]])))


def defaults_spelled_out(recipe: Recipe, random: Random) -> Recipe:
    call = recipe.call
    absent = [each for each in call.parameters if each.kind and each.name not in call.arguments]
    chosen = absent[: random.randint(1, len(absent) or 1)]
    return recipe.passing({each.name: each.default for each in chosen})


def int_or_list(recipe: Recipe, random: Random) -> Recipe:
    passed = recipe.call.arguments
    names = [name for name in passed if kind_of(passed[name]) in ("int", "ints", "floats", "float")]
    if not names or recipe.call.form == "template":
        return recipe
    name = random.choice(names)
    value = passed[name]
    if isinstance(value, list):
        return recipe.passing({name: value[0] if value else None})
    # One for each spatial axis, or one in all.
    rank = len(recipe.operands[0].shape) if recipe.operands else 0
    return recipe.passing({name: [value] * random.choice([1, max(rank - 2, 1)])})


def negative_axes(recipe: Recipe, random: Random) -> Recipe:
    """The same axes, counted from the other end."""
    rank = len(recipe.operands[0].shape) if recipe.operands else 0

    def flip(axis: Any) -> Any:
        if isinstance(axis, list):
            return [flip(each) for each in axis]
        return axis + (rank if axis < 0 else -rank) if isinstance(axis, int) else axis

    passed = recipe.call.arguments
    return recipe.passing({name: flip(passed[name]) for name in passed if AXES.match(name)})
