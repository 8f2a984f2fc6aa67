"""What differs between frameworks: how a model is read, and a part written and run."""

from __future__ import annotations

import hashlib
import importlib
import pickle
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Sequence

from ..cases.case import Case
from ..graph import Graph, Node, Value
from ..protocol import PICKLE_PROTOCOL, GraphFolder
from ..routes import ROUTES

_GRAPH_FILE = "graph"


class Named(NamedTuple):
    """A value in a part's code. A constant's `source` is an expression for its array."""

    name: str
    value: Value
    source: str = ""


class Excerpt(NamedTuple):
    """A part, ready to be written. `results` has all that its `statements` make."""

    inputs: Sequence[Named]
    constants: Sequence[Named]
    statements: Sequence[str]
    results: Sequence[Named]
    outputs: Sequence[Named]
    context: str


class Arrays:
    """Stores each value's array in a file. Missing ones are read from `fallback`."""

    def __init__(self, folder: Path, fallback: Arrays | None = None) -> None:
        self._folder = folder
        self._fallback = fallback

    def __getitem__(self, value: int) -> Any:
        file = self._folder / str(value)
        if self._fallback and not file.exists():
            return self._fallback[value]
        return pickle.loads(file.read_bytes())

    def save(self, value: int, array: Any) -> str:
        """Returns its digest."""
        (self._folder / str(value)).write_bytes(pickle.dumps(array, PICKLE_PROTOCOL))
        return hashlib.sha256(array.tobytes()).hexdigest()[:16]

    @staticmethod
    def source(value: int) -> str:
        """An expression that loads the value's array in a case's code."""
        return f'pickle.loads((folder / "{value}").read_bytes())'


class GraphBuilder:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.nodes: list[Node] = []
        self.values: list[Value] = []

    def add_value(self, value: Value, array: Any = None) -> int:
        """Add a value, and return its number. A node's result gets its array later."""
        self.values.append(value)
        if array is not None:
            self.fill(len(self.values) - 1, array)
        return len(self.values) - 1

    def fill(self, number: int, array: Any) -> None:
        digest = self.arrays.save(number, array)
        self.values[number] = self.values[number]._replace(
            dtype=array.dtype.name, shape=array.shape, digest=digest
        )

    def graph(self, outputs: Iterable[int], context: str = "") -> Graph:
        return Graph(self.nodes, self.values, list(outputs), context)


class Format(ABC):
    # How a value's name is written in a node's code.
    name_template = "{}"
    # What follows `definition` in a case, and is not needed to run the reference.
    ending = ""
    # Whether a size can be changed wherever its number stands in a node's code.
    can_be_resized = True
    # Whether only a second run can show which sizes vary.
    needs_second_run = False

    @abstractmethod
    def read(self, case: Case, arguments: list[Any], builder: GraphBuilder) -> Graph:
        """Read a whole model as a graph, given its importer's arguments."""

    @abstractmethod
    def definition(self, excerpt: Excerpt) -> str:
        """Python that makes the part."""

    @abstractmethod
    def run(self, names: dict[str, Any], inputs: list[Any]) -> list[Any]:
        """Run what `definition` bound in `names` on the reference.

        An output that is no tensor is None.
        """

    def options(self) -> dict[str, Any]:
        """The importer's keyword arguments for a part."""
        return {}

    def slack(self, outputs: Iterable[Value]) -> float:
        """An error that any element may have."""
        return 0


def format_of(folder: GraphFolder) -> Format | None:
    path = ROUTES[folder.ir][folder.route].graph_format
    if path is None:
        return None
    module, name = path.split(".")
    found: Format = getattr(importlib.import_module(f".{module}", __package__), name)()
    return found


def save_graph(folder: GraphFolder, graph: Graph) -> None:
    Path(folder.path, _GRAPH_FILE).write_bytes(pickle.dumps(graph))


def open_graph(folder: GraphFolder) -> tuple[Format, Graph, Arrays]:
    its_format, graph = format_of(folder), pickle.loads(Path(folder.path, _GRAPH_FILE).read_bytes())
    assert its_format
    return its_format, graph, Arrays(Path(folder.path))


def one_per_line(items: Iterable[str]) -> str:
    """A list's items, each on a line of its own."""
    return "".join("    {},\n".format(each.replace("\n", "\n    ")) for each in items)
