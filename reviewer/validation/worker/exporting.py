"""Saves a model as a frontend takes it, with an input and the right outputs for that input."""

from __future__ import annotations

import inspect
import json
from functools import partial
from pathlib import Path
from typing import Any

from . import channel
from .arrays import save_arrays
from .evidence import right_outputs, why_no_evidence

_DYNAMO_OPSET = 18
_LEGACY_OPSET = 11


def export(model: str, ir: str, route: str, folder: str) -> None:
    channel.stage("export")
    target = Path(folder)
    if route == "onnx":
        import onnx  # noqa: F401 - an old torch can export without it, but no frontend can import
    if model.endswith(".onnx"):
        from .models.onnx_file import adopt

        names, inputs, expected = adopt(Path(model), target / "model.onnx")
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
        if route == "onnx":
            _save_onnx(subject, names, folder / "model.onnx", is_modern=ir == "relax")
        elif ir == "relax":
            shapes = _dynamic_shapes(subject)
            program = torch.export.export(subject.module, subject.example, dynamic_shapes=shapes)
            torch.export.save(program, folder / "model.pt2")
        else:
            traced = torch.jit.trace(subject.module, subject.example, check_trace=False)
            traced.save(str(folder / "model.pt"))
    return names, inputs, expected, subject.detections


def _evaluate(module: Any, inputs: list[Any]) -> list[Any]:
    import torch

    outputs = module(*(torch.from_numpy(each.copy()) for each in inputs))
    outputs = [outputs] if isinstance(outputs, torch.Tensor) else outputs
    return [each.detach().numpy().copy() for each in outputs]


def _dynamic_shapes(subject: Any) -> Any:
    import torch

    if subject.dynamic_axis is None:
        return None
    size = torch.export.Dim("size", min=4, max=64)
    return (tuple({subject.dynamic_axis: size} for _ in subject.example),)


def _save_onnx(subject: Any, names: list[str], file: Path, is_modern: bool) -> None:
    import torch

    options: dict[str, Any] = {"input_names": names, "opset_version": _LEGACY_OPSET}
    if is_modern and not subject.needs_tracing:
        options.update(dynamo=True, external_data=False, opset_version=_DYNAMO_OPSET)
        options.update(dynamic_shapes=_dynamic_shapes(subject))
    else:
        if "dynamo" in inspect.signature(torch.onnx.export).parameters:
            options.update(dynamo=False)
        if subject.dynamic_axis is not None:
            options.update(dynamic_axes={name: {subject.dynamic_axis: "size"} for name in names})
    torch.onnx.export(subject.module, subject.example, str(file), **options)
