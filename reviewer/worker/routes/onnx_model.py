"""The routes that take an ONNX model."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from .route import ModuleRoute
from .torch_module import dynamic_shapes

if TYPE_CHECKING:
    from ..cases.models.torch_model import TorchModel

FILE = "model.onnx"
_DYNAMO_OPSET = 18
_TRACED_OPSET = 11


class _Onnx(ModuleRoute):
    function = "from_onnx"
    parameters = ("model",)
    preload = ("onnx",)
    distributions = ("onnx", "onnxruntime", "numpy")
    imports_per_run = 6
    cases_when_named = 170
    graph_format = "onnx_format.OnnxFormat"

    def framework_operators(self) -> Iterable[str]:
        import onnx

        return (each.name for each in onnx.defs.get_all_schemas())

    def loading_code(self, inputs: dict[str, Any]) -> str:
        return f'import onnx\n\nmodel = onnx.load(str(folder / "{FILE}"))\n'


class RelaxOnnx(_Onnx):
    package = "tvm.relax.frontend.onnx"
    source = "onnx.OnnxSource"

    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        if model.needs_tracing:
            _trace(model, names, folder)
        else:
            modern = {"dynamo": True, "external_data": False, "opset_version": _DYNAMO_OPSET}
            _export(model, names, folder, **modern, dynamic_shapes=dynamic_shapes(model))


class RelayOnnx(_Onnx):
    package = "tvm.relay.frontend"
    source = "onnx.SerializedOnnxSource"

    def newest_opset(self) -> int:
        import onnx

        return int(onnx.defs.onnx_opset_version())

    def save(self, model: TorchModel, names: list[str], folder: Path) -> None:
        _trace(model, names, folder)

    def options(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return {"shape": {name: each.shape for name, each in inputs.items()}}


def _trace(model: TorchModel, names: list[str], folder: Path) -> None:
    import torch

    options: dict[str, Any] = {"opset_version": _TRACED_OPSET}
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        options.update(dynamo=False)
    if model.dynamic_axis is not None:
        options.update(dynamic_axes={name: {model.dynamic_axis: "size"} for name in names})
    _export(model, names, folder, **options)


def _export(model: TorchModel, names: list[str], folder: Path, **options: Any) -> None:
    import onnx  # noqa: F401 - an old torch can export without it, but no frontend can import
    import torch

    file = str(folder / FILE)
    torch.onnx.export(model.module, model.example, file, input_names=names, **options)
