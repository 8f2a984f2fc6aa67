"""The routes, by the frontend's IR and the name that `--route` takes."""

from __future__ import annotations

from .onnx_model import RelaxOnnx, RelayOnnx
from .route import Route
from .torch_module import ExportedProgram, FxGraph, TorchScript

__all__ = ["ROUTES", "Route"]

ROUTES: dict[str, dict[str, Route]] = {
    "relax": {"torch": ExportedProgram(), "onnx": RelaxOnnx(), "fx": FxGraph()},
    "relay": {"torch": TorchScript(), "onnx": RelayOnnx()},
}
