"""Saves a model as a frontend takes it, with an input and the right outputs for that input."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Any

from . import channel
from .arrays import save_arrays
from .evidence import right_outputs, why_no_evidence
from .routes import MODULE_ROUTES, onnx_model


def export(model: str, ir: str, route: str, folder: str) -> None:
    channel.stage("export")
    target = Path(folder)
    if model.endswith(".onnx"):
        from .models.onnx_file import adopt

        names, inputs, expected = adopt(Path(model), target / onnx_model.FILE)
        detections = 0
    else:
        names, inputs, expected, detections = _export_module(model, ir, route, target)
    reason = why_no_evidence(expected, detections)
    if reason:
        raise channel.Refusal(f"the model is no evidence: {reason}")
    save_arrays(target / "inputs.npz", inputs)
    save_arrays(target / "expected.npz", expected)
    shapes = [(name, each.shape) for name, each in zip(names, inputs)]
    manifest = {"ir": ir, "route": route, "inputs": shapes, "detections": detections}
    manifest["dtypes"] = {name: each.dtype.name for name, each in zip(names, inputs)}
    (target / "manifest.json").write_text(json.dumps(manifest))


def _export_module(
    model: str, ir: str, route: str, folder: Path
) -> tuple[list[str], list[Any], list[Any], int]:
    import torch

    from .models import make

    torch.manual_seed(0)
    with torch.no_grad():
        subject = make(model, ir, route)
        # A user's file may have traded precision for speed, which applies to the CPU too.
        if hasattr(torch, "set_float32_matmul_precision"):
            torch.set_float32_matmul_precision("highest")
        inputs = [each.detach().numpy() for each in subject.inputs]
        names = [f"input{index}" for index in range(len(subject.example))]
        # This also fills the caches that would otherwise be traced as computation.
        expected = right_outputs(partial(_evaluate, subject.module), inputs)
        MODULE_ROUTES[ir][route].save(subject, names, folder)
    return names, inputs, expected, subject.detections


def _evaluate(module: Any, inputs: list[Any]) -> list[Any]:
    import torch

    outputs = module(*(torch.from_numpy(each.copy()) for each in inputs))
    outputs = [outputs] if isinstance(outputs, torch.Tensor) else outputs
    return [each.detach().numpy().copy() for each in outputs]
