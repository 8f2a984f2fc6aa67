"""Runs the reference a node at a time: to keep every value, and to check TVM's nodes one by one."""

from __future__ import annotations

import pickle
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, Container, Sequence

import numpy as np

from ..cases.files import read_case, unpacked
from ..compare import compare
from ..graph import Graph, Node, Value
from ..protocol import FindWrongNode, ReadGraph
from ..results import MARGIN
from ..routes import ROUTES
from .excerpts import excerpt_of, input_values, run_excerpt
from .format import Arrays, Format, GraphBuilder, format_of, open_graph, save_graph


def read_graph(request: ReadGraph) -> Graph | None:
    warnings.simplefilter("ignore")
    folder, its_format = request.folder, format_of(request.folder)
    if its_format is None:
        return None
    case, builder = read_case(request.file), GraphBuilder(Arrays(Path(folder.path)))
    graph = its_format.read(case, ROUTES[folder.ir][folder.route].load(case), builder)
    reference = _Reference(its_format, graph, builder.arrays)
    for number, node in enumerate(builder.nodes):
        results = reference.results_of(number)
        if results is not None:
            _keep_results(builder, node, results)
            builder.nodes[number] = node._replace(has_run=True)
    may_vary = any(each.has_data_dependent_shape for each in graph.nodes)
    if its_format.needs_second_run and (may_vary or any(any(e.symbols) for e in graph.values)):
        _find_what_varies(its_format, graph, builder)
    save_graph(folder, graph)
    return graph


def find_wrong_node(request: FindWrongNode) -> int | None:
    """Check each node on the operands that TVM gave it, so that rounding errors do not add up."""
    warnings.simplefilter("ignore")
    its_format, graph, real = open_graph(request.folder)
    (packed,) = pickle.loads(request.outputs)
    part = request.part
    given = dict(zip(part.outputs, packed))
    with tempfile.TemporaryDirectory() as folder:
        arrays = Arrays(Path(folder), real)
        reference = _Reference(its_format, graph, arrays)
        for number in part.nodes:
            node, results = graph.nodes[number], reference.results_of(number)
            for result, right in zip(node.results, results or ()):
                if right is None:
                    continue
                actual = unpacked(given[result]) if result in given else right
                if graph.values[result].is_size_list and actual.size == right.size:
                    actual = actual.astype(right.dtype)
                    actual = actual if part.checks_size_lists else actual.reshape(right.shape)
                if not graph.values[result].is_unspecified:
                    operands = [arrays[each] for each in input_values(graph, [number])]
                    slack = its_format.slack([graph.values[result]])
                    if compare([right], [actual], 0, operands, MARGIN, slack).faults:
                        return number
                arrays.save(result, actual)
    return None


class _Reference:
    def __init__(self, its_format: Format, graph: Graph, arrays: Arrays) -> None:
        self._format = its_format
        self._graph = graph
        self._arrays = arrays
        self._producers = graph.producers()

    def computes(self, value: int) -> bool:
        return value in self._producers

    def results_of(self, number: int) -> list[Any] | None:
        """None if it cannot be run, as in a branch that these inputs do not take."""
        graph, arrays = self._graph, self._arrays
        with suppress(Exception):
            nodes = sorted(self._with_producers(number))
            inputs = {each: arrays[each] for each in input_values(graph, nodes)}
            results = graph.nodes[number].results
            excerpt = excerpt_of(self._format, graph, nodes, results, "arrays[{}]".format)
            # Declare the inputs' actual shapes, which differ in the second run.
            sized = [
                each._replace(value=each.value._replace(shape=array.shape))
                for each, array in zip(excerpt.inputs, inputs.values())
            ]
            excerpt = excerpt._replace(inputs=sized)
            return run_excerpt(self._format, excerpt, list(inputs.values()), arrays=arrays)
        return None

    def _with_producers(self, number: int) -> set[int]:
        """The node, and the producers of its operands that are no tensors and so are not stored."""
        nodes, values = self._graph.nodes, self._graph.values
        made = (self._producers[e] for e in nodes[number].operands if not values[e].dtype)
        return {number}.union(*(self._with_producers(e) for e in made if nodes[e].has_run))


def _keep_results(builder: GraphBuilder, node: Node, results: list[Any]) -> None:
    operands = [builder.values[each] for each in node.operands]
    origins = {each.origin for each in operands} | {"data" if node.is_random else "constant"}
    origin = next(each for each in ("data", "sizes", "constant") if each in origins)
    has_ties = False
    if node.ranked_operand is not None:
        ranked = builder.arrays[node.operands[node.ranked_operand]]
        has_ties = len(np.unique(ranked)) < ranked.size
    for number, array in zip(node.results, results):
        known = builder.values[number]
        builder.values[number] = known._replace(
            origin=known.origin or ("sizes" if node.reads_only_sizes else origin),
            is_unspecified=node.is_random or (has_ties and array.dtype.kind == "i"),
        )
        if array is not None:
            builder.fill(number, array)


def _find_what_varies(its_format: Format, graph: Graph, builder: GraphBuilder) -> None:
    """Runs it again on other data, with each symbolic size doubled, and sees what differs."""
    values, found = graph.values, list(graph.values)
    with tempfile.TemporaryDirectory() as folder:
        second = Arrays(Path(folder), builder.arrays)
        reference = _Reference(its_format, graph, second)
        for number in input_values(graph, range(len(graph.nodes))):
            if values[number].dtype and not reference.computes(number):
                other = _other_input(builder.arrays[number], values[number])
                found[number] = _compared(values[number], other, second.save(number, other))
        for number, node in enumerate(graph.nodes):
            if not node.has_run or all(values[e].origin == "constant" for e in node.results):
                continue
            operands = [found[each] for each in node.operands]
            follows = node.has_data_dependent_shape or any(e.follows_selection for e in operands)
            alike = _varying_sizes(node, found, builder.arrays) if follows else set()
            # Assume that such sizes vary: two runs may agree by chance, as on `min(count, 300)`.
            may_vary = follows and any(
                any(each.symbols) if node.reads_only_sizes else each.is_size_list and each.varies
                for each in operands
            )
            for result, other in zip(node.results, reference.results_of(number) or ()):
                if other is not None:
                    value = _compared(values[result], other, second.save(result, other), alike)
                    varies = value.varies or any(value.symbols) or (may_vary and value.is_size_list)
                    found[result] = value._replace(varies=varies, follows_selection=follows)
    builder.values[:] = found


def _varying_sizes(node: Node, values: Sequence[Value], arrays: Arrays) -> set[int]:
    """Sizes that a result may inherit: the operands' varying sizes, their sum, and a TopK's `k`."""
    operands = [values[each] for each in node.operands]
    sizes = [size for e in operands for size, symbol in zip(e.shape, e.symbols) if symbol]
    given = [
        arrays[number].item()
        for number, each in zip(node.operands, operands)
        if each.is_size_list and each.varies and each.shape == (1,)
    ]
    return {*sizes, *given, sum(sizes)} - {1}


def _other_input(array: Any, value: Value) -> Any:
    if array.dtype.kind == "f" and array.ndim:
        array = np.random.RandomState(0).permutation(array.ravel()).reshape(array.shape)
    return np.tile(array, [1 + bool(each) for each in value.symbols]) if value.symbols else array


def _compared(value: Value, other: Any, digest: str, varying: Container[int] = ()) -> Value:
    """Mark what differs between the two runs. Sizes that vary alike share a symbol.

    An empty axis counts as varying, since it is seldom always empty.
    """
    pairs = zip(value.shape, other.shape) if len(value.shape) == other.ndim else ()
    symbols = tuple(f"n{a}_{b}" if a != b or not a or a in varying else "" for a, b in pairs)
    return value._replace(symbols=symbols, varies=digest != value.digest)
