"""A case, and how to run one through the ONNX frontend and through its reference."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tvm

# What TVM gives, and what is right. The first may raise.
Runs = tuple[Callable[[], Any], Callable[[], Any]]


class Case(NamedTuple):
    """A model that confirms a finding of `rule`, whose message contains `mentions`."""

    rule: str
    mentions: str
    title: str
    runs: Callable[[], Runs]


def through_onnx(graph: str, opset: int, *inputs: Any) -> Runs:
    """`graph` in ONNX's text syntax, on NumPy arrays."""
    import onnx.parser
    import onnx.reference
    from tvm.relax.frontend.onnx import from_onnx

    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')
    feed = dict(zip((each.name for each in model.graph.input), inputs, strict=True))
    reference = onnx.reference.ReferenceEvaluator(model)
    return lambda: run(from_onnx(model), inputs), lambda: reference.run(None, feed)[0]


def run(module: Any, inputs: Sequence[Any]) -> Any:
    """The first output of a Relax module."""
    module = tvm.relax.transform.DecomposeOpsForInference()(module)
    machine = tvm.relax.VirtualMachine(tvm.relax.build(module, "llvm"), tvm.cpu())
    result = _first(machine["main"](*map(tvm.runtime.tensor, inputs)))
    return result.numpy() if hasattr(result, "numpy") else np.asarray(result)


def _first(result: Any) -> Any:
    return result if hasattr(result, "numpy") or np.isscalar(result) else result[0]
