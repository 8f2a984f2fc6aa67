"""Models whose rank, dynamic size or initializer a converter does not expect."""

from typing import Any

import numpy as np

from .model import Case, Runs, run, through_onnx

_ROWS = np.linspace(-2, 2, 6, dtype="float32").reshape(2, 3)
_IMAGE = np.linspace(-2, 2, 32, dtype="float32").reshape(1, 2, 4, 4)


def _onnx(rule: str, operator: str, title: str, graph: str, data: Any) -> Case:
    return Case(
        rule, f"`{operator}`", f"ONNX {operator} {title}", lambda: through_onnx(graph, 13, data)
    )


def _split_with_parameters_kept() -> Runs:
    import onnx.parser
    from tvm.relax.frontend.onnx import from_onnx

    graph = """g (float[2, 3] x) => (float[2, 1] y) <int64[2] sizes = {1, 2}> {
        parts = SplitToSequence<axis = 1>(x, sizes)
        first = Constant<value = int64 {0}>()
        y = SequenceAt(parts, first)
    }"""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> {graph}')
    _, reference = through_onnx(graph, 13, _ROWS)
    inputs = [_ROWS, np.array([1, 2], "int64")]
    return lambda: run(from_onnx(model, keep_params_in_input=True), inputs), reference


CASES = [
    _onnx(
        "numpy-scalar-cast",
        "SplitToSequence",
        "with `split` of shape [1]",
        """g (float[2, 3] x) => (float[2, 3] y) <int64[1] sizes = {2}, int64 first = {0}> {
            parts = SplitToSequence(x, sizes)
            y = SequenceAt(parts, first)
        }""",
        _ROWS,
    ),
    _onnx(
        "static-dim-assumed",
        "Resize",
        "to a shape with a symbolic batch",
        """g (float[N, 2, 4, 4] x) => (float[N, 2, 4, 4] y) {
            sizes = Shape(x)
            y = Resize(x, , , sizes)
        }""",
        _IMAGE,
    ),
    _onnx(
        "static-dim-assumed",
        "MaxPool",
        "with SAME_UPPER and a symbolic batch",
        """g (float[N, 2, 4, 4] x) => (float[N, 2, 4, 4] y) {
            y = MaxPool<kernel_shape = [3, 3], auto_pad = "SAME_UPPER">(x)
        }""",
        _IMAGE,
    ),
    Case(
        "unresolved-initializer",
        "`SplitToSequence`",
        "ONNX SplitToSequence with `keep_params_in_input=True`",
        _split_with_parameters_kept,
    ),
]
