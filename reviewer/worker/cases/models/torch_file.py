"""A user's own .pt2 file, which holds an exported program."""

from __future__ import annotations

import logging
import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

import torch
from torch.utils._pytree import tree_leaves

from ...channel import UserError
from ...errors import summary
from .evidence import ModelFile
from .inputs import Declared
from .torch_export import narrowest_floats
from .torch_tensors import to_array, to_tensor

# torchvision defines some of the operators that a saved model names.
_CODE = "import torch\nimport torchvision\nprogram = torch.export.load(folder / {!r})"
# Operators whose result holds the same indices as their first operand.
_KEEP_INDICES = re.compile(
    "view|reshape|flatten|(un)?squeeze|expand|permute|t|transpose|slice|select|contiguous|clone|to"
)


def read(file: Path, as_array: Callable[[Any], Any] = to_array) -> ModelFile:
    """Open the file. `as_array` converts each of the model's results."""
    program = _load(file)
    declared = _declared(program)

    def forward(*inputs: Any) -> list[Any]:
        with torch.no_grad():
            return user_outputs(program, program.graph_module(*arguments_of(program, inputs)))

    def evaluate(inputs: list[Any]) -> list[Any]:
        _check_ranges(program, declared, inputs)
        return [as_array(each) for each in forward(*map(to_tensor, inputs)) if each is not None]

    narrowest = partial(narrowest_floats, forward)
    return ModelFile(declared, evaluate, _CODE.format(file.name), [file], narrowest)


def arguments_of(program: Any, inputs: Sequence[Any]) -> list[Any]:
    """The graph's arguments: its state and `inputs`.

    Buffers are copied, as a run may write them.
    """
    state, tensors = {**program.state_dict, **program.constants}, iter(inputs)

    def argument(spec: Any) -> Any:
        if spec.kind.name == "USER_INPUT":  # Export fixes the value of an input that is no tensor.
            return spec.arg.value if hasattr(spec.arg, "value") else next(tensors)
        return state[spec.target].clone() if spec.kind.name == "BUFFER" else state[spec.target]

    return list(map(argument, program.graph_signature.input_specs))


def user_outputs(program: Any, outputs: Sequence[Any]) -> list[Any]:
    """The outputs without those that only update the program's state."""
    specs = program.graph_signature.output_specs
    return [each for each, spec in zip(outputs, specs) if spec.kind.name == "USER_OUTPUT"]


def _load(file: Path) -> Any:
    if not zipfile.is_zipfile(file):
        raise UserError("it is cut short, or was not saved by torch.export.save")
    # PyTorch logs the cause, and raises an error that only points to the log.
    logged: list[Any] = []
    logging.getLogger("torch.export").addFilter(lambda record: logged.append(record.exc_info))  # type: ignore[arg-type, return-value]
    try:
        return torch.export.load(file)
    except Exception as error:
        cause = next((each[1] for each in logged if each), error)
        raise UserError(f"PyTorch cannot load it: {summary(cause)}") from None


def _declared(program: Any) -> list[Declared]:
    taken = set(program.graph_signature.user_inputs)
    inputs = [each for each in program.graph.nodes if each.name in taken]
    examples = [e for e in tree_leaves(program.example_inputs) if isinstance(e, torch.Tensor)]
    tensors = [each for each in inputs if isinstance(each.meta["val"], torch.Tensor)]
    declared = []
    for number, node in enumerate(tensors):
        fake = node.meta["val"]
        example = to_array(examples[number]) if len(examples) == len(tensors) else None
        shape = [int(str(each)) if str(each).isdigit() else str(each) for each in fake.shape]
        dtype = to_array(torch.zeros(0, dtype=fake.dtype)).dtype
        is_drawn_index = example is None and dtype.name in ("int32", "int64")
        rows = min(_table_sizes(node), default=0) if is_drawn_index else 0
        usual_shape = getattr(example, "shape", ())
        declared.append(Declared(node.name, dtype, shape, example, usual_shape, rows))
    return declared


def _table_sizes(indices: Any) -> Iterator[int]:
    """The static lengths of the axes that this node's values index."""
    for user in indices.users:
        name, arguments = getattr(user.target, "__name__", "").partition(".")[0], user.args
        if _KEEP_INDICES.fullmatch(name) and arguments[0] is indices:
            yield from _table_sizes(user)
            continue
        if name == "embedding" and arguments[1] is indices:
            axis = 0
        elif name in ("gather", "index_select") and arguments[2] is indices:
            axis = arguments[1]
        elif name == "index" and indices in arguments[1]:
            axis = arguments[1].index(indices)
        else:
            continue
        shape = arguments[0].meta["val"].shape
        if shape and isinstance(shape[axis], int):
            yield shape[axis]


def _check_ranges(program: Any, declared: Sequence[Declared], inputs: Sequence[Any]) -> None:
    """Reject sizes outside the exported range, which the graph accepts but TVM need not."""
    ranges = {str(symbol): each for symbol, each in program.range_constraints.items()}
    for each, array in zip(declared, inputs):
        for name, size in zip(each.shape or (), array.shape):
            if name in ranges and size > ranges[str(name)].upper:
                raise UserError(f"it was exported for `{name}` up to {ranges[str(name)].upper}")
