"""PyTorch cases: variations of its own operator samples, with eager PyTorch as the oracle."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Iterator, Sequence

from ..case import Case, NoCases, NoOracle, Source
from . import oracle, simplifying, text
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

    def self_test(self) -> None:
        exec(self.case(self._plain_operator(), (), 0).code, {})

    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        if operator not in self._drawers:
            self._drawers[operator] = self._drawer(operator)
        return describe(*self._drawers[operator].draw(number))

    def simpler(self, case: Case) -> Iterator[Case]:
        for recipe in simplifying.candidates(case.recipe):
            if size(recipe) < case.size:
                try:
                    found = describe(recipe._replace(is_planned=False), oracle.examples(recipe))
                except NoOracle:
                    continue
                if case.is_optional or not found.is_optional:
                    yield found

    def _drawer(self, operator: str) -> Drawer:
        return Drawer(self._samples, self.route, operator)

    def _plain_operator(self) -> str:
        return "neg" if self.route == "fx" else "neg.default"


class TracedSource(TorchSource):
    """For `torch.jit.trace`. It has the calls of "fx", whose public spellings change least."""

    def case(self, operator: str, opsets: Sequence[int], number: int) -> Case:
        return _traced(super().case(operator, opsets, number))

    def simpler(self, case: Case) -> Iterator[Case]:
        return map(_traced, super().simpler(case))

    def _drawer(self, operator: str) -> Drawer:
        library, _, name = operator.partition("::")
        if library not in ("aten", "torchvision"):
            raise NoCases("it is not an operator that a model calls on plain tensors")
        return Drawer(self._samples, "fx", name, ("symbolic", "computed size", "dynamo", "option"))

    def _plain_operator(self) -> str:
        return "aten::neg"


def _traced(case: Case) -> Case:
    recipe = case.recipe._replace(uses_dynamo=False, options=frozenset())
    plain = describe(recipe, case.examples)
    names = list(text.inputs(recipe))
    return plain._replace(code=text.torchscript_code(recipe), recipe=case.recipe, names=names)


# The samples take seconds to import and only `write_index` reads them, so they are just looked for.
for _name in SAMPLE_MODULES:
    if find_spec(_name) is None:
        raise ModuleNotFoundError(f"No module named {_name!r}", name=_name)
