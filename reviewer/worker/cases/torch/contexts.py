"""Vary what surrounds a call: its operands' origins, symbolic sizes, consumers and options."""

from __future__ import annotations

from random import Random

import numpy as np

from .operands import SIZES
from .recipe import Operand, Recipe, Text
from .text import named_operands

# Larger tensors are not written out in the model.
MAX_LITERAL = 200
_OPTIONS = ("keep_params_as_input", "unwrap_unit_return_tuple", "no_bind_return_tuple")
CONSTANTS = ("parameter", "buffer", "constant", "literal")
FILLS = ("value", "fill_value")


def is_consistent(recipe: Recipe) -> bool:
    """Whether the captured graph will take the same inputs, and mean the same, as the model."""
    operands = recipe.operands
    marked = [each for each in (*operands, recipe.like) if each and each.symbolic]
    if not all(each.is_input and max(each.symbolic) < len(each.shape) for each in marked):
        return False
    sizes = {each.shape[axis] for each in marked for axis in each.symbolic}
    is_plain = all(each.origin == "input" for each in operands) and recipe.call.form != "module"
    is_first_plain = bool(operands) and operands[0].origin == "input"
    has_one_axis = is_first_plain and len(operands[0].symbolic) == 1 and not recipe.like
    is_recurrent = "hidden_size" in recipe.call.arguments
    batch_axis = 0 if recipe.call.arguments.get("batch_first") else 1
    twin = recipe.twin
    has_plain_second = any(e.origin == "input" and e.role != "fixed" for e in operands[1:2])
    is_alone = not (recipe.is_in_cond or recipe.derived or (recipe.uses_dynamo and recipe.growth))
    rules = (
        (True, len(sizes) == bool(recipe.growth) and min(sizes, default=2) > 1),
        # Export fails on several plain attributes if there is no input.
        (len(operands) > 1, any(each.origin != "constant" for each in operands)),
        # Export fixes the length of a sequence.
        (is_recurrent and recipe.growth, has_one_axis and operands[0].symbolic == (batch_axis,)),
        # Writing to a parameter or a buffer would make a second run differ.
        (recipe.call.is_in_place, is_first_plain),
        (recipe.derived, has_one_axis and operands[0].dtype.startswith("float")),
        # Dynamo makes inputs of parameters, and with symbolic sizes it may reorder them.
        (recipe.uses_dynamo, is_plain and not recipe.like),
        (recipe.uses_dynamo and recipe.growth, has_one_axis and len(operands) == 1),
        (recipe.is_in_cond, is_plain and is_first_plain and not recipe.growth),
        (recipe.is_in_cond, not recipe.consumer and recipe.in_place != "input"),
        (twin or recipe.returns_operands, is_alone),
        (twin, not recipe.consumer and not recipe.length),
        (twin and twin.has_own_input, is_first_plain and operands[0].role != "fixed"),
        (twin and twin.has_own_weights, has_plain_second and not recipe.call.is_in_place),
        (twin and any(each.is_in_place for each in recipe.calls), twin and twin.has_own_input),
    )
    return all(holds for applies, holds in rules if applies)


def other_origin(recipe: Recipe, random: Random) -> Recipe:
    """Of one operand, or of all but the first, as weights are."""
    operands = recipe.operands
    if not operands:
        return recipe
    origin = random.choice([*CONSTANTS, "parameter", "computed"])
    chosen = random.choice([[random.choice(operands)], operands[1:], operands[1:], operands])
    moved = with_origin(recipe, chosen, origin)
    if origin == "parameter" and random.random() < 0.4:
        return moved._replace(options=moved.options | {"keep_params_as_input"})
    return moved


def constant(recipe: Recipe, random: Random) -> Recipe:
    """All operands but the first, or any one."""
    operands = recipe.operands
    if not operands:
        return recipe
    chosen = random.choice([operands[1:] or operands] * 2 + [[random.choice(operands)]])
    return with_origin(recipe, chosen, random.choice([*CONSTANTS, "parameter"]))


def with_origin(recipe: Recipe, chosen: list[Operand], origin: str) -> Recipe:
    def move(operand: Operand) -> Operand:
        fits = origin == "computed" or operand.values.size <= MAX_LITERAL
        if not fits or operand.origin != "input" or not any(operand is each for each in chosen):
            return operand
        is_integer = not operand.dtype.startswith("float")
        return operand._replace(origin="buffer" if is_integer and origin == "parameter" else origin)

    return recipe if "x.s" in recipe.call.callee else recipe.mapping(move)


def other_option(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(options=recipe.options | {random.choice(_OPTIONS)})


def symbolic(recipe: Recipe, random: Random, axis: int | None = None) -> Recipe:
    """One dimension is symbolic, in each input that shares it."""
    found = {name: each for name, each in named_operands(recipe).items() if each.is_input}
    if recipe.growth or not found:
        return recipe
    name, first = next(iter(found.items()))
    axes = [at for at, size in enumerate(first.shape) if size > 1]
    if not axes or (axis is not None and axis not in axes):
        return recipe
    at = random.choice([axes[0], random.choice(axes)]) if axis is None else axis
    size = first.shape[at]
    alignment = random.choice(["end", "end", "start", "size", "alone"]) if axis is None else "end"

    def mark(operand: Operand) -> Operand:
        shape = operand.shape
        places = {
            "end": [at + len(shape) - len(first.shape)],
            "start": [at],
            "size": list(range(len(shape))),
            "alone": [at] if operand is first else [],
        }[alignment]
        marked = tuple(each for each in places if 0 <= each < len(shape) and shape[each] == size)
        return operand._replace(symbolic=marked) if operand.is_input else operand

    sizes = {}
    for key, value in recipe.call.arguments.items():
        is_size = SIZES.fullmatch(key) and recipe.call.form not in ("module", "template")
        if is_size and isinstance(value, list) and size in value:
            sizes[key] = list(value)
            sizes[key][value.index(size)] = Text(f"{name}.shape[{at}]")
    return recipe.passing(sizes).mapping(mark)._replace(growth=random.choice([1, 2, 3, size]))


def derived(recipe: Recipe, random: Random) -> Recipe:
    """The symbolic size is `2 * n`, `n + 1` or `2 * n + 1`."""
    recipe = symbolic(recipe, random)
    first = recipe.operands[0] if recipe.operands else None
    if not first or len(first.symbolic) != 1:
        return recipe
    size = first.shape[first.symbolic[0]]
    if size < 3:
        return recipe
    doubled = size > 3 and random.random() < 0.6
    return recipe._replace(derived=(2, size % 2) if doubled else (1, 1))


def from_item(recipe: Recipe, random: Random) -> Recipe:
    """The value to fill with is read out of a tensor."""
    names = [name for name in recipe.call.arguments if name in FILLS]
    if not names or recipe.call.form == "module":
        return recipe
    count = Operand(np.array(random.randint(1, 5), "int64"), "index", origin="item")
    return recipe.passing({names[0]: count})


def one_output(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(output=random.choice([0, 0, 0, 0, 0, 1, 1, 2]))


def consumed(recipe: Recipe, random: Random) -> Recipe:
    """Add a consumer, which needs the result's dtype and shape to be known and right."""
    consumers = ("result * result", "result.unsqueeze(-1)", "result.flatten()", "result, result")
    return recipe._replace(consumer=recipe.consumer or random.choice(consumers))


def in_place(recipe: Recipe, random: Random) -> Recipe:
    if not recipe.call.is_in_place:
        return recipe
    return recipe._replace(in_place=random.choice(["operand", "operand", "input"]))


def in_cond(recipe: Recipe, random: Random) -> Recipe:
    return recipe._replace(is_in_cond=not _is_template(recipe))


def _is_template(recipe: Recipe) -> bool:
    """Whether it is a template, which Dynamo would fold away, in a `cond` branch too."""
    return not recipe.call.name


def by_dynamo(recipe: Recipe, random: Random) -> Recipe:
    """Capture with Dynamo, with a symbolic size if there is one operand."""
    if _is_template(recipe):
        return recipe
    if len(recipe.operands) == 1:
        recipe = symbolic(recipe, random)
        axes = recipe.operands[0].symbolic
        if axes and not recipe.consumer and random.random() < 0.7:
            # Dynamo makes an input of the size, which this reads.
            recipe = recipe._replace(consumer=f"result, x.new_ones((x.size({axes[0]}), 2))")
    return recipe._replace(uses_dynamo=True)
