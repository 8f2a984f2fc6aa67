"""Chooses parts of a model's graph. Pure."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence

from reviewer.worker.graph import LONGEST_ARGUMENT, Graph, Part, Value
from reviewer.worker.protocol import KNOWN_SHAPE, NEW_SIZES, RUNTIME_SHAPE

# The most elements of intermediate values to compare in one run. Small values go first.
_MAX_EXPOSED_ELEMENTS = 20_000_000
_VALUE_IN_CODE = re.compile(r"(?<=[$@])\d+")


class Topology:
    """A node that is `bypassed` is in no part, so its results are always the reference's."""

    def __init__(self, graph: Graph) -> None:
        self.nodes, self.values, self._outputs = graph.nodes, graph.values, set(graph.outputs)
        self._producers = graph.producers()
        self._consumers: defaultdict[int, list[int]] = defaultdict(list)
        for number, node in enumerate(self.nodes):
            for each in node.operands:
                self._consumers[each].append(number)
        self.bypassed = {number for number, node in enumerate(self.nodes) if not node.has_run}

    def owned_by(self, owner: int | None) -> list[int]:
        """The nodes in the subgraphs of `owner`, or for None the model's top-level nodes."""
        return [number for number, node in enumerate(self.nodes) if node.owner == owner]

    def live(self, nodes: Iterable[int]) -> list[int]:
        return [each for each in nodes if each not in self.bypassed]

    def bypass(self, node: int) -> None:
        """Bypass a node, and the consumers of any result that cannot be frozen, being no tensor."""
        self.bypassed.add(node)
        for value in self.nodes[node].results:
            for consumer in () if self.values[value].dtype else self.live(self._consumers[value]):
                self.bypass(consumer)

    def part(self, nodes: Iterable[int], *, exposes_all: bool = False, is_run: bool = True) -> Part:
        """A part of these nodes, plus the producers of any operand that cannot be frozen."""
        chosen = sorted(self._reached(self.live(nodes), _cannot_be_frozen))
        results = [e for node in chosen for e in self.nodes[node].results if self.values[e].dtype]
        outputs = self._ends(set(chosen), results)
        if exposes_all:
            room = _MAX_EXPOSED_ELEMENTS
            for each in sorted(results, key=lambda each: self.values[each].size):
                room -= self.values[each].size
                if (room >= 0 or not is_run) and self._consumers[each]:
                    outputs.add(each)
        return Part(tuple(chosen), tuple(sorted(outputs)), is_run)

    def with_size_lists(self, nodes: Sequence[int]) -> Part:
        """A part whose outputs are the nodes' lists of sizes, with their ranks checked too."""
        results = (each for node in nodes for each in self.nodes[node].results)
        outputs = tuple(each for each in results if self.values[each].is_size_list)
        return Part(tuple(nodes), outputs, checks_size_lists=True)

    def with_context(self, *nodes: int) -> list[int]:
        """The nodes, and those that compute their operands from sizes and constants alone."""
        return sorted(self._reached(nodes, lambda value: value.origin != "data"))

    def ancestors(self, node: int, among: Collection[int]) -> list[int]:
        """The node and its ancestors, the nearest first."""
        return self._reached([node], lambda _: True, set(among))

    def descendants(self, node: int, among: Sequence[int]) -> set[int]:
        """The node and its descendants."""
        found = {node}
        for each in among:
            if any(self._producers.get(value) in found for value in self.nodes[each].operands):
                found.add(each)
        return found

    def consumers(self, node: int) -> list[int]:
        found = (each for value in self.nodes[node].results for each in self._consumers[value])
        return [each for each in found if self.nodes[each].owner == self.nodes[node].owner]

    def producer(self, value: int) -> int | None:
        return self._producers.get(value)

    def analog(self, nodes: Collection[int], root: int, other: int) -> list[int] | None:
        """The nodes that feed `other` as `nodes` feed `root`, or None if their operators differ."""
        pairs = [(root, other)]
        for ours, theirs in pairs:
            if theirs in self.bypassed or self.nodes[ours].operator != self.nodes[theirs].operator:
                return None
            operands = dict(enumerate(self.nodes[theirs].operands))
            for place, value in enumerate(self.nodes[ours].operands):
                if (producer := self._producers.get(value)) in nodes:
                    if (twin := self._producers.get(operands.get(place, -1))) is None:
                        return None
                    if (pair := (producer or 0, twin)) not in pairs:
                        pairs.append(pair)
        return [theirs for _, theirs in pairs]

    def signature(self, part: Part) -> Hashable:
        """The same for parts that differ only in their data and weights."""
        places: dict[int, int] = {}

        def renumbered(found: re.Match[str]) -> str:
            return str(places.setdefault(int(found[0]), len(places)))

        code = tuple(_VALUE_IN_CODE.sub(renumbered, self.nodes[each].code) for each in part.nodes)
        values = tuple(_without_data(self.values[e]) for e in places if e < len(self.values))
        return code, values, tuple(places[each] for each in part.outputs), part.is_run

    def losing_shapes(
        self, part: Part, shapes: Sequence[int], *, is_lenient: bool
    ) -> Iterator[int]:
        """The nodes whose result shapes the IR knows less about than their operands' shapes.

        A node that takes sizes, or whose shape depends on data, may introduce new sizes. With
        `is_lenient`, it may compute its whole shape at run time.
        """
        known = dict(zip(part.outputs, shapes, strict=False))
        for number in part.nodes:
            node = self.nodes[number]
            limits = [known.get(each, KNOWN_SHAPE) for each in node.operands]
            computed = (e for e in node.operands if e in known or self.values[e].freezes_to_input)
            if node.has_data_dependent_shape or any(map(self._may_hold_sizes, computed)):
                limits.append(RUNTIME_SHAPE if is_lenient else NEW_SIZES)
            if any(known.get(e, KNOWN_SHAPE) > max(limits, default=0) for e in node.results):
                yield number

    def _may_hold_sizes(self, number: int) -> bool:
        """Whether it may be a list of sizes, which hides a result's shape unless it is folded."""
        value = self.values[number]
        return len(value.shape) < 2 and value.size <= LONGEST_ARGUMENT

    def _ends(self, nodes: set[int], results: Sequence[int]) -> set[int]:
        """The results that leave the part.

        Each must be an output, or the compiler would drop it.
        """
        ends = set()
        for each in results:
            siblings = self.nodes[self._producers[each]].results
            is_unused = not any(self._consumers[e] or e in self._outputs for e in siblings)
            if is_unused or each in self._outputs or not nodes.issuperset(self._consumers[each]):
                ends.add(each)
        return ends

    def _reached(
        self, nodes: Iterable[int], follows: Callable[[Value], bool], among: set[int] | None = None
    ) -> list[int]:
        """Breadth-first search from `nodes` back through their producers."""
        found = list(dict.fromkeys(nodes))
        seen = set(found)
        for node in found:
            for value in self.nodes[node].operands:
                producer = self._producers.get(value)
                if producer is None or producer in seen or producer in self.bypassed:
                    continue
                if follows(self.values[value]) and (among is None or producer in among):
                    found.append(producer)
                    seen.add(producer)
        return found


def _cannot_be_frozen(value: Value) -> bool:
    return not value.dtype or (value.is_size_list and value.varies)


def _without_data(value: Value) -> Value:
    is_argument = not value.freezes_to_input and value.size <= LONGEST_ARGUMENT
    return value if is_argument else value._replace(digest="")
