"""The right results of a test's exported program or fx graph."""

from __future__ import annotations

import copy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ..cases.case import NoOracle
from ..cases.models import torch_file
from ..cases.models.evidence import ModelFile
from ..cases.models.inputs import Declared
from ..cases.models.torch_export import narrowest_floats
from ..cases.models.torch_tensors import to_array, to_tensor
from ..cases.torch.oracle import Watcher
from .saved import Call

# Saving drops this shape metadata, which the importer needs if it does not decompose the program.
_RESTORING_SHAPES = """\
for node in program.graph.nodes:
    if isinstance(node.meta.get("val"), torch.Tensor):
        node.meta.setdefault("tensor_meta", node.meta["val"])
"""
_FX_CODE = """\
import torch
import tvm
graph_module = torch.load(folder / {name!r}, weights_only=False)
sizes = {{name: tvm.tirx.Var(name, "int64") for name in {symbols}}}
input_info = [([sizes.get(e, e) for e in shape], dtype) for shape, dtype in {info}]
"""


class _Watcher(Watcher):
    """It lets `torch.cond` and the like pass, unwatched."""

    supports_higher_order_operators = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if hasattr(func, "_schema"):
            return super().__torch_dispatch__(func, types, args, kwargs)
        return func(*args, **kwargs or {})


def read(file: Path, call: Call) -> ModelFile:
    if file.suffix == ".pt2":
        model = torch_file.read(file, _tensor)
        model = model._replace(code=f"{model.code}\n{_RESTORING_SHAPES}")
    else:
        model = _read_fx(file, call)

    def evaluate(inputs: list[Any]) -> list[Any]:
        state = torch.get_rng_state()
        with _Watcher():
            outputs = model.evaluate(inputs)
        if not torch.equal(state, torch.get_rng_state()):
            raise NoOracle("its values are random")
        return outputs

    return model._replace(evaluate=evaluate)


def _read_fx(file: Path, call: Call) -> ModelFile:
    module, info = torch.load(file, weights_only=False), list(call.input_info)

    def forward(*inputs: Any) -> list[Any]:
        # A run may write to a buffer.
        fresh = copy.deepcopy(module) if any(True for _ in module.buffers()) else module
        with torch.no_grad():
            return [each for each in tree_leaves(fresh(*inputs)) if each is not None]

    symbols = sorted({each for shape, _ in info for each in shape if isinstance(each, str)})
    return ModelFile(
        [Declared(f"input{n}", _dtype(dtype), shape) for n, (shape, dtype) in enumerate(info)],
        lambda inputs: list(map(_tensor, forward(*map(to_tensor, inputs)))),
        _FX_CODE.format(name=file.name, symbols=symbols, info=info),
        [file],
        partial(narrowest_floats, forward),
    )


def _tensor(result: Any) -> Any:
    if not isinstance(result, torch.Tensor):
        raise NoOracle("a result is a Python number, which has no one right dtype")
    return to_array(result)


def _dtype(name: str) -> Any:
    return to_array(torch.zeros(0, dtype=getattr(torch, name))).dtype
