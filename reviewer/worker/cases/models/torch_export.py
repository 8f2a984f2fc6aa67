"""Runs a PyTorch model, and exports it for a route. Weights and inputs are seeded."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import torch

from ...protocol import Inputs
from ...routes import MODULE_ROUTES
from ...tolerance import narrowest_float
from . import detectors, operators, user
from .evidence import Reference, right_outputs
from .inputs import Declared, choose_inputs
from .torch_model import TorchModel
from .torch_tensors import to_array, to_tensor


def make(name: str, ir: str, route: str) -> TorchModel:
    if ".py:" in name:
        return user.make(name)
    if name in detectors.BUILDERS:
        return detectors.make(name, ir)
    return operators.make(name, ir, route)


def export(name: str, ir: str, route: str, folder: Path, asked: Inputs) -> Reference:
    torch.manual_seed(0)
    with torch.no_grad():
        model = make(name, ir, route)
        # A user's file may have traded precision for speed, which applies to the CPU too.
        if hasattr(torch, "set_float32_matmul_precision"):
            torch.set_float32_matmul_precision("highest")
        names = [f"input{index}" for index in range(len(model.example))]
        # Running it first also fills caches that tracing would otherwise record as computation.
        evaluate = partial(_evaluate, model.module)
        examples = zip(model.names or names, map(to_array, model.inputs))
        declared = [Declared(its_name, e.dtype, e.shape, e) for its_name, e in examples]
        inputs, outputs, _ = choose_inputs(declared, asked, evaluate)
        expected = right_outputs(evaluate, inputs, outputs)
        narrowest = narrowest_floats(model.module, inputs) if ".py:" in name else []
        MODULE_ROUTES[ir][route].save(model, names, folder)
    return Reference(names, inputs, expected, narrowest, model.detections)


def _outputs(module: Any, inputs: list[Any]) -> list[Any]:
    outputs = module(*map(to_tensor, inputs))
    return [outputs] if isinstance(outputs, torch.Tensor) else list(outputs)


def _evaluate(module: Any, inputs: list[Any]) -> list[Any]:
    return list(map(to_array, _outputs(module, inputs)))


def narrowest_floats(module: Any, inputs: list[Any]) -> list[str | None]:
    """For each output, the least precise float that an operator computes on the way to it."""
    try:
        from torch.multiprocessing.reductions import StorageWeakRef
        from torch.utils._python_dispatch import TorchDispatchMode
        from torch.utils._pytree import tree_leaves
    except ImportError:  # This PyTorch has no dispatch mode to observe its operators with.
        return []
    # Keyed by storage, so that a view and its base share what was written to either.
    found: dict[Any, str | None] = {}

    def storages(values: Any) -> dict[Any, str]:
        tensors = (each for each in tree_leaves(values) if isinstance(each, torch.Tensor))
        floats = (e for e in tensors if e.is_floating_point() and e.layout == torch.strided)
        return {StorageWeakRef(e.untyped_storage()): str(e.dtype).split(".")[1] for e in floats}

    class Watcher(TorchDispatchMode):  # type: ignore[misc]
        supports_higher_order_operators = True

        def __torch_dispatch__(self, func: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
            result = func(*args, **kwargs or {})
            before = [found.get(each) for each in storages([args, kwargs])]
            for storage, dtype in (
                {} if getattr(func, "is_view", False) else storages(result).items()
            ):
                found[storage] = narrowest_float([dtype, *before])
            return result

    with Watcher():
        outputs = _outputs(module, inputs)
    return [narrowest_float(map(found.get, storages(each))) for each in outputs]
