"""Values for the arguments that steer an operator, by the role that a name has across ONNX.

They need only be valid often: the checker and the oracles reject the rest.
"""

from __future__ import annotations

from random import Random
from typing import Any, Callable

import numpy as np
import onnx

from .recipe import Recipe
from .schemas import TYPE_NAMES
from .values import count, draw

_LAST = 2**63 - 1
DTYPE_ARGUMENTS = ("to", "dtype", "output_dtype")


def axis_of(recipe: Recipe) -> int:
    """The node's `axis`, made non-negative."""
    return int(np.ravel(recipe.get("axis", 0))[0]) % max(recipe.rank, 1)


def _extent(recipe: Recipe) -> int:
    return recipe.shape[axis_of(recipe)]


def _extents(recipe: Recipe) -> list[int]:
    """The sizes of the dimensions that `axes` selects."""
    return [recipe.shape[each] for each in recipe.get("axes", range(recipe.rank))]


def _per_spatial_axis(*choices: int) -> Callable[[Recipe, Random], list[int]]:
    return lambda recipe, rng: rng.choices(choices, k=recipe.rank - 2)


def _one_of(*choices: Any) -> Callable[[Recipe, Random], Any]:
    return lambda recipe, rng: rng.choice(choices)


def _axis(recipe: Recipe, rng: Random) -> int:
    # Some operators count the axes of a result that has one more.
    rank = recipe.rank + (rng.random() < 0.25)
    return rng.randrange(-rank, rank)


def _axes(recipe: Recipe, rng: Random) -> list[int]:
    if "axes" in recipe.schema.inputs and rng.random() < 0.08:
        return []
    rank = recipe.rank
    if recipe.operator == "Unsqueeze":
        added = rng.randint(1, 3)
        rank += added
        axes = rng.sample(range(rank), added)
    else:
        usable = [i for i in range(rank) if recipe.operator != "Squeeze" or recipe.shape[i] == 1]
        axes = rng.sample(usable, rng.randint(1, len(usable)))
    if rng.random() < 0.4:
        return sorted(axes)
    return [each - rank * (rng.random() < 0.5) for each in axes]


def _steps(recipe: Recipe, rng: Random) -> list[int]:
    return rng.choices([1, 1, 2, 3, -1, -1, -2], k=len(_extents(recipe)))


def _bounds(recipe: Recipe, rng: Random, is_end: bool) -> list[int]:
    extents = _extents(recipe)
    is_wide = recipe.dtype_for("ends") == "int64" if "ends" in recipe.schema.inputs else True
    bounds = []
    for size, step in zip(extents, recipe.get("steps", [1] * len(extents))):
        is_high = (step > 0) == is_end
        usual = rng.randint((size + 1) // 2, size) if is_high else rng.randint(0, size // 3)
        far = rng.choice([size + 2, _LAST if is_wide else 2**31 - 1]) * (1 if is_high else -1)
        choices = [usual, usual - size if usual < size else usual, far, rng.randint(-size, size)]
        bounds.append(rng.choices(choices, [4, 2, 2, 2])[0])
    return bounds


def _kernel(recipe: Recipe, rng: Random) -> list[int]:
    return [rng.choice([1, 2, 2, 3, 3][: 2 * size - 1]) for size in recipe.shape[2:]]


def _pads(recipe: Recipe, rng: Random) -> list[int]:
    if recipe.schema.takes("kernel_shape"):
        return [rng.randrange(min(size, 3)) for size in kernel_of(recipe) * 2]
    choices = [0, 0, 1, 2] if rng.random() < 0.85 else [0, 1, -1]
    return rng.choices(choices, k=2 * len(_extents(recipe)))


def kernel_of(recipe: Recipe) -> list[int]:
    return list(recipe.get("kernel_shape") or recipe.operands["W"].value.shape[2:])


def _output_padding(recipe: Recipe, rng: Random) -> list[int]:
    return [rng.randrange(each) for each in recipe.get("strides", [1] * (recipe.rank - 2))]


def _output_shape(recipe: Recipe, rng: Random) -> list[int]:
    strides = recipe.get("strides", [1] * (recipe.rank - 2))
    full = [(n - 1) * s + k for n, s, k in zip(recipe.shape[2:], strides, kernel_of(recipe))]
    if "output_shape" in recipe.schema.inputs:
        return [*recipe.shape[:2], *(size + rng.randint(0, 1) for size in full)]
    return [max(1, size - rng.randint(0, 2)) for size in full]


def _shape(recipe: Recipe, rng: Random) -> list[int]:
    if "broadcast" in recipe.schema.doc:
        sizes = [rng.randint(1, 3) if n == 1 else rng.choice([n, n, 1]) for n in recipe.shape]
        added = rng.choices([1, 1, 2, 3], k=rng.randint(0, 2))
        return added + sizes if rng.random() < 0.8 else sizes[1:]
    left, sizes = count(recipe.shape), []
    for _ in range(rng.randint(0, 3)):
        sizes.append(rng.choice(_divisors(left) or [2]))
        left //= sizes[-1]
    sizes += [left] if left != 1 or rng.random() < 0.5 else []
    if recipe.rank > 1 and rng.random() < 0.3:
        return [rng.choice([0, recipe.shape[0]]), count(recipe.shape[1:])]
    if sizes and rng.random() < 0.4:
        sizes[rng.randrange(len(sizes))] = -1
    return sizes


def _divisors(number: int) -> list[int]:
    return [each for each in range(1, number + 1) if number % each == 0]


def _split(recipe: Recipe, rng: Random) -> Any:
    size = _extent(recipe)
    if recipe.schema.outputs[0].is_sequence and rng.random() < 0.5:
        return np.array(rng.choice([1, rng.randint(1, size)]))
    places = range(1, size) if rng.random() < 0.9 else range(size + 1)
    cuts = sorted(rng.sample(places, min(len(places), rng.choice([0, 1, 1, 2, 2, 3]))))
    return np.diff([0, *cuts, size])


def _resized(recipe: Recipe, rng: Random) -> list[bool]:
    """Which of the selected dimensions change. Mostly the batch and the channels do not."""
    fixed = 2 if recipe.rank > 2 and rng.random() < 0.9 else 0
    return [axis % recipe.rank >= fixed for axis in recipe.get("axes", range(recipe.rank))]


def _scales(recipe: Recipe, rng: Random) -> list[float]:
    choices = [2, 2, 3, 1.5, 1.25, 1]
    if recipe.operator != "Upsample":
        choices += [0.5, 0.75]
    # A scale that gives a fractional length has no one right result.
    return [
        rng.choice([each for each in choices if size * each % 1 == 0]) if changes else 1
        for size, changes in zip(_extents(recipe), _resized(recipe, rng))
    ]


def _sizes(recipe: Recipe, rng: Random) -> list[int]:
    pairs = zip(_extents(recipe), _resized(recipe, rng))
    return [rng.randint(1, size + 4) if changes else size for size, changes in pairs]


def _roi(recipe: Recipe, rng: Random) -> list[float]:
    resized = _resized(recipe, rng)
    starts = [rng.choice([0, 0.125, 0.25]) if each else 0 for each in resized]
    return starts + [rng.choice([0.625, 0.875, 1.25]) if each else 1 for each in resized]


def _size(recipe: Recipe, rng: Random) -> Any:
    if "size" in recipe.schema.attributes:
        return rng.randint(1, 5)
    return [recipe.shape[0], rng.randint(1, 3), *rng.sample(range(2, 6), recipe.shape[1])]


def _k(recipe: Recipe, rng: Random) -> int:
    # TopK's `k` is a count along its axis. Otherwise `k` is the offset of a diagonal.
    return rng.randint(1, _extent(recipe)) if recipe.schema.takes("axis") else rng.randint(-3, 3)


def _position(recipe: Recipe, rng: Random) -> int:
    length = len(recipe.items(next(iter(recipe.schema.inputs))))
    return rng.randint(-length, length)


def _start(recipe: Recipe, rng: Random) -> Any:
    if recipe.schema.takes("end"):
        return _end(recipe, rng)
    return rng.choice([-3, -1, 0, 0, 1, 1.5, 5])


def _end(recipe: Recipe, rng: Random) -> int:
    return rng.randint(-recipe.rank - 1, recipe.rank + 1)


def _dtype(recipe: Recipe, rng: Random) -> int:
    dtype = np.dtype(rng.choice(recipe.schema.outputs[0].dtypes))
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def _value(recipe: Recipe, rng: Random) -> Any:
    if recipe.schema.attributes["value"].kind != "TENSOR":
        return rng.choice([-1.5, 0.0, 2.0])
    shape = [1] if recipe.operands else rng.sample([1, 2, 3], rng.randint(0, 3))
    return draw(rng, shape, rng.choice(list(TYPE_NAMES)))


def _bound(*choices: float) -> Callable[[Recipe, Random], float]:
    def choose(recipe: Recipe, rng: Random) -> float:
        value = rng.choice(choices)
        return abs(value) if recipe.operands[recipe.first].value.dtype.kind == "u" else value

    return choose


# These depend on the first operand's shape and on those before them.
SHAPE_DEPENDENT: dict[str, Callable[[Recipe, Random], Any]] = {
    "axis": _axis,
    "axes": _axes,
    "perm": lambda recipe, rng: rng.sample(range(recipe.rank), recipe.rank),
    "steps": _steps,
    "starts": lambda recipe, rng: _bounds(recipe, rng, is_end=False),
    "ends": lambda recipe, rng: _bounds(recipe, rng, is_end=True),
    "group": lambda recipe, rng: rng.choice(_divisors(recipe.shape[1])),
    "num_groups": lambda recipe, rng: rng.choice(_divisors(recipe.shape[1])),
    "kernel_shape": _kernel,
    "strides": _per_spatial_axis(1, 2, 2, 3),
    "dilations": _per_spatial_axis(1, 2),
    "pooled_shape": _per_spatial_axis(1, 2, 3),
    "pads": _pads,
    "output_padding": _output_padding,
    "output_shape": _output_shape,
    "shape": _shape,
    "repeats": lambda recipe, rng: rng.choices([1, 1, 1, 2, 2, 2, 3, 0], k=recipe.rank),
    "split": _split,
    "num_outputs": lambda recipe, rng: rng.randint(1, min(_extent(recipe), 4)),
    "roi": _roi,
    "scales": _scales,
    "sizes": _sizes,
    "size": _size,
    "k": _k,
    "K": _k,
    "position": _position,
}
PARAMETERS: dict[str, Callable[[Recipe, Random], Any]] = {
    **SHAPE_DEPENDENT,
    "start": _start,
    "end": _end,
    "limit": _one_of(-4, 0, 3, 4.5, 7, 10),
    "delta": _one_of(1, 1, 2, 3, 1.5, -1, -2),
    "depth": _one_of(1, 3, 4, 5),
    "values": _one_of([0, 1], [2, 5], [3, 1]),
    **dict.fromkeys(DTYPE_ARGUMENTS, _dtype),
    "stash_type": _one_of(1),
    "value": _value,
    "constant_value": _bound(-1.5, 0, 2, 3),
    "min": _bound(-2, -1.5, 0, 1),
    "max": _bound(-1, 0, 1.5, 2, 3),
    "momentum": _one_of(0.25, 0.5, 0.75),
    "ratio": _one_of(0, 0.25, 0.5),
    "training_mode": _one_of(0),
    "max_output_boxes_per_class": _one_of(0, 1, 2, 3, 10),
    "iou_threshold": _one_of(0, 0.11, 0.31, 0.53, 0.91),
    "score_threshold": _one_of(0, 0.25, 0.5, 0.75),
}
# Arguments that cannot be given together.
EXCLUSIVE = (
    ("pads", "auto_pad"),
    ("pads", "output_shape"),
    ("scales", "sizes"),
    ("split", "num_outputs"),
    ("value", "value_int", "value_ints", "value_float", "value_floats"),
)


def is_parameter(recipe: Recipe, key: str) -> bool:
    """Whether an operand steers the operator, as opposed to being its data."""
    if key == "K" and key in recipe.schema.inputs:
        # TopK's `K` is a count, but Attention's `K` is data.
        return recipe.formal(key).dtypes == ("int64",)
    return key in PARAMETERS or is_lone_shape(recipe, key)


def is_lone_shape(recipe: Recipe, key: str) -> bool:
    """Whether this is the only operand, and a shape, as in ConstantOfShape."""
    return list(recipe.schema.inputs) == [key] and recipe.formal(key).dtypes == ("int64",)
