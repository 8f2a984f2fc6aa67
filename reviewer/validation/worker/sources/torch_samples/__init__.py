"""PyTorch cases: variations of its own operator samples, with eager PyTorch as the oracle."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Iterator, Sequence

from ..case import Case, NoOracle, Source
from . import oracle, simplifying
from .describing import describe, size
from .drawing import Drawer
from .index import SAMPLE_MODULES, Index, write


class TorchSource(Source):
    """For the routes "torch" (`from_exported_program`) and "fx" (`from_fx`)."""

    def __init__(self, route: str, index: Path) -> None:
        super().__init__(route, index)
        self._samples = Index(index)
        self._drawers: dict[str, Drawer] = {}
        oracle.warm_up()

    @staticmethod
    def write_index(folder: Path) -> None:
        write(folder)

    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        if operator not in self._drawers:
            self._drawers[operator] = Drawer(self._samples, self.route, operator)
        return describe(*self._drawers[operator].draw(number))

    def simpler(self, case: Case) -> Iterator[Case]:
        for recipe in simplifying.candidates(case.recipe):
            if size(recipe) < case.size:
                try:
                    yield describe(recipe, oracle.examples(recipe))
                except NoOracle:
                    continue


# The samples take seconds to import and only `write_index` reads them, so they are just looked for.
for _name in SAMPLE_MODULES:
    if find_spec(_name) is None:
        raise ModuleNotFoundError(f"No module named {_name!r}", name=_name)
