"""Saves a model as a frontend takes it, with an input and the right outputs for that input."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from ...channel import UserError
from ...routes import MODULE_ROUTES, onnx_model
from ..case import Case, Example, Source
from .evidence import Reference, why_no_evidence


class RelaxModels(Source):
    """A name is a built-in model's, file.onnx or file.py:function. It has one case."""

    ir = "relax"

    def case(self, name: str, opsets: Sequence[int], number: int) -> Case:
        with tempfile.TemporaryDirectory() as folder:
            reference = self._export(name, Path(folder))
            files = {each.name: each.read_bytes() for each in sorted(Path(folder).iterdir())}
        reason = why_no_evidence(reference.expected, reference.detections)
        if reason:
            raise UserError(f"the model is no evidence: {reason}")
        route = MODULE_ROUTES[self.ir][self.route]
        inputs = dict(zip(reference.names, reference.inputs))
        return Case(
            route.loading_code(inputs),
            route.options(inputs),
            [Example(reference.inputs, reference.expected)],
            summary=name,
            traits=frozenset(),
            size=sum(map(len, files.values())),
            recipe=None,
            names=reference.names,
            files=files,
            detections=reference.detections,
            narrowest=reference.narrowest,
            is_small=False,
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        return iter(())

    def _export(self, name: str, folder: Path) -> Reference:
        if name.endswith(".onnx"):
            from .onnx_file import adopt

            return adopt(name, folder / onnx_model.FILE)
        from .torch_export import export

        return export(name, self.ir, self.route, folder)


class RelayModels(RelaxModels):
    ir = "relay"
