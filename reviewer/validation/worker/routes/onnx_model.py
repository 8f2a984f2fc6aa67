"""The routes that take an ONNX model."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from .route import ModuleRoute
from .torch_module import dynamic_shapes

if TYPE_CHECKING:
    from ..models.subject import Subject

FILE = "model.onnx"
_DYNAMO_OPSET = 18
_TRACED_OPSET = 11


class _Onnx(ModuleRoute):
    function = "from_onnx"
    parameters = ("model",)
    preload = ("onnx",)
    imports_per_run = 6
    cases_when_named = 100

    def framework_operators(self) -> Iterable[str]:
        import onnx

        return (each.name for each in onnx.defs.get_all_schemas())


class RelaxOnnx(_Onnx):
    package = "tvm.relax.frontend.onnx"
    source = "onnx_nodes.OnnxSource"

    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        if subject.needs_tracing:
            _trace(subject, names, folder)
        else:
            modern = {"dynamo": True, "external_data": False, "opset_version": _DYNAMO_OPSET}
            _export(subject, names, folder, **modern, dynamic_shapes=dynamic_shapes(subject))

    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        return [_read(folder)]


class RelayOnnx(_Onnx):
    package = "tvm.relay.frontend"
    source = "onnx_nodes.SerializedOnnxSource"

    def newest_opset(self) -> int:
        import onnx

        return int(onnx.defs.onnx_opset_version())

    def save(self, subject: Subject, names: list[str], folder: Path) -> None:
        _trace(subject, names, folder)

    def read(self, folder: Path, manifest: dict[str, Any]) -> list[Any]:
        return [_read(folder), {name: tuple(shape) for name, shape in manifest["inputs"]}]


def _trace(subject: Subject, names: list[str], folder: Path) -> None:
    import torch

    options: dict[str, Any] = {"opset_version": _TRACED_OPSET}
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        options.update(dynamo=False)
    if subject.dynamic_axis is not None:
        options.update(dynamic_axes={name: {subject.dynamic_axis: "size"} for name in names})
    _export(subject, names, folder, **options)


def _export(subject: Subject, names: list[str], folder: Path, **options: Any) -> None:
    import onnx  # noqa: F401 - an old torch can export without it, but no frontend can import
    import torch

    file = str(folder / FILE)
    torch.onnx.export(subject.module, subject.example, file, input_names=names, **options)


def _read(folder: Path) -> Any:
    import onnx

    return onnx.load(str(folder / FILE))
