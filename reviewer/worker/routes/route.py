"""A way into a frontend: how a model is saved for an importer, and how that is called."""

from __future__ import annotations

import importlib
import tempfile
from abc import ABC, abstractmethod
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

if TYPE_CHECKING:
    from ..cases.case import Case
    from ..cases.models.torch_model import TorchModel

TORCH_MODULES = ("torch", "torchvision", "torch._dynamo")


class Route(ABC):
    """The host reads these attributes too, so a route imports its framework only when called."""

    # The importer's package and function, and the variables in a case's code that hold its
    # arguments.
    package: str
    function: str
    parameters: tuple[str, ...]
    # What is worth importing once, before tasks are forked.
    preload: tuple[str, ...]
    # The class that generates its cases, as "package.Class" under `cases`.
    source: str
    # The distributions that its cases depend on. A report of an error gives their versions.
    distributions: tuple[str, ...]
    # How many cases are imported for each that is compiled. It is less where importing is slow.
    imports_per_run: int
    # How many cases an audit gives an operator that was asked for by name.
    cases_when_named: int
    # The class that reads its models as graphs, as "module.Class" under `graphs`, if there is one.
    graph_format: str | None = None

    @abstractmethod
    def framework_operators(self) -> Iterable[str]:
        """Every operator that the framework defines, spelled as a convert map's key."""

    def newest_opset(self) -> int | None:
        """The newest opset that the installed onnx can read, or None if there is no limit."""
        return None

    def load(self, case: Case) -> list[Any]:
        """The importer's arguments for a case. Both versions of the frontend are given them."""
        with tempfile.TemporaryDirectory() if case.files else nullcontext(case.folder) as folder:
            for name, data in case.files.items():
                Path(folder, name).write_bytes(data)
            # With a `__name__`, PyTorch 2.10 would try to import a module of that name.
            names: dict[str, Any] = {"folder": Path(folder)}
            exec(case.code, names)
        return [names[each] for each in self.parameters]

    def options(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The importer's keyword arguments for a model that takes these arrays."""
        return {}

    def importer(self) -> Any:
        return getattr(importlib.import_module(self.package), self.function)


class ModuleRoute(Route):
    """A route that can export a PyTorch module, and so can take the built-in models."""

    @abstractmethod
    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        """Export a module whose inputs have these names."""

    @abstractmethod
    def loading_code(self, inputs: dict[str, Any]) -> str:
        """The code of a case that holds what `save` left, and takes these arrays."""
