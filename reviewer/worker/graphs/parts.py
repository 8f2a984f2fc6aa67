"""Makes a case of some nodes: on the reference's values, or on values that a script can hold."""

from __future__ import annotations

import warnings
from collections import Counter
from typing import Any, Iterator, Mapping

import numpy as np

from ..cases.case import Case, Example, NoOracle
from ..cases.files import save_case
from ..cases.long_axes import MAX_LITERAL_ELEMENTS, long_values
from ..graph import LONGEST_ARGUMENT, Graph, Part, Value
from ..literals import PERIOD, expression
from ..protocol import CaseInfo, Cut, GraphFolder
from ..routes import ROUTES
from ..tolerance import narrowest_float
from .excerpts import embedded_values, excerpt_of, frozen_values, input_values, run_excerpt
from .format import Arrays, Excerpt, Format, open_graph

_MAX_ROUNDED_ELEMENTS = 100
_NAMED_OPERATORS = 8


def cut(request: Cut) -> Iterator[CaseInfo]:
    warnings.simplefilter("ignore")
    its_format, graph, arrays = open_graph(request.folder)
    for part, file in request.items:
        yield save_case(_case(request.folder, its_format, graph, arrays, part), file)


def _case(folder: GraphFolder, its_format: Format, graph: Graph, real: Arrays, part: Part) -> Case:
    nodes, outputs = part.nodes, part.outputs
    used = frozen_values(graph, nodes) + [e for n in nodes for e in embedded_values(graph.nodes[n])]
    if part.data == "real":
        excerpt = excerpt_of(its_format, graph, nodes, outputs, real.source)
        inputs = [real[each] for each in input_values(graph, nodes)]
        code, expected = "import pickle\n", [real[each] for each in outputs if part.is_run]
    else:
        if part.resized and not its_format.can_be_resized:
            raise NoOracle("its sizes cannot be changed")
        made = {each: _stand_in(real[each], graph.values[each], part, each) for each in used}
        sizes = dict(part.resized)
        excerpt = excerpt_of(
            its_format, graph, nodes, outputs, lambda e: expression(made[e]), sizes
        )
        inputs = [made[each] for each in input_values(graph, nodes)]
        code, expected = "", run_excerpt(its_format, excerpt, inputs)
    names = [each.name for each in excerpt.inputs]
    computed = (each.value.dtype for each in excerpt.results)
    return Case(
        code + its_format.definition(excerpt) + its_format.ending,
        {
            **ROUTES[folder.ir][folder.route].options(dict(zip(names, inputs))),
            **its_format.options(),
        },
        [Example(inputs, expected)],
        _summary(graph, part, excerpt),
        traits=frozenset(),
        size=len(nodes),
        recipe=None,
        slack=its_format.slack(each.value for each in excerpt.outputs),
        names=names,
        folder=folder.path,
        content=" ".join(graph.values[each].digest for each in used),
        narrowest=[narrowest_float(computed)] * len(expected),
        is_small=False,
        is_part=True,
    )


def _stand_in(array: Any, value: Value, part: Part, seed: int) -> Any:
    """An array that a script can hold in place of `array`.

    Sizes and indices are kept. Weights are replaced by made-up values in the same range.
    """
    sizes = dict(part.resized)
    shape = tuple(sizes.get(each, each) for each in array.shape)
    is_measure = "float" in array.dtype.name or array.dtype.name in ("int8", "uint8")
    is_weights = value.origin == "constant" and array.size > LONGEST_ARGUMENT
    if is_measure:
        is_argument = not value.freezes_to_input and _is_argument(array)
        is_kept = is_argument or (part.data == "sampled" and not is_weights)
    elif array.dtype.kind == "b":  # One that is all false would let a wrong fix pass.
        is_kept = part.data == "sampled" or array.size == 1
    else:
        is_kept = not (is_weights and "scale=" in value.form)  # A quantised bias.
    if array.size and not is_kept:
        return _synthetic(array, shape, seed)
    if array.size <= LONGEST_ARGUMENT and array.dtype.kind == "i":
        array = _with_sizes(array, sizes) if value.origin != "data" else array
    if np.prod(shape) <= MAX_LITERAL_ELEMENTS:
        return np.array(array[tuple(map(slice, shape))])
    start = min(part.place // PERIOD * PERIOD, max(array.size - PERIOD, 0))
    if part.data == "sampled":
        return np.resize(array.ravel()[start : start + PERIOD], shape)
    return _synthetic(array, shape, seed)


def _is_argument(array: Any) -> bool:
    """Whether it looks like an argument: one number, such as an epsilon, or a few round ones."""
    is_short = array.size <= LONGEST_ARGUMENT
    return array.size == 1 or (is_short and not (array.astype("float64") * 64 % 1).any())


def _with_sizes(array: Any, sizes: Mapping[int, int]) -> Any:
    numbers = [sizes.get(each, each) for each in array.ravel().tolist()]
    return np.array(numbers, array.dtype).reshape(array.shape)


def _synthetic(array: Any, shape: tuple[int, ...], seed: int) -> Any:
    numbers = array.astype("float64")
    numbers = numbers[np.isfinite(numbers)]
    low, high = (numbers.min(), numbers.max()) if numbers.size and array.dtype != bool else (0, 1)
    if "float" in array.dtype.name:
        low, high = float(f"{low:.2g}"), float(f"{high:.2g}")
    if np.prod(shape) > _MAX_ROUNDED_ELEMENTS:
        return long_values(shape, array.dtype, low, high)
    drawn = np.random.RandomState(seed).uniform(low, high, int(np.prod(shape)))
    digits = ".2g" if "float" in array.dtype.name else ".0f"
    return (
        np.array([float(format(each, digits)) for each in drawn]).astype(array.dtype).reshape(shape)
    )


def _summary(graph: Graph, part: Part, excerpt: Excerpt) -> str:
    operators = [graph.nodes[each].operator for each in part.nodes]
    operands = [*excerpt.inputs, *(excerpt.constants if len(operators) == 1 else ())]
    types = ", ".join(f"{e.value.dtype}[{','.join(map(str, _sizes(e.value)))}]" for e in operands)
    if len(operators) > _NAMED_OPERATORS:
        return (
            f"{len(operators)} nodes of {', '.join(Counter(operators))}, on {types or 'constants'}"
        )
    return f"{', then '.join(operators)}, on {types or 'constants'}"


def _sizes(value: Value) -> Iterator[object]:
    return ("?" if symbol else size for symbol, size in value.axes)
