"""A model as nodes and values, without its arrays. Both the host and a worker import this."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Iterator, NamedTuple, Sequence

# An array up to this length is more likely an argument, such as a list of sizes, than weights.
LONGEST_ARGUMENT = 8


class Value(NamedTuple):
    """A value that flows between the nodes of a model. Without a `dtype` it is no tensor or number.

    Its `origin` is "data", "sizes" if it depends only on tensors' shapes, or "constant". `symbols`
    names each size that varies between runs, and has "" for the others. `form` is private to the
    graph's format.
    """

    origin: str = ""
    dtype: str = ""
    shape: tuple[int, ...] = ()
    symbols: tuple[str, ...] = ()
    varies: bool = False
    # Whether it is computed from a tensor whose shape depends on data, such as the result of NMS.
    follows_selection: bool = False
    # The framework leaves its elements open, as for random numbers or the order of ties.
    is_unspecified: bool = False
    digest: str = ""
    form: str = ""

    @property
    def size(self) -> int:
        return reduce(operator.mul, self.shape, 1)

    @property
    def axes(self) -> Iterator[tuple[str, int]]:
        """The symbol and the size of each axis."""
        return zip(self.symbols or [""] * len(self.shape), self.shape)

    @property
    def is_size_list(self) -> bool:
        """Whether it is a short list of sizes, which an importer may keep as a shape."""
        return self.origin == "sizes" and len(self.shape) < 2 and self.size <= LONGEST_ARGUMENT

    @property
    def freezes_to_input(self) -> bool:
        """Whether it becomes an input, rather than a constant, when its producer is cut off.

        Sizes that follow from the inputs' shapes become constants, since the importer knows them.
        """
        is_known_at_import = self.is_size_list and not self.follows_selection
        return self.origin == "data" or (self.varies and not is_known_at_import)


class Node(NamedTuple):
    """`operator` is a convert map's key. Values and nodes are known by their places in the graph.

    `code` is Python, with $7 for the name of value 7 and @7 for its array. A node of a subgraph
    has the If or the like that holds it as its `owner`.
    """

    name: str
    operator: str
    code: str
    operands: tuple[int, ...]
    results: tuple[int, ...]
    owner: int | None = None
    reads_only_sizes: bool = False
    has_data_dependent_shape: bool = False
    is_random: bool = False
    # The operand whose ties it may rank in any order.
    ranked_operand: int | None = None
    # If not, the reference failed on it, and nothing is known of its results.
    has_run: bool = False


class Graph(NamedTuple):
    """The nodes are in the order that they run. `context` is for its format to use."""

    nodes: Sequence[Node]
    values: Sequence[Value]
    outputs: Sequence[int]
    context: str = ""

    def producers(self) -> dict[int, int]:
        """By value, the node that makes it."""
        return {each: number for number, node in enumerate(self.nodes) for each in node.results}


class Part(NamedTuple):
    """Some nodes of a graph. Operands from other nodes are frozen to the reference's values.

    `data` is "real" for those values. A script cannot hold them, so its `data` is "synthetic", or
    "sampled" from the flat index `place` on. `resized` maps sizes to smaller ones, as pairs.
    """

    nodes: tuple[int, ...]
    outputs: tuple[int, ...]
    # If not, it is only imported.
    is_run: bool = True
    # By default the rank of a list of sizes is not checked, as its consumers may accept any.
    checks_size_lists: bool = False
    data: str = "real"
    place: int = 0
    resized: tuple[tuple[int, int], ...] = ()
