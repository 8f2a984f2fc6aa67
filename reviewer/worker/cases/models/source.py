"""Saves a model as a frontend takes it, with an input and the right outputs for that input."""

from __future__ import annotations

import hashlib
import importlib
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from ...routes import MODULE_ROUTES, ROUTES
from ..case import Case, Example, Source
from .evidence import Reference, why_no_evidence

# By a file's suffix, the module that reads it.
_READERS = {".onnx": "onnx_file", ".pt2": "torch_file", ".tflite": "tflite_file"}
_CHUNK_BYTES = 1 << 24


class RelaxModels(Source):
    """A name is a built-in model's, a file's or file.py:function. It has one case."""

    ir = "relax"

    def case(self, name: str, opsets: Sequence[int], number: int) -> Case:
        path = Path(name)
        if path.suffix in _READERS:
            reader = importlib.import_module(f".{_READERS[path.suffix]}", __package__)
            reference = reader.read(path).reference(self.inputs)
            return self._case(name, reference)._replace(
                size=sum(each.stat().st_size for each in reference.files),
                folder=str(path.parent),
                content=_digest(reference.files),
            )
        from .torch_export import export

        with tempfile.TemporaryDirectory() as folder:
            reference = export(name, self.ir, self.route, Path(folder), self.inputs)
            files = {each.name: each.read_bytes() for each in sorted(Path(folder).iterdir())}
        inputs = dict(zip(reference.names, reference.inputs))
        return self._case(name, reference)._replace(
            code=MODULE_ROUTES[self.ir][self.route].loading_code(inputs),
            size=sum(map(len, files.values())),
            files=files,
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        return iter(())

    def _case(self, name: str, reference: Reference) -> Case:
        inputs, chosen = dict(zip(reference.names, reference.inputs)), reference.chosen_inputs
        options = ROUTES[self.ir][self.route].options(inputs)
        if reference.told and not options:
            options = {"shape_dict": {each: inputs[each].shape for each in reference.told}}
            chosen = f"{chosen or 'the given inputs'}; the importer was given `shape_dict`"
        return Case(
            reference.code,
            options,
            [Example(reference.inputs, reference.expected)],
            summary=name,
            traits=frozenset(),
            size=0,
            recipe=None,
            slack=float(reference.slack),
            names=reference.names,
            detections=reference.detections,
            narrowest=reference.narrowest,
            is_small=False,
            chosen_inputs=chosen,
            why_no_evidence=why_no_evidence(reference.expected, reference.detections),
        )


class RelayModels(RelaxModels):
    ir = "relay"


def _digest(files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            while stream.peek(1):
                digest.update(stream.read(_CHUNK_BYTES))
    return digest.hexdigest()
