"""A way into a frontend: how a model is saved for an importer, and how that is called."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

if TYPE_CHECKING:
    from ..models.subject import Subject
    from ..sources.case import Case, Source

TORCH_MODULES = ("torch", "torchvision", "torch._dynamo")


class Route(ABC):
    """The host reads these attributes too, so a route imports its framework only when called."""

    # The importer, and the names under which a case's code makes its arguments.
    package: str
    function: str
    parameters: tuple[str, ...]
    # What is worth importing once, before tasks are forked.
    preload: tuple[str, ...]
    # The class that generates its cases, as "package.Class" under `sources`.
    source: str
    # How many cases are imported for each that is compiled. It is less where importing is slow.
    imports_per_run: int
    # How many cases an audit gives an operator that was asked for by name.
    cases_when_named: int

    @abstractmethod
    def framework_operators(self) -> Iterable[str]:
        """All that the framework defines, spelled as a convert map's keys would be."""

    def newest_opset(self) -> int | None:
        """Of those that the importer's interpreter can read, if it may not read them all."""
        return None

    def load(self, case: Case) -> list[Any]:
        """The importer's arguments for a case. Both versions of the frontend are given them."""
        names: dict[str, Any] = {"__name__": "case"}
        exec(case.code, names)
        return [names[each] for each in self.parameters]

    def importer(self) -> Any:
        return getattr(importlib.import_module(self.package), self.function)

    def source_class(self) -> type[Source]:
        package, _, name = self.source.rpartition(".")
        module = importlib.import_module(f"..sources.{package}", __package__)
        found: type[Source] = getattr(module, name)
        return found


class ModuleRoute(Route):
    """One that a PyTorch module can take, and so the reference models."""

    @abstractmethod
    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        """Export a module whose inputs have these names."""

    @abstractmethod
    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        """The importer's arguments for what `save` left."""
