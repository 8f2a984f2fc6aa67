"""Routes: one class for each importer, which prepares a model for it and calls it.

`ROUTES` has them by the frontend's IR and by the name that `--route` takes.
"""

from __future__ import annotations

from .onnx_model import RelaxOnnx, RelayOnnx
from .route import ModuleRoute, Route
from .tflite_model import RelaxTflite
from .torch_module import ExportedProgram, FxGraph, TorchScript

__all__ = ["MODULE_ROUTES", "ROUTES", "Route"]

MODULE_ROUTES: dict[str, dict[str, ModuleRoute]] = {
    "relax": {"torch": ExportedProgram(), "onnx": RelaxOnnx(), "fx": FxGraph()},
    "relay": {"torch": TorchScript(), "onnx": RelayOnnx()},
}
ROUTES: dict[str, dict[str, Route]] = {
    "relax": {**MODULE_ROUTES["relax"], "tflite": RelaxTflite()},
    "relay": {**MODULE_ROUTES["relay"]},
}
