"""An importer's arguments in a folder. A test's process writes them, and another reads them."""

from __future__ import annotations

import inspect
import pickle
import re
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence
from unittest.mock import patch

from ..routes import ROUTES

FILES = {"onnx": "model.onnx", "torch": "model.pt2", "fx": "model.pt", "tflite": "model.tflite"}
_CALL = "call.pickle"
_HARMLESS_OPTION = re.compile(
    r"keep_params\w+|\w+_return_tuple|run_ep_decomposition|opset|shape_dict|sanitize_input_names"
)


class Call(NamedTuple):
    """`input_info` is fx's, with a name for each symbolic size. `feeds` are ONNX's own inputs."""

    options: dict[str, Any]
    input_info: Sequence[tuple[Sequence[int | str], str]] = ()
    feeds: Mapping[str, Any] | None = None


def save(
    folder: Path, route: str, importer: Callable[..., Any], arguments: Any, keywords: Any
) -> tuple[str, ...]:
    """Save an importer's arguments, and return the model's operators.

    Raises ValueError for an option that may change the model's meaning, such as a convert map.
    """
    signature = inspect.signature(importer)
    given = list(signature.bind(*arguments, **keywords).arguments.items())
    count = len(ROUTES["relax"][route].parameters)
    model, *rest = (value for _, value in given[:count])
    options = {name: e for name, e in given[count:] if e != signature.parameters[name].default}
    if not all(map(_HARMLESS_OPTION.fullmatch, options)):
        raise ValueError("an option may change what the model means")
    info = [
        (list(map(_size, shape)), str(dtype).split(".")[-1]) for e in rest for shape, dtype in e
    ]
    (folder / _CALL).write_bytes(pickle.dumps(Call(options, info)))
    return tuple(dict.fromkeys(_SAVERS[route](model, folder / FILES[route])))


def save_feeds(folder: Path, feeds: Mapping[str, Any] | None) -> None:
    (folder / _CALL).write_bytes(pickle.dumps(load(folder)._replace(feeds=feeds)))


def load(folder: Path) -> Call:
    call: Call = pickle.loads((folder / _CALL).read_bytes())
    return call


def _size(size: Any) -> int | str:
    return size.name if hasattr(size, "name") else int(size)


def _save_onnx(model: Any, file: Path) -> Iterator[str]:
    def operators(graph: Any) -> Iterator[str]:
        for node in graph.node:
            yield node.op_type
            yield from (name for each in node.attribute for name in operators(each.g))

    file.write_bytes(model.SerializeToString())
    return operators(model.graph)


def _save_program(program: Any, file: Path) -> Iterator[str]:
    import torch
    from torch.utils._pytree import tree_structure

    # The named tuple that `topk` returns cannot be saved, and the importer does not see it.
    signature = program.module_call_graph[0].signature
    plain = tree_structure((0,) * signature.out_spec.num_leaves)
    with patch.object(signature, "out_spec", plain):
        torch.export.save(program, file)
    return (e.target.__name__ for e in program.graph.nodes if e.op == "call_function")


def _save_graph_module(module: Any, file: Path) -> Iterator[str]:
    import torch

    torch.save(module, file)
    for node in module.graph.nodes:
        if node.op == "call_module":
            yield f"nn.{type(module.get_submodule(node.target)).__name__}"
        elif node.op.startswith("call_"):
            yield getattr(node.target, "__name__", node.target)


def _save_tflite(model: Any, file: Path) -> Iterator[str]:
    from ai_edge_litert.schema_py_generated import ModelT

    from ..cases.models.tflite_file import operator_name

    file.write_bytes(model._tab.Bytes)
    whole = ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    return (operator_name(whole, e) for graph in whole.subgraphs for e in graph.operators or ())


_SAVERS: dict[str, Callable[[Any, Path], Iterator[str]]] = {
    "onnx": _save_onnx,
    "torch": _save_program,
    "fx": _save_graph_module,
    "tflite": _save_tflite,
}
