"""Which variations each of an operator's cases gets. The first are planned, and the rest drawn."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import NamedTuple, Sequence

from ..long_axes import LENGTHS
from ..magnitudes import FLOAT_STYLES
from . import computed_shapes, contexts, extremes, pairs, shapes, twins, variations
from .opsets import nearest_opset
from .recipe import Recipe, Variation

# Each with its weight, in the order in which they are applied.
WEIGHTS: dict[Variation, float] = {
    variations.item_count: 4,
    variations.added_operand: 3,
    shapes.new_rank: 4,
    shapes.new_shape: 4,
    shapes.new_size: 3,
    variations.new_argument: 6,
    variations.omitted: 3,
    variations.omitted_by_empty_name: 1.5,
    variations.omitted_by_empty_tensor: 1.5,
    variations.spelled_default: 1,
    variations.other_outputs: 3,
    shapes.broadcast: 4,
    shapes.size_one: 2,
    shapes.size_zero: 0.7,
    variations.new_dtype: 5,
    extremes.long_axis: 1,
    computed_shapes.shape_arithmetic: 3,
    variations.special_values: 3,
    extremes.large_integers: 1.5,
    extremes.extreme_floats: 1,
    contexts.wrapped: 3,
    contexts.same_operand_twice: 0.7,
    contexts.all_constant: 4,
    contexts.weights: 1.5,
    contexts.runtime_parameters: 3,
    contexts.new_origin: 2.5,
    computed_shapes.operand_from_shape: 2,
    contexts.kept_params: 2.5,
    contexts.symbolic: 4,
    twins.twin_with_defaults: 0.5,
    twins.twin_with_other_argument: 0.5,
    twins.twin_with_other_data: 0.7,
    twins.twin_with_other_weights: 0.5,
    twins.operands_read_again: 0.5,
    contexts.inside_if: 1,
    contexts.consumed: 1.5,
}
# What exporters write today, and what PyTorch's wrote for years.
RECENT, LEGACY, OLDEST = 21, 11, 1


class Plan(NamedTuple):
    """A draw counts only if all of `needed` applied. They come between `before` and `after`."""

    before: Sequence[Variation] = ()
    needed: Sequence[Variation] = ()
    after: Sequence[Variation] = ()
    opset: int | None = None
    # After this many failed draws, the plan is taken not to fit the operator.
    draws: int = 8


def _with_many_arguments(*needed: Variation) -> Plan:
    return Plan([variations.new_argument] * 6, needed)


def _with_each_argument_changed(needed: Variation) -> Plan:
    changes = [partial(variations.changed_argument, turn=each) for each in range(12)]
    return Plan([], [needed], changes, RECENT)


def _of(dtype: str) -> Variation:
    return partial(variations.with_data_of, dtype=dtype)


def _integers(bits: int, *after: Variation) -> Plan:
    return Plan([], [partial(extremes.large_integers, bits=bits)], after, RECENT)


def _floats(style: str, dtype: str = "float32") -> Plan:
    return Plan([], [partial(extremes.extreme_floats, style=style, dtype=dtype)], opset=RECENT)


def _long(length: int, *after: Variation) -> Plan:
    return Plan([], [partial(extremes.long_axis, length=length)], after, RECENT)


def _from_shape(turn: int) -> Plan:
    """A plan that computes an operand from a shape, which is symbolic on about every other turn.

    The alternation shifts, or with an even number of operands each would always get the same kind.
    """
    is_symbolic = (turn + turn // 4) % 2
    needed = partial(computed_shapes.operand_from_shape, turn=turn)
    return Plan([], [needed], [contexts.symbolic_shape] if is_symbolic else [], RECENT)


def _consumed(consumer: str, *before: Variation) -> Plan:
    return Plan([], [*before, partial(contexts.consumed, consumer=consumer)], opset=RECENT)


_OPENING = [
    Plan(opset=RECENT),
    Plan([contexts.all_constant]),
    Plan([shapes.new_shape, contexts.weights, contexts.kept_params], opset=RECENT),
    Plan([variations.new_argument, contexts.symbolic]),
    Plan([variations.omitted, contexts.inside_if]),
    Plan(opset=OLDEST),
    Plan([variations.new_argument, shapes.broadcast, contexts.consumed]),
    Plan([variations.new_dtype, contexts.runtime_parameters], opset=RECENT),
    Plan([shapes.new_rank, variations.other_outputs, contexts.new_origin]),
    Plan([variations.new_argument, variations.special_values]),
    Plan([shapes.size_one, variations.new_dtype, contexts.all_constant]),
]
# The hard plans: one of each kind, as a whole audit has room for few.
_HARD = [
    Plan([], [_of("float16")], opset=RECENT),
    _integers(32),
    _long(LENGTHS[0]),
    _with_many_arguments(twins.twin_with_defaults),
    _floats("huge"),
    _from_shape(1),
    Plan([], [computed_shapes.shape_arithmetic], [contexts.symbolic_shape], opset=RECENT),
    _integers(53, contexts.all_constant),
    Plan([contexts.weights], [twins.twin_with_other_data, twins.operands_read_again]),
    _long(LENGTHS[1]),
]
_HARDER = [
    *(_integers(bits) for bits in (53, 32, 24, 16, 8)),
    _integers(32, contexts.all_constant),
    _integers(32, contexts.weights),
    *(_floats(style) for style in FLOAT_STYLES),
    _floats("vast", "float16"),
    Plan([], [_of("bool")]),
    Plan([], [_of("float64")], opset=RECENT),
    _long(LENGTHS[0], contexts.all_constant),
    _long(LENGTHS[0], contexts.weights),
    _long(LENGTHS[1]),
    _long(LENGTHS[1], contexts.weights),
    _with_many_arguments(twins.twin_with_defaults),
    _with_many_arguments(partial(twins.twin_with_defaults, is_first=True)),
    *[Plan([], [twins.twin_with_other_argument])] * 2,
    Plan([variations.new_argument, contexts.weights], [twins.twin_with_other_data]),
    Plan([contexts.weights, contexts.kept_params], [twins.twin_with_other_data]),
    Plan([contexts.all_constant], [twins.twin_with_other_data, twins.operands_read_again]),
    Plan([], [twins.twin_with_other_weights]),
    Plan([], [twins.operands_read_again]),
    Plan([], [_of("bool"), contexts.all_constant, twins.operands_read_again]),
    _with_each_argument_changed(twins.twin_that_stays),
    _with_each_argument_changed(partial(twins.twin_that_stays, is_first=True)),
    _consumed(contexts.AS_A_SIZE, contexts.all_constant),
    _consumed(contexts.AS_A_SIZE, _of("int64"), contexts.all_constant),
    _consumed("Reshape", computed_shapes.shape_arithmetic),
    _consumed("Reshape", computed_shapes.shape_arithmetic, contexts.symbolic_shape),
    _consumed("Shape+ConstantOfShape"),
    _consumed("Flatten"),
    *(_from_shape(turn) for turn in (0, *range(2, 12))),
    Plan([], [computed_shapes.operand_from_shape_of_scalar]),
    *(Plan([], [variations.omitted_by_empty_tensor], opset=each) for each in (LEGACY, RECENT)),
]
# The case numbers that get a random hard plan. They are early, as a change to shared code gives
# each operator only about seven cases.
_RANDOM_HARD_NUMBERS = (3, 6)


def planned(operator: str, opsets: Sequence[int], number: int) -> Plan | None:
    if number in _RANDOM_HARD_NUMBERS:
        return Random(f"{operator} {number}").choice(_HARD + _HARDER)
    fixed = [*_OPENING, *_HARD, *_HARDER]
    place = number - sum(each < number for each in _RANDOM_HARD_NUMBERS)
    if place < len(fixed):
        return fixed[place]
    opset, row = nearest_opset(opsets, RECENT), place - len(fixed)
    if row < 2 * pairs.MOST_ROWS:
        for each in pairs.rows(operator, opset)[row : row + 1]:
            return Plan([], each, opset=opset, draws=24)
    return None


def drawn(recipe: Recipe, usable: Sequence[Variation], rng: Random) -> Plan:
    chosen = rng.choices(usable, [WEIGHTS[each] for each in usable], k=rng.randint(1, 4))
    # An operator with many arguments needs more draws to see them together.
    arguments = len(variations.argument_names(recipe))
    chosen += [variations.new_argument] * rng.randint(0, min((arguments + 1) // 2, 3))
    if {computed_shapes.shape_arithmetic, computed_shapes.operand_from_shape} & {*chosen}:
        chosen += [each for each in (contexts.symbolic, contexts.consumed) if rng.random() < 0.4]
    return Plan(sorted(chosen, key=list(WEIGHTS).index))
