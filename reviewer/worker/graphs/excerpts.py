"""Writes some nodes of a graph as a model of their own, and runs the reference on it."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from ..graph import Graph, Node
from .format import Excerpt, Format, Named

# In a node's code: a string, which is left alone, or a name, an array or a whole number.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|([$@]|(?<![\w.+-]))(\d+)(?![\w.])""")


def frozen_values(graph: Graph, nodes: Sequence[int]) -> list[int]:
    """The operands that none of these nodes makes."""
    chosen = [graph.nodes[each] for each in nodes]
    made = {each for node in chosen for each in node.results}
    return list(dict.fromkeys(e for node in chosen for e in node.operands if e not in made))


def input_values(graph: Graph, nodes: Sequence[int]) -> list[int]:
    return [each for each in frozen_values(graph, nodes) if graph.values[each].freezes_to_input]


def embedded_values(node: Node) -> list[int]:
    """The values whose arrays are written into the node's code."""
    return [int(each[2]) for each in _TOKEN.finditer(node.code) if each[1] == "@"]


def excerpt_of(
    its_format: Format,
    graph: Graph,
    nodes: Sequence[int],
    outputs: Sequence[int],
    source: Callable[[int], str],
    resized: Mapping[int, int] | None = None,
) -> Excerpt:
    """Write the nodes as source. With `resized` it is for a script, and names are numbered anew."""
    frozen, inputs = frozen_values(graph, nodes), input_values(graph, nodes)
    constants = [each for each in frozen if each not in inputs]
    results = [each for node in nodes for each in graph.nodes[node].results]
    names = {
        each: f"v{each}" if resized is None else f"{letter}{number}"
        for letter, group in (("x", inputs), ("c", constants), ("y", results))
        for number, each in enumerate(group)
    }
    sizes = resized or {}

    def named(number: int, expression: str = "") -> Named:
        value = graph.values[number]
        shape = tuple(sizes.get(each, each) for each in value.shape)
        return Named(names[number], value._replace(shape=shape), expression)

    def written(token: re.Match[str]) -> str:
        if token[2] is None:
            return token[0]
        number = int(token[2])
        if token[1] == "$":
            return its_format.name_template.format(names[number])
        return source(number) if token[1] == "@" else str(sizes.get(number, number))

    return Excerpt(
        list(map(named, inputs)),
        [named(each, source(each)) for each in constants],
        [_TOKEN.sub(written, graph.nodes[each].code) for each in nodes],
        list(map(named, results)),
        list(map(named, outputs)),
        graph.context,
    )


def run_excerpt(its_format: Format, excerpt: Excerpt, inputs: list[Any], **names: Any) -> list[Any]:
    """Run the excerpt in its own framework. `names` are the globals that its constants need."""
    exec(its_format.definition(excerpt), names)
    with np.errstate(all="ignore"):
        return its_format.run(names, inputs)
