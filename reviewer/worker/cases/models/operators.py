"""Small models for operators and branches that the detectors miss.

Each takes rows of 16 numbers. In its dynamic form, the number of rows is not known at import time.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
import torchvision
from torch.nn.functional import interpolate

from .static import greedy_nms
from .torch_model import Forward, TorchModel

_ROWS = 24
_OVERLAP = 0.3


def make(name: str, ir: str, route: str) -> TorchModel:
    kind, _, dynamic = name.partition("-")
    function = FUNCTIONS[kind]
    if (kind, ir, route) == ("nms", "relax", "torch"):  # That frontend has no such operator.
        function = _unrolled_nms
    elif (kind, ir, route) == ("interpolate", "relay", "torch"):
        function = _scripted_interpolate(bool(dynamic))
    elif kind == "interpolate" and dynamic and ir == "relax":  # It takes no symbolic target size.
        function = _interpolate_to_fixed_size
    example = (torch.randn(_ROWS, 16),)
    # In a traced Relay model, a shape is dynamic only if it depends on data.
    if dynamic and (ir, route) == ("relay", "torch"):
        module = Forward(lambda rows: function(_positive(rows)))
        return TorchModel(module, example, (torch.randn(_ROWS, 16),))
    inputs = (torch.randn(_ROWS + 5 * (bool(dynamic) and ir == "relax"), 16),)
    axis = 0 if dynamic else None
    return TorchModel(Forward(function), example, inputs, 0, axis, needs_tracing=kind == "nms")


def _positive(rows: Any) -> Any:
    return rows.index_select(0, torch.nonzero(rows[:, 0] > 0).squeeze(1))


def _boxes(rows: Any) -> tuple[Any, Any]:
    corner = rows[:, :2] + 5
    return torch.cat([corner, corner + 3 + rows[:, 2:4] * rows[:, 2:4]], 1), rows[:, 4].sigmoid()


def _nms(rows: Any) -> Any:
    boxes, scores = _boxes(rows)
    return (
        _Nms.apply(boxes, scores)
        if torch.onnx.is_in_onnx_export()
        else _Nms.forward(None, boxes, scores)
    )


class _Nms(torch.autograd.Function):  # type: ignore[misc]
    """torchvision's own export allows 2**63 boxes, and TVM sizes the output by that limit."""

    @staticmethod
    def forward(context: Any, boxes: Any, scores: Any) -> Any:
        return torchvision.ops.nms(boxes, scores, _OVERLAP)

    @staticmethod
    def symbolic(graph: Any, boxes: Any, scores: Any) -> Any:
        def constant(*values: float) -> Any:
            return graph.op("Constant", value_t=torch.tensor(values))

        boxes = graph.op("Reshape", boxes, constant(1, -1, 4))
        scores = graph.op("Reshape", scores, constant(1, 1, -1))
        kept = graph.op("NonMaxSuppression", boxes, scores, constant(_ROWS), constant(_OVERLAP))
        return graph.op("Gather", kept, graph.op("Constant", value_t=torch.tensor(2)), axis_i=1)


def _unrolled_nms(rows: Any) -> Any:
    boxes, scores = _boxes(rows)
    return greedy_nms(boxes, scores, torch.zeros_like(scores), _OVERLAP, 3)


def _topk(rows: Any) -> Any:
    return (*rows.topk(3, dim=1), *rows.topk(2, dim=0, largest=False))


def _slice(rows: Any) -> Any:
    return rows[1:, 2:12], rows[:, ::3], rows[:-1, -4:]


def _arange(rows: Any) -> Any:
    down = torch.arange(rows.size(0), dtype=torch.float32)
    return down, rows * torch.arange(3, 35, 2, dtype=torch.float32)


def _reshape(rows: Any) -> Any:
    return rows.reshape(rows.size(0), 2, 8).transpose(1, 2) + 1, rows.view(-1, 4) * 2


def _full(rows: Any) -> Any:
    filled = torch.full((rows.size(0), rows.size(1)), 1.5, dtype=torch.float32)
    return (
        rows * filled,
        rows + torch.ones(rows.size(0), rows.size(1)),
        rows - torch.full_like(rows, 3),
    )


def _interpolate(rows: Any) -> Any:
    image = rows.unsqueeze(0).unsqueeze(0)
    size = [image.size(2) * 2, image.size(3) * 2]
    return interpolate(image, size, mode="bilinear", align_corners=False), interpolate(image, size)


def _interpolate_to_fixed_size(rows: Any) -> Any:
    return interpolate(rows.unsqueeze(1).unsqueeze(1), [3, 24], mode="bilinear")


def _scripted_interpolate(dynamic: bool) -> Callable[[Any], Any]:
    """Scripting gives another operator than tracing does, with a converter of its own."""
    double = torch.jit.script(_double)
    traced = (lambda rows: ()) if dynamic else _interpolate
    return lambda rows: (double(rows.unsqueeze(0).unsqueeze(0)), *traced(rows))


def _double(image: torch.Tensor) -> torch.Tensor:
    size = [image.size(2) * 2, image.size(3) * 2]
    return interpolate(image, size, mode="bilinear", align_corners=False)


FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "nms": _nms,
    "topk": _topk,
    "slice": _slice,
    "arange": _arange,
    "reshape": _reshape,
    "full": _full,
    "interpolate": _interpolate,
}
