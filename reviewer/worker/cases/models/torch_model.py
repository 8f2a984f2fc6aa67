"""A model that is ready to export."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

import torch


class TorchModel(NamedTuple):
    """It is exported with `example` and judged on `inputs`, so a value baked in by export shows.

    `module` returns a tensor or a flat tuple, whose first `detections` items are detections.
    """

    module: Any
    example: tuple[Any, ...]
    inputs: tuple[Any, ...]
    detections: int = 0
    dynamic_axis: int | None = None
    needs_tracing: bool = False
    # What the user calls its inputs.
    names: Sequence[str] = ()


class Forward(torch.nn.Module):  # type: ignore[misc]
    """A function as a module. `model` holds the weights that it uses."""

    def __init__(self, function: Callable[..., Any], model: Any = None) -> None:
        super().__init__()
        self.model = model
        self.function = function
        self.eval()

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def flatten(result: Any) -> tuple[tuple[Any, ...], int]:
    """A model's outputs as a flat tuple, and how many of them are torchvision's detections."""
    # A tensor, or the proxy that `torch.fx` traces in its place.
    if hasattr(result, "detach"):
        return (result,), 0
    if isinstance(result, dict) and {"boxes", "scores", "labels"} <= set(result):
        parts = tuple(result[k] for k in ("boxes", "scores", "labels", "masks") if k in result)
        return parts, len(parts)
    values = result.values() if isinstance(result, dict) else result
    items = [flatten(each) for each in values if each is not None]
    return tuple(tensor for tensors, _ in items for tensor in tensors), items[0][1] if items else 0
