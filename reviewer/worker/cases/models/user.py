"""A user's own model, from `file.py:function`."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from pathlib import Path
from typing import Any

import torch

from ...channel import UserError
from .torch_model import Forward, TorchModel, flatten


def make(name: str) -> TorchModel:
    file, _, function = name.rpartition(":")
    sys.path.insert(0, str(Path(file).parent))
    maker = getattr(_load(file), function, None)
    if maker is None:
        raise UserError(f"{Path(file).name} has no function `{function}`")
    made = maker()
    if not (
        isinstance(made, tuple) and len(made) in (2, 3) and isinstance(made[0], torch.nn.Module)
    ):
        raise UserError(
            f"`{function}` must return (module, example inputs), and may add inputs to test on"
        )
    model, example = made[0].eval(), _as_tuple(made[1])
    inputs = _as_tuple(made[2]) if len(made) == 3 else tuple(map(_another, example))
    _, detections = flatten(model(*(each.clone() for each in inputs)))
    module = Forward(lambda *each: flatten(model(*each))[0], model)
    names = list(inspect.signature(model.forward).parameters)[: len(example)]
    names = names if len(names) == len(example) else []
    return TorchModel(module, example, inputs, detections, names=names)


def _load(file: str) -> Any:
    name = f"reviewer_model_{Path(file).stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _as_tuple(inputs: Any) -> tuple[Any, ...]:
    return (inputs,) if isinstance(inputs, torch.Tensor) else tuple(inputs)


def _another(example: Any) -> Any:
    """Random numbers in the example's range. Integers may be sizes or indices, and so are kept."""
    if not example.is_floating_point() or example.numel() == 0:
        return example
    low, high = float(example.min()), float(example.max())
    return low + torch.rand_like(example) * (high - low or 1)
